"""From entries and values to objects."""

import inspect
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup
from dabench.algorithms.optimiser import Settings
from dabench.config.recipe import Job, Recipe, arguments
from dabench.config.registry import Entry, Registry
from dabench.config.resolve import entries_of
from dabench.data.tasks import Task
from dabench.errors import UserError
from dabench.models.encoder import Encoder


def construct(registry: Registry, entry: Entry, first: object, values: dict[str, Any]) -> Any:
    target = registry.load(entry["_target_"])
    try:
        inspect.signature(target).bind(first, **values)
    except TypeError as error:
        raise UserError(
            f"{entry.kind}/{entry.name}.yaml does not fit {entry['_target_']}: {error}"
        ) from error
    return target(first, **values)


def build_encoder(
    registry: Registry, recipe: Recipe, values: dict[str, Any], example: Tensor
) -> Encoder:
    entry = entries_of(registry, recipe)["model"]
    own = arguments(values | recipe.paths, "model")
    model = construct(registry, entry, tuple(example.shape[1:]), own)
    return Encoder(model, example, bf16=values["precision"] == "bf16")


def build_algorithm(
    registry: Registry, job: Job, task: Task, example: Tensor, domains: int, source_size: int
) -> Algorithm:
    values = job.values

    def featurizer(shape: tuple[int, ...] | None = None) -> Encoder:
        like = example if shape is None else example.new_zeros((1, *shape))
        return build_encoder(registry, job.recipe, values, like)

    settings = Settings(**{f.name: values[f.name] for f in fields(Settings) if f.name in values})
    setup = AlgorithmSetup(
        task=task,
        input_shape=tuple(example.shape[1:]),
        domains=domains,
        source_size=source_size,
        batch_size=values["batch_size"],
        steps=values["steps"],
        eval_every=values["eval_every"],
        settings=settings,
        featurizer=featurizer,
    )
    entry = entries_of(registry, job.recipe)["algorithm"]
    own = arguments(values, "algorithm")
    if base := entry.get("wrapped"):
        own["base"] = construct(
            registry, base, setup, {name: own.pop(name) for name in base.arguments}
        )
    algorithm = construct(registry, entry, setup, own)
    return algorithm.to(memory_format=torch.channels_last)
