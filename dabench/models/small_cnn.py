"""A convolutional network that a laptop trains in seconds."""

from collections.abc import Sequence

from torch import nn

from dabench.models.featurizer import Featurizer


class SmallCNN(nn.Sequential, Featurizer):
    """Halves the image until it is at most 7×7, then applies one hidden layer."""

    channels_last = True

    def __init__(self, input_shape: Sequence[int], width: int) -> None:
        super().__init__()
        channels, rows, columns = input_shape
        filters = 16
        while max(rows, columns) > 7:
            self.extend([nn.Conv2d(channels, filters, 3, 2, padding=1), nn.ReLU(inplace=True)])
            channels, filters = filters, min(2 * filters, 128)
            rows, columns = (rows + 1) // 2, (columns + 1) // 2
        self.extend([nn.Flatten(), nn.Linear(channels * rows * columns, width), nn.ReLU()])
