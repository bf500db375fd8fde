"""`dabench.load_model`."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from dabench.api import entries
from dabench.api.keywords import as_overrides
from dabench.config.registry import Registry
from dabench.data.tasks import Classification, Regression
from dabench.data.torch_datasets import Contents
from dabench.errors import UserError, check_known
from dabench.inspection.config import RELOAD_KEYS
from dabench.inspection.predictor import Predictor
from dabench.inspection.trained import Trained, find_run, kept_model, load_kept, reloaded
from dabench.plugins import live
from dabench.records import provenance
from dabench.records.run import Run
from dabench.training import devices
from dabench.training.building import build_algorithm
from dabench.training.datasets import build_dataset


def load_model(folder: str | Path, **keywords: Any) -> nn.Module:
    """The model that a run kept, from raw inputs to outputs, in evaluation mode.

    It takes a batch as the dataset has it: vectors, images (as paths, PIL images, bytes, or floats
    in [0, 1]) or texts. Its `classes` name the columns of its outputs, which are logits.

    Args:
        folder: a run's folder, or one that holds a single kept model.
        keywords: `device`, which is the CPU by default; `data_dir`, `plugins`, `dataset.path` or
            `model.weights` for what has moved; and `algorithm`, `model` or `dataset` for a class
            that another process passed to `train`.
    """
    check_known("key", keywords, [*RELOAD_KEYS, *provenance.SCHEMAS, "dataset.task"])
    run = find_run(Path(folder).expanduser())
    with (
        as_overrides({"device": "cpu"} | keywords) as (given, registry),
        devices.borrowed(given["device"]),
    ):
        _add_passed_classes(run, registry)
        name = run.job.config.data.entry.name
        if "contents" not in run.job.config.data.arguments or registry.has("dataset", name):
            trained = Trained.load(run, registry, given)
            return Predictor(trained.algorithm, trained.data.dataset, trained.importer)
        return _without_its_data(run, registry, given)


def _add_passed_classes(run: Run, registry: Registry) -> None:
    """Those that this process was given before, each in the version that the run had, if any."""
    config = run.job.config
    for kind, name in [
        *config.names.items(),
        ("algorithm", str(config.values.get("algorithm.base"))),
    ]:
        versions = list(entries.PASSED.get((kind, name), {}).values())
        hashes = run.code.get(kind, {}).values()
        alike = [entry for entry in versions if provenance.declared(entry)["entry"] in hashes]
        if versions and not registry.has(kind, name):
            registry.add((alike or versions)[-1])


def _without_its_data(run: Run, registry: Registry, given: Any) -> Predictor:
    """For a run on torch datasets, whose kept model says enough of them."""
    about, data = kept_model(run), run.job.config.data
    if about.task not in ("Classification", "Regression") or about.input_shape is None:
        raise UserError("this run's inputs or task are its own; pass its `dataset` again")
    task = Classification(about.classes) if about.classes else Regression()
    live.OBJECTS[key := str(data.arguments["contents"])] = Contents({}, task, "", False)
    try:
        registry.add(entries.python_data_entry(data.entry.name, {"domains": list(data.domains)}))
        job, runtime, _ = reloaded(run, registry, given)
        config, importer = job.drawn_config(), runtime.importer
        with importer.active():
            dataset = build_dataset(config, runtime)
            algorithm = build_algorithm(
                importer,
                config,
                dataset,
                example=torch.zeros(1, *about.input_shape),
                domains=about.domains or 1,
                source_size=about.source_size or 0,
            )
    finally:
        del live.OBJECTS[key]
    load_kept(run, algorithm.to(devices.available(runtime.device)[0]))
    return Predictor(algorithm, dataset, importer)
