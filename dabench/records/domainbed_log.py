"""Reads one `results.jsonl` of DomainBed or of a fork, as it is."""

import codecs
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from dabench.records.run import MAX_BYTES
from dabench.records.stored_config import Document

LOG = "results.jsonl"
_SCORE = re.compile(r"env(\d+)_(in|out)_acc")
_WHOLE_NUMBERS = ("trial_seed", "hparams_seed", "steps", "checkpoint_freq")


class Unreadable(Exception):
    """Why a log, or a line of one, cannot be used."""


@dataclass
class Log:
    """One attempt at a run, from step 0 onwards."""

    path: Path
    args: Document
    hparams: Document
    keys: tuple[str, ...]
    rows: Any
    """The step, the time of a step, and then the score for each key, at each checkpoint."""
    finished: bool = False
    has_nan_loss: bool = False

    @property
    def envs(self) -> list[int]:
        """The numbers of the domains that it has scores for."""
        return sorted({int(key[3 : key.index("_")]) for key in self.keys})

    @property
    def source_envs(self) -> list[int]:
        """Some forks name them; otherwise they are all that are not held out."""
        trained = self.args.get("train_envs") or self.envs
        return [env for env in trained if env not in self.args["test_envs"]]

    def curve(self, env: int, split: str) -> np.ndarray | None:
        """A domain's `in` or `out` scores, if they were logged."""
        key = f"env{env}_{split}_acc"
        return self.rows[:, 2 + self.keys.index(key)] if key in self.keys else None

    def reached_its_end(self, longest: float) -> bool:
        """For a run that is marked done. Older versions never evaluated the very last step."""
        last = self.rows[-1][0]
        if not self.args.get("steps"):
            return bool(last == longest)
        interval = self.args.get("checkpoint_freq") or (self.rows[1][0] if self.rows[1:] else 1)
        return bool(last + interval >= self.args["steps"])


def read_log(path: Path, notes: list[str]) -> Log | None:
    """The attempt that counts, or None with a note. A restart appends to the same file."""
    attempts, broken = _attempts(path)
    try:
        if not attempts:
            raise Unreadable(broken or "it holds no DomainBed record")
        log = _latest_finished(attempts, is_marked=(path.parent / "done").exists()) or attempts[-1]
        log.rows = np.array(log.rows, float)
        _check_scores(log, notes)
    except Unreadable as error:
        notes.append(f"left out {path.parent}: {error}")
        return None
    if broken:
        log.finished = False
        notes.append(f"left out {path.parent}: {broken}")
    elif not log.finished:
        notes.append(f"left out {path.parent}: unfinished, at step {log.rows[-1][0]:.0f}")
    elif len(attempts) > 1:
        notes.append(
            f"{path.parent} was restarted; of {len(attempts)} attempts, only the last "
            "finished one counts"
        )
    return log


def _latest_finished(attempts: list[Log], is_marked: bool) -> Log | None:
    """With no marker file, only the very last step shows that a run ended."""
    for attempt in reversed(attempts):
        longest = max(other.rows[-1][0] for other in attempts if other.args == attempt.args)
        is_at_last_step = attempt.rows[-1][0] + 1 == attempt.args.get("steps")
        if is_at_last_step or (is_marked and attempt.reached_its_end(longest)):
            attempt.finished = True
            return attempt
    return None


def _check_scores(log: Log, notes: list[str]) -> None:
    needed = [f"env{env}_out_acc" for env in log.source_envs]
    needed += [f"env{env}_in_acc" for env in log.args["test_envs"]]
    if not log.source_envs or not log.args["test_envs"]:
        raise Unreadable(
            "it has no source domain" if log.args["test_envs"] else "it holds out no domain"
        )
    if lacking := [key for key in needed if key not in log.keys]:
        raise Unreadable(f"it lacks {', '.join(lacking)}")
    scores = log.rows[:, 2:]
    if (scores < 0).any() or (scores > 100).any():
        raise Unreadable("its accuracies are neither fractions nor percentages")
    if (scores > 1).any():
        scores /= 100
        if (
            message := "Some logs have accuracies over 1; they were read as percentages."
        ) not in notes:
            notes.append(message)


def _attempts(path: Path) -> tuple[list[Log], str | None]:
    """The attempts in a log, and what is wrong with a line of the last one."""
    attempts: list[Log] = []
    broken = args = None
    with path.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_BYTES), b""), 1):
            if not line.strip():
                continue
            try:
                record = _parse(line)
                step = int(float(record["step"]))
                goes_on = attempts and step > attempts[-1].rows[-1][0] and record["args"] == args
                log = attempts[-1] if goes_on else _new_log(path, record)
                scores = [np.nan if (v := record[key]) is None else float(v) for key in log.keys]
                row = [step, float(record.get("step_time") or 0), *scores]
            except (
                Unreadable,
                ValueError,
                KeyError,
                TypeError,
                AttributeError,
                RecursionError,
            ) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                broken = f"line {number} of its log is damaged: {cause}"
                continue
            if not log.rows:
                attempts.append(log)
                args, broken = record["args"], broken if step else None
            log.rows.append(row)
            log.has_nan_loss |= record.get("loss", 0) is None
    return attempts, broken


def _new_log(path: Path, record: Document) -> Log:
    """With the numbers that place a run as numbers, however a fork wrote them."""
    args, keys = dict(record["args"]), tuple(filter(_SCORE.fullmatch, record))
    if not keys:
        raise Unreadable("it has no scores such as env0_in_acc")
    for name in ("algorithm", "dataset", "test_envs", "trial_seed", "hparams_seed"):
        if args.get(name) is None:
            raise Unreadable(f"its arguments lack {name}")
    args |= {name: int(float(args[name])) for name in _WHOLE_NUMBERS if args.get(name) is not None}
    for name in (name for name in ("test_envs", "train_envs") if args.get(name) is not None):
        args[name] = sorted(
            set(map(int, re.findall(r"-?\d+(?=\.0\b)|(?<![.\d])-?\d+", str(args[name]))))
        )
    return Log(path, args, dict(record.get("hparams") or {}), keys, [])


def _parse(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:  # Python's own encoder writes NaN, which is not JSON.
        return json.loads(line.removeprefix(codecs.BOM_UTF8), parse_constant=lambda _: None)
