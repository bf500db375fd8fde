"""What a run is: a recipe, which a row of a table shares, and a job, which is one run of it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dabench.config import search
from dabench.config.registry import fold
from dabench.errors import UserError, unknown
from dabench.files import digest

ENTRY_KINDS = ("dataset", "model", "algorithm")


@dataclass(frozen=True, eq=False)
class Recipe:
    """A dataset, a model and an algorithm with all their values, before any draw."""

    names: dict[str, str]
    """The registry name of each kind of entry."""
    dataset: str
    algorithm: str
    """The printed labels of the column and the row."""
    domains: dict[str, str]
    """The label of each domain, by name, in table order."""
    values: dict[str, Any]
    """The defaults, such as `lr` and `algorithm.penalty_weight`. Paths are not among them."""
    search: dict[str, Any] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    """What the user set, for the command that replays a run."""
    paths: dict[str, str] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)
    """The domains that a full table has columns for."""

    @cached_property
    def key(self) -> str:
        """Runs may share a cell only if this is the same."""
        values = {key: value for key, value in self.values.items() if value is not None}
        return digest([self.names, self.dataset, values, self.search])

    @property
    def setting(self) -> str:
        return self.values["setting"]

    def drawn(self, trial: int, draw: int) -> dict[str, Any]:
        if draw == 0:
            return {key: self.values[key] for key in self.search}
        trial = 0 if self.values.get("tune_once") else trial
        return {key: search.sample(key, space, trial, draw) for key, space in self.search.items()}

    def domain(self, given: object) -> str:
        """The name of the domain that a user means."""
        matches = self.matching(given)
        if len(matches) > 1:
            raise UserError(f"'{given}' could be any of the domains {', '.join(matches)}")
        if not matches:
            raise unknown(f"domain of {self.dataset}", given, self.domains)
        return matches[0]

    def matching(self, given: object) -> list[str]:
        for form in (str, _loose):
            for spellings in (self.domains, self.domains.values()):
                found = zip(self.domains, spellings, strict=True)
                if matches := [name for name, known in found if form(known) == form(given)]:
                    return matches
        return []

    def others(self, *held_out: str) -> tuple[str, ...]:
        return tuple(name for name in self.domains if name not in held_out)

    def column(self, sources: tuple[str, ...], target: str) -> str:
        """A table's heading: `C` when all the others are the sources, else `A→C`."""
        if sources == self.others(target) and (len(sources) > 1 or len(self.targets) > 1):
            return self.domains[target]
        return "+".join(self.domains[name] for name in sources) + f"→{self.domains[target]}"


def _loose(name: object) -> str:
    """Like `fold`, but `+90%` and `-90%` differ by their sign alone."""
    text = str(name).strip().replace("−", "-")
    return (text[0] if text[:1] in ("+", "-") else "") + fold(text)


@dataclass(frozen=True, slots=True)
class Job:
    recipe: Recipe
    sources: tuple[str, ...]
    held_out: tuple[str, ...]
    """The target; or, for leave-one-domain-out, a target and one of its sources."""
    trial: int
    draw: int

    @property
    def id(self) -> str:
        return digest([self.recipe.key, self.sources, self.held_out, self.trial, self.draw])

    @property
    def seed(self) -> int:
        """Ablations of a method share their seeds, so they can be compared in pairs."""
        names = self.recipe.names
        place = [self.sources, self.held_out, self.trial, self.draw]
        return int(digest([names["dataset"], names["algorithm"], *place]), 16) % 2**31

    @property
    def values(self) -> dict[str, Any]:
        return self.recipe.values | self.recipe.drawn(self.trial, self.draw)

    @property
    def name(self) -> str:
        """The run's folder, below the output folder."""
        names = self.recipe.names
        held_out = re.sub(r"[^\w+-]", "", "_".join(self.held_out), flags=re.ASCII)[:40]
        leaf = f"trial{self.trial}_draw{self.draw}_{held_out}_{self.id}"
        return f"{names['dataset']}/{names['algorithm']}/{leaf}"

    def folder(self, output_dir: Path) -> Path:
        return output_dir / self.name

    def __str__(self) -> str:
        recipe = self.recipe
        held_out = " and ".join(recipe.column(self.sources, name) for name in self.held_out)
        where = " ".join(dict.fromkeys([recipe.dataset, held_out]))  # A pair is named by its ends.
        return f"{recipe.algorithm} on {where}, trial {self.trial}, draw {self.draw}"


def arguments(values: dict[str, Any], kind: str) -> dict[str, Any]:
    """The values that belong to one entry, as its class takes them."""
    prefix = f"{kind}."
    return {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}
