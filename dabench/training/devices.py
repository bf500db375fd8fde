"""Choosing a device, and making a process reproducible and fast on it."""

import ctypes
import platform
import random
import warnings
from functools import cache

import numpy as np
import torch

from dabench.errors import UserError


def available(name: str) -> list[str]:
    """The devices that a user's `device` stands for."""
    if name == "mps" and not torch.backends.mps.is_available():
        raise UserError("device=mps, but this machine has no Apple GPU that torch can use")
    if name in ("cpu", "mps"):
        return [name]
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if name == "auto":
        return gpus or ["cpu"]
    if not gpus or name not in ("cuda", *gpus):
        raise UserError(f"device={name}, but torch sees {len(gpus) or 'no'} CUDA devices")
    return gpus if name == "cuda" else [name]


def activate(name: str, threads: int | None) -> torch.device:
    device = torch.device(available(name)[0])
    if threads:
        torch.set_num_threads(threads)
    _keep_freed_memory()
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True
        # Torch warns of this outside a graph, but a fused optimiser does the same work either way.
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        torch.cuda.set_device(device)
        torch.cuda.set_stream(_stream(device))
    return device


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def seed_everything(seed: int) -> None:
    """A user's own entry may draw from any of these."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """Graphs cannot be captured on the default stream, so all work goes to this one."""
    return torch.cuda.Stream(device)


@cache
def _keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, and faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 2**30)
        libc.mallopt(trim_threshold, 2**31 - 1)
