"""AdamW that updates only the vector rows a batch used, with a rate per network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mlclf.kernels import batches
from mlclf.networks.text_cnnm_gradients import Gradient

EPSILON = 1e-8


@dataclass
class Group:
    """A parameter and its learning rate in each network of the population."""

    parameter: nn.Parameter
    rates: np.ndarray
    weight_decay: float

    def __post_init__(self) -> None:
        self.weights = _as_rows(self.parameter.detach())
        self.moments = self.weights.new_zeros(2, *self.weights.shape)


class Adam:
    def __init__(self, groups: dict[str, Group], momentum: float = 0.9) -> None:
        self._betas = np.array([momentum, 0.999], np.float32)
        self._groups = groups
        self._steps = 0

    def step(self, scale: float, gradients: Mapping[str, Gradient] | None = None) -> None:
        """Apply these gradients, or else take autograd's, with every rate times `scale`."""
        self._steps += 1
        first, second = 1 - self._betas.astype(float) ** self._steps
        for name, group in self._groups.items():
            found = _taken_from(group.parameter) if gradients is None else gradients[name]
            if found is None:
                continue
            (values, rows), rates = found, group.rates * scale
            steps = (rates * second**0.5 / first).astype(np.float32)
            shrinks = (1 - rates * group.weight_decay).astype(np.float32)
            update = compiled_update if group.weights.is_cpu else device_update
            weights, moments = group.weights, group.moments
            if rows is not None and (width := values.shape[-1]) != weights.shape[1]:
                weights, moments = weights.view(-1, width), moments.view(2, -1, width)
            values = values.reshape(-1, weights.shape[1])
            update(weights, moments, rows, values, steps, shrinks, self._betas)


def compiled_update(
    weights: Tensor,
    moments: Tensor,
    rows: Any,
    gradient: Any,
    steps: np.ndarray,
    shrinks: np.ndarray,
    betas: np.ndarray,
) -> None:
    rows = np.arange(len(gradient)) if rows is None else np.asarray(rows)
    arrays = weights.numpy(), moments.numpy(), rows, np.asarray(gradient)
    batches.adam(*arrays, steps, shrinks, betas, np.float32(EPSILON))


def device_update(
    weights: Tensor,
    moments: Tensor,
    rows: Any,
    gradient: Any,
    steps: np.ndarray,
    shrinks: np.ndarray,
    betas: np.ndarray,
) -> None:
    """The same update in plain tensor operations, for any device."""
    rows = torch.arange(len(weights), device=weights.device) if rows is None else rows
    factors = torch.from_numpy(np.stack([steps, shrinks])).to(weights.device)
    step, shrink = factors[:, rows * len(steps) // len(weights), None]
    mean = moments[0, rows].lerp_(gradient, 1 - float(betas[0]))
    square = moments[1, rows].lerp_(gradient.square(), 1 - float(betas[1]))
    moments[0, rows], moments[1, rows] = mean, square
    weights[rows] = weights[rows] * shrink - step * mean / (square.sqrt() + EPSILON)


def _taken_from(parameter: nn.Parameter) -> tuple[Tensor, Tensor | None] | None:
    """Autograd's gradient and the rows that it touches. The parameter is left with none."""
    gradient, parameter.grad = parameter.grad, None
    if gradient is None:
        return None
    if gradient.is_sparse:
        return gradient._values().contiguous(), gradient._indices()[0]
    return gradient.contiguous(), None


def _as_rows(tensor: Tensor) -> Tensor:
    if tensor.ndim < 2:
        return tensor.view(1, -1)
    # A convolution's last axis is its few taps, which would make rows too short to vectorise.
    return tensor.flatten(0, -2) if tensor.shape[-1] >= 8 else tensor.flatten(1)
