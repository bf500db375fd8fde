"""Reads the `results.jsonl` files of DomainBed's sweeps, as they are."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from dabench.config.entry import AlgorithmEntry, DatasetEntry, ModelEntry
from dabench.config.keys import Value
from dabench.config.registry import Registry
from dabench.config.schema import (
    AlgorithmConfig,
    DataConfig,
    ModelConfig,
    OptimizationConfig,
    RunConfig,
)
from dabench.files import digest
from dabench.records.job import Job
from dabench.records.run import MAX_BYTES, Run

LOG = "results.jsonl"
_SCORE = re.compile(r"env(\d+)_(in|out)_acc")
# Arguments that place a run, or say where its files go, without shaping its training.
_PLACING = {"algorithm", "dataset", "test_envs", "trial_seed", "hparams_seed", "seed"}
_STORAGE = {"data_dir", "output_dir", "skip_model_save", "save_model_every_checkpoint"}
# Hyperparameters that no search draws.
_FIXED = {"data_augmentation", "class_balanced", "resnet18", "resnet50_augmix", "freeze_bn"}
_FIXED |= {"dinov2", "vit", "vit_attn_tune"}
_EVERYTHING = frozenset({"source_train", "source_val", "target_val", "test"})


class LoggedConfig(RunConfig):
    """The config of a DomainBed run. Its arguments, as they were logged, are all that is known."""

    @property
    def names(self) -> dict[str, str]:
        """It has a `harness`, and no model entry."""
        names = {part.entry.kind: part.entry.name for part in (self.data, self.algorithm)}
        return names | {"harness": "DomainBed"}

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """Under DomainBed's names."""
        return self.algorithm.arguments


@dataclass
class Log:
    """One attempt at a run, from step 0 onwards."""

    path: Path
    args: dict[str, Any]
    hparams: dict[str, Any]
    keys: tuple[str, ...]
    rows: Any
    """The step, the time of a step, and then the score for each key, at each checkpoint."""
    finished: bool = False

    def reached_its_end(self, longest: float) -> bool:
        """Older versions never evaluated the very last step."""
        last = self.rows[-1][0]
        if not self.args.get("steps"):
            return bool(last == longest)
        interval = self.args.get("checkpoint_freq") or (self.rows[1][0] if self.rows[1:] else 1)
        return bool(last + interval >= self.args["steps"])


def read_log(path: Path, notes: list[str]) -> Log | None:
    """The attempt that counts. A restart appends its records to the same file."""
    attempts, broken = _attempts(path)
    if not attempts:
        notes.append(f"left out {path.parent}: it holds no readable DomainBed record")
        return None
    log = attempts[-1]
    if (path.parent / "done").exists():
        for attempt in reversed(attempts):
            twins = [other.rows[-1][0] for other in attempts if other.args == attempt.args]
            if attempt.reached_its_end(max(twins)):
                log, attempt.finished = attempt, True
                break
    if broken:
        log.finished = False
        notes.append(f"left out {path.parent}: line {broken} of its log is damaged")
    elif not log.finished:
        notes.append(f"left out {path.parent}: unfinished, at step {log.rows[-1][0]}")
    elif len(attempts) > 1:
        notes.append(
            f"{path.parent} was restarted; of {len(attempts)} attempts, only the last "
            "finished one counts"
        )
    log.rows = np.array(log.rows, float)
    return log


def _attempts(path: Path) -> tuple[list[Log], int | None]:
    """The attempts in a log, and a damaged line of the last one."""
    attempts: list[Log] = []
    broken = None
    with path.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_BYTES), b""), 1):
            if not line.strip():
                continue
            try:
                record = _parse(line)
                step, args = int(record["step"]), record["args"]
                if not attempts or step <= attempts[-1].rows[-1][0] or args != attempts[-1].args:
                    keys = tuple(filter(_SCORE.fullmatch, record))
                    if not keys or _PLACING - {"seed"} - args.keys():
                        raise KeyError("scores or arguments")
                    log = Log(path, args, dict(record["hparams"]), keys, [])
                else:
                    log = attempts[-1]
                scores = [float(record[key]) for key in log.keys]
            except (ValueError, KeyError, TypeError, AttributeError):
                broken = number
                continue
            if not log.rows:
                attempts.append(log)
                broken = broken if step else None
            log.rows.append([step, record.get("step_time") or 0.0, *scores])
    return attempts, broken


