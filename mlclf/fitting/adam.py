"""AdamW that updates only the vector rows a batch used, with a rate per network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mlclf.kernels import batches

EPSILON = 1e-8


@dataclass
class Group:
    """A parameter and its learning rate in each network of the population."""

    parameter: nn.Parameter
    rates: np.ndarray
    weight_decay: float


class Adam:
    def __init__(self, groups: list[Group], momentum: float = 0.9) -> None:
        self._betas = np.array([momentum, 0.999], np.float32)
        self._groups = groups
        self._weights = [_as_rows(group.parameter.detach()) for group in groups]
        self._moments = [weights.new_zeros(2, *weights.shape) for weights in self._weights]
        self._steps = 0

    def step(self, scale: float) -> None:
        """Apply the gradients, with every rate times `scale`, and clear them."""
        self._steps += 1
        first, second = 1 - self._betas.astype(float) ** self._steps
        for group, weights, moments in zip(self._groups, self._weights, self._moments, strict=True):
            gradient, group.parameter.grad = group.parameter.grad, None
            if gradient is None:
                continue
            if gradient.is_sparse:
                rows, gradient = gradient._indices()[0], gradient._values()
            else:
                rows = torch.arange(len(weights), device=weights.device)
            rates = group.rates * scale
            steps = (rates * second**0.5 / first).astype(np.float32)
            shrinks = (1 - rates * group.weight_decay).astype(np.float32)
            update = compiled_update if weights.is_cpu else device_update
            gradient = _as_rows(gradient.contiguous())
            update(weights, moments, rows, gradient, steps, shrinks, self._betas)


def compiled_update(
    weights: Tensor,
    moments: Tensor,
    rows: Tensor,
    gradient: Tensor,
    steps: np.ndarray,
    shrinks: np.ndarray,
    betas: np.ndarray,
) -> None:
    arrays = weights.numpy(), moments.numpy(), rows.numpy(), gradient.numpy()
    batches.adam(*arrays, steps, shrinks, betas, np.float32(EPSILON))


def device_update(
    weights: Tensor,
    moments: Tensor,
    rows: Tensor,
    gradient: Tensor,
    steps: np.ndarray,
    shrinks: np.ndarray,
    betas: np.ndarray,
) -> None:
    """The same update in plain tensor operations, for any device."""
    factors = torch.from_numpy(np.stack([steps, shrinks])).to(weights.device)
    step, shrink = factors[:, rows * len(steps) // len(weights), None]
    mean = moments[0, rows].lerp_(gradient, 1 - float(betas[0]))
    square = moments[1, rows].lerp_(gradient.square(), 1 - float(betas[1]))
    moments[0, rows], moments[1, rows] = mean, square
    weights[rows] = weights[rows] * shrink - step * mean / (square.sqrt() + EPSILON)


def _as_rows(tensor: Tensor) -> Tensor:
    if tensor.ndim < 2:
        return tensor.view(1, -1)
    # A convolution's last axis is its few taps, which would make rows too short to vectorise.
    return tensor.flatten(0, -2) if tensor.shape[-1] >= 8 else tensor.flatten(1)
