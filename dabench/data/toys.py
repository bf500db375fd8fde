"""Two-dimensional problems in which the shift is known exactly."""

import numpy as np

from dabench.data.base import Dataset, DatasetContext, Domain
from dabench.data.tasks import Classification


class Toy(Dataset):
    """`shift` moves the inputs (`covariate`), class proportions (`prior`) or labels (`concept`)."""

    task = Classification(2)

    def __init__(
        self, context: DatasetContext, examples: int, shift: str, target_prior: float
    ) -> None:
        super().__init__(context)
        self.examples, self.shift, self.target_prior = examples, shift, target_prior

    def draw(self, random: np.random.RandomState, count: int, shift: str | None) -> Domain:
        """`count` points in the plane with their labels, under a shift or none."""
        raise NotImplementedError

    def load(self, domain: str, trial: int) -> Domain:
        """The last domain is the shifted one."""
        is_target = domain == self.context.domains[-1]
        random = np.random.RandomState([trial, is_target])
        if self.shift != "prior":
            return self.draw(random, self.examples, self.shift if is_target else None)
        # Each class keeps its inputs' distribution; only how many are taken of it changes.
        pool = self.draw(random, 20 * self.examples + 100, None)
        ones = round(self.examples * (self.target_prior if is_target else 0.5))
        taken = enumerate((self.examples - ones, ones))
        rows = np.concatenate([np.flatnonzero(pool.y == label)[:count] for label, count in taken])
        return Domain(pool.x[rows], pool.y[rows])


class SelectionBias(Toy):
    """The classes meet along a curve, and the target lies where the source has few examples.

    A straight line cannot be right everywhere, so it matters where it is fitted.
    """

    source, target = (np.array([-0.5, 0.0]), 1.0), (np.array([1.0, 0.0]), 0.5)
    """The mean and the standard deviation of each domain's Gaussian."""

    def draw(self, random: np.random.RandomState, count: int, shift: str | None) -> Domain:
        """Gaussian points, labelled by their side of a V."""
        mean, deviation = self.target if shift == "covariate" else self.source
        x = mean + deviation * random.standard_normal((count, 2))
        height = x[:, 1] - (np.abs(x[:, 0]) - 1) - (shift == "concept")
        return Domain(x, (random.logistic(scale=0.15, size=count) < height).astype(np.int64))

    @classmethod
    def density_ratio(cls, x: np.ndarray) -> np.ndarray:
        """The true target density over the source's, under covariate shift."""
        target, source = (
            np.exp(-np.square(x - mean).sum(axis=1) / (2 * deviation**2)) / deviation**2
            for mean, deviation in (cls.target, cls.source)
        )
        return target / source


class TwoMoons(Toy):
    """Interleaved half circles, turned about their centre in the target (Ganin et al. 2016)."""

    def __init__(
        self,
        context: DatasetContext,
        examples: int,
        shift: str,
        target_prior: float,
        degrees: float,
        noise: float,
    ) -> None:
        super().__init__(context, examples, shift, target_prior)
        self.angle, self.noise = np.radians(degrees), noise

    def draw(self, random: np.random.RandomState, count: int, shift: str | None) -> Domain:
        """Noisy points on the two half circles."""
        y = random.randint(2, size=count)
        along = random.uniform(0, np.pi, count)
        points = np.where(y, -1, 1) * (np.exp(1j * along) - (0.5 + 0.25j))
        points += self.noise * (random.standard_normal((count, 2)) @ [1, 1j])
        if shift == "concept":  # The outer tip of each moon changes its class.
            y = y ^ (along > 0.75 * np.pi)
        if shift == "covariate":
            points *= np.exp(1j * self.angle)
        return Domain(np.stack([points.real, points.imag], axis=1), y)
