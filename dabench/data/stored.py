"""A collection of small images, read whole into memory."""

from pathlib import Path

import numpy as np

from dabench.data.base import DatasetContext
from dabench.files import cache_dir, cached, digest, fingerprint


class Stored:
    """Training examples come first, then those of the official test file."""

    def __init__(self, context: DatasetContext, name: str) -> None:
        collection, root = context.locate(name)
        self.files = collection.members(root)

        def write(path: Path) -> None:
            splits = collection.read(root)
            x, y = map(np.concatenate, zip(*splits.values(), strict=True))
            np.savez(path, x=x, y=y, train=len(splits["train"][1]))

        def read(path: Path) -> tuple[np.ndarray, np.ndarray, int]:
            with path.open("rb") as stream, np.load(stream) as arrays:
                return arrays["x"], arrays["y"], int(arrays["train"])

        # Decoding 68,000 small files takes far longer than a short run.
        key = digest([name, fingerprint(self.files, images_only=True)], 16)
        self.x, self.y, train = cached(cache_dir("arrays") / f"{key}.npz", write, read)
        self.official = {"test": np.arange(train, len(self.y))} if train < len(self.y) else {}
        counts = {
            split: dict(zip(*np.unique(y, return_counts=True), strict=True))
            for split, y in (("train", self.y[:train]), ("test", self.y[train:]))
        }
        mismatch = collection.caveat(counts)
        self.caveat: str | None = mismatch and f"in {name}, {mismatch}"
