"""What an algorithm sees of the data. Unlabelled data has no field that could hold a label."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from torch import Tensor

Part = Literal["train", "val"]


@dataclass(frozen=True)
class Unlabelled:
    x: Tensor


@dataclass(frozen=True)
class Labelled:
    x: Tensor
    y: Tensor


@dataclass(frozen=True)
class Batch:
    """Equally many labelled examples from each of some domains, one domain after another."""

    x: Tensor
    y: Tensor
    domains: Tensor
    """The number of each of those domains, among all that the run trains on."""
    index: Tensor
    """Each example's position in a pass over the source's training data."""
    target: Unlabelled | None = None
    shots: Labelled | None = None
    """The labelled target examples of the semi-supervised setting."""

    def by_domain(self, values: Tensor) -> Tensor:
        """From one row for each example to domains × examples."""
        return values.unflatten(0, (len(self.domains), -1))

    def labelled(self) -> "Batch":
        return replace(self, target=None)

    @property
    def unlabelled(self) -> Tensor:
        if self.target is None:
            raise ValueError("target data needs `unlabelled: true` in the algorithm's YAML file")
        return self.target.x


class DataView(Protocol):
    """Read-only passes over the data, in evaluation mode and with no augmentation."""

    def source(self, function: Callable[[Tensor], Tensor], part: Part) -> Labelled:
        """A function's values on all the source domains, with their labels."""

    def target(self, function: Callable[[Tensor], Tensor], part: Part) -> Tensor:
        """A function's values on the target."""
