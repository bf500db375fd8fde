"""CycleGAN's networks (Zhu et al. 2017), scaled down for small images in [0, 1]."""

from torch import Tensor, nn

from dabench.models.featurizer import channels_last


def _normalised(convolution: nn.Module, channels: int) -> list[nn.Module]:
    # Like the paper's instance norm it reads one image at a time, and it is five times as fast.
    return [convolution, nn.GroupNorm(1, channels), nn.ReLU()]


class Residual(nn.Sequential):
    """Two convolutions, added to their input."""

    def __init__(self, channels: int) -> None:
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        super().__init__(*_normalised(first, channels), *_normalised(second, channels)[:2])

    def forward(self, input: Tensor) -> Tensor:
        """Keeps the input's shape."""
        return input + super().forward(input)


class Generator(nn.Sequential):
    """Adds a change to its input, so that it starts near the identity.

    From a random start, the cycle is as content with a pair that inverts every image.
    """

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__(
            *_normalised(nn.Conv2d(channels, width, 5, padding=2), width),
            *_normalised(nn.Conv2d(width, 2 * width, 3, 2, 1), 2 * width),
            *_normalised(nn.Conv2d(2 * width, 4 * width, 3, 2, 1), 4 * width),
            *(Residual(4 * width) for _ in range(blocks)),
            *_normalised(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1), 2 * width),
            *_normalised(nn.ConvTranspose2d(2 * width, width, 4, 2, 1), width),
            nn.Conv2d(width, channels, 3, padding=1),
        )
        channels_last(self)

    def forward(self, input: Tensor) -> Tensor:
        """From images in [0, 1] to others of their shape."""
        return (6 * (input - 0.5) + 3 * super().forward(input)).sigmoid()


def critic(channels: int, width: int) -> nn.Sequential:
    """Judges overlapping patches, each nearly as large as a digit."""
    layers = nn.Sequential(nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2))
    for inputs in (width, 2 * width):
        convolution = nn.Conv2d(inputs, 2 * inputs, 4, 2, 1)
        layers.extend([convolution, nn.GroupNorm(1, 2 * inputs), nn.LeakyReLU(0.2)])
    return channels_last(layers.append(nn.Conv2d(4 * width, 1, 3, padding=1)))
