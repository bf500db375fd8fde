"""Any `nn.Module` is a model."""

from pathlib import Path

import pytest
from helpers.layouts import write_image_tree
from torch import nn

import dabench


class Volume(nn.Module):
    def __init__(self, input_shape):
        super().__init__()
        self.convolution = nn.Conv3d(1, 4, 3)

    def forward(self, x):
        return self.convolution(x[:, None]).mean(dim=(2, 3, 4))


class Viewing(nn.Module):
    def __init__(self, input_shape):
        super().__init__()
        self.convolution = nn.Conv2d(3, 4, 7)

    def forward(self, x):
        return self.convolution(x.view(len(x), -1).view(x.shape)).view(len(x), -1)


class WithOurWords(nn.Module):
    def __init__(self, input_shape):
        super().__init__()
        self.head, self.blocks = nn.Linear(3 * 8 * 8, 8), nn.ModuleDict()
        self.footprint, self.discriminator_widths, self.lr_factor = "small", None, 0.0

    def forward(self, x):
        return self.head(x.flatten(1))


class Unflattened(nn.Identity):
    pass


def train(model, **keys):
    keys |= {
        "dataset.path": write_image_tree(Path("t"), "ab", each=10),
        "dataset.size": 8,
        "dataset.augment": "none",
    }
    return dabench.train(dataset="folder", model=model, steps=40, lr=0.03, batch_size=8, **keys)


@pytest.mark.parametrize("model", [Volume, Viewing, WithOurWords])
@pytest.mark.parametrize("algorithm", ["erm", "miro"])
def test_it_learns(model, algorithm):
    assert train(model, algorithm=algorithm).score == 100


def test_one_that_gives_no_vectors_is_told_so():
    with pytest.raises(dabench.UserError, match=r"must map a batch to vectors.*\(1, 3, 8, 8\)"):
        train(Unflattened)
