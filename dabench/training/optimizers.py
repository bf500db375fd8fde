"""Optimizer steps, schedules and their saved state, for every algorithm."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from dabench.algorithms.attributes import all_optimizers, parameters_of
from dabench.algorithms.base import Algorithm
from dabench.config.schema import OptimizerConfig
from dabench.errors import UserError
from dabench.models.featurizer import LR_FACTOR
from dabench.training.acceleration.fused import FusedStep

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "annealed": lambda done: (1 + 10 * done) ** -0.75,  # Ganin et al. 2016
    "linear": lambda done: 1 - done,
    "late_linear": lambda done: min(1, 2 * (1 - done)),
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


class FusedOptimizer:
    """An algorithm's `Optimizer`, on torch's fused kernels, for the parameters of some modules."""

    def __init__(
        self,
        modules: Sequence[nn.Module],
        config: OptimizerConfig,
        without: Collection[Tensor] = (),
    ) -> None:
        self.config = config
        factors: dict[nn.Parameter, float] = {}
        for module in (part for whole in modules for part in whole.modules()):
            if module in modules or hasattr(module, LR_FACTOR):
                own = (p for p in module.parameters() if p not in without)
                factors |= dict.fromkeys(own, getattr(module, LR_FACTOR, 1.0))
        if not factors:
            raise UserError(
                "this algorithm has an optimizer for the model alone, "
                "and the model has no trainable parameters"
            )
        self.scheduled = bool(config.schedule != "constant" or config.warmup or config.lr_decay)
        self.by_factor = {
            factor: [p for p in factors if factors[p] == factor]
            for factor in dict.fromkeys(factors.values())
        }
        # Frozen ones may be thawed later. They come last, since saved states go by number.
        learning = dict.fromkeys(factors[p] for p in factors if p.requires_grad)
        first = [p for factor in learning for p in self.by_factor[factor] if p.requires_grad]
        self.covered: list[Tensor] = [*first, *(p for p in factors if not p.requires_grad)]

    @property
    def parameters(self) -> list[Tensor]:
        """Those that learn at present."""
        return [p for p in self.covered if p.requires_grad]

    @cached_property
    def inner(self) -> FusedStep:
        """Made on first use, when the parameters are on their device."""
        device = self.covered[0].device
        groups: list[dict[str, Any]] = []
        for factor, members in self.by_factor.items():
            rate = self.config.lr * factor
            # A CUDA graph follows a changing rate only if that is a tensor.
            live = self.scheduled and device.type == "cuda"
            lr = torch.tensor(rate, device=device) if live else rate
            groups.append({"params": members, "lr": lr, "full_lr": rate})
        return FusedStep(groups, self.config)

    def step(self) -> None:
        """Clip, apply and clear the gradients."""
        _lay_out_gradients(self)
        if self.config.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.config.clip)
        self.inner.step()
        self.zero_grad()

    def zero_grad(self) -> None:
        """Clear the gradients."""
        for parameter in self.covered:
            parameter.grad = None

    def set_progress(self, step: int, steps: int) -> None:
        """Set the learning rate for one of a stage's steps."""
        if not self.scheduled:
            return
        config = self.config
        warm = int(config.warmup * steps)
        if step < warm:
            factor = (step + 1) / warm
        elif config.schedule == "inverse":
            # By the step, so a short run is the start of a long one.
            factor = (1 + config.lr_gamma * (step - warm)) ** -0.75
        else:
            factor = SCHEDULES[config.schedule]((step - warm) / (steps - warm))
        factor *= (config.lr_decay or 1.0) ** (step / steps)
        for group in self.inner.param_groups:
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(group["full_lr"] * factor)
            else:
                group["lr"] = group["full_lr"] * factor

    def reset(self) -> None:
        """Start afresh, in place, so that a CUDA graph still finds the state."""
        for tensor in self.state().values():
            tensor.zero_()

    def state(self) -> dict[str, Tensor]:
        """The moments and step counts, by parameter number and name."""
        return {
            f"{number}.{name}": tensor
            for number, parameter in enumerate(self.covered)
            for name, tensor in self.inner.state.get(parameter, {}).items()
            if tensor is not None
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        """Take back what `state` gave."""
        for key, tensor in state.items():
            number, name = key.split(".")
            parameter = self.covered[int(number)]
            # Fused kernels need the moments laid out in memory as their parameter is.
            like = tensor.to(parameter.device) if name == "step" else parameter
            self.inner.state[parameter][name] = torch.empty_like(like).copy_(tensor)


def optimizers_of(algorithm: Algorithm) -> dict[str, Any]:
    """Its `optimisers` and any other that it keeps, by name, each ready to step."""
    found = all_optimizers(algorithm)
    for optimizer in found.values():
        if isinstance(optimizer, torch.optim.Optimizer):
            _adopt(optimizer)
    return found


def _adopt(optimizer: torch.optim.Optimizer) -> None:
    """Fit a user's optimizer to what has been done to its parameters. A second call is harmless."""
    if _lay_out_gradients not in optimizer._optimizer_step_pre_hooks.values():
        optimizer.register_step_pre_hook(_lay_out_gradients)
    for parameter in parameters_of(optimizer):
        # LBFGS and many others flatten with `view`, which fails on channels-last weights.
        parameter.data = parameter.data.contiguous()
        state = optimizer.state.get(parameter, {})
        for name, tensor in state.items():  # Adagrad makes its sums before the move to the device.
            if torch.is_tensor(tensor) and tensor.shape == parameter.shape and name != "step":
                state[name] = tensor.to(parameter.device).contiguous()


def _lay_out_gradients(optimizer: object, *_: object) -> None:
    """Fused kernels pair elements by their place in memory, whatever the strides say."""
    for parameter in parameters_of(optimizer):
        grad = parameter.grad
        if grad is not None and not grad.is_sparse and grad.stride() != parameter.stride():
            parameter.grad = torch.empty_like(parameter).copy_(grad.detach())
