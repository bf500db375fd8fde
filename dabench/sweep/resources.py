"""How many runs a machine takes at once, and on which devices."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import psutil

from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Recipe
from dabench.config.resolve import entries_of
from dabench.records.plan import Plan
from dabench.sweep.pool import Pool


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def visible_devices(device: str) -> list[str]:
    # Importing torch takes seconds, and without NVIDIA's driver it could find no GPU.
    has_driver = shutil.which("nvidia-smi") or os.path.exists("/dev/nvidiactl")  # noqa: PTH110
    if device == "cpu" or (device == "auto" and not has_driver):
        return ["cpu"]
    from dabench.training.devices import available

    return available(device)


def slots(devices: list[str], workers: int | None, runs_per_gpu: int, on_cpu: int) -> list[str]:
    """A device for each worker, dealt in turn so that no GPU has two before all have one."""
    count = workers or (on_cpu if devices == ["cpu"] else len(devices) * runs_per_gpu)
    return [devices[number % len(devices)] for number in range(count)]


def local_pool(
    plan: Plan,
    options: RuntimeConfig,
    settings: dict[str, Any],
    jobs: int,
    find_devices: Callable[[str], list[str]] = visible_devices,
) -> Pool:
    """Threads do not depend on how many jobs are left, so a relaunch computes as the launch did."""
    memory = psutil.virtual_memory().total / 2**30
    each = max(_memory_gb(row.recipe, options) for row in plan.rows)
    on_cpu = max(1, min(cores() // (options.threads or 1), int(memory / each)))
    devices = slots(
        find_devices(options.device), settings["workers"], settings["runs_per_gpu"], on_cpu
    )
    threads = options.threads or max(1, cores() // len(devices))
    return Pool(replace(options, threads=threads), devices[: max(jobs, 1)])


def _memory_gb(recipe: Recipe, options: RuntimeConfig) -> float:
    model = entries_of(options.registry, recipe)["model"]
    return 1.0 if recipe.values.get("model.frozen") else model.get("memory_gb", 1.0)
