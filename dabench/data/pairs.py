"""Source and target pairs of digits and signs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dabench.acquisition import images
from dabench.data.base import Dataset, DatasetContext, Domain
from dabench.data.mnist import Digits
from dabench.data.stored import Stored
from dabench.data.tasks import Classification


class Pair(Dataset):
    """Each domain is the collection of that name, and tests on its official test file."""

    holdout_fraction = 0.1
    varies_by_trial = False
    reads_images_only = True

    def __init__(self, context: DatasetContext, classes: int, size: int, channels: int) -> None:
        super().__init__(context)
        self.task = Classification(classes)
        self.size, self.channels = size, channels
        self.stored = {name: Stored(context, name) for name in context.domains}
        self.caveat = "; ".join(s.caveat for s in self.stored.values() if s.caveat) or None

    def files(self) -> list[Path]:
        """Those of both collections."""
        return [path for stored in self.stored.values() for path in stored.files]

    def load(self, domain: str, trial: int) -> Domain:
        """Examples × `channels` × `size` × `size`, with the official test split."""
        stored = self.stored[domain]
        return Domain(self.from_raw(stored.x).numpy(), stored.y, stored.official)

    def from_raw(self, raw: Any) -> Tensor:
        """From batch × channels × rows × columns, of any size and in grey or colour."""
        x = torch.as_tensor(super().from_raw(raw))
        if x.shape[-2:] != (self.size, self.size):
            x = F.interpolate(x, self.size, mode="bilinear", antialias=True)
        return x.expand(-1, self.channels, -1, -1).contiguous()


class Blended(Digits):
    """Digits, and digits blended with patches of photos as MNIST-M was (Ganin et al. 2016)."""

    task = Classification(10)

    def __init__(self, context: DatasetContext, embedded: bool) -> None:
        super().__init__(context, embedded)
        self.photos = None if embedded else Stored(context, "bsds500")
        self.varies_by_trial = embedded
        self.holdout_fraction = 0.2 if embedded else 0.1

    def files(self) -> list[Path]:
        """Those of the digits and of the photos."""
        return super().files() + (self.photos.files if self.photos else _sample_photos())

    def load(self, domain: str, trial: int) -> Domain:
        """Examples × 3 × 28 × 28: plain in the first domain, and blended in the second."""
        if self.mnist:
            x, y, official = self.mnist.x, self.mnist.y, self.mnist.official
        else:  # There is no test file, so the two domains share no digit.
            grey, y = self.deal(domain, trial)
            x, official = grey[:, None], {}
        if domain == self.context.domains[0]:
            return Domain(x.repeat(3, axis=1), y, official)
        if self.photos:
            photos = self.photos.x
        else:
            photos = np.array([images.decode(p) for p in _sample_photos()]).transpose(0, 3, 1, 2)
        return Domain(blend(x, photos, np.random.RandomState(trial)), y, official)


def blend(digits: np.ndarray, photos: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """|patch − digit| in each channel, so that the strokes invert a random patch of a photo."""
    patches = np.lib.stride_tricks.sliding_window_view(photos, digits.shape[2:], axis=(2, 3))
    photo, top, left = (random.randint(patches.shape[axis], size=len(digits)) for axis in (0, 2, 3))
    chosen = patches[photo, :, top, left]
    return np.maximum(chosen, digits) - np.minimum(chosen, digits)


def _sample_photos() -> list[Path]:
    from importlib.resources import files

    return [Path(str(files("sklearn.datasets.images") / n)) for n in ("china.jpg", "flower.jpg")]
