"""Collections that are a few named files or folders, and a reader for them."""

from collections import Counter
from pathlib import Path

import numpy as np

from dabench.acquisition.base import Census, Collection, Transfer, nearby
from dabench.errors import UserError

Splits = dict[str, tuple[np.ndarray, np.ndarray]]
"""Images, as uint8 examples × channels × rows × columns, and their labels."""


class Members(Collection):
    """The entry lists its `members`, and names their `reader`."""

    def locate(self, data_dir: Path) -> Path | None:
        """The nearest folder that has every member."""
        candidates = [*nearby(self.homes(data_dir), 1), data_dir]
        return next((folder for folder in candidates if self._all_in(folder)), None)

    def members(self, root: Path) -> list[Path]:
        """Their paths below `root`, compressed or not."""
        return [_form(root, name) or root / name for name in self.facts["members"]]

    def _all_in(self, folder: Path) -> bool:
        return all(_form(folder, name) for name in self.facts["members"])

    def arrange(self, found: list[Path], into: Path, transfer: Transfer) -> None:
        """Find each member, and put it in its place."""
        for name in self.facts["members"]:
            path = next(filter(None, (_form(folder, name) for folder in nearby(found, 4))), None)
            if not path:
                raise UserError(f"found no {name} in what was given")
            transfer(path, (into / name).with_name(path.name))

    def read(self, root: Path) -> Splits:
        """All of its examples."""
        return self.load(self.facts["reader"])(*self.members(root))

    def census(self, root: Path, thorough: bool = False) -> Census:
        """The examples by split and class."""
        by_split = {name: Counter(y.tolist()) for name, (_, y) in self.read(root).items()}
        return Census({name: {str(k): c[k] for k in sorted(c)} for name, c in by_split.items()})


def _form(folder: Path, name: str) -> Path | None:
    """A member, compressed or not."""
    return next(filter(Path.exists, (folder / f"{name}{end}" for end in ("", ".gz", ".bz2"))), None)
