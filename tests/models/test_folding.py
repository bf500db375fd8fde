"""Folding batch norm changes the work of a pass, and nothing else."""

import pytest
import timm
import torch
from torch import nn

from dabench.models.folding import folded


def settled(name):
    """A network whose batch norms all scale and shift."""
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=0).double()
    for norm in (module for module in network.modules() if isinstance(module, nn.BatchNorm2d)):
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            tensor.data.uniform_(0.3, 0.8)
    return network.eval(), torch.randn(2, 3, 32, 32, dtype=torch.float64)


@torch.no_grad()
@pytest.mark.parametrize(
    ("name", "unfolded"),
    [("resnet18", 0), ("resnet50", 0), ("resnet10t", 3), ("test_efficientnet", "all")],
)
def test_the_outputs_are_the_same(name, unfolded, monkeypatch):
    network, x = settled(name)
    expected, calls, batch_norm = network(x), [], nn.functional.batch_norm
    monkeypatch.setattr(nn.functional, "batch_norm", lambda *a: calls.append(1) or batch_norm(*a))
    with folded(network):
        torch.testing.assert_close(network(x), expected)
    norms = sum(isinstance(module, nn.BatchNorm2d) for module in network.modules())
    assert len(calls) == (norms if unfolded == "all" else unfolded)


@torch.no_grad()
def test_later_weights_count_even_after_a_fault():
    (network, x), (untouched, _) = settled("resnet18"), settled("resnet18")
    with pytest.raises(KeyError), folded(network):
        raise KeyError
    for each in (network, untouched):
        each.conv1.weight.mul_(2)
        each.bn1.bias.add_(1)
    assert torch.equal(network(x), untouched(x))


@torch.no_grad()
def test_live_batch_norm_is_left_alone():
    network, x = settled("resnet18")
    expected = network.train()(x)
    with folded(network):
        assert torch.equal(network(x), expected)
