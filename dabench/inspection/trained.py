"""A finished run, with its kept model loaded again."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from dabench.algorithms.base import Algorithm
from dabench.config.options import RuntimeConfig
from dabench.config.registry import Registry
from dabench.errors import UserError, note
from dabench.records import archive
from dabench.records.folder import MODEL, RECORD, RunFolder
from dabench.records.run import Damaged, Reader, Run
from dabench.records.staleness import Staleness
from dabench.training.evaluation import Evaluator
from dabench.training.inputs import RunData
from dabench.training.run import assemble
from dabench.training.state import read_tensors


def find_run(folder: Path) -> Run:
    """The one run at or below a folder that kept its model."""
    folder = folder.parent if folder.is_file() else folder
    models = list(archive.find([folder], [MODEL]))
    if not models:
        raise UserError(
            f"no run in {folder} kept its model. "
            "`train` keeps one; a sweep does with keep_model=true."
        )
    if len(models) > 1:
        raise UserError(f"{folder} holds {len(models)} runs; name one, such as {models[0].parent}")
    try:
        return Reader().read(models[0].with_name(RECORD))
    except Damaged as error:
        raise UserError(str(error)) from error


@dataclass
class Trained:
    run: Run
    data: RunData
    algorithm: Algorithm
    evaluator: Evaluator
    step: int | None
    """None for the model as it was before training."""

    @classmethod
    def load(
        cls, run: Run, registry: Registry, given: dict[str, Any], untrained: bool = False
    ) -> "Trained":
        """On the run's own kind of device and threads where possible, so that scores repeat."""
        on_gpu = run.device not in ("cpu", "mps") and torch.cuda.is_available()
        as_run = {"threads": run.threads, "device": "cuda" if on_gpu else "cpu"}
        options = RuntimeConfig.of(
            registry, as_run | {"data_dir": run.paths["data_dir"]} | given, "train"
        )
        recipe = run.job.recipe
        moved = {
            key: str(Path(given[key]).expanduser().resolve())
            for key in recipe.paths
            if given.get(key)
        }
        recipe = replace(recipe, paths=recipe.paths | moved)
        data, algorithm = assemble(replace(run.job, recipe=recipe), options)
        trained = cls(run, data, algorithm, Evaluator(algorithm, data, registry), None)
        if untrained:
            return trained
        if changed := Staleness(registry, {recipe.key: data.source.fingerprint}).changed(run):
            note(f"stale: the code or data of {', '.join(changed)} has changed since this run.")
        path = RunFolder(run.path.parent).model
        if not (stored := read_tensors(path)):
            raise UserError(f"{path} is damaged")
        try:
            algorithm.load_state_dict(stored[0])
        except RuntimeError as error:
            raise UserError(f"{path} no longer fits this model and data") from error
        trained.step = stored[1]["step"]
        return trained
