"""The wrapper through which algorithms use any model."""

import torch
from torch import Tensor, nn


class Encoder(nn.Module):
    """Handles precision and memory layout, and finds the width of a model's features.

    A model is any module that takes `input_shape` and maps a batch to vectors. It may also define
    `head(width, outputs)` and `discriminator_widths`.
    """

    def __init__(self, model: nn.Module, example: Tensor, bf16: bool = False) -> None:
        super().__init__()
        self.model = model
        self.bf16 = bf16
        self.width, self.footprint = _measure(model, example)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 4 and getattr(self.model, "convolutional", True):
            x = x.contiguous(memory_format=torch.channels_last)
        if not self.bf16:
            return self.model(x)
        # Heads, losses and penalties stay in float32, where small differences survive.
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            return self.model(x).float()

    def head(self, outputs: int, width: int | None = None) -> nn.Module:
        """A new head of the kind that goes with this model."""
        return getattr(self.model, "head", nn.Linear)(width or self.width, outputs)


@torch.no_grad()
def _measure(model: nn.Module, example: Tensor) -> tuple[int, int]:
    """The number of features, and the largest activation, for one example."""
    sizes = [example.numel()]

    def record(_module: nn.Module, _inputs: object, output: object) -> None:
        sizes.append(output.numel() if isinstance(output, Tensor) else 0)

    hooks = [module.register_forward_hook(record) for module in model.modules()]
    width = model.eval()(example).shape[1]
    for hook in hooks:
        hook.remove()
    model.train()
    return width, max(sizes)
