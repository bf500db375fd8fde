"""Warm worker processes, each with a device slot of its own; or, for `train`, this process."""

import logging
import os
import re
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import Any

from dabench import process
from dabench.config.schema import RunConfig
from dabench.errors import LOG, UserError, note
from dabench.plugins import live
from dabench.sweep.work import Outcome, WorkItem, dependencies, waves
from dabench.sweep.worker import Observer, run_job, store_error, warm_up
from dabench.training.runtime import RuntimeConfig

RETRY_SECONDS = 0.5
Outcomes = Iterator[tuple[WorkItem, Outcome]]


class FailureWatch:
    """Stops a row whose first runs all fail in the same way.

    Each of its targets is still tried once, since the fault may lie in one target's data.
    """

    PATIENCE = 3

    def __init__(self) -> None:
        self._causes: dict[RunConfig, list[str]] = defaultdict(list)
        self._failed: set[tuple[object, ...]] = set()
        self._working: set[RunConfig] = set()

    def note(self, item: WorkItem, outcome: Outcome) -> None:
        """Take in how an item ended."""
        job = item.job
        if outcome.state == "failed":
            self._causes[job.config].append(outcome.message)
            self._failed.add((job.config, job.sources, job.held_out))
        elif outcome.state in ("done", "diverged"):
            self._working.add(job.config)

    def verdict(self, item: WorkItem) -> Outcome | None:
        """The outcome of an item that should not be started."""
        job, first = item.job, self._causes[item.job.config][: self.PATIENCE]
        # The repeat of a draw that did not win is skipped, and must not count as stopped.
        if item.is_proven or item.only_if_it_wins or job.config in self._working:
            return None
        if (
            len(first) < self.PATIENCE
            or (job.config, job.sources, job.held_out) not in self._failed
        ):
            return None
        # One fault names other sizes in each draw, but the same line.
        if len({re.sub(r"(line \d+)|\d+", r"\1", cause) for cause in first}) > 1:
            return None
        return Outcome("stopped", f"its first runs all failed with {first[0]}")


