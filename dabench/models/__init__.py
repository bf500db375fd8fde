"""Featurizers: modules that turn a batch of inputs into a batch of vectors."""
