"""The pieces of a game between an encoder and a source-or-target discriminator."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dabench.models.encoder import Encoder
from dabench.models.mlp import mlp


def discriminator_for(featurizer: Encoder, width: int | None = None) -> nn.Module:
    """Its logit points to the source."""
    usual = (min(2 * featurizer.width, 1024),) * 2
    hidden = featurizer.traits.discriminator_widths or usual
    return mlp([width or featurizer.width, *hidden, 1])


def domain_loss(on_source: Tensor, on_target: Tensor) -> Tensor:
    """−½ E log D(source) − ½ E log(1 − D(target)), from the logits."""
    return (F.softplus(-on_source).mean() + F.softplus(on_target).mean()) / 2


def confusion_loss(on_source: Tensor, on_target: Tensor) -> Tensor:
    """Least, at log 2, where the discriminator answers 50/50 on both domains."""
    return (domain_loss(on_source, on_target) + domain_loss(on_target, on_source)) / 2


def gradient_reversal(z: Tensor, strength: Tensor | float) -> Tensor:
    """The identity, with its gradient multiplied by −strength."""
    return z.detach() - strength * (z - z.detach())


def ramp(progress: Tensor) -> Tensor:
    """2 / (1 + exp(−10 p)) − 1, which spares the encoder the untrained discriminator's noise."""
    return torch.tanh(5 * progress)


def entropy(logits: Tensor) -> Tensor:
    """Of each prediction, from logits whose last axis is the classes."""
    log_p = logits.log_softmax(dim=-1)
    return -(log_p.exp() * log_p).sum(dim=-1)
