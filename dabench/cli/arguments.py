"""What the commands have in common in reading their arguments."""

from pathlib import Path
from typing import Any

from dabench.config import keys, overrides
from dabench.config.registry import Registry
from dabench.errors import UserError
from dabench.files import cache_dir, digest

PLUGINS = {"plugins": keys.EXECUTION["plugins"]}


def parse(arguments: list[str], known: dict[str, keys.Key]) -> tuple[list[str], dict[str, Any]]:
    words, given = overrides.split(arguments)
    overrides.check_known(given, known)
    return words, given


def folders(words: list[str], usage: str) -> list[Path]:
    if not words:
        raise UserError(f"usage: dabench {usage}")
    return [Path(word).expanduser() for word in words]


def trust(registry: Registry) -> Registry:
    """Note that the user chose these plug-in folders."""
    for folder in registry.plugins:
        _trust_mark(folder).touch()
    return registry


def registry_for(given: dict[str, Any], remembered: list[str]) -> Registry:
    """Stored runs name their plug-ins, but someone else's results must not choose code to run."""
    if given.get("plugins"):
        return trust(Registry.with_plugins(given["plugins"]))
    paths = map(Path, remembered)
    return Registry.with_plugins(p for p in paths if p.is_dir() and _trust_mark(p).exists())


def _trust_mark(folder: Path) -> Path:
    return cache_dir("plugins") / digest(str(folder), 16)
