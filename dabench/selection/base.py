"""A rule's entry: what it is called, and what runs must measure for it."""

from collections.abc import Iterable
from dataclasses import dataclass

from dabench.config import keys
from dabench.config.recipe import Recipe
from dabench.config.registry import Entry, Registry
from dabench.config.resolve import conditions_of
from dabench.errors import UserError, unknown

SCORES = ("source_train", "source_val", "target_val", "left_out")
"""The measures that are the task's metric on some split. Any other is a function's dotted name."""
# These choose the best-validated checkpoint or the last, where every run scores the target.
_FREE = {f"dabench.selection.rules.{name}" for name in ("training_domain", "oracle", "last")}


@dataclass(frozen=True)
class Rule:
    entry: Entry
    registry: Registry

    @classmethod
    def named(cls, registry: Registry, name: object) -> "Rule":
        rule = cls(registry.entry("selection", name), registry)
        for measure in rule.measures:
            if measure not in SCORES and "." not in measure:
                raise unknown(f"measure in selection/{rule.name}.yaml:", measure, SCORES)
        return rule

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def measures(self) -> list[str]:
        return keys.Key(list, []).check("measures", self.entry.get("measures") or [])

    @property
    def needs(self) -> frozenset[str]:
        """What a run must have taken at every checkpoint."""
        if self.entry["_target_"] in _FREE:
            return frozenset()
        return frozenset({*self.measures, "test"} - {"left_out"})

    @property
    def needs_helpers(self) -> bool:
        return "left_out" in self.measures

    @property
    def default_draw_only(self) -> bool:
        return bool(self.entry.get("default_draw_only"))

    @property
    def is_oracle(self) -> bool:
        return "target_val" in self.measures

    def title(self, setting: str) -> str:
        """No rule that reads target labels can go without the word."""
        label = self.entry.under(conditions_of(setting)).label
        return f"{label} (oracle)" if self.is_oracle else label

    def refusal(self, recipe: Recipe) -> str | None:
        """Why this rule cannot serve a recipe, if it cannot."""
        if recipe.setting not in self.entry.get("settings", keys.SETTINGS):
            return f"selection={self.name} cannot serve setting={recipe.setting}"
        dataset = self.registry.find("dataset", recipe.names["dataset"])
        if (
            "classes" in self.entry.get("needs", [])
            and dataset
            and "classes" not in dataset.get("offers", ["classes"])
        ):
            return f"selection={self.name} needs class labels, and {recipe.dataset} has none"
        allowed = dataset and dataset.get("selections")
        if allowed and self.name not in allowed:
            return f"{recipe.dataset} takes selection={' or '.join(allowed)}, not {self.name}"
        if self.name == "official_validation" and not allowed:
            return f"{recipe.dataset} has no official validation split"
        return None

    def check(self, recipe: Recipe) -> None:
        if reason := self.refusal(recipe):
            raise UserError(reason)


def is_blind(criteria: Iterable[float], setting: str) -> bool:
    """Whether a rule saw nothing of a run's adapting, and so must take its last checkpoint.

    ADDA leaves its source model alone, so the earliest of the tie would be the unadapted model.
    """
    return setting != "generalization" and len(set(criteria)) == 1


def default_rule(registry: Registry, dataset: object) -> str:
    entry = registry.find("dataset", dataset)
    return str(((entry and entry.get("selections")) or ["training_domain"])[0])
