"""A benchmark harness for domain generalization and domain adaptation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.6.1"
_HOMES = {
    "train": "api.training",
    "TrainedRun": "api.training",
    "run_sweep": "api.sweeps",
    "SweepFailed": "api.sweeps",
    "load_results": "api.results",
    "Results": "api.results",
    "load_model": "api.models",
    "predict": "api.models",
    "export": "api.models",
    "Algorithm": "algorithms.base",
    "Batch": "data.batch",
    "Dataset": "data.base",
    "Domain": "data.base",
    "UserError": "errors",
}
__all__ = [
    "Algorithm",
    "Batch",
    "Dataset",
    "Domain",
    "Results",
    "SweepFailed",
    "TrainedRun",
    "UserError",
    "export",
    "load_model",
    "load_results",
    "predict",
    "run_sweep",
    "train",
]

if TYPE_CHECKING:
    from dabench.algorithms.base import Algorithm
    from dabench.api.models import export, load_model, predict
    from dabench.api.results import Results, load_results
    from dabench.api.sweeps import SweepFailed, run_sweep
    from dabench.api.training import TrainedRun, train
    from dabench.data.base import Dataset, Domain
    from dabench.data.batch import Batch
    from dabench.errors import UserError


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, since torch takes seconds."""
    if name not in _HOMES:
        raise AttributeError(f"module 'dabench' has no attribute '{name}'")
    return getattr(import_module(f"dabench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
