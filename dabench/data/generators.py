"""The random generators that a user's code may draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

CPU = torch.device("cpu")


def seed_everything(seed: int, device: torch.device = CPU) -> None:
    """Python's, NumPy's, and torch's on the CPU and on one device. No other is touched."""
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if device.type in ("cuda", "mps"):
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def forked(device: torch.device = CPU) -> Iterator[None]:
    """Whatever is drawn within this, the generators are afterwards as they were before."""
    python, numpy = random.getstate(), np.random.get_state()
    is_accelerator = device.type in ("cuda", "mps")
    own = torch.get_device_module(device).get_rng_state(device) if is_accelerator else None
    try:
        with torch.random.fork_rng([]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        if own is not None:
            torch.get_device_module(device).set_rng_state(own, device)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draws on the host that follow from `seed`, and leave no trace."""
    with forked():
        seed_everything(seed)
        yield
