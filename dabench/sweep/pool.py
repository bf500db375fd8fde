"""Warm worker processes, each with a device slot of its own."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import Any

from dabench.config.options import RuntimeConfig
from dabench.errors import UserError
from dabench.records.folder import RunFolder
from dabench.sweep.worker import Outcome, WorkItem, run_job, store_error, warm_up

RETRY_SECONDS = 0.5


class Slot:
    """One process. It has its own executor, so its death costs only the run that it held."""

    def __init__(self, options: RuntimeConfig) -> None:
        self.options = options
        self.executor: ProcessPoolExecutor | None = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if not self.executor:
            context = multiprocessing.get_context("spawn")
            self.executor = ProcessPoolExecutor(1, context, _start, (self.options.threads,))
        try:
            return self.executor.submit(function, *arguments)
        except BrokenProcessPool:  # It died while idle.
            self.stop()
            return self.submit(function, *arguments)

    def stop(self, gently: bool = False) -> None:
        if self.executor:
            processes = list(self.executor._processes.values())
            for process in () if gently else processes:
                process.kill()
            self.executor.shutdown(cancel_futures=True)
            self.executor = None


class Pool:
    def __init__(self, options: RuntimeConfig, devices: list[str]) -> None:
        self.options = options
        self.slots = [Slot(replace(options, device=device)) for device in devices]

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for slot in self.slots:
            slot.stop(gently=not error and self.options.wandb_mode != "off")

    def call(self, function: Callable[..., Any], *arguments: Any, threads: int | None) -> Any:
        """Run something in the first worker, while the others import their libraries."""
        for slot in self.slots[1:]:
            slot.submit(warm_up)
        options = replace(self.slots[0].options, threads=threads)
        try:
            return self.slots[0].submit(function, *arguments, options).result()
        except BrokenProcessPool as error:
            raise UserError("a worker died while preparing the data; is memory short?") from error

    def run(self, orders: list[WorkItem]) -> Iterator[tuple[WorkItem, Outcome]]:
        """Yields each order as it ends. One that another launch holds is tried again later."""
        queue = deque((order, 0.0) for order in orders)
        idle = list(reversed(self.slots))
        active: dict[Future[Outcome], tuple[Slot, WorkItem]] = {}
        while queue or active:
            while idle and queue and queue[0][1] <= time.monotonic():
                slot, (order, _) = idle.pop(), queue.popleft()
                active[slot.submit(run_job, order, slot.options)] = (slot, order)
            if not active:
                time.sleep(RETRY_SECONDS / 5)
            for future in wait(active, RETRY_SECONDS, FIRST_COMPLETED).done:
                slot, order = active.pop(future)
                idle.append(slot)
                outcome = self._outcome(future, slot, order)
                if outcome.state == "busy":
                    queue.append((order, time.monotonic() + RETRY_SECONDS))
                else:
                    yield order, outcome

    def _outcome(self, future: Future[Outcome], slot: Slot, order: WorkItem) -> Outcome:
        try:
            outcome = future.result()
        except BrokenProcessPool:
            message = "its worker died, as happens when memory runs out"
            store_error(RunFolder(order.job.folder(self.options.output_dir)), message + "\n")
            slot.stop()
            return Outcome("failed", message)
        if outcome.state == "failed" and slot.options.device != "cpu":
            slot.stop()  # A CUDA error spoils every later call in that process.
        return outcome


def _start(threads: int | None) -> None:
    # The launcher decides what an interruption means, and its tables own standard output.
    # Slurm warns every process of a job with SIGUSR2 and SIGTERM before it requeues the job.
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    os.dup2(2, 1)
    if threads:
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ[name] = str(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
