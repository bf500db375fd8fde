"""From DomainBed's logs to runs: which belong together, and what their domains are called."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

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
from dabench.records.domainbed_log import Log
from dabench.records.job import Job
from dabench.records.run import Run

# Arguments that place a run, or say where it computes and stores, without shaping its training.
_PLACING = re.compile(
    r"algorithm|dataset|(test|train)_envs|(trial_|hparams_)?seed|(data|output|log|save)_dir"
    r"|skip_model_save|save_model_every_checkpoint|(use_)?wandb.*|local_rank"
    r"|(num?_|n_|use_|no_)?(device|gpu|cuda|worker)(s|_?ids?|_idx|_index|_num)?"
)
# Hyperparameters that no search draws.
_FIXED = {"data_augmentation", "class_balanced", "resnet18", "resnet50_augmix", "freeze_bn"}
_FIXED |= {"dinov2", "vit", "vit_attn_tune", "nonlinear_classifier", "backbone", "model", "arch"}
# Absent from older logs, where they had these values.
_USUAL = {"uda_holdout_fraction": 0, "holdout_fraction": 0.2}
_ROLES = {
    "source": {"in": "source_train", "out": "source_val"},
    "target": {"in": "test", "out": "target_val"},
}
_NAN_LOSS = {"warning": "its loss was NaN in some runs, which DomainBed scores all the same."}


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


def runs_of(logs: list[Log], registry: Registry) -> tuple[list[Run], list[Job]]:
    """The finished runs, and the jobs that were begun and not finished."""
    datasets, algorithms = (
        _entries(kind, logs, registry) for kind in (DatasetEntry, AlgorithmEntry)
    )
    groups: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        domains = _domains(log, datasets[str(log.args["dataset"])])
        groups[
            digest([log.args["dataset"], log.args["algorithm"], _settings(log), domains])
        ].append(log)
    runs, unfinished = [], []
    for group in groups.values():
        dataset, algorithm = (
            datasets[str(group[0].args["dataset"])],
            algorithms[str(group[0].args["algorithm"])],
        )
        edited, domains = _edited(group), _domains(group[0], dataset)
        ends = {log.rows[-1, 0] for log in group if log.finished}
        has_single_targets = any(len(log.args["test_envs"]) == 1 for log in group)
        configs: dict[str, RunConfig] = {}
        for log in group:
            values = _settings(log) | {key: log.hparams.get(key) for key in edited}
            values["domains"] = (
                len(domains) if set(domains) == set(dataset.domains or ()) else list(domains)
            )
            if ends:  # With `steps` unset, the log alone says how long a run was.
                values["last_step"] = int(log.rows[-1, 0] if log.finished else max(ends))
            if (key := digest(values)) not in configs:
                configs[key] = _config(dataset, algorithm, domains, values)
            for job in _jobs(log, configs[key], has_single_targets):
                if log.finished:
                    runs.append(_run(log, job))
                else:
                    unfinished.append(job)
    return runs, unfinished


def _settings(log: Log) -> dict[str, Any]:
    values = {
        key: _number(log.args[key]) for key in sorted(log.args) if not _PLACING.fullmatch(key)
    }
    values |= {key: log.hparams[key] for key in sorted(_FIXED & log.hparams.keys())}
    setting = "adaptation" if values.get("task") == "domain_adaptation" else "generalization"
    usual = _USUAL | {"task": f"domain_{setting}"}
    return {key: v for key, v in values.items() if v != usual.get(key)} | {"setting": setting}


def _number(value: Any) -> Any:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) and value[-1:].isdigit() else value
    return value


def _edited(logs: list[Log]) -> list[str]:
    """Hyperparameters that differ between runs that claim one draw: someone changed the code."""
    claimed: dict[tuple[int, int], dict[str, Any]] = {}
    edited: set[str] = set()
    for log in logs:
        draw = log.args["hparams_seed"]
        first = claimed.setdefault((log.args["trial_seed"] if draw else 0, draw), log.hparams)
        if first != log.hparams:
            edited |= {k for k in {*first, *log.hparams} if first.get(k) != log.hparams.get(k)}
    return sorted(key for key in edited if not _PLACING.fullmatch(key))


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


def _domains(log: Log, dataset: DatasetEntry) -> dict[str, str]:
    """Each domain's label by its name, in the order of the log's numbers.

    A log that has only the first few domains, and does not say so, may have numbered its own.
    """
    known, envs = dataset.domains or [], log.envs
    is_a_choice = "train_envs" in log.args or len(envs) <= envs[-1]
    if envs[-1] >= len(known) or not (is_a_choice or len(envs) == len(known)):
        known = [f"env{env}" for env in range(min(envs[-1] + 1, 1000))]
    return known if isinstance(known, dict) else {name: name for name in known}


def _config(
    dataset: DatasetEntry,
    algorithm: AlgorithmEntry,
    domains: dict[str, str],
    values: dict[str, Any],
) -> RunConfig:
    steps = values["last_step"] + 1 if "last_step" in values else int(values.get("steps") or 0)
    return LoggedConfig(
        data=DataConfig(
            entry=dataset,
            label=dataset.label,
            domains=domains,
            targets=tuple(domains),
            setting=values["setting"],
        ),
        model=ModelConfig(entry=ModelEntry("")),
        algorithm=AlgorithmConfig(entry=algorithm, label=algorithm.label, arguments=values),
        optimization=OptimizationConfig(steps=steps),
    )


def _jobs(log: Log, config: RunConfig, has_single_targets: bool) -> list[Job]:
    """A run that holds out several domains scores each, unless it is another run's leave-out run."""
    names = list(config.data.domains)
    sources, held_out = (
        tuple(names[env] for env in envs) for envs in (log.source_envs, log.args["test_envs"])
    )
    leaves_out = len(held_out) == 2 and (has_single_targets or len(sources) > 1)
    places = [held_out] if leaves_out else [(target,) for target in held_out]
    return [
        Job(config, sources, own, log.args["trial_seed"], log.args["hparams_seed"])
        for own in places
    ]


def _run(log: Log, job: Job) -> Run:
    numbers = {name: env for env, name in enumerate(job.config.data.domains)}
    curves, measures = {}, set()
    for role, domains in (("source", job.sources), ("target", job.held_out)):
        for split, measure in _ROLES[role].items():
            own = {f"{measure}/{name}": log.curve(numbers[name], split) for name in domains}
            if all(curve is not None for curve in own.values()):
                curves |= own
                measures.add(measure)
    steps = log.rows[:, 0].astype(int)
    return Run(
        job=job,
        path=log.path,
        drawn=log.hparams,
        steps=steps,
        curves=curves,  # type: ignore[arg-type]
        measures=frozenset(measures),
        seconds=float(np.diff(steps, prepend=-1) @ log.rows[:, 1]),
        findings=_NAN_LOSS if log.has_nan_loss else {},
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
