"""Batch norm folded into the convolution before it, for passes in which no weight changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights


@contextmanager
def folded(model: nn.Module) -> Iterator[None]:
    """Within this, timm's ResNets give the same outputs, to rounding, with less memory traffic."""
    pairs = [pair for module in model.modules() for pair in _neighbours(module) if _folds(*pair)]
    try:
        for conv, norm in pairs:
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            weight, bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
            conv.forward = partial(conv._conv_forward, weight=weight, bias=bias)
            norm.forward = nn.Identity().forward
        yield
    finally:
        for module in (module for pair in pairs for module in pair):
            vars(module).pop("forward", None)


def _neighbours(module: nn.Module) -> list[tuple[Any, Any]]:
    """Layers of which the first feeds the second, and nothing else."""
    if type(module).__module__ != "timm.models.resnet":
        return []
    layers = dict(module.named_children())
    numbered = [(layers.get(f"conv{n}"), layers.get(f"bn{n}")) for n in (1, 2, 3)]
    return [*numbered, *pairwise(layers.get("downsample", nn.Identity()).children())]


def _folds(conv: Any, norm: Any) -> bool:
    """Only a CPU has been measured to gain."""
    plain = (type(conv), type(norm)) == (nn.Conv2d, nn.BatchNorm2d)
    return plain and norm.track_running_stats and not norm.training and conv.weight.is_cpu
