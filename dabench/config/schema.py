"""What a run is: the frozen, typed config that a row of a table shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from dabench.config import search
from dabench.config.entry import APART, SETTINGS, AlgorithmEntry, DatasetEntry, Entry, ModelEntry
from dabench.config.keys import POSITIVE, Value, key, keys_of
from dabench.names import match, matches

_OPTIMIZERS = ("adam", "adamw", "sgd", "nesterov")
_SCHEDULES = ("constant", "annealed", "inverse", "linear", "late_linear", "cosine")
METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "auroc", "worst_group_accuracy"]
METRICS += ["mse", "mae", "rmse", "r2"]
SPATIAL_METRICS = ["nme", "pck", "speed_score", "rotation_error", "translation_error"]
SPATIAL_METRICS += ["relative_translation_error"]
P = TypeVar("P")


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """An entry, in its form for this run, and the `arguments` that its class receives."""

    entry: Entry
    arguments: Mapping[str, Value] = field(default_factory=dict)

    @property
    def paths(self) -> dict[str, str]:
        """The arguments that are paths, under their full names."""
        given = (name for name in self.entry.paths if self.arguments.get(name) is not None)
        return {f"{self.entry.kind}.{name}": str(self.arguments[name]) for name in given}

    @property
    def values(self) -> dict[str, Value]:
        """The arguments under their full names. Of paths, only a model's leave their file name."""
        values = {f"{self.entry.kind}.{name}": value for name, value in self.arguments.items()}
        is_model = self.entry.kind == "model"
        return values | {k: Path(path).name if is_model else None for k, path in self.paths.items()}


@dataclass(frozen=True)
class LabelCount:
    """How many of a domain's `examples` are `labelled`, where not all are."""

    labelled: int
    examples: int
    tested: int = 0
    """How many of the labelled ones the data's own splits set apart for testing."""
    are_classes: bool = True

    def leaves_a_score(self, setting: str) -> bool:
        """Whether, as a target, it has labels that a run does not train on."""
        return bool(self.tested if setting == "semi_supervised" else self.labelled)

    def describe(self, domain: str) -> str:
        """As a clause."""
        if not self.labelled:
            return f"{domain} has no labels"
        return f"{domain} has labels for only {self.labelled:,} of its {self.examples:,} examples"


@dataclass(frozen=True, eq=False, kw_only=True)
class DataConfig(Part):
    """The dataset, and what a run may see of it."""

    entry: DatasetEntry
    label: str
    domains: Mapping[str, str]
    """The label of each domain, by name, in table order."""
    targets: tuple[str, ...]
    """The domains that a full table has columns for."""
    missing_labels: Mapping[str, LabelCount] = field(default_factory=dict)
    """By domain, as far as planning has been told. It is not stored; each run has its own."""
    setting: str = key("generalization", "What the run may see of the target.", SETTINGS)
    shots: int | None = key(
        None, "Labelled target examples of each class (semi-supervised).", POSITIVE
    )
    transductive: bool = key(False, "Adapt to, select on and test on the same target examples.")
    whole_sources: bool = key(False, "Train on the sources' validation examples too.")
    stream_batch: int | None = key(
        None, "Test inputs that arrive together (test-time); 128 by default.", "[1, 1000000]"
    )
    stream_reset: int | None = key(
        None, "Test batches after which the source model is put back (test-time).", POSITIVE
    )
    label_shift: float | None = key(None, "Thin the target's last class to 1/this.", "[1, inf)")
    metric: str | None = key(
        None,
        "What selects and is tabled; the dataset's own by default.",
        [*METRICS, "average_precision", *SPATIAL_METRICS],
    )

    def domain(self, given: object) -> str:
        """The name of the domain that a user means."""
        return match(f"domain of {self.label}", given, {k: k for k in self.domains}, self.domains)

    def has_domain(self, given: object) -> bool:
        """Whether `given` is a spelling of any domain's name or label."""
        return bool(matches(given, {k: k for k in self.domains}, self.domains))

    @property
    def unlabelled(self) -> list[str]:
        """The domains with no labels at all, which are never sources."""
        return [name for name, count in self.missing_labels.items() if not count.labelled]

    def others(self, *held_out: str) -> tuple[str, ...]:
        """The domains but these and the unlabelled ones."""
        excluded = (*held_out, *self.unlabelled)
        return tuple(name for name in self.domains if name not in excluded)


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelConfig(Part):
    """The featurizer."""

    entry: ModelEntry
    precision: str = key("float32", "Arithmetic in the featurizer.", ("float32", "bf16"))
    add_batch_norm: bool = key(False, "Batch norm after each layer, if the model has none.")

    @property
    def frozen(self) -> bool:
        """Whether the run trains on cached features of the backbone."""
        return self.arguments.get("frozen") is True


