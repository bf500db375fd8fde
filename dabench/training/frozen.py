"""A dataset seen through a frozen backbone: features are extracted once, and cached."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save_file

from dabench.config.recipe import Recipe
from dabench.config.registry import Registry
from dabench.config.sources import source_hashes
from dabench.data.base import Dataset, Domain, LazyArray
from dabench.files import atomic, cache_dir, digest
from dabench.models.encoder import Encoder
from dabench.models.folding import folded
from dabench.progress import bar
from dabench.training.building import build_encoder

_TRAINING_ONLY = {"dataset.augment", "model.dropout", "model.freeze_bn", "model.lr_factor"}
_TRAINING_ONLY |= {"model.bottleneck", "model.width"}


def shaping_values(recipe: Recipe) -> dict[str, Any]:
    """Every value that could change a frozen feature."""
    return {
        key: value
        for key, value in recipe.values.items()
        if key.startswith(("dataset.", "model.", "precision")) and key not in _TRAINING_ONLY
    }


class FrozenFeatures(Dataset):
    def __init__(
        self,
        images: Dataset,
        fingerprint: str,
        recipe: Recipe,
        registry: Registry,
        device: torch.device,
    ) -> None:
        super().__init__(images.context)
        self.images, self.recipe, self.registry, self.device = images, recipe, registry, device
        self.task, self.holdout_fraction = images.task, images.holdout_fraction
        self.varies_by_trial, self.caveat = images.varies_by_trial, images.caveat
        code = source_hashes(registry, recipe)
        self.key = [fingerprint, shaping_values(recipe), code["dataset"], code["model"]]

    def prepare(self) -> None:
        for name in self.context.domains:
            self._cached(name, 0)

    def names(self, domain: str) -> np.ndarray | None:
        return self.images.names(domain)

    def load(self, domain: str, trial: int) -> Domain:
        images = self.images.load(domain, trial)
        features = load_file(self._cached(domain, trial))["features"]
        return Domain(features, images.y, images.official, images.groups, images.meta)

    def _cached(self, domain: str, trial: int) -> Path:
        path = cache_dir("features") / f"{digest([self.key, domain, trial], 16)}.safetensors"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with atomic(path) as scratch, torch.random.fork_rng([]):
                    x = self.images.load(domain, trial).x
                    features = extract(self._backbone, self.images, x, self.device, domain)
                    save_file({"features": features}, scratch)
        return path

    @cached_property
    def _backbone(self) -> Encoder:
        first = self.images.load(self.context.domains[0], 0).x[np.arange(1)]
        example = self.images.transform(torch.from_numpy(first), train=False)
        values = self.recipe.values | {"model.frozen": False, "model.bottleneck": None}
        encoder = build_encoder(self.registry, self.recipe, values, example)
        return encoder.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


@torch.no_grad()
def extract(
    backbone: Encoder, dataset: Dataset, x: np.ndarray | LazyArray, device: torch.device, name: str
) -> np.ndarray:
    size = backbone.batch_for(device)
    features = np.empty((len(x), backbone.width), np.float32)
    with bar(f"features of {name}", len(x)) as advance, folded(backbone):
        for rows in np.split(np.arange(len(x)), range(size, len(x), size)):
            inputs = dataset.transform(torch.from_numpy(x[rows]).to(device), train=False)
            features[rows] = backbone(inputs).cpu().numpy()
            advance(len(rows))
    return features
