"""The datasets, algorithms, models and rules that exist: one YAML file each."""

import importlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from typing import Any

from dabench.config import yamlfile
from dabench.errors import UserError, unknown
from dabench.files import is_litter

KINDS = ("dataset", "algorithm", "model", "selection")
PACKAGE = Path(__file__).parents[1]
# A wheel carries these folders inside the package; a checkout has them beside it.
_SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
CONFIGS, SWEEPS = _SHIPPED / "configs", _SHIPPED / "sweeps"

_COMMON = {"_target_", "label", "summary", "order", "run", "search", "limits", "when", "paths"}
_COMMON |= {"departs", "as_published"}
# These keys describe an entry. All its other keys are the arguments of its `_target_`.
DESCRIPTIVE = {
    "dataset": _COMMON
    | {"domains", "discover", "default_target", "model", "setting", "family", "offers"}
    | {"selections", "beside", "data"},
    "algorithm": _COMMON
    | {"settings", "needs", "trains_on", "unlabelled", "pooled", "wrapped", "cuda_graphs"},
    "model": _COMMON | {"needs", "memory_gb", "cuda_graphs"},
    "selection": _COMMON | {"measures", "settings", "needs", "default_draw_only"},
}


def fold(name: object) -> str:
    """`OfficeHome`, `office-home` and `office_home` are one name."""
    return "".join(letter for letter in str(name).casefold() if letter.isalnum())


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    config: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.config[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self.config.get(key, default)

    @property
    def label(self) -> str:
        return str(self.get("label", self.name))

    @property
    def arguments(self) -> dict[str, Any]:
        return {k: v for k, v in self.config.items() if k not in DESCRIPTIVE[self.kind]}

    def under(self, conditions: Iterable[str]) -> "Entry":
        """This entry with those of its `when` blocks applied whose condition holds."""
        config = self.config
        for condition, block in self.get("when", {}).items():
            if condition not in conditions:
                continue
            if "_target_" in block:  # Another class takes other arguments.
                kept = DESCRIPTIVE[self.kind] - {"search", "limits", "run"}
                config = {key: value for key, value in config.items() if key in kept}
            config = yamlfile.merge(config, block)
        return Entry(self.kind, self.name, config)

    def around(self, base: "Entry") -> "Entry":
        """A wrapper takes its base's arguments, search space and needs as its own."""
        if shared := self.arguments.keys() & base.arguments.keys():
            raise UserError(f"{self.name} cannot wrap {base.name}: both take {shared.pop()}")
        label = self.label if base.name == self["base"] else f"{base.label} + {self.label}"
        own = {"label": label, "base": base.name, "wrapped": base}
        return Entry(self.kind, self.name, yamlfile.merge(base.config, self.config) | own)


@dataclass(frozen=True)
class Registry:
    """The shipped entries and those in a user's own folders."""

    plugins: tuple[Path, ...] = ()
    _entries: dict[tuple[str, str], Entry] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def with_plugins(cls, folders: Iterable[str | Path] | str | None) -> "Registry":
        listed = [folders] if isinstance(folders, str) else folders or ()
        paths = tuple(dict.fromkeys(Path(folder).expanduser().resolve() for folder in listed))
        for path in paths:
            if not path.is_dir():
                raise UserError(f"plugins: there is no folder {path}")
        return cls(paths)

    def names(self, kind: str) -> list[str]:
        """A file whose name starts with `_` only holds values for others to inherit."""
        return [name for name in _files(self.plugins, kind) if not name.startswith("_")]

    def entries(self, kind: str) -> list[Entry]:
        entries = (self.entry(kind, name) for name in self.names(kind))
        return sorted(entries, key=lambda entry: (entry.get("order", 1000), entry.name))

    def find(self, kind: str, name: object) -> Entry | None:
        """The entry with this name or printed label, in any spelling."""
        names = self.names(kind)
        for match in (
            lambda known: known == name,
            lambda known: fold(known) == fold(name),
            lambda known: fold(self._load(kind, known).label) == fold(name),
        ):
            if found := next(filter(match, names), None):
                return self._load(kind, found)
        return None

    def entry(self, kind: str, name: object) -> Entry:
        if found := self.find(kind, name):
            return found
        raise unknown(kind, name, self.names(kind))

    def load(self, target: str) -> Any:
        """Import what a `_target_` names."""
        sys.path.extend(str(folder) for folder in self._python_roots if str(folder) not in sys.path)
        module, _, attribute = target.rpartition(".")
        try:
            return getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError, SyntaxError, ValueError) as error:
            raise UserError(f"cannot load {target}: {error}") from error

    def source_file(self, module: str) -> Path | None:
        """Where a module of the package or of a plug-in lies, without importing it."""
        roots = [PACKAGE.parent] if module.startswith("dabench.") else self._python_roots
        for root in [*roots, *map(Path, sys.path)]:
            stem = root.joinpath(*module.split("."))
            for path in (stem.parent / f"{stem.name}.py", stem / "__init__.py"):
                if path.is_file():
                    return path
        return None

    @property
    def _python_roots(self) -> list[Path]:
        return [folder / part for folder in self.plugins for part in ("", *KINDS)]

    def _load(self, kind: str, name: str) -> Entry:
        if (kind, name) not in self._entries:
            config = self._inherit(kind, name, ())
            if "_target_" not in config:
                path = _files(self.plugins, kind)[name]
                raise UserError(f"{path} needs a `_target_`: the class that it builds")
            self._entries[kind, name] = Entry(kind, name, config)
        return self._entries[kind, name]

    def _inherit(self, kind: str, name: str, heirs: tuple[str, ...]) -> dict[str, Any]:
        """Hydra's `defaults` list within one group, at a fraction of a composition's cost."""
        files = _files(self.plugins, kind)
        if name not in files:
            raise unknown(f"{kind} in the defaults of {files[heirs[-1]]}:", name, files)
        if name in heirs:
            raise UserError(f"{files[name]} inherits from itself")
        own = dict(_read(files[name]))
        parents = [str(parent) for parent in own.pop("defaults", []) if parent != "_self_"]
        if not parents:
            return own
        layers = [self._inherit(kind, parent, (*heirs, name)) for parent in parents]
        merged = reduce(yamlfile.merge, [*layers, own])
        # A copy that kept its parent's label would be taken for it in a table.
        return merged | {"label": own.get("label", name), "order": own.get("order", 1000)}


_read = cache(yamlfile.read)


@cache
def _files(plugins: tuple[Path, ...], kind: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder in (CONFIGS, *plugins):
        for path in sorted((folder / kind).glob("*.y*ml")):
            if is_litter(path.name):
                continue
            if path.suffix != ".yaml":
                raise UserError(f"rename {path} to end in .yaml, which Hydra requires")
            if path.stem in found:
                raise UserError(f"{path} takes the name of an existing {kind}; rename it")
            found[path.stem] = path
    return found
