"""Colored MNIST (Arjovsky et al. 2019) and Rotated MNIST (Ghifary et al. 2015)."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dabench.acquisition import digits
from dabench.data.base import Dataset, DatasetContext, Domain
from dabench.data.stored import Stored
from dabench.data.tasks import Classification


class Digits(Dataset):
    """A dataset made from all of MNIST, or from the 5,000 embedded digits."""

    reads_images_only = True

    def __init__(self, context: DatasetContext, embedded: bool) -> None:
        super().__init__(context)
        self.mnist = None if embedded else Stored(context, "mnist")
        self.caveat = self.mnist.caveat if self.mnist else None

    def files(self) -> list[Path]:
        """MNIST's four files, or the embedded one."""
        return self.mnist.files if self.mnist else [digits.embedded_file()]

    def deal(self, domain: str, trial: int) -> tuple[np.ndarray, np.ndarray]:
        """The digits are shuffled anew in each trial, and dealt to the domains in turn."""
        x, y = (self.mnist.x, self.mnist.y) if self.mnist else digits.embedded()
        domains = self.context.domains
        rows = np.random.RandomState(trial).permutation(len(y))
        rows = rows[domains.index(domain) :: len(domains)]
        return x[rows, 0], y[rows]


class ColoredMNIST(Digits):
    """Shape predicts the label 75% of the time; colour does better, except in the last domain."""

    task = Classification(["5 to 9", "0 to 4"])

    def load(self, domain: str, trial: int) -> Domain:
        """Examples × 2 × 28 × 28, with each digit in one of the two channels."""
        images, digit = self.deal(domain, trial)
        random = np.random.RandomState([trial, self.context.domains.index(domain)])
        y = (digit < 5) ^ (random.random_sample(len(digit)) < 0.25)
        fraction = abs(float(domain.rstrip("%"))) / 100
        flipped = fraction if domain.startswith("-") else 1 - fraction
        colour = y ^ (random.random_sample(len(digit)) < flipped)
        x = np.zeros((len(y), 2, 28, 28), np.uint8)
        x[np.arange(len(y)), colour.astype(int)] = images
        return Domain(x, y.astype(np.int64))


class RotatedMNIST(Digits):
    """Each domain's digits are turned by the number of degrees in its name."""

    task = Classification(10)

    def load(self, domain: str, trial: int) -> Domain:
        """Examples × 1 × 28 × 28."""
        images, y = self.deal(domain, trial)
        return Domain(rotate(images, float(domain))[:, None], y)


def rotate(images: np.ndarray, degrees: float) -> np.ndarray:
    """Pillow's bicubic rotation, for a whole batch.

    It is linear in the pixels, so rotating each one-pixel image gives it as a matrix.
    """
    _, height, width = images.shape
    basis = np.eye(height * width, dtype=np.float32).reshape(-1, height, width)
    rotated = [Image.fromarray(one).rotate(degrees, Image.Resampling.BICUBIC) for one in basis]
    matrix = torch.from_numpy(np.stack(rotated)).flatten(1)  # type: ignore[arg-type]
    pixels = torch.from_numpy(images).flatten(1).float() @ matrix
    # Pillow truncates; the nudge keeps a whole number from rounding down to the one below.
    return (pixels + 1e-3).clamp(0, 255).to(torch.uint8).view(images.shape).numpy()
