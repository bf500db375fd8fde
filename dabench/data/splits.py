"""Which of a domain's examples train, validate and test."""

import hashlib
from typing import Any

import numpy as np

from dabench.data.base import Domain
from dabench.errors import UserError

Parts = dict[str, np.ndarray]


def split_seed(trial: int, index: int) -> int:
    """The published protocol's seed, so that split membership agrees trial for trial."""
    text = str((trial, index)).encode()
    return int(hashlib.md5(text, usedforsecurity=False).hexdigest(), 16) % 2**31


def can_train(domain: Domain) -> bool:
    return len(domain.official.get("test", ())) < len(domain.y)


def source_parts(domain: Domain, seed: int, holdout_fraction: float) -> Parts:
    """`train` and `val`, and `test` where there is an official one."""
    if "val" in domain.official or not can_train(domain):
        return dict(domain.official)
    pool = np.setdiff1d(np.arange(len(domain.y)), domain.official.get("test", []))
    pool = pool[np.random.RandomState(seed).permutation(len(pool))]
    held = int(len(pool) * holdout_fraction)
    return {**domain.official, "val": pool[:held], "train": pool[held:]}


def target_parts(
    domain: Domain, seed: int, holdout_fraction: float, values: dict[str, Any]
) -> Parts:
    """`val` and `test`; to adapt, also unlabelled `train`; and labelled `shots` if asked."""
    parts = source_parts(domain, seed, holdout_fraction)
    if values["setting"] == "generalization":
        parts.setdefault("test", parts.pop("train", np.arange(0)))
    elif values["transductive"]:
        everything = parts.get("test", np.concatenate(list(parts.values())))
        parts = dict.fromkeys(("train", "val", "test"), everything)
    elif "test" not in parts:
        parts["train"], parts["test"] = np.array_split(parts["train"], 2)

    if values["label_shift"]:
        kept = _thin(domain.y, values["label_shift"], seed)
        parts = {name: rows[kept[rows]] for name, rows in parts.items()}
    if values["shots"]:
        shots = _shots(domain.y, parts["train"], values["shots"])
        parts = {name: rows[~np.isin(rows, shots)] for name, rows in parts.items()}
        parts["shots"] = shots
    return parts


def _thin(y: np.ndarray, ratio: float, seed: int) -> np.ndarray:
    """Keep all of the first class and 1/ratio of the last, falling geometrically in between."""
    return np.random.default_rng(seed).random(len(y)) < ratio ** (-y / max(y.max(), 1))


def _shots(y: np.ndarray, rows: np.ndarray, shots: int) -> np.ndarray:
    """The rows are already in a random order, so the first of each class are a random choice."""
    chosen = {label: rows[y[rows] == label][:shots] for label in np.unique(y)}
    for label, found in chosen.items():
        if len(found) < shots:
            raise UserError(
                f"shots={shots}, but the target's training split has {len(found)} of class {label}"
            )
    return np.concatenate(list(chosen.values()))
