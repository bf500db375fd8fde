"""ADDA's game, in which a target network learns to pass for a source network that stands still."""

import torch
from torch import Tensor, nn

from dabench.algorithms.base import Algorithm, Stats
from dabench.algorithms.common import adversary


def hold_still(*modules: nn.Module) -> None:
    """Evaluation mode, so that batch norm's statistics do not drift.

    Dropout stays on, as in the target network, or the discriminator could tell the two by it.
    """
    for module in modules:
        for layer in module.eval().modules():
            if isinstance(layer, nn.modules.dropout._DropoutNd):
                layer.train()


def take_turns(
    algorithm: Algorithm,
    discriminator: nn.Module,
    source: Tensor,
    target: Tensor,
    least_accuracy: float | None = None,
) -> Stats:
    """Step the optimizer `discriminator`; and then `target`, with the labels inverted.

    Args:
        least_accuracy: if given, the discriminator's accuracy is logged. If above 0, `target`
            steps only when that is higher, which waits for the device.
    """
    on_source, on_target = adversary.judge(discriminator, source, target.detach())
    domain = algorithm.minimise(adversary.domain_loss(on_source, on_target), "discriminator")
    stats: Stats = {"domain_loss": domain}
    inverted = adversary.inverted_loss(discriminator, source, target)
    if least_accuracy is not None:
        stats["accuracy"] = torch.cat([on_source > 0, on_target < 0]).float().mean()
    if not least_accuracy or stats["accuracy"] > least_accuracy:
        algorithm.minimise(inverted, "target")
    return stats | {"encoder_loss": inverted.detach()}
