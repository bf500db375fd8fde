"""ARM."""

import math

import torch
from torch import Tensor, nn

from dabench.algorithms.base import AlgorithmSetup
from dabench.algorithms.generalization.erm import ERM
from dabench.models.featurizer import channels_last
from dabench.models.mlp import mlp

WIDTH = 64


class ARM(ERM):
    """Adaptive risk minimisation (Zhang et al. 2021, arXiv 2007.02931), in its contextual form.

        loss = mean_e ℓ(f([x_e, mean(context(x_e))]), y_e)

    So a prediction depends on the other examples in its batch.

    Args:
        train_context: false gives DomainBed's form, whose context network stays random.
        dense: a context network of linear layers, as vectors always have.
    """

    eval_batch = 64

    def __init__(self, setup: AlgorithmSetup, train_context: bool, dense: bool) -> None:
        self.dense = dense
        super().__init__(setup)
        self.context.requires_grad_(train_context)

    def build(self) -> None:
        """The context network, and a featurizer that also takes its output."""
        channels, *size = self.setup.input_shape
        extra = 1 if size else WIDTH
        if size and not self.dense:
            self.context = channels_last(_convolutions(channels))
        else:
            layers = mlp([channels * math.prod(size), WIDTH, WIDTH, extra * math.prod(size)])
            self.context = nn.Sequential(nn.Flatten(), layers, nn.Unflatten(1, (extra, *size)))
        self.featurizer = self.setup.featurizer((channels + extra, *size))
        self.head = self.featurizer.head(self.task.outputs)

    def features(self, x: Tensor) -> Tensor:
        """In groups of `batch_size` where the batch divides, and otherwise as one group."""
        group = self.setup.batch_size if len(x) % self.setup.batch_size == 0 else len(x)
        context = self.context(x).unflatten(0, (-1, group))
        shared = context.mean(dim=1, keepdim=True).expand_as(context).flatten(0, 1)
        return self.featurizer(torch.cat([x, shared], dim=1))


def _convolutions(channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs in (channels, WIDTH):
        convolution = nn.Conv2d(inputs, WIDTH, 5, padding=2)
        layers.extend([convolution, nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True)])
    return layers.append(nn.Conv2d(WIDTH, 1, 5, padding=2))
