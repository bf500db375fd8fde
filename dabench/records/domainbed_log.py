"""Reads one `results.jsonl` of DomainBed or of a fork, as it is."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from dabench.records.run import MAX_BYTES
from dabench.records.stored_config import Document

LOG = "results.jsonl"
DONE = "done"
DIVERGENCE = "divergence"
"""In logs that dabench wrote, the key of a last record that says why the run stopped."""
_SCORE = re.compile(r"env(\d{1,3})_(in|out)_acc")
_SOURCES = re.compile(r"(train|training|source|src)_(env|domain)s?")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,2})?")
_WHOLE_NUMBERS = ("trial_seed", "hparams_seed", "steps", "checkpoint_freq")
_USUAL_STEPS = 5001
_MOST_AT_ONCE = 4
_IN_PERCENT = "Some logs have accuracies over 1; they were read as percentages."


class Unreadable(ValueError):
    """Why a log, or a line of one, cannot be used."""


_BAD_LINE = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)


@dataclass
class Log:
    """One attempt at a run."""

    path: Path
    logged_args: Document
    args: Document
    hparams: Document
    keys: tuple[str, ...]
    rows: Any = field(default_factory=list)
    """The step, the time of a step, and then the score for each key, at each checkpoint."""
    finished: bool = False
    has_nan_loss: bool = False
    divergence: str | None = None

    @cached_property
    def envs(self) -> list[int]:
        """The numbers of the domains that it has scores for."""
        return sorted({int(key[3 : key.index("_")]) for key in self.keys})

    @cached_property
    def source_envs(self) -> list[int]:
        """Some forks name them; otherwise they are all that are not held out."""
        others = [env for env in self.envs if env not in self.args["test_envs"]]
        return self.args.get("train_envs") or others

    @property
    def last_step(self) -> int:
        """That of its latest record."""
        return int(self.rows[-1][0])

    def curve(self, env: int, split: str) -> np.ndarray | None:
        """A domain's `in` or `out` scores, if they were logged."""
        key = f"env{env}_{split}_acc"
        return self.rows[:, 2 + self.keys.index(key)] if key in self.keys else None

    def lacking(self, envs: list[int], split: str) -> list[str]:
        """The keys of those scores that are absent, or NaN in a run that did not diverge."""
        return [
            f"env{env}_{split}_acc"
            for env in envs
            if (curve := self.curve(env, split)) is None
            or (not self.divergence and np.isnan(curve[-1]) and np.isnan(curve).all())
        ]


def read_log(path: Path, notes: list[str]) -> Log | None:
    """The attempt that counts, or None with a note. A restart appends to the same file."""
    attempts, broken = _attempts(path)
    try:
        if not attempts:
            raise Unreadable(broken or "it holds no DomainBed record")
        log = _latest_finished(attempts, is_marked=(path.parent / DONE).exists()) or attempts[-1]
        log.rows = _numbers(log.rows)
        _check_domains(log)
        _make_fractions(log.rows[:, 2:], notes)
    except Unreadable as error:
        notes.append(f"left out {path.parent}: {error}")
        return None
    if not log.finished and not broken:
        broken = f"unfinished, at step {log.last_step}"
        if not _is_from_the_start(log, attempts):
            broken = "it was resumed, so no attempt is whole"
    if broken:
        log.finished = False
        notes.append(f"left out {path.parent}: {broken}")
        return log
    if len(attempts) > 1:
        notes.append(
            f"{path.parent} was restarted; of {len(attempts)} attempts, only the last "
            "finished one counts"
        )
    if len(log.args["test_envs"]) != 2 and (lacking := log.lacking(log.args["test_envs"], "out")):
        notes.append(f"left out {path.parent} under the oracle rules: it lacks {lacking[0]}")
    return log


def _numbers(rows: list[tuple[Any, ...]]) -> np.ndarray:
    try:
        return np.array(rows, float)
    except (ValueError, TypeError) as error:
        raise Unreadable("some of its scores are not numbers") from error


def _latest_finished(attempts: list[Log], is_marked: bool) -> Log | None:
    for attempt in reversed(attempts):
        if _is_from_the_start(attempt, attempts) and _has_ended(attempt, attempts, is_marked):
            attempt.finished = True
            return attempt
    return None


def _is_from_the_start(log: Log, attempts: list[Log]) -> bool:
    """A rule must not choose among the later checkpoints alone."""
    return bool(log.rows[0][0] <= attempts[0].rows[0][0])


def _has_ended(log: Log, attempts: list[Log], is_marked: bool) -> bool:
    steps = log.args.get("steps")
    if log.divergence or (steps and log.last_step + 1 >= steps):
        return True
    if not steps:
        longest = max(other.last_step for other in attempts if other.args == log.args)
        return log.last_step == longest and (is_marked or longest + 1 == _USUAL_STEPS)
    # Older versions never evaluated the very last step, so only the marker shows that they ended.
    interval = log.args.get("checkpoint_freq") or (log.rows[1][0] if len(log.rows) > 1 else 1)
    return is_marked and bool(log.last_step + interval >= steps)


