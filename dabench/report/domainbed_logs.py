"""Writes runs as logs that DomainBed's `collect_results` reads to the same table."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from dabench.errors import UserError, count
from dabench.files import digest, is_litter
from dabench.records.domainbed_log import DIVERGENCE, DONE, LOG
from dabench.records.domainbed_runs import SPLITS
from dabench.records.run import Metric, Run
from dabench.records.stored_config import Document
from dabench.report.columns import data_values
from dabench.report.groups import Group

# DomainBed's name for each dataset, and the labels of its domains in DomainBed's order.
_DATASETS = {
    "colored_mnist": ("ColoredMNIST", ["+90%", "+80%", "-90%"]),
    "rotated_mnist": ("RotatedMNIST", ["0", "15", "30", "45", "60", "75"]),
    "vlcs": ("VLCS", ["C", "L", "S", "V"]),
    "pacs": ("PACS", ["A", "C", "P", "S"]),
    "office_home": ("OfficeHome", ["A", "C", "P", "R"]),
    "terra_incognita": ("TerraIncognita", ["L100", "L38", "L43", "L46"]),
    "domain_net": ("DomainNet", ["clip", "info", "paint", "quick", "real", "sketch"]),
}
_MINI = {f"{name}_mini": _DATASETS[name] for name in ("colored_mnist", "rotated_mnist")}
_KNOWN = _DATASETS | _MINI
_ALGORITHMS = {"ERM++": "ERMPlusPlus"}
_SHOWN_WIDTH = 20


def write(groups: list[Group], folder: Path) -> list[str]:
    """Write a folder for each run into `folder`, which must be new or empty.

    Returns:
        Notes: what was left out or renamed, and what the collector's table will not say.
    """
    notes: list[str] = []
    chosen = {group: runs for group in groups if (runs := _writable(group, notes))}
    if not chosen:
        causes = notes[:3] or ["no run has finished"]
        raise UserError("; ".join(["there is nothing to write as DomainBed's logs", *causes]))
    names = _row_names(list(chosen), notes)
    try:
        if folder.exists() and not all(is_litter(path.name) for path in folder.iterdir()):
            raise UserError(f"{folder} is not empty, and DomainBed would pool its runs with these")
        for group, runs in chosen.items():
            notes += [*group.cautions, *_unsaid(group, runs)]
            _write_row(group, runs, names[group], folder)
    except OSError as error:
        raise UserError(f"cannot write logs to {folder}: {error.strerror}") from error
    return list(dict.fromkeys(notes))


def _writable(group: Group, notes: list[str]) -> list[Run]:
    about, runs = f"{group.label} on {group.dataset}", list(group.runs.values())
    if cause := _refusal(group):
        notes.append(f"left out {about}: {cause}")
        return []
    if not group.has_all_sources:
        notes.append(
            f"left out {count(len(runs), 'run')} of {about}: DomainBed takes every domain that is "
            "not held out for a source"
        )
        return []
    return runs if any(len(run.job.held_out) == 1 for run in runs) else []


def _refusal(group: Group) -> str | None:
    data = group.config.data
    if not group.runs:
        return "no run has finished"
    if data.setting != "generalization":
        return f"DomainBed would table setting={data.setting} as domain generalization"
    if data.entry.name not in _KNOWN:
        return f"it is none of {', '.join(name for name, _ in _DATASETS.values())}"
    if sorted(data.domains.values()) != sorted(_KNOWN[data.entry.name][1]):
        return "its domains are not DomainBed's"
    if group.metric and group.metric != Metric():
        return f"DomainBed would table its {group.metric.name} as accuracy"
    if group.config.optimization.tune_once:
        return "DomainBed selects anew in each trial, which tune_once does not"
    return None


def _row_names(groups: list[Group], notes: list[str]) -> dict[Group, str]:
    """The collector has one table for a dataset, and no marks, so a row's name says it all."""
    columns = defaultdict(set)
    for group in groups:
        columns[_dataset(group)].add(group.dataset)
    owners: dict[str, tuple[str, str, bool]] = {}
    names = {}
    for group in groups:
        is_variant = len(columns[_dataset(group)]) > 1 or group.config.data.entry.name in _MINI
        variant = _variant(group) if is_variant else ""
        is_stale = any(verdict.changed for verdict in group.verdicts.values())
        # The mark comes first, since the collector cuts long names.
        name = "(stale) " * is_stale + _ALGORITHMS.get(group.label, group.label)
        name += f" ({variant})" if variant else ""
        row = (group.label, group.dataset if variant else "", is_stale)
        while owners.setdefault(name, row) != row:
            name += "'"
        names[group] = name
        if variant:
            notes.append(
                f"{group.dataset} is written as {_dataset(group)}, with ({variant}) after the name "
                "of each row"
            )
        if is_stale:
            notes.append(f"{group.label} on {group.dataset} is stale, and is written as {name}")
    shown = Counter(name[:_SHOWN_WIDTH] for name in owners)
    if alike := [name for name in owners if shown[name[:_SHOWN_WIDTH]] > 1]:
        notes.append(
            f"DomainBed prints only {_SHOWN_WIDTH} characters of a name, so these separate rows "
            f"will look alike: {'; '.join(alike)}"
        )
    return names


