"""Everything that a run needs in order to carry on, and its file. Nothing is pickled."""

import json
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.files import atomic

Weights = dict[str, Tensor]


@dataclass
class History:
    """What a run has done so far."""

    stage: int = 0
    step: int = 0
    """The next step of that stage."""
    steps: list[int] = field(default_factory=list)
    rows: list[dict[str, float]] = field(default_factory=list)
    """The measurements at each of `steps`."""
    stats: list[dict[str, float]] = field(default_factory=list)
    best: int | None = None
    """The checkpoint with the best source validation."""
    kept: int | None = None
    """The checkpoint whose weights the user gets."""
    diverged: bool = False
    seconds: dict[str, float] = field(default_factory=dict)

    def curves(self) -> dict[str, list[float | None]]:
        return columns(self.rows)


def columns(rows: list[dict[str, float]]) -> dict[str, list[float | None]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def write_tensors(path: Path, tensors: Weights, about: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(plain, {"dabench": json.dumps(about)}))


def read_tensors(path: Path) -> tuple[Weights, dict[str, Any]] | None:
    """None if the file is absent or damaged."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return tensors, json.loads(file.metadata()["dabench"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return None


def save_state(
    path: Path,
    context: dict[str, Any],
    algorithm: Algorithm,
    history: History,
    snapshots: dict[int, Weights],
) -> None:
    groups = {"weights": algorithm.state_dict(), "generators": _generators(algorithm)}
    groups |= {f"optimiser {name}": o.state() for name, o in algorithm.optimisers.items()}
    groups |= {f"snapshot {index}": weights for index, weights in snapshots.items()}
    tensors = {f"{group}/{k}": v for group, members in groups.items() for k, v in members.items()}
    numpy_state: Any = np.random.get_state()
    about = {
        "context": context,
        "threads": torch.get_num_threads(),
        "history": vars(history),
        "python": random.getstate(),
        "numpy": [numpy_state[0], numpy_state[1].tolist(), *numpy_state[2:]],
    }
    write_tensors(path, tensors, about)


def restore_state(
    path: Path, context: dict[str, Any], algorithm: Algorithm
) -> tuple[History, dict[int, Weights]]:
    """A state from other code, data or measurements is ignored, and the run starts afresh."""
    stored = read_tensors(path)
    if not stored or stored[1]["context"] != context:
        return History(), {}
    tensors, about = stored
    groups: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    algorithm.load_state_dict(groups["weights"])
    for name, optimiser in algorithm.optimisers.items():
        optimiser.restore(groups.get(f"optimiser {name}", {}))
    device = algorithm.progress.device
    torch.set_rng_state(groups["generators"]["cpu"])
    if device.type == "cpu":
        torch.set_num_threads(about["threads"])  # Sums depend on how they are shared out.
    else:
        torch.get_device_module(device).set_rng_state(groups["generators"]["device"], device)
    version, words, gauss = about["python"]
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(tuple(about["numpy"]))
    snapshots = {int(k.split()[1]): v for k, v in groups.items() if k.startswith("snapshot ")}
    return History(**about["history"]), snapshots


def _generators(algorithm: Algorithm) -> Weights:
    device = algorithm.progress.device
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states["device"] = torch.get_device_module(device).get_rng_state(device)
    return states
