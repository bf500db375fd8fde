"""What an algorithm sees of the data. Unlabelled data has no field that could hold a label."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from torch import Tensor

from dabench.data.structures import Structure

Part = Literal["train", "val"]


@dataclass(frozen=True)
class Unlabelled:
    """Inputs alone."""

    x: Structure


@dataclass(frozen=True)
class Labelled:
    """Inputs, or a function's values on them, and their labels."""

    x: Structure
    y: Structure


@dataclass(frozen=True)
class Batch:
    """Equally many labelled examples from each of some domains, one domain after another.

    Args:
        x: the inputs, examples × ...; a structure, if the dataset's are.
        y: their labels.
        domains: the number of each of those domains, among all that the run trains on.
        index: each example's position in a pass over the sources' training data.
        target: unlabelled target examples, for an algorithm that declares `unlabelled`.
        shots: the labelled target examples of the semi-supervised setting.
    """

    x: Structure
    y: Structure
    domains: Tensor
    index: Tensor
    target: Unlabelled | None = None
    shots: Labelled | None = None

    def by_domain(self, values: Tensor) -> Tensor:
        """From examples × ... to domains × examples × ...."""
        return values.unflatten(0, (len(self.domains), -1))

    def labelled(self) -> "Batch":
        """This batch without its unlabelled examples."""
        return replace(self, target=None)

    @property
    def unlabelled(self) -> Structure:
        """The inputs of the unlabelled target examples."""
        if self.target is None:
            raise ValueError(NO_TARGET)
        return self.target.x


NO_TARGET = (
    "target data needs an adaptation setting, and `unlabelled: true` in the algorithm's YAML file"
)


class DataView(Protocol):
    """Read-only passes over the data, in evaluation mode and with no augmentation."""

    def source(self, function: Callable[[Structure], Structure], part: Part) -> Labelled:
        """A function's values on all the source domains, with their labels."""

    def target(self, function: Callable[[Structure], Structure], part: Part) -> Structure:
        """A function's values on the target, where the setting and the entry allow it."""
