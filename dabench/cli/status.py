"""Counts the done, running, failed and missing runs of the sweeps below a folder."""

from dabench.cli import arguments
from dabench.config.registry import Registry
from dabench.errors import UserError, note
from dabench.records.tally import Tally
from dabench.training.runtime import PLUGINS_KEY

KEYS = PLUGINS_KEY
STATES = ("done", "running", "failed", "missing")
SHOWN = 10


def main(rest: list[str]) -> None:
    """Run the command."""
    words, given = arguments.parse(rest, KEYS)
    tally = Tally(Registry(given.get("plugins")))
    for folder in arguments.folders(words, "status DIR"):
        tally.add(folder)
    counts, problems = tally.counts, tally.problems
    if not counts and not tally.has_sweeps:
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
