"""Convolution and max-pooling in one step, over a table of projected tokens.

A convolution is linear in each token, and a batch repeats its tokens. So each distinct token is
multiplied by every kernel tap once, and a window is a sum of rows of that table.
"""

import torch
from torch import Tensor
from torch.nn import functional

from mlclf.kernels import windows


def convolve_and_pool(
    vectors: Tensor, taps: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...]
) -> Tensor:
    """[networks, distinct, dim] and [networks, columns, dim] -> [networks, texts, features]."""
    table = vectors @ taps.mT
    if table.requires_grad or not table.is_cpu:
        return device_window_max(table, tokens, offsets, sizes)
    arrays = table.numpy(), tokens.numpy(), offsets.numpy()
    return torch.from_numpy(windows.pool(*arrays, sizes, find_winners=False)[0])


def device_window_max(
    table: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...]
) -> Tensor:
    """Each filter's best window in plain tensor operations, for any device and for autograd."""
    networks, texts, filters = len(table), len(offsets) - 1, table.shape[2] // sum(sizes)
    if not len(tokens):
        return table.new_zeros(networks, texts, len(sizes) * filters) + 0 * table.sum()
    position = torch.arange(len(tokens), device=table.device)
    text = torch.searchsorted(offsets, position, right=True) - 1
    first, end = offsets[text], offsets[text + 1]
    # Taps past a text's end read a row of zeros; windows that do not count go to a spare text.
    blocks = iter(functional.pad(table, (0, 0, 0, 1)).split(filters, dim=2))
    maxima = []
    for size in sizes:
        values = table.new_zeros(())
        for tap in range(size):
            rows = torch.where(position + tap < end, tokens.roll(-tap), table.shape[1])
            values = values + next(blocks).index_select(1, rows)  # [networks, tokens, filters]
        owner = torch.where((position + size <= end) | (position == first), text, texts)
        best = table.new_zeros(networks, texts + 1, filters).scatter_reduce(
            1, owner[None, :, None].expand_as(values), values, "amax", include_self=False
        )
        maxima.append(best[:, :texts])
    return torch.cat(maxima, dim=2)
