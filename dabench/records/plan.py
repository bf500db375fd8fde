"""What a sweep asked for. Its folder keeps this, so that reports know what is missing."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import orjson

from dabench.config.recipe import Job, Recipe
from dabench.files import write_json
from dabench.records.run import FORMAT, Damaged, check_format

PLAN = "sweep.json"
Place = tuple[tuple[str, ...], tuple[str, ...]]
"""The sources and the held-out domains of a run."""


def helper_places(recipe: Recipe, sources: tuple[str, ...], target: str) -> dict[str, Place]:
    """For leave-one-domain-out: the run that also holds out each source in turn."""
    return {
        left_out: (
            tuple(name for name in sources if name != left_out),
            tuple(name for name in recipe.domains if name in (target, left_out)),
        )
        for left_out in sources
    }


@dataclass(frozen=True)
class Row:
    """One algorithm on one dataset."""

    recipe: Recipe
    columns: list[tuple[tuple[str, ...], str]]
    """The sources and the target of each cell."""
    trials: list[int]
    draws: list[int]
    helpers: bool = False

    def places(self) -> list[Place]:
        places: list[Place] = []
        if self.helpers:
            for sources, target in self.columns:
                places += helper_places(self.recipe, sources, target).values()
        places += [(sources, (target,)) for sources, target in self.columns]
        return list(dict.fromkeys(places))

    def jobs(self) -> Iterator[Job]:
        """Under `tune_once`, only the search; the repeats depend on its winners."""
        trials = self.trials[:1] if self.recipe.values.get("tune_once") else self.trials
        for trial, place, draw in product(trials, self.places(), self.draws):
            yield Job(self.recipe, *place, trial, draw)


@dataclass
class Plan:
    rows: list[Row]
    measures: list[str]
    """What the rules need at every checkpoint, beyond what every run takes."""
    report: dict[str, Any] = field(default_factory=dict)
    plugins: list[str] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)
    """The data that the latest launch found, by recipe."""
    repeats: list[list[Any]] = field(default_factory=list)
    """The row, sources, held-out domains, trial and draw of each repeat of a tuned winner."""

    def jobs(self) -> dict[str, Job]:
        """By id: two rows that resolve to the same values share their runs."""
        repeats = (
            Job(self.rows[row].recipe, tuple(sources), tuple(held_out), trial, draw)
            for row, sources, held_out, trial, draw in self.repeats
        )
        planned = (job for row in self.rows for job in row.jobs())
        return {job.id: job for jobs in (planned, repeats) for job in jobs}

    def measures_of(self, job: Job) -> frozenset[str]:
        if len(job.held_out) > 1:
            return frozenset({"test"})
        return frozenset({"source_val", *self.measures})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / PLAN, {"format": FORMAT, **asdict(self)})

    @classmethod
    def load(cls, path: Path) -> "Plan":
        try:
            fields = orjson.loads(path.read_bytes())
            check_format(fields, path)
            del fields["format"]
            for row in fields["rows"]:
                row["recipe"] = Recipe(**row["recipe"])
                row["columns"] = [(tuple(sources), target) for sources, target in row["columns"]]
            return cls(**fields | {"rows": [Row(**row) for row in fields["rows"]]})
        except (ValueError, KeyError, TypeError) as error:
            raise Damaged(f"{path} is damaged: {error}") from error
