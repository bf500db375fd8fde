"""From DomainBed's logs to runs: which belong together, and what their domains are called."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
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
    r"|(slurm_)?job_?id|host(name)?|time_?stamp|start_time|cuda_visible_devices"
    r"|(num?_|n_|use_|no_)?(device|gpu|cuda|worker)(s|_?ids?|_idx|_index|_num)?"
)
# Hyperparameters that no search draws.
_FIXED = {"data_augmentation", "class_balanced", "resnet18", "resnet50_augmix", "freeze_bn"}
_FIXED |= {"dinov2", "vit", "vit_attn_tune", "nonlinear_classifier", "backbone", "model", "arch"}
# Arguments that change which examples a run trains or is tested on.
_OF_DATA = re.compile(r".*holdout.*|label_noise|(data|train|val)_(fraction|ratio|size|split)")
_ADAPTS = re.compile(r"adapt|^u?da$", re.IGNORECASE)
# Absent from older logs, where they had these values.
USUAL = {"uda_holdout_fraction": 0, "holdout_fraction": 0.2}
SPLITS = {
    "source": {"in": "source_train", "out": "source_val"},
    "target": {"in": "test", "out": "target_val"},
}
"""The measure that each of DomainBed's splits is, in a source and in a target."""


class LoggedConfig(RunConfig):
    """The config of a DomainBed run. Its arguments, as they were logged, are all that is known."""

    @property
    def names(self) -> dict[str, str]:
        """It has a `harness`, and no model entry."""
        names = {part.entry.kind: part.entry.name for part in (self.data, self.algorithm)}
        return names | {"harness": "DomainBed"}

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """Under DomainBed's names, with `dataset.` before those that describe the data."""
        return {**self.algorithm.arguments, **self.data.values}


def runs_of(logs: list[Log], registry: Registry) -> tuple[list[Run], list[Job]]:
    """The finished runs, and the jobs that were begun and not finished."""
    datasets, algorithms = (
        _entries(kind, logs, registry) for kind in (DatasetEntry, AlgorithmEntry)
    )
    sweeps: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        sweeps[digest([log.args["dataset"], log.args["algorithm"], _settings(log)])].append(log)
    runs, unfinished = [], []
    for sweep in sweeps.values():
        args = sweep[0].args
        dataset, algorithm = datasets[str(args["dataset"])], algorithms[str(args["algorithm"])]
        for domains, group in _by_domains(sweep, dataset):
            has_single_targets = any(len(log.args["test_envs"]) == 1 for log in group)
            for log, config in _configs(group, dataset, algorithm, domains):
                jobs = _jobs(log, config, has_single_targets)
                if log.finished:
                    runs += [_run(log, job) for job in jobs]
                else:
                    unfinished += jobs
    return runs, unfinished


def _configs(
    group: list[Log], dataset: DatasetEntry, algorithm: AlgorithmEntry, domains: dict[str, str]
) -> Iterator[tuple[Log, RunConfig]]:
    """Logs of one sweep share a config, unless their lengths or their code differ."""
    edited, shared = _edited(group), _settings(group[0])
    is_known = set(domains) == set(dataset.domains or ())
    shared["domains"] = len(domains) if is_known else list(domains)
    ends = {log.last_step for log in group if log.finished and not log.divergence}
    longest, configs = max(ends, default=None), dict[str, RunConfig]()
    for log in group:
        values = shared | {key: log.hparams.get(key) for key in edited}
        if ends:  # With `steps` unset, the log alone says how long a run was.
            is_drawn = log.hparams.get("steps") == log.last_step + 1 and not log.args.get("steps")
            is_telling = log.finished and not log.divergence and not is_drawn
            values["last_step"] = log.last_step if is_telling else longest
        if (key := digest(values)) not in configs:
            configs[key] = _config(dataset, algorithm, domains, values)
        yield log, configs[key]


def _settings(log: Log) -> dict[str, Any]:
    values = {key: log.args[key] for key in sorted(log.args) if not _is_placing(key)}
    values |= {key: log.hparams[key] for key in sorted(_FIXED & log.hparams.keys())}
    setting = "adaptation" if _ADAPTS.search(str(values.get("task"))) else "generalization"
    usual = USUAL | {"task": f"domain_{setting}"}
    return {key: v for key, v in values.items() if v != usual.get(key)} | {"setting": setting}


@cache
def _is_placing(key: str) -> bool:
    return bool(_PLACING.fullmatch(key))


