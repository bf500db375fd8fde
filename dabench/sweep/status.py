"""What has become of each of a plan's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dabench import gc
from dabench.config.recipe import Job
from dabench.records.folder import RunFolder
from dabench.records.plan import Plan
from dabench.records.run import Damaged, Reader, Run


@dataclass
class SweepStatus:
    done: dict[Job, Run] = field(default_factory=dict)
    thin: dict[Job, Run] = field(default_factory=dict)
    """Finished, but without the measurements of a rule that was added later."""
    running: list[Job] = field(default_factory=list)
    failed: list[Job] = field(default_factory=list)
    missing: list[Job] = field(default_factory=list)
    damaged: dict[Job, str] = field(default_factory=dict)

    @property
    def finished(self) -> dict[Job, Run]:
        return self.done | self.thin

    @property
    def unfinished(self) -> list[Job]:
        return [*self.thin, *self.running, *self.failed, *self.missing, *self.damaged]


@gc.paused()
def survey(plan: Plan, output_dir: Path, packed: Iterable[Run] = ()) -> SweepStatus:
    """A `packed` run stands in for a record that the job's own folder lacks."""
    found, reader = SweepStatus(), Reader()
    spare = {run.job.id: run for run in packed}
    for key, job in plan.jobs().items():
        folder = RunFolder(job.folder(output_dir))
        try:
            run: Run | None = reader.read(folder.record)
        except FileNotFoundError:
            run = spare.get(key)
        except Damaged as error:
            found.damaged[job] = str(error)
            continue
        if run:
            (found.done if plan.measures_of(job) <= run.measures else found.thin)[job] = run
        else:
            state = folder.unfinished_state() if folder.path.exists() else "missing"
            getattr(found, state).append(job)
    return found
