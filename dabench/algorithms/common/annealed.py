"""The penalty schedule that IRM brought in."""

from dabench.algorithms.base import Algorithm, AlgorithmSetup


class Annealed(Algorithm):
    """A penalty whose weight jumps to `penalty_weight` after `anneal_steps`."""

    early_weight = 1.0

    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, anneal_steps: int) -> None:
        super().__init__(setup)
        self.penalty_weight = penalty_weight
        self.anneal_steps = anneal_steps

    @property
    def weight(self) -> float:
        """The penalty's, at this step."""
        return self.penalty_weight if self.phase else self.early_weight

    def before_step(self, step: int) -> None:
        """Switch the weight, and reset the optimizer when it jumps."""
        self.phase = step >= self.anneal_steps
        if step == self.anneal_steps:
            # Adam's moments would misjudge the gradient's new scale.
            self.optimisers["all"].reset()
