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


class Squeezing(Viewing):
    def forward(self, x):
        return self.convolution(x).mean(dim=(2, 3), keepdim=True).squeeze()


class WithSpare(Viewing):
    def __init__(self, input_shape):
        super().__init__(input_shape)
        self.spare = nn.Linear(2, 2)


class Unflattened(nn.Identity):
    pass


def train(model, **keys):
    keys |= {
        "dataset.path": write_image_tree(Path("t"), "ab", each=10),
        "dataset.size": 8,
        "dataset.augment": "none",
    }
    return dabench.train(dataset="folder", model=model, steps=40, lr=0.03, batch_size=8, **keys)


@pytest.mark.parametrize("model", [Volume, Viewing, WithOurWords, Squeezing])
@pytest.mark.parametrize("algorithm", ["erm", "miro"])
def test_it_learns(model, algorithm):
    assert train(model, algorithm=algorithm).score == 100


def test_one_that_gives_no_vectors_is_told_so():
    with pytest.raises(dabench.UserError, match=r"must map a batch to vectors.*\(1, 3, 8, 8\)"):
        train(Unflattened)


def test_one_that_squeezes_takes_a_batch_of_one():
    model = dabench.load_model(train(Squeezing).folder, model=Squeezing)
    assert model(["t/a/cat/0.jpg"]).shape == (1, 2)


def test_mldg_allows_a_parameter_that_is_not_used():
    assert train(WithSpare, algorithm="mldg").score == 100


@pytest.mark.parametrize("algorithm", ["adda", "sagnet"])
def test_a_method_that_needs_parameters_says_so(algorithm):
    setting = "adaptation" if algorithm == "adda" else "generalization"
    with pytest.raises(dabench.UserError, match="no trainable parameters"):
        train(lambda input_shape: nn.Flatten(), algorithm=algorithm, setting=setting)
