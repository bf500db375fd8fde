"""A finished run, as selection and reports see it, and its stored form."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from dabench.config.recipe import Job, Recipe
from dabench.errors import UserError

FORMAT = 1
MAX_BYTES = 64 * 2**20


class Damaged(Exception):
    """A record that cannot be read. The other runs still report."""


@dataclass(frozen=True)
class Metric:
    name: str = "accuracy"
    higher_is_better: bool = True
    scale: float = 100.0

    @property
    def places(self) -> int:
        """How many decimals a score is printed with."""
        return 3 if self.scale == 1 else 1


@dataclass(slots=True, eq=False)
class Run:
    job: Job
    path: Path
    drawn: dict[str, Any]
    steps: np.ndarray
    curves: dict[str, np.ndarray]
    """`measure/domain` or `signal` at each step, NaN where it was not taken."""
    measures: frozenset[str]
    """What was taken at every step."""
    metric: Metric = Metric()
    diverged: bool = False
    fingerprint: str | None = None
    files: tuple[str, ...] = ()
    caveat: str = ""
    """How the data differs from the published data."""
    code: dict[str, str] = field(default_factory=dict)
    paths: dict[str, Any] = field(default_factory=dict)
    threads: int | None = None
    device: str | None = None
    seconds: float = 0.0
    findings: dict[str, Any] = field(default_factory=dict)
    command: str | None = None
    """How to repeat a run that another harness made."""

    @property
    def warning(self) -> str | None:
        return self.findings.get("warning")


def header(job: Job) -> dict[str, Any]:
    """The part of a record that says which run it is."""
    return {
        "format": FORMAT,
        "id": job.id,
        "recipe": asdict(job.recipe),
        "sources": job.sources,
        "held_out": job.held_out,
        "trial": job.trial,
        "draw": job.draw,
        "seed": job.seed,
        "drawn": job.recipe.drawn(job.trial, job.draw),
    }


def check_format(document: dict[str, Any], path: Path) -> None:
    if document["format"] > FORMAT:
        raise UserError(f"{path} has format {document['format']}; upgrade dabench to read it")


class Reader:
    """Parses records. What many have in common is held once, so that 74,000 fit in memory."""

    def __init__(self) -> None:
        self._shared: dict[tuple[Any, bytes], Any] = {}

    def read(self, path: Path) -> Run:
        with path.open("rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            return self.parse(stream.read(min(size, MAX_BYTES)), path)

    def parse(self, text: bytes, path: Path) -> Run:
        try:
            record = orjson.loads(text)
            check_format(record, path)
            return self.run(record, path)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise Damaged(f"{path} is damaged: {cause}") from error

    def run(self, record: dict[str, Any], path: Path) -> Run:
        recipe = self._once(_recipe, record["recipe"])
        place = (self._once(tuple, record[key]) for key in ("sources", "held_out"))
        job = Job(recipe, next(place), next(place), int(record["trial"]), int(record["draw"]))
        steps = self._once(np.array, record["steps"])
        table = np.array(list(record["curves"].values()), float)
        table = table.reshape(len(record["curves"]), len(steps))
        if record["id"] != job.id:
            raise ValueError("its values do not match its id")
        return Run(
            job=job,
            path=path,
            drawn=record["drawn"],
            steps=steps,
            curves=dict(zip(record["curves"], table, strict=True)),
            measures=self._once(frozenset, record["measures"]),
            metric=self._once(_metric, record["metric"]),
            diverged=record["outcome"] == "diverged",
            fingerprint=record["data"]["fingerprint"],
            files=self._once(tuple, record["data"]["files"]),
            caveat=self._once(str, record["data"]["caveat"] or ""),
            code=self._once(dict, record["code"]),
            paths=self._once(dict, record["paths"]),
            threads=record["environment"]["threads"],
            device=record["environment"]["device"],
            seconds=sum(record["seconds"].values()),
            findings=record["findings"],
        )

    def _once(self, build: Any, value: Any) -> Any:
        key = (build, orjson.dumps(value))
        if key not in self._shared:
            self._shared[key] = build(value)
        return self._shared[key]


def _recipe(fields: dict[str, Any]) -> Recipe:
    return Recipe(**fields)


def _metric(fields: dict[str, Any]) -> Metric:
    return Metric(**fields)
