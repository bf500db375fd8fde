"""How many runs a machine takes at once, and on which devices."""

import os
import shutil
from dataclasses import replace

import psutil

from dabench.records.plan import Plan
from dabench.sweep.config import SweepConfig
from dabench.training.runtime import RuntimeConfig


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def visible_devices(device: str) -> list[str]:
    """The devices that a user's `device` stands for."""
    # Importing torch takes seconds, and without NVIDIA's driver it could find no GPU.
    has_driver = shutil.which("nvidia-smi") or os.path.exists("/dev/nvidiactl")  # noqa: PTH110
    if device == "cpu" or (device == "auto" and not has_driver):
        return ["cpu"]
    from dabench.training.devices import available

    return available(device)


def slots(devices: list[str], config: SweepConfig, on_cpu: int) -> list[str]:
    """A device for each worker, dealt in turn so that no GPU has two before all have one."""
    count = config.workers or (on_cpu if devices == ["cpu"] else len(devices) * config.runs_per_gpu)
    return [devices[number % len(devices)] for number in range(count)]


def local_workers(
    plan: Plan, runtime: RuntimeConfig, config: SweepConfig, jobs: int
) -> tuple[RuntimeConfig, list[str]]:
    """The runtime config with each worker's threads, and each worker's device.

    Threads do not depend on how many `jobs` are left, so a relaunch computes as the launch did.
    """
    memory = psutil.virtual_memory().total / 2**30
    models = (row.config.model for row in plan.rows)
    each = max(1.0 if model.frozen else model.entry.memory_gb for model in models)
    on_cpu = max(1, min(cores() // (runtime.threads or 1), int(memory / each)))
    devices = slots(visible_devices(runtime.device), config, on_cpu)
    threads = runtime.threads or max(1, cores() // len(devices))
    return replace(runtime, threads=threads), devices[: max(jobs, 1)]