def _edited(logs: list[Log]) -> list[str]:
    """Hyperparameters that differ between runs that claim one draw: someone changed the code."""
    claimed: dict[tuple[int, int], dict[str, Any]] = {}
    edited: set[str] = set()
    for log in logs:
        draw = log.args["hparams_seed"]
        first = claimed.setdefault((log.args["trial_seed"] if draw else 0, draw), log.hparams)
        if first != log.hparams:
            edited |= {k for k in {*first, *log.hparams} if first.get(k) != log.hparams.get(k)}
    return sorted(key for key in edited if not _is_placing(key))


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


def _by_domains(
    sweep: list[Log], dataset: DatasetEntry
) -> Iterator[tuple[dict[str, str], list[Log]]]:
    """Each domain's label by its name, in the order of the logs' numbers, and those logs.

    Logs that have only the first few domains may have numbered their own. A gap in the numbers,
    or a list of sources, shows that a sweep kept the dataset's.
    """
    known = dataset.domains or []
    keeps_numbers = any(
        log.args.get("train_envs") or log.envs[-1] >= len(log.envs) for log in sweep
    )
    most = max(len(known), *(log.envs[-1] + 1 for log in sweep))
    by_count = defaultdict(list)
    for log in sweep:
        fits = log.envs[-1] < len(known)
        by_count[(len(known) if fits else most) if keeps_numbers else len(log.envs)].append(log)
    for number, logs in by_count.items():
        names = known if number == len(known) else [f"env{env}" for env in range(number)]
        yield (names if isinstance(names, dict) else {name: name for name in names}), logs


def _config(
    dataset: DatasetEntry,
    algorithm: AlgorithmEntry,
    domains: dict[str, str],
    values: dict[str, Any],
) -> RunConfig:
    steps = values["last_step"] + 1 if "last_step" in values else int(values.get("steps") or 0)
    of_data = {key: value for key, value in values.items() if _OF_DATA.fullmatch(key)}
    others = {key: value for key, value in values.items() if key not in of_data}
    return LoggedConfig(
        data=DataConfig(
            entry=dataset,
            arguments=of_data,
            label=dataset.label,
            domains=domains,
            targets=tuple(domains),
            setting=values["setting"],
        ),
        model=ModelConfig(entry=ModelEntry("")),
        algorithm=AlgorithmConfig(entry=algorithm, label=algorithm.label, arguments=others),
        optimization=OptimizationConfig(steps=steps),
    )


def _jobs(log: Log, config: RunConfig, has_single_targets: bool) -> list[Job]:
    """A run that holds out several domains scores each, unless it is a leave-out run."""
    names = list(config.data.domains)
    sources, held_out = (
        tuple(names[env] for env in envs) for envs in (log.source_envs, log.args["test_envs"])
    )
    leaves_out = len(held_out) == 2 and (has_single_targets or log.lacking(log.source_envs, "out"))
    places = [held_out] if leaves_out else [(target,) for target in held_out]
    return [
        Job(config, sources, own, log.args["trial_seed"], log.args["hparams_seed"])
        for own in places
    ]


def _run(log: Log, job: Job) -> Run:
    numbers = {name: env for env, name in enumerate(job.config.data.domains)}
    checkpoints = slice(-1 if log.divergence else None)
    steps, is_whole = log.rows[checkpoints, 0].astype(int), not np.isnan(log.rows).any()
    curves: dict[str, np.ndarray] = {}
    measures: set[str] = set()
    for role, domains in (("source", job.sources), ("target", job.held_out)):
        for split, measure in SPLITS[role].items():
            own = {
                f"{measure}/{name}": curve[checkpoints]
                for name in domains
                if (curve := log.curve(numbers[name], split)) is not None
            }
            gaps = 0 if is_whole else np.isnan(list(own.values())).sum()
            if len(own) == len(domains) and (log.divergence or gaps < len(own) * len(steps)):
                curves |= own
                measures |= set() if gaps else {measure}
    return Run(
        job=job,
        path=log.path,
        drawn=log.hparams,
        steps=steps,
        curves=curves,
        measures=frozenset(measures),
        diverged=bool(log.divergence),
        divergence=log.divergence or ("its loss was NaN" if log.has_nan_loss else None),
        seconds=float(np.diff(steps, prepend=-1) @ log.rows[checkpoints, 1]),
        command=partial(_command, log.args),
    )


def _command(args: dict[str, Any]) -> str:
    words = ["python", "-m", "domainbed.scripts.train"]
    for key, value in args.items():
        if value is True:
            words.append(f"--{key}")
        elif value is not None and value is not False and key != "output_dir":
            words += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
    return shlex.join(words)
