"""Stored runs name their plug-ins, but someone else's results must not choose code to run."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dabench.files import cache_dir, digest


def trust(folders: Iterable[Path]) -> None:
    """Remember that the user named these plug-in folders."""
    for folder in folders:
        with suppress(OSError):  # With a read-only cache they only have to name them again.
            _mark(folder).touch()


def trusted(folders: Iterable[str]) -> list[Path]:
    """Those of some remembered folders that exist, and that the user has named before."""
    with suppress(OSError):
        return [path for path in map(Path, folders) if path.is_dir() and _mark(path).exists()]
    return []


def _mark(folder: Path) -> Path:
    return cache_dir("plugins") / digest(str(folder), 16)
