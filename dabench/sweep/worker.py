"""What a worker process does with one order. Every launcher ends here."""

import errno
import gc as python_gc
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

from filelock import Timeout

from dabench import gc
from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Job, Recipe
from dabench.errors import UserError
from dabench.files import atomic
from dabench.records.folder import RunFolder
from dabench.records.run import Damaged, Reader
from dabench.selection.base import Rule


@dataclass(frozen=True)
class WorkItem:
    job: Job
    measures: frozenset[str]
    replaces: int | None = None
    """The version of the record that the launcher saw, and wants replaced."""
    keep: str | None = None
    """The rule whose choice of weights to store."""


@dataclass(frozen=True)
class Outcome:
    state: Literal["done", "diverged", "busy", "failed", "full"]
    message: str = ""


@cache
def warm_up() -> None:
    with gc.importing():
        import torch

        import dabench.training.run  # noqa: F401

        torch.optim.SGD([torch.zeros(1)])  # The first optimiser imports as much again as torch did.


def run_job(
    order: WorkItem,
    options: RuntimeConfig,
    observer: Callable[[dict[str, float]], None] | None = None,
) -> Outcome:
    folder = RunFolder(order.job.folder(options.output_dir))
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.lock():
            return _holding_the_lock(order, options, folder, observer)
    except Timeout:
        return Outcome("busy")
    except OSError as error:
        return _failure(error, folder)


def _holding_the_lock(
    order: WorkItem,
    options: RuntimeConfig,
    folder: RunFolder,
    observer: Callable[[dict[str, float]], None] | None,
) -> Outcome:
    measures = order.measures
    if folder.version() not in (None, order.replaces):  # Another launch got here first.
        with suppress(Damaged):
            run = Reader().read(folder.record)
            if measures <= run.measures:
                return Outcome("diverged" if run.diverged else "done")
            measures |= run.measures
    folder.remove_scratch()
    try:
        warm_up()
        from dabench.training.run import Training

        python_gc.collect()  # Cycles hold the last run's networks, and the collector would come too late.
        rule = Rule.named(options.registry, order.keep) if order.keep else None
        return Outcome(Training(order.job, options, measures, rule, observer).run()["outcome"])
    except (Exception, SystemExit) as error:
        return _failure(error, folder)


def outcome_on_disk(order: WorkItem, folder: RunFolder) -> Outcome | None:
    """What a worker on another machine has made of an order, if anything yet."""
    if folder.version() not in (None, order.replaces):
        with suppress(Damaged):
            return Outcome("diverged" if Reader().read(folder.record).diverged else "done")
    with suppress(FileNotFoundError):
        cause = folder.error.read_text(encoding="utf-8").strip().rpartition("\n")[2]
        return Outcome("failed", f"{cause} (see {folder.error})")
    return None


def _failure(error: BaseException, folder: RunFolder) -> Outcome:
    store_error(folder, traceback.format_exc())
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outcome("full", f"the disk that holds {error.filename or folder.path} is full")
    if isinstance(error, UserError):
        return Outcome("failed", str(error))
    cause = "".join(traceback.format_exception_only(error)).splitlines()[0]
    return Outcome("failed", f"{cause} (traceback in {folder.error})")


def store_error(folder: RunFolder, text: str) -> None:
    with suppress(OSError):  # A full disk must not hide the first cause.
        folder.path.mkdir(parents=True, exist_ok=True)
        with atomic(folder.error) as scratch:
            scratch.write_text(text, encoding="utf-8")


def check(recipes: list[Recipe], jobs: list[Job], options: RuntimeConfig) -> dict[str, str]:
    """Before any training: prepare the data, load the code and make the splits of these jobs.

    Returns the fingerprint of each recipe's data.
    """
    warm_up()
    from dabench.config.resolve import entries_of
    from dabench.training import devices
    from dabench.training.inputs import RunData, source_of
    from dabench.training.run import assemble

    device = devices.activate(options.device, options.threads)
    for recipe in recipes:
        for entry in entries_of(options.registry, recipe).values():
            options.registry.load(entry["_target_"])
    marks = {recipe.key: source_of(recipe, options, device).fingerprint for recipe in recipes}
    built = set()
    for job in jobs:
        RunData(job, options, device)
        model = repr([item for item in job.recipe.values.items() if item[0].startswith("model.")])
        if model not in built:  # Fetches pretrained weights once, or says that it cannot.
            built.add(model)
            with suppress(RuntimeError, ValueError, TypeError):  # The run itself reports a bug.
                assemble(job, options)
    return marks
