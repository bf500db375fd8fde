"""`dabench.load_model`."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from dabench.api import entries
from dabench.api.keywords import as_overrides
from dabench.config.entry import Entry
from dabench.config.keys import Overrides
from dabench.config.registry import Passed
from dabench.data.tasks import Classification, Regression
from dabench.data.torch_datasets import Contents
from dabench.errors import UserError, check_known
from dabench.inspection.choice import find_run
from dabench.inspection.config import CHOICE_KEYS, RELOAD_KEYS
from dabench.inspection.predictor import Predictor
from dabench.inspection.trained import Trained, kept_model, load_kept, reloaded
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
        folder: a run's folder, or one that holds several, such as a sweep's.
        keywords: `device`, which is the CPU by default; `data_dir`, `plugins`, `dataset.path` or
            `model.weights` for what has moved; and `algorithm`, `model` or `dataset` for a class
            that another process passed to `train`. As for `dabench evaluate`, the names `dataset`,
            `setting`, `algorithm`, `target` and `sources`, a `trial` and a `draw` choose a run.
    """
    check_known("key", keywords, [*RELOAD_KEYS, *CHOICE_KEYS, *provenance.SCHEMAS, "dataset.task"])
    # A name chooses a run; a class or a mapping of datasets is code to load it with.
    chosen = {
        key: keywords.pop(key)
        for key in CHOICE_KEYS
        if isinstance(keywords.get(key), str | int | list | tuple)
    }
    run = find_run(Path(folder).expanduser(), chosen | {"plugins": keywords.get("plugins")})
    with (
        as_overrides({"device": "cpu"} | keywords) as (given, passed),
        devices.borrowed(given["device"]),
    ):
        passed = _passed_earlier(run) | passed
        name = run.job.config.data.entry.name
        again = passed.get(("dataset", str(given.get("dataset"))))
        if again and "contents" in again.arguments and "contents" in run.job.config.data.arguments:
            # They are named by their contents, which may have changed since the run.
            passed["dataset", name] = entries.python_data_entry(name, again.written)
        if "contents" not in run.job.config.data.arguments or ("dataset", name) in passed:
            trained = Trained.load(run, passed, given)
            return Predictor(trained.algorithm, trained.data.dataset, trained.importer)
        return _without_its_data(run, passed, given)


def _passed_earlier(run: Run) -> dict[tuple[str, str], Entry]:
    """The classes that this process was given before, each in the run's version if possible."""
    config, found = run.job.config, {}
    for kind, name in [
        *config.names.items(),
        ("algorithm", str(config.values.get("algorithm.base"))),
    ]:
        versions = list(entries.PASSED.get((kind, name), {}).values())
        hashes = run.code.get(kind, {}).values()
        alike = [entry for entry in versions if provenance.declared(entry)["entry"] in hashes]
        if versions:
            found[kind, name] = (alike or versions)[-1]
    return found


def _without_its_data(run: Run, passed: Passed, given: Overrides) -> Predictor:
    """For a run on torch datasets, whose kept model says enough of them."""
    about, data = kept_model(run), run.job.config.data
    if about.task not in ("Classification", "Regression") or about.input_shape is None:
        raise UserError("this run's inputs or task are its own; pass its `dataset` again")
    task = Classification(about.classes) if about.classes else Regression()
    live.OBJECTS[key := str(data.arguments["contents"])] = Contents({}, task, "", False)
    try:
        entry = entries.python_data_entry(data.entry.name, {"domains": list(data.domains)})
        job, runtime, _ = reloaded(run, {**passed, ("dataset", entry.name): entry}, given)
        config, importer = job.drawn_config(), runtime.importer
        with importer.active():
            dataset = build_dataset(config, runtime)
            stored = torch.zeros(1, *about.input_shape, dtype=dataset.stored_dtype)
            algorithm = build_algorithm(
                importer,
                config,
                dataset,
                example=dataset.transform(stored, train=False),
                domains=about.domains or 1,
                source_size=about.source_size or 0,
            )
    finally:
        del live.OBJECTS[key]
    load_kept(run, algorithm.to(devices.available(runtime.device)[0]))
    return Predictor(algorithm, dataset, importer)
