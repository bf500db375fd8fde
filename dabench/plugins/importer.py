"""Imports a user's modules from the very text that a run's record holds the hash of."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import accumulate
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from dabench.errors import UserError
from dabench.plugins import live, modules, syntax

KINDS = ("dataset", "algorithm", "model", "selection")
_importers: dict[tuple[Path, ...], "Importer"] = {}


def importer_for(folders: tuple[Path, ...]) -> "Importer":
    """The importer of some plug-in folders; a new one once a file that it read was edited."""
    known = _importers.get(folders)
    if not known or (not known.is_active and known.is_outdated()):
        known = _importers[folders] = Importer(folders)
    return known


class Importer:
    """Reads each of a user's files once, and holds the modules that were made from them.

    They are importable only within `active()`, so they never mix with the caller's own modules.
    """

    def __init__(self, folders: tuple[Path, ...]) -> None:
        self.folders, self.is_active = folders, False
        self._roots = [folder / part for folder in folders for part in ("", *KINDS)]
        self._search_path = list(map(str, self._roots))
        self._texts: dict[Path, bytes] = {}
        self._packages: set[str] = set()
        self._modules: dict[str, ModuleType | None] = {}
        self._set_aside: dict[str, ModuleType] = {}
        self._files: dict[str, dict[str, Path]] = {}

    def load(self, target: str) -> Any:
        """The class or function that a `_target_` names."""
        if target in live.OBJECTS:
            return live.OBJECTS[target]
        module, _, attribute = target.rpartition(".")
        with self.active():
            try:
                if module in self._files:
                    return getattr(importlib.import_module(module), attribute)
                for name in self.files_of(module):
                    self._take_over(name)
                found = getattr(importlib.import_module(module), attribute)
            except UserError:
                raise
            except (Exception, SystemExit) as error:
                raise UserError(f"cannot load {target}: {modules.explain(error)}") from error
            # Only now is it known where a module that extends `sys.path` finds its helpers.
            self._files[module] = self.files_of(module)
            return found

    def hashes(self, target: str) -> dict[Path, str]:
        """The syntax hash of each of the user's files that a target imports."""
        self.load(target)
        files = self._files.get(target.rpartition(".")[0], {})
        return {path: syntax.syntax_hash(self.text(path)) for path in files.values()}

    def files_of(self, module: str) -> dict[str, Path]:
        """The user's modules that one imports, at any depth and with itself. Runs no code."""
        self._packages.add(module.partition(".")[0])
        found: dict[str, Path] = {}
        pending, seen = [module], set()
        with self.active():
            while pending:
                for name in accumulate(pending.pop().split("."), "{}.{}".format):
                    if name in seen or name.partition(".")[0] in modules.LIBRARIES:
                        continue
                    seen.add(name)
                    path = modules.locate(name, self._roots)
                    if path and self._is_theirs(name, path):
                        found[name] = path
                        pending += self._imported_by(name, path)
        return found

    def text(self, path: Path) -> bytes:
        """A file as it was when this importer first read it."""
        if path not in self._texts:
            self._texts[path] = path.read_bytes()
        return self._texts[path]

    def is_outdated(self) -> bool:
        """Whether any file that was read has changed since."""
        return any(not p.is_file() or p.read_bytes() != text for p, text in self._texts.items())

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, the plug-ins' files can be imported by their own names."""
        if self.is_active or not self.folders:
            yield
            return
        callers_path, self.is_active = sys.path, True
        sys.path = [*callers_path, *self._search_path]
        importlib.invalidate_caches()
        self._set_aside = {
            name: sys.modules.pop(name) for name in self._modules.keys() & sys.modules.keys()
        }
        sys.modules.update({name: module for name, module in self._modules.items() if module})
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = {name: sys.modules.pop(name, None) for name in self._modules}
            sys.modules.update(self._set_aside)
            self._search_path = [entry for entry in sys.path if entry not in callers_path]
            sys.path, self.is_active = callers_path, False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Python's hook for imports: the other finders decide, and a user's file is pinned."""
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            if self._is_theirs(name, file := Path(spec.loader.path).resolve()):
                spec.loader = _PinnedLoader(name, spec.loader.path, self.text(file))
                self._modules.setdefault(name, None)
        elif spec and not spec.origin:  # A folder with no `__init__.py`.
            folders = map(Path, spec.submodule_search_locations or ())
            if any(self._is_theirs(name, folder) for folder in folders):
                self._modules.setdefault(name, None)
        return spec

    def _take_over(self, module: str) -> None:
        """What the caller has imported may be older than its file, so it is imported again."""
        for name in accumulate(module.split("."), "{}.{}".format):
            if name not in self._modules and name in sys.modules:
                self._set_aside[name], self._modules[name] = sys.modules.pop(name), None

    def _is_theirs(self, name: str, path: Path) -> bool:
        top = name.partition(".")[0]
        if top in modules.LIBRARIES or top == "__main__":
            return False
        return top in self._packages or not modules.is_library_file(path)

    def _imported_by(self, name: str, path: Path) -> list[str]:
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        names, is_dynamic = syntax.imports(self.text(path), package)
        # A name that is computed could be that of any neighbour.
        neighbours = sorted(path.parent.glob("[!._]*.py")) if is_dynamic else []
        return [*names, *(f"{package}.{file.stem}".lstrip(".") for file in neighbours)]


class _PinnedLoader(SourceFileLoader):
    """Python's own loader would read the file again, or trust bytecode of the same second."""

    def __init__(self, name: str, path: str, text: bytes) -> None:
        super().__init__(name, path)
        self.text = text

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.text, self.path)