class Slot:
    """One process. It has its own executor, so its death costs only the run that it held.

    loky starts it without importing the caller's script, which so needs no `__main__` guard.
    """

    def __init__(self, runtime: RuntimeConfig, packed: bytes) -> None:
        self.runtime, self.packed = runtime, packed
        self.executor: Any = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Call a function in the process, which starts if it has not."""
        from loky import ProcessPoolExecutor

        if not self.executor:
            # loky would take a worker's loaded data for a leak, and replace the worker.
            env = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
            if threads := self.runtime.threads:
                env |= {
                    f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")
                }
            start = (os.getpid(), LOG.isEnabledFor(logging.INFO))
            self.executor = ProcessPoolExecutor(1, initializer=_start, initargs=start, env=env)
            self.has_objects = not self.packed
        try:
            packed, self.has_objects = b"" if self.has_objects else self.packed, True
            return self.executor.submit(_call, packed, function, *arguments)
        except BrokenProcessPool:  # It died while idle.
            self.stop()
            return self.submit(function, *arguments)

    def stop(self, gently: bool = False) -> None:
        """End the process; `gently`, once it has finished its work and cleaned up."""
        if self.executor:
            self.executor.shutdown(kill_workers=not gently)
            self.executor = None


class Pool:
    """A worker for each of `devices`. `packed` holds what was passed from Python."""

    def __init__(self, runtime: RuntimeConfig, devices: list[str], packed: bytes = b"") -> None:
        self.runtime = runtime
        self.slots = [Slot(replace(runtime, device=device), packed) for device in devices]

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.stop(gently=not error and self.runtime.wandb.mode != "off")

    def stop(self, gently: bool = False) -> None:
        """End every worker."""
        for slot in self.slots:
            slot.stop(gently)

    def call(self, function: Callable[..., Any], *arguments: Any, threads: int | None) -> Any:
        """Run something in the first worker, while the others import their libraries.

        The worker's runtime config, with these `threads`, is the last argument.
        """
        runtime = replace(self.slots[0].runtime, threads=threads)
        result = self.slots[0].submit(function, *arguments, runtime)
        for slot in self.slots[1:]:
            slot.submit(warm_up)
        try:
            return result.result()
        except BrokenProcessPool as error:
            raise UserError("a worker died while preparing the data; is memory short?") from error

    def run(self, items: Sequence[WorkItem]) -> Outcomes:
        """Yields each item as it ends. One that another launch holds is tried again later."""
        graph, watch = dependencies(items), FailureWatch()
        queue = deque((position, 0.0) for position in graph.get_ready())
        idle = list(reversed(self.slots))
        active: dict[Future[Outcome], tuple[Slot, int]] = {}

        def ended(position: int, outcome: Outcome) -> tuple[WorkItem, Outcome]:
            watch.note(items[position], outcome)
            graph.done(position)
            # What was waiting goes first, while its data is still loaded.
            queue.extendleft((ready, 0.0) for ready in reversed(graph.get_ready()))
            return items[position], outcome

        while queue or active:
            while idle and queue and queue[0][1] <= time.monotonic():
                position, _ = queue.popleft()
                if stopped := watch.verdict(items[position]):
                    yield ended(position, stopped)
                    continue
                slot = idle.pop()
                active[slot.submit(_run_job, items[position], slot.runtime)] = (slot, position)
            if not active:
                time.sleep(RETRY_SECONDS / 5)
            for future in wait(active, RETRY_SECONDS, FIRST_COMPLETED).done:
                slot, position = active.pop(future)
                idle.append(slot)
                outcome = self._outcome(future, slot, items[position])
                if outcome.state == "busy":
                    queue.append((position, time.monotonic() + RETRY_SECONDS))
                else:
                    yield ended(position, outcome)

    def _outcome(self, future: Future[Outcome], slot: Slot, item: WorkItem) -> Outcome:
        try:
            outcome = future.result()
        except BrokenProcessPool:
            message = "its worker died, as happens when memory runs out"
            store_error(item.job.folder(self.runtime.output_dir), message + "\n")
            slot.stop()
            return Outcome("failed", message)
        if outcome.state == "failed" and slot.runtime.device != "cpu":
            slot.stop()  # A CUDA error spoils every later call in that process.
        return outcome


class ThisProcess(Pool):
    """Runs the items here, one by one, and raises at the first that fails."""

    def __init__(self, runtime: RuntimeConfig, observer: Observer | None = None) -> None:
        super().__init__(runtime, [])
        self.observer = observer

    def call(self, function: Callable[..., Any], *arguments: Any, threads: int | None) -> Any:
        """With the process's own threads."""
        return function(*arguments, self.runtime)

    def run(self, items: Sequence[WorkItem]) -> Outcomes:
        """Waits for an item that another launch holds."""
        for item in (item for wave in waves(items) for item in wave):
            note(str(item.job))
            while (outcome := run_job(item, self.runtime, self.observer)).state == "busy":
                time.sleep(RETRY_SECONDS)
            if outcome.state == "failed":
                raise UserError(outcome.explanation) from outcome.cause
            yield item, outcome


def _call(packed: bytes, function: Callable[..., Any], *arguments: Any) -> Any:
    live.unpack(packed)
    return function(*arguments)


def _run_job(item: WorkItem, runtime: RuntimeConfig) -> Outcome:
    return replace(run_job(item, runtime), cause=None)  # Not every exception can be sent back.


def _start(launcher: int, shows_notes: bool) -> None:
    # The launcher decides what an interruption means, and its tables own standard output.
    # Slurm warns every process of a job with SIGUSR2 and SIGTERM before it requeues the job.
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    os.dup2(2, 1)
    process.claim()
    if shows_notes:
        process.show_notes()
    threading.Thread(target=_exit_with, args=(launcher,), daemon=True).start()


def _exit_with(launcher: int) -> None:
    import psutil

    while os.getppid() == launcher and psutil.pid_exists(launcher):
        time.sleep(0.2)
    os._exit(1)
