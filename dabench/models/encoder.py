"""The wrapper through which algorithms use any model."""

from typing import Any

import torch
from torch import Tensor, nn

# Activations for each batch: within a CPU's cache, or enough to fill a GPU.
BUDGET = {"cpu": 2**21, "cuda": 2**27, "mps": 2**25}


class Encoder(nn.Module):
    """Handles precision and memory layout, and finds the width of a model's features.

    A model is any module that takes `input_shape` and maps a batch to vectors. It may also define
    `head(width, outputs)`, `discriminator_widths` and `blocks`.
    """

    def __init__(self, model: nn.Module, example: Tensor, bf16: bool = False) -> None:
        super().__init__()
        self.model = model
        self.bf16, self.example = bf16, example
        self.width, self.footprint = _measure(model, example)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 4 and getattr(self.model, "convolutional", True):
            x = x.contiguous(memory_format=torch.channels_last)
        if not self.bf16:
            return self.model(x)
        # Heads, losses and penalties stay in float32, where small differences survive.
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            return self.model(x).float()

    def batch_for(self, device: torch.device) -> int:
        """The best size for a batch that needs no gradients."""
        return min(max(BUDGET[device.type] // self.footprint, 8), 4096)

    def with_blocks(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The features, and the output of each of the model's `blocks`, channels last."""
        outputs: list[Tensor] = []

        def keep(_module: nn.Module, _inputs: object, output: Tensor) -> None:
            outputs.append((output.movedim(1, -1) if output.ndim == 4 else output).float())

        blocks: Any = getattr(self.model, "blocks", [self.model])
        hooks = [block.register_forward_hook(keep) for block in blocks]
        try:
            return self(x), outputs
        finally:
            for hook in hooks:
                hook.remove()

    def head(self, outputs: int, width: int | None = None) -> nn.Module:
        """A new head of the kind that goes with this model."""
        return getattr(self.model, "head", nn.Linear)(width or self.width, outputs)


@torch.no_grad()
def _measure(model: nn.Module, example: Tensor) -> tuple[int, int]:
    """The number of features, and the largest activation, for one example."""
    sizes = [example.numel(), getattr(model, "footprint", 0)]

    def record(_module: nn.Module, _inputs: object, output: object) -> None:
        sizes.append(output.numel() if isinstance(output, Tensor) else 0)

    hooks = [module.register_forward_hook(record) for module in model.modules()]
    width = model.eval()(example).shape[1]
    for hook in hooks:
        hook.remove()
    model.train()
    return width, max(sizes)