@dataclass(frozen=True, eq=False, kw_only=True)
class AlgorithmConfig(Part):
    """The method, and the `label` of its row."""

    entry: AlgorithmEntry
    label: str


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig:
    """The update rule and its schedule."""

    lr: float = key(1e-3, "Learning rate.", POSITIVE)
    weight_decay: float = key(0.0, "L2 penalty; decoupled only under `adamw`.")
    optimizer: str = key("adam", "The update rule.", _OPTIMIZERS)
    momentum: float = key(0.9, "SGD's momentum, or Adam's β₁.", "[0, 1)")
    schedule: str = key("constant", "How the learning rate changes over a run.", _SCHEDULES)
    lr_gamma: float = key(1e-3, "γ of schedule=inverse, which is (1 + γ · step)^−0.75.", POSITIVE)
    lr_decay: float | None = key(None, "Factor by which the rate falls over a run.", "(0, 1]")
    warmup: float = key(0.0, "Fraction of the steps over which the rate rises from 0.", "[0, 1)")
    clip: float | None = key(None, "Largest gradient norm.", POSITIVE)
    betas: tuple[float, float] | None = None
    """Adam's, in a method that fixes its own."""


@dataclass(frozen=True, kw_only=True)
class OptimizationConfig(OptimizerConfig):
    """The optimizer, and the steps that it takes."""

    steps: int = key(5001, "Updates in a run.", POSITIVE)
    eval_every: int = key(100, "Steps between checkpoints; the last step is one too.", POSITIVE)
    batch_size: int = key(64, "Examples from each domain in a step.", "[1, 1000000]")
    target_batch_size: int | None = key(
        None, "Unlabelled target examples in a step; `batch_size` by default.", "[1, 1000000]"
    )
    groups: int | None = key(None, "Groups in a batch, where a source has many (WILDS).", POSITIVE)
    seed: int | None = key(None, "Replaces the seed of weights and batches.", "[0, 4294967296)")
    tune_once: bool = key(False, "Search in trial 0 only, and repeat its winner in later trials.")


TRAINING_KEYS = keys_of(DataConfig) | keys_of(OptimizationConfig) | keys_of(ModelConfig)


@dataclass(frozen=True, eq=False)
class RunConfig:
    """Every value that shapes training. A job adds its domains, its trial and its draw."""

    data: DataConfig
    model: ModelConfig
    algorithm: AlgorithmConfig
    optimization: OptimizationConfig = field(default_factory=OptimizationConfig)
    search: Mapping[str, Value] = field(default_factory=dict)
    """The space that each searched key is drawn from."""
    overrides: Mapping[str, Value] = field(default_factory=dict)
    """What the user set, for the command that replays a run."""
    files_id: str | None = None
    """Tells apart configs that differ only in the files that their paths lead to."""

    @property
    def parts(self) -> tuple[DataConfig, ModelConfig, AlgorithmConfig]:
        """Those that have an entry."""
        return self.data, self.model, self.algorithm

    @property
    def row_title(self) -> str:
        """The row's label, where no table's title says that it is source-free or test-time."""
        setting = self.data.setting
        return self.algorithm.label + f" ({setting.replace('_', '-')})" * (setting in APART)

    @property
    def names(self) -> dict[str, str]:
        """The registry name of each kind of entry."""
        return {part.entry.kind: part.entry.name for part in self.parts}

    @property
    def paths(self) -> dict[str, str]:
        """Every argument that is a path."""
        return self.data.paths | self.model.paths | self.algorithm.paths

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """The values by key, for storing and comparing them."""
        holders = (self.data, self.optimization, self.model)
        run_wide = {name: getattr(part, name) for part in holders for name in keys_of(type(part))}
        return run_wide | self.data.values | self.model.values | self.algorithm.values

    def drawn(self, trial: int, draw: int) -> Mapping[str, Value]:
        """The searched values of one draw. Draw 0 is the defaults."""
        if draw == 0:
            return {name: self.values[name] for name in self.search}
        return search.drawn(self, 0 if self.optimization.tune_once else trial, draw)

    def with_values(self, values: Mapping[str, Value]) -> Self:
        """This config with other values, which must have been checked."""

        def changed(part: P) -> P:
            own: dict[str, Any] = {k: values[k] for k in keys_of(type(part)) if k in values}
            if isinstance(part, Part):
                prefix = f"{part.entry.kind}."
                arguments = {
                    k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)
                }
                own["arguments"] = {**part.arguments, **arguments}
            return replace(part, **own)  # type: ignore[type-var]

        names = ("data", "model", "algorithm", "optimization")
        return replace(self, **{name: changed(getattr(self, name)) for name in names})


def is_argument(key: str) -> bool:
    """Whether a key, such as `model.width`, belongs to an entry."""
    return key.startswith(("dataset.", "model.", "algorithm."))
