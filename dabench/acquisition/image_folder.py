"""Reads a domain/class/image tree, with one class map for all its domains."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dabench.acquisition.base import Census, subfolders
from dabench.acquisition.images import unreadable
from dabench.errors import UserError
from dabench.files import IMAGE_SUFFIXES, is_litter, walk

_SPLITS = {"train", "test", "val", "valid", "validation", "crossval", "full"}


@dataclass
class Tree:
    """The images of each domain, and their class numbers."""

    classes: list[str] = field(default_factory=list)
    paths: dict[str, np.ndarray] = field(default_factory=dict)
    """As bytes, by class folder and then file name, which is the order that splits count in."""
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)

    def census(self, thorough: bool = False) -> Census:
        """The counts by domain and class; `thorough` also decodes every image."""
        counts = {}
        for domain, labels in self.labels.items():
            sizes = np.bincount(labels, minlength=len(self.classes)).tolist()
            counts[domain] = dict(zip(self.classes, sizes, strict=True))
        everything = (os.fsdecode(path) for paths in self.paths.values() for path in paths)
        return Census(counts, self.strays, unreadable(list(everything)) if thorough else [])


def scan(domains: dict[str, Path]) -> Tree:
    """List the images below each domain's folder."""
    tree = Tree()
    spellings: dict[str, str] = {}
    found: dict[str, list[tuple[str, np.ndarray]]] = {}
    for domain, folder in domains.items():
        found[domain] = []
        for key, class_folder in _class_folders(folder, tree.strays):
            paths = [entry.path for entry in walk(class_folder)]
            tree.strays += [path for path in paths if not _is_image(path)]
            if images := [os.fsencode(path) for path in paths if _is_image(path)]:
                spellings.setdefault(key, unicodedata.normalize("NFC", class_folder.name))
                found[domain].append((key, np.array(images)))
            else:
                tree.strays.append(str(class_folder))
        if not found[domain]:
            raise UserError(f"{folder} has no class folders with images in them")
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    tree.classes = [spellings[key] for key in numbers]
    for domain, classes in found.items():
        tree.paths[domain] = np.concatenate([paths for _, paths in classes])
        sizes = [len(paths) for _, paths in classes]
        tree.labels[domain] = np.repeat([numbers[key] for key, _ in classes], sizes)
    _check_shared_classes(found)
    known = set(domains.values())
    for parent in {folder.parent for folder in known}:
        tree.strays += [
            str(p) for p in parent.iterdir() if p not in known and not is_litter(p.name)
        ]
    return tree


def _class_folders(domain: Path, strays: list[str]) -> Iterator[tuple[str, Path]]:
    """Looks through an `images/` level, and through folders that split the domain."""
    strays += [str(p) for p in domain.iterdir() if not p.is_dir() and not is_litter(p.name)]
    folders = sorted(subfolders(domain), key=lambda folder: folder.name)
    filled = {folder.name.lower(): folder for folder in folders if _has_images(folder)}
    wrappers = filled.keys() == {"images"} or (filled and filled.keys() <= _SPLITS)
    if wrappers and all(map(subfolders, filled.values())):
        for inner in [filled["full"]] if "full" in filled else filled.values():
            yield from _class_folders(inner, strays)
        return
    seen: dict[str, Path] = {}
    for folder in folders:
        key = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", folder.name).casefold().strip())
        if seen.setdefault(key, folder) != folder:
            raise UserError(
                f"{seen[key]} and {folder} would be one class; merge them, or rename one"
            )
        yield key, folder


def _check_shared_classes(found: dict[str, list[tuple[str, np.ndarray]]]) -> None:
    keys = {domain: {key for key, _ in classes} for domain, classes in found.items()}
    for domain, own in keys.items():
        if len(keys) > 1 and not any(own & other for d, other in keys.items() if d != domain):
            raise UserError(
                f"the domain {domain} shares no class with the others; the layout must be "
                "DOMAIN/CLASS/IMAGE, with the same class names in each domain"
            )


def _is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def _has_images(folder: Path) -> bool:
    return any(_is_image(entry.name) for entry in walk(folder))


def domain_folders(root: Path) -> dict[str, Path]:
    """The domains of a user's own tree: those of its folders that hold images."""
    if not root.is_dir():
        raise UserError(f"there is no folder {root}")
    folders = sorted(filter(_has_images, subfolders(root)), key=lambda folder: folder.name)
    if len(folders) == 1 and any(map(subfolders, subfolders(folders[0]))):
        return domain_folders(folders[0])
    if len(folders) < 2 or not any(map(subfolders, folders)):
        raise UserError(f"{root} must hold at least two domains, as DOMAIN/CLASS/IMAGE")
    return {unicodedata.normalize("NFC", folder.name): folder for folder in folders}


def domain_names(root: Path) -> list[str]:
    """The domains of a user's own tree."""
    return list(domain_folders(root))
