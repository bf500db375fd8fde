"""A benchmark harness for domain generalization and domain adaptation."""

__version__ = "0.3.0"
