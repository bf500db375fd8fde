"""A collection of small images, read whole into memory."""

import numpy as np
from filelock import FileLock

from dabench.data.base import DatasetContext
from dabench.files import atomic, cache_dir, digest, fingerprint


class Stored:
    """Training examples come first, then those of the official test file."""

    def __init__(self, context: DatasetContext, name: str) -> None:
        collection, root = context.locate(name)
        self.files = collection.members(root)
        # Decoding 68,000 small files takes far longer than a short run.
        path = cache_dir("arrays") / f"{digest([name, fingerprint(self.files)], 16)}.npz"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                splits = collection.read(root)
                x, y = map(np.concatenate, zip(*splits.values(), strict=True))
                with atomic(path) as scratch:
                    np.savez(scratch, x=x, y=y, train=len(splits["train"][1]))
        with np.load(path) as arrays:
            self.x, self.y, train = arrays["x"], arrays["y"], int(arrays["train"])
        self.official = {"test": np.arange(train, len(self.y))} if train < len(self.y) else {}
        counts = {
            split: dict(zip(*np.unique(y, return_counts=True), strict=True))
            for split, y in (("train", self.y[:train]), ("test", self.y[train:]))
        }
        mismatch = collection.caveat(counts)
        self.caveat: str | None = mismatch and f"in {name}, {mismatch}"
