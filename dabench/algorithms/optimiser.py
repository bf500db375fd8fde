"""Optimiser steps, schedules and their saved state, for every algorithm."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "annealed": lambda done: (1 + 10 * done) ** -0.75,  # Ganin et al. 2016
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


@dataclass(frozen=True)
class Settings:
    lr: float
    weight_decay: float = 0.0
    optimizer: str = "adam"
    schedule: str = "constant"
    lr_decay: float | None = None
    warmup: float = 0.0
    clip: float | None = None
    betas: tuple[float, float] = (0.9, 0.999)


class Optimiser:
    """A module with an `lr_factor`, such as a backbone, learns at that share of the rate."""

    def __init__(self, modules: Sequence[nn.Module], settings: Settings) -> None:
        self.settings = settings
        factors: dict[nn.Parameter, float] = {}
        for module in (part for whole in modules for part in whole.modules()):
            if module in modules or hasattr(module, "lr_factor"):
                trainable = (p for p in module.parameters() if p.requires_grad)
                factors |= dict.fromkeys(trainable, getattr(module, "lr_factor", 1.0))
        device = next(iter(factors)).device
        self.scheduled = bool(
            settings.schedule != "constant" or settings.warmup or settings.lr_decay
        )
        groups: list[dict[str, Any]] = []
        for factor in dict.fromkeys(factors.values()):
            rate = settings.lr * factor
            # A CUDA graph follows a changing rate only if that is a tensor.
            live = self.scheduled and device.type == "cuda"
            lr = torch.tensor(rate, device=device) if live else rate
            members = [p for p in factors if factors[p] == factor]
            groups.append({"params": members, "lr": lr, "full_lr": rate})
        self.parameters: list[Tensor] = [p for group in groups for p in group["params"]]
        self.inner = _build(groups, settings, device)

    def step(self) -> None:
        if self.settings.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.settings.clip)
        self.inner.step()
        for parameter in self.parameters:
            parameter.grad = None

    def set_progress(self, step: int, steps: int) -> None:
        if not self.scheduled:
            return
        settings = self.settings
        warm = int(settings.warmup * steps)
        if step < warm:
            share = (step + 1) / warm
        else:
            share = SCHEDULES[settings.schedule]((step - warm) / (steps - warm))
        share *= (settings.lr_decay or 1.0) ** (step / steps)
        for group in self.inner.param_groups:
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(group["full_lr"] * share)
            else:
                group["lr"] = group["full_lr"] * share

    def reset(self) -> None:
        """Start afresh, in place, so that a CUDA graph still finds the state."""
        for tensor in self.state().values():
            tensor.zero_()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{name}": tensor
            for number, parameter in enumerate(self.parameters)
            for name, tensor in self.inner.state.get(parameter, {}).items()
            if tensor is not None
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        for key, tensor in state.items():
            number, name = key.split(".")
            parameter = self.parameters[int(number)]
            # Fused kernels need the moments laid out in memory as their parameter is.
            like = tensor.to(parameter.device) if name == "step" else parameter
            self.inner.state[parameter][name] = torch.empty_like(like).copy_(tensor)


def _build(
    groups: list[dict[str, Any]], s: Settings, device: torch.device
) -> torch.optim.Optimizer:
    common: dict[str, Any] = {"weight_decay": s.weight_decay, "fused": True}
    if s.optimizer in ("sgd", "nesterov"):
        return torch.optim.SGD(groups, momentum=0.9, nesterov=s.optimizer == "nesterov", **common)
    kind = torch.optim.AdamW if s.optimizer == "adamw" else torch.optim.Adam
    return kind(groups, betas=s.betas, capturable=device.type == "cuda", **common)
