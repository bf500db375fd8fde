"""Random draws, made on the device from the run's own generator."""

import torch
from torch import Tensor


def permutation(size: int, like: Tensor) -> Tensor:
    """Of 0 to `size` − 1, on the device of `like`."""
    return torch.rand(size, device=like.device).argsort()


def uniform(size: int, like: Tensor) -> Tensor:
    """`size` draws from [0, 1), with the device and type of `like`."""
    return torch.rand(size, device=like.device, dtype=like.dtype)


def beta(alpha: float, size: int, like: Tensor) -> Tensor:
    """`size` draws from Beta(α, α), with the device and type of `like`."""
    # Apple's GPUs have no kernel for this draw.
    device = "cpu" if like.is_mps else like.device
    shape = torch.full((size,), alpha, device=device, dtype=torch.float64)
    return torch.distributions.Beta(shape, shape, validate_args=False).sample().to(like)


def ring(domains: Tensor) -> Tensor:
    """Each domain's successor in a random cycle through all of them."""
    order = permutation(len(domains), domains)
    return order.roll(-1)[order.argsort()]
