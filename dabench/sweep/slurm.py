"""Runs a sweep as Slurm job arrays, through submitit."""

import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import submitit

from dabench import process
from dabench.errors import UserError, count, note
from dabench.sweep.config import SlurmConfig, SweepConfig
from dabench.sweep.pool import Outcomes, Pool
from dabench.sweep.resources import slots, visible_devices
from dabench.sweep.work import Outcome, WorkItem, waves
from dabench.sweep.worker import store_error
from dabench.training.runtime import RuntimeConfig

POLL_SECONDS = 3
QUEUE_POLL_SECONDS = 15
MOST_REQUEUES = 1000
_STOPPED = "not started: "


@dataclass
class Pack:
    """The runs of one Slurm job. Run again after a requeue, it resumes or skips each of them."""

    items: list[WorkItem]
    runtime: RuntimeConfig
    config: SweepConfig
    packed: bytes

    def __call__(self) -> None:
        """What the Slurm job does."""
        process.show_notes()
        devices = slots(visible_devices(self.runtime.device), self.config, 1)
        threads = self.runtime.threads or max(1, self.config.slurm.cpus // len(devices))
        with Pool(replace(self.runtime, threads=threads), devices, self.packed) as pool:
            for item, outcome in pool.run(self.items):
                note(f"{outcome.state}: {item.job} {outcome.message}")
                if outcome.state == "stopped":  # The launcher learns of it from the run's folder.
                    store_error(
                        item.job.folder(self.runtime.output_dir),
                        f"{_STOPPED}{outcome.message}\n",
                    )

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        """submitit calls this on pre-emption or at the time limit, and then requeues the job."""
        return submitit.helpers.DelayedSubmission(self)


def check() -> None:
    """Raise an error if this machine cannot submit jobs."""
    if not shutil.which("sbatch"):
        raise UserError("launcher=slurm needs Slurm's sbatch, which is not on the PATH")


def run(
    items: Sequence[WorkItem], *, runtime: RuntimeConfig, config: SweepConfig, packed: bytes
) -> Outcomes:
    """Submits the items and waits. The run folders, not Slurm, say what became of each.

    Items that wait for others go in later arrays, which Slurm holds until the earlier have ended.
    """
    size, limit = config.slurm.runs_per_job, config.slurm.array_limit or array_limit()
    for item in items:  # From here on, an error file means that this attempt failed.
        item.job.folder(runtime.output_dir).error.unlink(missing_ok=True)
    waiting: dict[str, list[WorkItem]] = {}
    try:
        for wave in waves(items):
            executor = _executor(runtime, config.slurm, after=_arrays(waiting))
            packs = [
                Pack(wave[i : i + size], runtime, config, packed) for i in range(0, len(wave), size)
            ]
            for start in range(0, len(packs), limit):
                array = packs[start : start + limit]
                try:
                    jobs = executor.submit_array(array)
                except submitit.core.utils.FailedJobError as error:
                    cause = str(error).strip().splitlines()[0]
                    raise UserError(f"Slurm refused the jobs: {cause}") from error
                waiting |= {
                    job.job_id: list(pack.items) for job, pack in zip(jobs, array, strict=True)
                }
                note(f"submitted {count(len(jobs), 'job')} as {jobs[0].job_id.split('_')[0]}")
        yield from _wait(waiting, runtime.output_dir)
    finally:
        if unfinished := _arrays(waiting):
            subprocess.run(["scancel", *unfinished], check=False)


def _arrays(waiting: dict[str, list[WorkItem]]) -> list[str]:
    """The ids of the arrays that have items left."""
    return list(dict.fromkeys(name.split("_")[0] for name, left in waiting.items() if left))


def _executor(
    runtime: RuntimeConfig, slurm: SlurmConfig, after: list[str]
) -> submitit.SlurmExecutor:
    executor = submitit.SlurmExecutor(runtime.output_dir / ".slurm", max_num_timeout=MOST_REQUEUES)
    gpus = int(runtime.device.startswith("cuda")) if slurm.gpus is None else slurm.gpus
    options = (option.lstrip("-").partition("=") for option in slurm.options)
    extra = {name: value or True for name, _, value in options} | {"requeue": True}
    if after:  # A job that follows a failure still runs, and finds out what it can do.
        own = [extra["dependency"]] if "dependency" in extra else []
        extra["dependency"] = ",".join([*map(str, own), ":".join(["afterany", *after])])
    parameters = {
        "job_name": "dabench",
        "partition": slurm.partition,
        "account": slurm.account,
        "time": slurm.minutes,
        "signal_delay_s": min(90, 20 * slurm.minutes),
        "cpus_per_task": slurm.cpus,
        "gres": gpus and f"gpu:{gpus}",
        "mem": slurm.mem_gb and f"{slurm.mem_gb}G",
        "array_parallelism": slurm.parallel,
        "additional_parameters": extra,
    }
    executor.update_parameters(**{name: value for name, value in parameters.items() if value})
    return executor


def array_limit() -> int:
    """The most jobs that the cluster takes in an array."""
    config = _ask("scontrol", "show", "config") or ""
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits), default=1000))


def _wait(waiting: dict[str, list[WorkItem]], output_dir: Path) -> Outcomes:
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
            has_ended = states is not None and name not in states
            for item in list(left):
                if outcome := _outcome(item, output_dir, name if has_ended else None):
                    left.remove(item)
                    yield item, outcome


def _outcome(item: WorkItem, output_dir: Path, ended_job: str | None) -> Outcome | None:
    """What a worker on another machine has made of an item, if anything yet."""
    folder = item.job.folder(output_dir)
    if outcome := item.outcome_on_disk(output_dir):
        return outcome
    with suppress(FileNotFoundError):
        cause = folder.error.read_text(encoding="utf-8").strip().rpartition("\n")[2]
        if cause.startswith(_STOPPED):
            folder.error.unlink()  # It is missing, as after a local launch, and has not failed.
            return Outcome("stopped", cause.removeprefix(_STOPPED))
        return Outcome("failed", f"{cause} (see {folder.error})")
    if not ended_job:
        return None
    if not item.is_wanted(output_dir):
        return Outcome("skipped")
    message = f"its Slurm job {ended_job} ended without it; see {output_dir / '.slurm'}"
    store_error(folder, message + "\n")
    return Outcome("failed", message)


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