def _check_domains(log: Log) -> None:
    held_out = log.args["test_envs"]
    if not held_out:
        raise Unreadable("it holds out no domain")
    if not log.source_envs:
        raise Unreadable("it has no source domain")
    if both := set(held_out) & set(log.source_envs):
        raise Unreadable(f"it both trains on and holds out env{min(both)}")
    lacking = log.lacking(held_out, "in")
    # Of a leave-out run, no rule reads the sources' scores.
    if len(held_out) != 2 or not set(log.source_envs) <= set(log.envs):
        lacking += log.lacking(log.source_envs, "out")
    if lacking:
        raise Unreadable(f"it lacks {', '.join(lacking)}")


def _make_fractions(scores: np.ndarray, notes: list[str]) -> None:
    highest = np.fmax.reduce(scores)
    if (scores < 0).any() or (highest > 100.001).any():
        raise Unreadable("its accuracies are neither fractions nor percentages")
    in_percent = highest > 1.00001  # A sum in float32 can pass 1.
    if in_percent.any():
        if (highest[~in_percent] > 0).any():
            raise Unreadable("some of its accuracies look like fractions, and some percentages")
        scores /= 100
        if _IN_PERCENT not in notes:
            notes.append(_IN_PERCENT)


def _attempts(path: Path) -> tuple[list[Log], str | None]:
    """The attempts in a log, and what is wrong with a line of the last one."""
    attempts: list[Log] = []
    broken = None
    with path.open("rb", buffering=2**17) as stream:
        for number, line in enumerate(iter(partial(stream.readline, MAX_BYTES), b""), 1):
            if line.isspace():
                continue
            try:
                record = _parse(line)
                step = _whole(record["step"])
                log = _continued(attempts, record.get("args"), step)
                if not log or log.keys[0] not in record:
                    if not any(map(_SCORE.fullmatch, record)):
                        continue  # Forks log losses between checkpoints.
                    log = log or _new_log(path, record)
                row = (step, record.get("step_time") or 0, *map(record.__getitem__, log.keys))
            except _BAD_LINE as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                broken = f"line {number} of its log is damaged: {cause}"
                continue
            if not log.rows:
                attempts.append(log)
                broken = broken if step else None
            log.rows.append(row)
            log.has_nan_loss |= record.get("loss", 0) is None
            if "written_by" in log.args:
                log.divergence = record.get(DIVERGENCE)
    if not attempts and not broken and path.stat().st_size:
        broken = "it has no scores such as env0_in_acc"
    return attempts, broken


def _continued(attempts: list[Log], args: Document | None, step: int) -> Log | None:
    """The attempt that is nearest behind a step. A restart may leave the old process running."""
    nearest, reached = None, -np.inf
    for log in attempts[-_MOST_AT_ONCE:]:
        if reached <= log.rows[-1][0] < step and log.logged_args == args:
            nearest, reached = log, log.rows[-1][0]
    return nearest


def _new_log(path: Path, record: Document) -> Log:
    """With numbers as numbers, and the domains as lists of them, however a fork wrote them."""
    args, hparams = (
        {key: _number(value) for key, value in values.items()}
        for values in (record["args"], record.get("hparams") or {})
    )
    for name in ("algorithm", "dataset", "test_envs", "trial_seed", "hparams_seed"):
        if args.get(name) is None:
            raise Unreadable(f"its arguments lack {name}")
    args |= {name: _whole(args[name]) for name in _WHOLE_NUMBERS if args.get(name) is not None}
    args["test_envs"] = _envs(args["test_envs"])
    for name in list(filter(_SOURCES.fullmatch, args)):
        if (sources := args.pop(name)) is not None:
            args["train_envs"] = _envs(sources)
    return Log(path, record["args"], args, hparams, tuple(filter(_SCORE.fullmatch, record)))


def _number(value: Any) -> Any:
    return orjson.loads(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else value


def _whole(value: Any) -> int:
    if type(value) is int and abs(value) <= 2**53:
        return value
    if not float(value).is_integer() or abs(float(value)) > 2**53:
        raise Unreadable(f"{value} should be a whole number")
    return int(float(value))


def _envs(value: Any) -> list[int]:
    """From `[0, 2]`, `2`, `"0,2"` and the like."""
    return sorted(set(map(_whole, re.findall(r"""[^\s,\[\]()'"]+""", str(value)))))


def _parse(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:  # Python's own decoder takes a BOM, and NaN, which becomes None.
        return orjson.loads(orjson.dumps(json.loads(line)))
