"""Hashes of the code behind an entry, so that an edit never silently reuses old results."""

import ast
from functools import cache
from pathlib import Path

from dabench.config.recipe import Recipe
from dabench.config.registry import Registry
from dabench.config.resolve import entries_of
from dabench.files import digest


def source_hashes(registry: Registry, recipe: Recipe) -> dict[str, str]:
    """For each kind of entry, a hash of its file and of the neighbours that it builds on."""
    entries = entries_of(registry, recipe)
    targets = {kind: [entry["_target_"]] for kind, entry in entries.items()}
    if base := entries["algorithm"].get("wrapped"):
        targets["algorithm"].append(base["_target_"])
    return {kind: _hash(registry, tuple(names)) for kind, names in targets.items()}


@cache
def _hash(registry: Registry, targets: tuple[str, ...]) -> str:
    texts: dict[str, str] = {}
    pending = [target.rpartition(".")[0] for target in targets]
    while pending:
        module = pending.pop()
        if module in texts or not (path := registry.source_file(module)):
            continue
        # Text mode, so that a checkout's line ends make no difference.
        texts[module] = path.read_text(encoding="utf-8-sig", errors="replace")
        for imported in _imports(module, texts[module]):
            if _builds_on(registry, path, imported):
                pending.append(imported)
    return digest([targets, texts])


def _builds_on(registry: Registry, importer: Path, module: str) -> bool:
    """The `base` interfaces and the libraries are covered by the recorded versions."""
    path = registry.source_file(module)
    if path is None or (module.startswith("dabench.") and path.stem in ("base", "__init__")):
        return False
    if any(path.is_relative_to(folder) for folder in registry.plugins):
        return "site-packages" not in path.parts
    entry_code = ("dabench.algorithms.", "dabench.models.")
    return path.parent == importer.parent or module.startswith(entry_code)


def _imports(module: str, text: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:  # Loading the entry reports this.
        return []
    found = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            parent = module.split(".")[: -node.level] if node.level else []
            base = ".".join([*parent, *filter(None, [node.module])])
            found += [base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names)]
    return [name for name in found if name]
