"""Counts the done, running, failed and missing runs of the sweeps below a folder."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dabench.cli import arguments
from dabench.config.keys import Overrides
from dabench.config.registry import Registry
from dabench.errors import UserError, note
from dabench.records import archive
from dabench.records.folder import LOCK, RECORD, RunFolder
from dabench.records.ledger import LEDGER, Ledger
from dabench.records.run import Damaged, Reader, Run
from dabench.records.staleness import Staleness
from dabench.sweep.status import SweepStatus
from dabench.training.runtime import PLUGINS_KEY

KEYS = PLUGINS_KEY
STATES = ("done", "running", "failed", "missing")
SHOWN = 10


def main(rest: list[str]) -> None:
    """Run the command."""
    words, given = arguments.parse(rest, KEYS)
    counts: Counter[str] = Counter()
    problems: list[str] = []
    for folder in arguments.folders(words, "status DIR"):
        plans = (
            [folder / LEDGER]
            if (folder / LEDGER).is_file()
            else list(archive.find([folder], [LEDGER]))
        )
        for path in plans:
            _count_sweep(path, given, counts, problems)
        if not plans:
            _count_runs(folder, counts, problems)
    if not counts:
        raise UserError(f"found no sweep and no run in {', '.join(words)}")
    for state in (
        *STATES,
        *(extra for extra in ("diverged", "stale", "unchecked") if counts[extra]),
    ):
        print(f"{state:<9}{counts[state]:>7}" + ("" if state in STATES else " of those done"))
    for problem in problems[:SHOWN]:
        note(problem)
    if len(problems) > SHOWN:
        note(f"and {len(problems) - SHOWN:,} more")


def _count_sweep(path: Path, given: Overrides, counts: Counter[str], problems: list[str]) -> None:
    try:
        ledger = Ledger.load(path)
    except Damaged as error:
        raise UserError(f"{error}. Launching the sweep again rewrites it.") from error
    packed = list(_packed(path.with_name(archive.PACKED), problems))
    found, seen = SweepStatus(), set[str]()
    for plan in reversed(ledger.plans):
        jobs = plan.jobs()
        found.add(plan, (job for key, job in jobs.items() if key not in seen), path.parent, packed)
        seen.update(jobs)
    launched = (row.config for plan in ledger.plans for row in plan.rows)
    staleness = Staleness(Registry(given.get("plugins")), ledger.fingerprints, launched)
    again = [job for job in found.thin if job.folder(path.parent).is_running()]
    verdicts = list(map(staleness.verdict, found.done.values()))
    counts.update(
        done=len(found.done),
        running=len(found.running) + len(again),
        failed=len(found.failed) + len(found.damaged),
        missing=len(found.missing) + len(found.thin) - len(again),
        diverged=sum(run.diverged for run in found.done.values()),
        stale=sum(bool(verdict.changed) for verdict in verdicts),
        unchecked=sum(bool(verdict.unchecked) for verdict in verdicts),
    )
    problems += found.damaged.values()
    problems += [f"failed: {job.folder(path.parent).error}" for job in found.failed]


def _packed(path: Path, problems: list[str]) -> Iterator[Run]:
    try:
        yield from archive.unpack(path, Reader()) if path.is_file() else ()
    except Damaged as error:
        problems.append(str(error))


def _count_runs(folder: Path, counts: Counter[str], problems: list[str]) -> None:
    """Runs that `train` made have no plan, so only those that were begun can be counted."""
    reader = Reader()
    for path in dict.fromkeys(file.parent for file in archive.find([folder], [RECORD, LOCK])):
        own = RunFolder(path)
        try:
            run: Run = reader.read(own.record)
            counts.update(done=1, diverged=run.diverged)
        except Damaged as error:
            counts["failed"] += 1
            problems.append(str(error))
        except FileNotFoundError:
            counts[own.unfinished_state()] += 1