def _parse(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:  # Python's own encoder writes a diverged loss as NaN.
        return orjson.loads(re.sub(rb": (NaN|-?Infinity)(?=[,}])", b": null", line))


def runs_of(logs: list[Log], registry: Registry) -> tuple[list[Run], list[Job]]:
    """The finished runs, and the jobs that were begun and not finished."""
    groups: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        groups[digest([log.args["dataset"], log.args["algorithm"], _settings(log)])].append(log)
    runs, unfinished = [], []
    entries = {
        schema.kind: _entries(schema, logs, registry) for schema in (DatasetEntry, AlgorithmEntry)
    }
    for group in groups.values():
        edited = _edited(group)
        ends = {log.rows[-1, 0] for log in group if log.finished}
        configs: dict[str, RunConfig] = {}
        for log in group:
            values = _settings(log) | {key: log.hparams.get(key) for key in edited}
            if ends:  # With `steps` unset, the log alone says how long a run was.
                values["last_step"] = int(log.rows[-1, 0] if log.finished else max(ends))
            if (key := digest(values)) not in configs:
                configs[key] = _config(log, values, entries)
            job = _job(log, configs[key])
            if log.finished:
                runs.append(_run(log, job))
            else:
                unfinished.append(job)
    return runs, unfinished


def _settings(log: Log) -> dict[str, Any]:
    values = {key: log.args[key] for key in sorted(log.args.keys() - _PLACING - _STORAGE)}
    values |= {key: log.hparams[key] for key in sorted(_FIXED & log.hparams.keys())}
    # Absent from older logs, where they had these values.
    defaults = {"task": "domain_generalization", "uda_holdout_fraction": 0}
    values = {key: value for key, value in values.items() if value != defaults.get(key)}
    return values | {"setting": "generalization", "domains": len(_indices(log))}


def _edited(logs: list[Log]) -> list[str]:
    """Hyperparameters that differ between runs that claim one draw: someone changed the code."""
    claimed: dict[tuple[int, int], dict[str, Any]] = {}
    edited: set[str] = set()
    for log in logs:
        draw = log.args["hparams_seed"]
        first = claimed.setdefault((log.args["trial_seed"] if draw else 0, draw), log.hparams)
        if first != log.hparams:
            edited |= {k for k in {*first, *log.hparams} if first.get(k) != log.hparams.get(k)}
    return sorted(edited)


def _indices(log: Log) -> list[int]:
    return sorted({int(key[3 : key.index("_")]) for key in log.keys})


def _entries(schema: Any, logs: list[Log], registry: Registry) -> dict[str, Any]:
    """The entry for each logged name. Two names never share one, since they would be pooled."""
    claims = defaultdict(list)
    entries = {
        name: schema(name + " (logged)" * registry.has(schema.kind, name), label=name)
        for name in {str(log.args[schema.kind]) for log in logs}
    }
    for name in entries:
        if len(found := registry.matches(schema.kind, name)) == 1:
            claims[found[0]].append(name)
    for known, names in claims.items():
        entry = registry.entry(schema, known)
        if len(names) == 1 or entry.label in names:
            entries[entry.label if entry.label in names else names[0]] = entry
    return entries


def _config(log: Log, values: dict[str, Any], entries: dict[str, dict[str, Any]]) -> RunConfig:
    dataset, algorithm = (entries[kind][str(log.args[kind])] for kind in ("dataset", "algorithm"))
    known = dataset.domains or []
    if len(known) != values["domains"]:
        known = [f"env{index}" for index in range(values["domains"])]
    domains = known if isinstance(known, dict) else {name: name for name in known}
    steps = values["last_step"] + 1 if "last_step" in values else values.get("steps") or 0
    return LoggedConfig(
        data=DataConfig(
            entry=dataset, label=dataset.label, domains=domains, targets=tuple(domains)
        ),
        model=ModelConfig(entry=ModelEntry("")),
        algorithm=AlgorithmConfig(entry=algorithm, label=algorithm.label, arguments=values),
        optimization=OptimizationConfig(steps=steps),
    )


def _job(log: Log, config: RunConfig) -> Job:
    domains = enumerate(config.data.domains)
    held_out = tuple(name for index, name in domains if index in log.args["test_envs"])
    trial, draw = log.args["trial_seed"], log.args["hparams_seed"]
    return Job(config, config.data.others(*held_out), held_out, trial, draw)


def _run(log: Log, job: Job) -> Run:
    names = dict(zip(_indices(log), job.config.data.domains, strict=True))
    curves = {}
    for column, key in enumerate(log.keys, 2):
        index, split, _ = key[3:].split("_")
        domain = names[int(index)]
        roles = ("test", "target_val") if domain in job.held_out else ("source_train", "source_val")
        curves[f"{roles[split == 'out']}/{domain}"] = log.rows[:, column]
    steps = log.rows[:, 0].astype(int)
    seconds = float(np.diff(steps, prepend=-1) @ log.rows[:, 1])
    return Run(
        job,
        log.path,
        log.hparams,
        steps,
        curves,
        _EVERYTHING,
        seconds=seconds,
        command=_command(log.args),
    )


def _command(args: dict[str, Any]) -> str:
    words = ["python", "-m", "domainbed.scripts.train"]
    for key, value in args.items():
        if value is True:
            words.append(f"--{key}")
        elif value is not None and value is not False and key != "output_dir":
            words += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
    return shlex.join(words)
