"""What has become of each of a plan's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dabench import gc
from dabench.records.job import Job, row_folder
from dabench.records.plan import Plan
from dabench.records.run import Damaged, Reader, Run


@dataclass
class SweepStatus:
    """The jobs of a plan, by their state."""

    done: dict[Job, Run] = field(default_factory=dict)
    thin: dict[Job, Run] = field(default_factory=dict)
    """Finished, but without the measurements of a rule that was added later."""
    running: list[Job] = field(default_factory=list)
    failed: list[Job] = field(default_factory=list)
    missing: list[Job] = field(default_factory=list)
    damaged: dict[Job, str] = field(default_factory=dict)

    @property
    def finished(self) -> dict[Job, Run]:
        """Those that have a record."""
        return self.done | self.thin

    @property
    def unfinished(self) -> list[Job]:
        """Those that are not done. Failed ones come late, so that they hold up no other."""
        return [*self.thin, *self.running, *self.missing, *self.failed, *self.damaged]

    @gc.paused()
    def add(self, plan: Plan, jobs: Iterable[Job], output_dir: Path) -> "SweepStatus":
        """Look up some jobs."""
        reader = Reader()
        is_begun = cache(lambda config: (output_dir / row_folder(config)).exists())
        for job in jobs:
            if not is_begun(job.config):
                self.missing.append(job)
                continue
            folder = job.folder(output_dir)
            try:
                run: Run | None = reader.read(folder.record)
            except FileNotFoundError:
                run = None
            except Damaged as error:
                self.damaged[job] = str(error)
                continue
            if run:
                (self.done if plan.measures_of(job) <= run.measures else self.thin)[job] = run
            else:
                state = folder.unfinished_state() if folder.path.exists() else "missing"
                getattr(self, state).append(job)
        return self


def survey(plan: Plan, output_dir: Path) -> SweepStatus:
    """The status of all of a plan's jobs."""
    return SweepStatus().add(plan, plan.jobs().values(), output_dir)
