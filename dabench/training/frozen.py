"""A dataset seen through a frozen backbone: features are extracted once, and cached."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save_file

from dabench.config.recipe import Recipe
from dabench.config.registry import Registry
from dabench.config.sources import source_hashes
from dabench.data.base import Dataset, Domain
from dabench.files import atomic, cache_dir, digest
from dabench.models.encoder import Encoder
from dabench.progress import track
from dabench.training.building import build_encoder


class FrozenFeatures(Dataset):
    def __init__(
        self,
        pictures: Dataset,
        fingerprint: str,
        recipe: Recipe,
        registry: Registry,
        device: torch.device,
    ) -> None:
        super().__init__(pictures.context)
        self.pictures, self.recipe, self.registry, self.device = pictures, recipe, registry, device
        self.task, self.val_share = pictures.task, pictures.val_share
        self.varies_by_trial = pictures.varies_by_trial
        shaping = ("dataset.", "model.name", "precision")
        values = {key: v for key, v in recipe.values.items() if key.startswith(shaping)}
        code = source_hashes(registry, recipe)
        self.key = [fingerprint, values, code["dataset"], code["model"]]

    def prepare(self) -> None:
        for name in self.context.domains:
            self._cached(name, 0)

    def load(self, domain: str, trial: int) -> Domain:
        pictures = self.pictures.load(domain, trial)
        features = load_file(self._cached(domain, trial))["features"]
        return Domain(features, pictures.y, pictures.official, pictures.groups, pictures.meta)

    def _cached(self, domain: str, trial: int) -> Path:
        path = cache_dir("features") / f"{digest([self.key, domain, trial], 16)}.safetensors"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with atomic(path) as scratch, torch.random.fork_rng([]):
                    save_file({"features": self._extract(domain, trial)}, scratch)
        return path

    @torch.no_grad()
    def _extract(self, domain: str, trial: int) -> np.ndarray:
        x = self.pictures.load(domain, trial).x
        size = 16 if self.device.type == "cpu" else 128
        features = np.empty((len(x), self._backbone.width), np.float32)
        for start in track(range(0, len(x), size), f"features of {domain}"):
            rows = np.arange(start, min(start + size, len(x)))
            features[rows] = self._backbone(self._inputs(x[rows])).cpu().numpy()
        return features

    def _inputs(self, stored: np.ndarray) -> torch.Tensor:
        return self.pictures.transform(torch.from_numpy(stored).to(self.device), train=False)

    @cached_property
    def _backbone(self) -> Encoder:
        first = self.pictures.load(self.context.domains[0], 0).x[np.arange(1)]
        values = self.recipe.values | {"model.frozen": False, "model.bottleneck": None}
        encoder = build_encoder(self.registry, self.recipe, values, self._inputs(first).cpu())
        return encoder.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
