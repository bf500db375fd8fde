"""A tiny image dataset that any method can learn in a few dozen steps."""

import numpy as np

from dabench.data.base import Dataset, Domain
from dabench.data.tasks import Classification


class Blobs(Dataset):
    task = Classification(3)

    def __init__(self, context, noise, target_offset, scramble_target):
        super().__init__(context)
        self.noise, self.target_offset, self.scramble = noise, target_offset, scramble_target

    def load(self, domain, trial):
        number = self.context.domains.index(domain)
        random = np.random.RandomState([trial, number])
        patterns = np.random.RandomState(0).rand(3, 1, 8, 8)
        y = random.randint(3, size=150)
        x = 0.6 * patterns[y] + 0.05 * number + self.noise * random.randn(150, 1, 8, 8)
        if domain == "d":
            x += self.target_offset
            if self.scramble:
                # The first rows of the split keep their labels, since the shots come from them.
                from dabench.data.splits import split_seed

                order = np.random.RandomState(split_seed(trial, number)).permutation(150)
                hidden = np.delete(order, np.s_[30:60])
                y[hidden] = random.permutation(y[hidden])
        return Domain(x, y)