def _dataset(group: Group) -> str:
    return _KNOWN[group.config.data.entry.name][0]


def _variant(group: Group) -> str:
    """`ResNet-50` of `PACS (ResNet-50)`, and `mini` of `CMNIST-mini`."""
    entry, is_mini = group.dataset_entry, group.config.data.entry.name in _MINI
    own = group.dataset.removeprefix(entry.label if entry else "").strip()
    own = own[1:-1] if own.startswith("(") and own.endswith(")") else own
    return ", ".join(filter(None, ["mini" * is_mini, own]))


def _unsaid(group: Group, runs: list[Run]) -> Iterator[str]:
    """What dabench's table marks, and DomainBed's cannot."""
    about, data = f"{group.label} on {group.dataset}", group.config.data
    columns = [(data.others(name), (name,)) for name in data.domains]
    searches = [
        [group.runs.get((*column, trial, draw)) for draw in group.draws]
        for column, trial in product(columns, group.trials)
    ]
    if not all(map(all, searches)):
        yield (
            f"{about} lacks some targets, trials or draws. DomainBed does not mark that, and its "
            "table of averages takes whichever targets a trial has."
        )
    if diverged := sum(run.diverged for run in runs):
        yield f"{about}: {count(diverged, 'run')} diverged, which DomainBed does not mark"
    if any(any(own) and all(run.diverged for run in own if run) for own in searches):
        yield (
            f"{about}: in some trial every draw diverged. Where a rule has no candidate, "
            "DomainBed prints nan, and dabench the mean of the other trials."
        )


def _write_row(group: Group, runs: list[Run], name: str, folder: Path) -> None:
    config = group.config
    by_label = {label: domain for domain, label in config.data.domains.items()}
    domains = [by_label[label] for label in _KNOWN[config.data.entry.name][1]]
    values = {"model": config.model.entry.name, **config.values} if config.model.entry.name else {}
    end = 1 + max(int(run.steps.max(initial=0)) for run in runs)
    for run in runs:
        own = folder / digest([_dataset(group), name, run.job.place], 32)
        args = {
            "algorithm": name,
            "dataset": _dataset(group),
            "test_envs": sorted(map(domains.index, run.job.held_out)),
            "trial_seed": run.job.trial,
            "hparams_seed": run.job.draw,
            "seed": run.seed,
            "holdout_fraction": data_values(group)["dataset.holdout_fraction"],
            "task": "domain_generalization",
            "output_dir": own.name,
            "written_by": "dabench",
        }
        shared = {"args": args, "hparams": {**values, **run.drawn}}
        lines = (json.dumps(shared | scores) + "\n" for scores in _checkpoints(run, domains, end))
        own.mkdir(parents=True)
        (own / LOG).write_text("".join(lines), encoding="utf-8")
        (own / DONE).write_text(DONE, encoding="utf-8")


def _checkpoints(run: Run, domains: list[str], end: int) -> Iterator[Document]:
    """The collector needs every key, so a score that was not taken is NaN."""
    columns = {}
    for env, domain in enumerate(domains):
        measures = SPLITS["target" if domain in run.job.held_out else "source"]
        for split, measure in measures.items():
            curve = run.curves.get(f"{measure}/{domain}", np.full(len(run.steps), np.nan))
            columns[f"env{env}_{split}_acc"] = curve.tolist()
    for index, step in enumerate(run.steps.tolist()):
        yield {"step": step} | {key: curve[index] for key, curve in columns.items()}
    if run.diverged:  # Or the oracle would take its last checkpoint for the end of the run.
        yield {"step": end, DIVERGENCE: run.divergence or "yes"} | dict.fromkeys(columns, np.nan)
