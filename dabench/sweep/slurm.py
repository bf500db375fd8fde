"""Runs a sweep as Slurm job arrays, through submitit."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import submitit

from dabench.config.options import RuntimeConfig
from dabench.errors import UserError, count, note
from dabench.records.folder import RunFolder
from dabench.sweep.pool import Pool
from dabench.sweep.resources import slots, visible_devices
from dabench.sweep.worker import Outcome, WorkItem, outcome_on_disk, store_error

POLL_SECONDS = 3
QUEUE_POLL_SECONDS = 15
MOST_REQUEUES = 1000


class Pack:
    """The runs of one Slurm job. Run again after a requeue, it resumes or skips each of them."""

    def __init__(
        self, orders: list[WorkItem], options: RuntimeConfig, settings: dict[str, Any]
    ) -> None:
        self.orders, self.options, self.settings = orders, options, settings

    def __call__(self) -> None:
        settings = self.settings
        devices = slots(
            visible_devices(self.options.device), settings["workers"], settings["runs_per_gpu"], 1
        )
        threads = self.options.threads or max(1, settings["slurm.cpus"] // len(devices))
        with Pool(replace(self.options, threads=threads), devices) as pool:
            for order, outcome in pool.run(self.orders):
                note(f"{outcome.state}: {order.job} {outcome.message}")

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        """submitit calls this on pre-emption or at the time limit, and then requeues the job."""
        return submitit.helpers.DelayedSubmission(self)


def check() -> None:
    if not shutil.which("sbatch"):
        raise UserError("launcher=slurm needs Slurm's sbatch, which is not on the PATH")


def run(
    orders: list[WorkItem], options: RuntimeConfig, settings: dict[str, Any]
) -> Iterator[tuple[WorkItem, Outcome]]:
    """Submits the orders and waits. The run folders, not Slurm, say what became of each."""
    size = settings["slurm.runs_per_job"]
    packs = [Pack(orders[i : i + size], options, settings) for i in range(0, len(orders), size)]
    for order in orders:  # From here on, an error file means that this attempt failed.
        RunFolder(order.job.folder(options.output_dir)).error.unlink(missing_ok=True)
    waiting: dict[str, list[WorkItem]] = {}
    try:
        executor = _executor(options, settings)
        limit = settings["slurm.array_limit"] or array_limit()
        for start in range(0, len(packs), limit):
            array = packs[start : start + limit]
            try:
                jobs = executor.submit_array(array)
            except submitit.core.utils.FailedJobError as error:
                raise UserError(
                    f"Slurm refused the jobs: {str(error).strip().splitlines()[0]}"
                ) from error
            waiting |= {
                job.job_id: list(pack.orders) for job, pack in zip(jobs, array, strict=True)
            }
            note(f"submitted {count(len(jobs), 'job')} as {jobs[0].job_id.split('_')[0]}")
        yield from _wait(waiting, options)
    finally:
        if unfinished := {name.split("_")[0] for name, left in waiting.items() if left}:
            subprocess.run(["scancel", *unfinished], check=False)


def _executor(options: RuntimeConfig, settings: dict[str, Any]) -> submitit.SlurmExecutor:
    executor = submitit.SlurmExecutor(options.output_dir / ".slurm", max_num_timeout=MOST_REQUEUES)
    gpus = settings["slurm.gpus"]
    gpus = int(options.device.startswith("cuda")) if gpus is None else gpus
    extra = (str(option).lstrip("-").partition("=") for option in settings["slurm.options"] or ())
    parameters = {
        "job_name": "dabench",
        "partition": settings["slurm.partition"],
        "account": settings["slurm.account"],
        "time": settings["slurm.minutes"],
        "signal_delay_s": min(90, 20 * settings["slurm.minutes"]),
        "cpus_per_task": settings["slurm.cpus"],
        "gres": gpus and f"gpu:{gpus}",
        "mem": settings["slurm.mem_gb"] and f"{settings['slurm.mem_gb']}G",
        "array_parallelism": settings["slurm.parallel"],
        "additional_parameters": {name: value or True for name, _, value in extra}
        | {"requeue": True},
    }
    executor.update_parameters(**{name: value for name, value in parameters.items() if value})
    return executor


def array_limit() -> int:
    config = _ask("scontrol", "show", "config") or ""
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits), default=1000))


def _wait(
    waiting: dict[str, list[WorkItem]], options: RuntimeConfig
) -> Iterator[tuple[WorkItem, Outcome]]:
    """Only the jobs that have left the queue's waiting line cost any file operations."""
    states: dict[str, str] | None = None
    asked = 0.0
    while any(waiting.values()):
        time.sleep(POLL_SECONDS)
        if time.monotonic() - asked > QUEUE_POLL_SECONDS:
            states, asked = _queue(), time.monotonic()
        for name, left in waiting.items():
            if states and states.get(name) == "PENDING":
                continue
            for order in list(left):
                folder = RunFolder(order.job.folder(options.output_dir))
                outcome = outcome_on_disk(order, folder)
                if not outcome and states is not None and name not in states:
                    logs = options.output_dir / ".slurm"
                    message = f"its Slurm job {name} ended without it; see {logs}"
                    store_error(folder, message + "\n")
                    outcome = Outcome("failed", message)
                if outcome:
                    left.remove(order)
                    yield order, outcome


def _queue() -> dict[str, str] | None:
    """The state of each of our jobs that has not ended; None if the controller did not answer."""
    listing = _ask("squeue", "--me", "--array", "--noheader", "--format=%i %T")
    return None if listing is None else dict(line.split() for line in listing.splitlines())


def _ask(*command: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120
        ).stdout
    return None
