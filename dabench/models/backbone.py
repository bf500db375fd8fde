"""Any timm model as a featurizer, with its own normalisation."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from dabench.errors import UserError, unknown
from dabench.models.featurizer import Featurizer, scale_learning_rate
from dabench.models.mlp import MLP

FEATURES_ONLY = {
    "bottleneck": None,
    "dropout": 0.0,
    "freeze_bn": True,
    "lr_factor": 1.0,
    "width": 0,
}
"""For a backbone that only extracts features, in place of the arguments that shape training."""


def backbone(
    input_shape: Sequence[int], frozen: bool, width: int, dropout: float, **network: Any
) -> nn.Module:
    """With the backbone frozen, the inputs are its cached features, and one layer learns on top."""
    if frozen:
        return MLP(input_shape, width, 1, dropout)
    return Backbone(input_shape, dropout=dropout, **network)


class Backbone(nn.Module, Featurizer):
    """A timm network without its classifier, and an optional bottleneck on top."""

    channels_last = True
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        input_shape: Sequence[int],
        *,
        name: str | None,
        weights: str | None,
        pretrained: bool,
        normalise: bool,
        freeze_bn: bool,
        dropout: float,
        bottleneck: int | None,
        lr_factor: float,
    ) -> None:
        super().__init__()
        channels = input_shape[0]
        self.freeze_bn, self.pretrained = freeze_bn, bool(pretrained or weights)
        self.network = _network(name, input_shape, weights, pretrained)
        scale_learning_rate(self.network, lr_factor)
        mean, std = torch.zeros(channels, 1, 1), torch.ones(channels, 1, 1)
        if normalise and channels >= 3:  # A further channel, such as ARM's context, is no colour.
            mean[:3, 0, 0] = torch.tensor(self.network.pretrained_cfg["mean"])
            std[:3, 0, 0] = torch.tensor(self.network.pretrained_cfg["std"])
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("std", std, persistent=False)
        self.top = nn.Sequential(nn.Dropout(dropout))
        if bottleneck:
            layer = nn.Linear(self.network.head_hidden_size, int(bottleneck))
            self.top.extend([layer, nn.BatchNorm1d(int(bottleneck)), nn.ReLU()])

    def forward(self, x: Tensor) -> Tensor:
        """From images in [0, 1] to batch × width."""
        return self.top(self.network((x - self.mean) / self.std))

    def feature_blocks(self) -> list[nn.Module]:
        """The stem and stages of a convolutional network; every third block of a transformer."""
        names = [stage["module"] for stage in self.network.feature_info]
        return list(map(self.network.get_submodule, names if len(names) <= 6 else names[2::3]))

    def train(self, mode: bool = True) -> Self:
        """Frozen batch norm keeps its statistics, and still learns its scale and shift."""
        super().train(mode)
        for module in self.network.modules() if self.freeze_bn else ():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        return self


def _network(name: str | None, shape: Sequence[int], weights: str | None, pretrained: bool) -> Any:
    import timm

    if not name:
        raise UserError("model=timm needs model.name=NAME")
    if not timm.is_model(name):
        raise unknown("timm model", name, timm.list_models())
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise unknown("timm model", name, timm.list_pretrained()) from error
    arguments: dict[str, Any] = {"num_classes": 0}
    if config and config.fixed_input_size:
        arguments["img_size"] = tuple(shape[1:])
    if not (pretrained or weights):
        return timm.create_model(name, in_chans=shape[0], **arguments)

    path = weights or _download(name, config)
    stored = _names_in(path)
    overlay = {"file": path, "custom_load": False}
    try:
        network = timm.create_model(name, True, pretrained_cfg_overlay=overlay, **arguments)
    except (RuntimeError, KeyError) as error:
        raise UserError(f"{path} does not hold the weights of {name}") from error
    # With no classifier to load, timm lets missing weights pass in silence.
    missing = [k for k in network.state_dict() if k not in stored and "num_batches" not in k]
    if weights and missing:
        raise UserError(f"{path} lacks {len(missing)} of {name}'s weights, such as {missing[0]}")
    if shape[0] != 3:
        _widen(network, shape[0])
    return network


def _download(name: str, config: Any) -> str:
    """Only safetensors, since the other formats are pickles."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not config or not config.hf_hub_id:
        raise UserError(
            f"{name} has no pretrained weights; give model.weights=FILE, or model.pretrained=false"
        )
    if isinstance(cached := try_to_load_from_cache(config.hf_hub_id, "model.safetensors"), str):
        return cached
    try:
        return hf_hub_download(config.hf_hub_id, "model.safetensors")
    except Exception as error:  # The client raises its transport's own errors.
        raise UserError(
            f"cannot get the pretrained weights of {name} ({type(error).__name__}). Download "
            f"model.safetensors from huggingface.co/{config.hf_hub_id} and give model.weights=FILE."
        ) from error


def _names_in(path: str) -> set[str]:
    try:
        if not path.endswith(".safetensors"):
            raise SafetensorError("wrong suffix")
        with safe_open(path, "pt") as file:
            return set(file.keys())
    except SafetensorError as error:
        raise UserError(
            f"{path} is not a .safetensors file. Other formats are pickles, which can run code; "
            "convert one that you trust with safetensors.torch.save_file."
        ) from error


def _widen(network: Any, channels: int) -> None:
    """As published, input channel c takes the filters of colour c mod 3, unscaled."""
    first = network.pretrained_cfg["first_conv"]
    for name in [first] if isinstance(first, str) else first:
        convolution = network.get_submodule(name)
        convolution.in_channels = channels
        filters = convolution.weight.detach()[:, torch.arange(channels) % 3]
        convolution.weight = nn.Parameter(filters)
