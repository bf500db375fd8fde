"""The leaderboard's network for 28×28 images (Gulrajani and Lopez-Paz 2021)."""

from collections.abc import Sequence

from torch import Tensor, nn

from dabench.models.featurizer import Featurizer


class MNISTCNN(nn.Module, Featurizer):
    """Four convolutions with group norm, and a mean over the image."""

    channels_last = True

    def __init__(self, input_shape: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        channels = input_shape[0]
        for width, stride in ((64, 1), (128, 2), (128, 1), (128, 1)):
            convolution = nn.Conv2d(channels, width, 3, stride, padding=1)
            self.layers.extend([convolution, nn.ReLU(inplace=True), nn.GroupNorm(8, width)])
            channels = width

    def forward(self, x: Tensor) -> Tensor:
        """From images to batch × 128."""
        return self.layers(x).mean(dim=(2, 3))
