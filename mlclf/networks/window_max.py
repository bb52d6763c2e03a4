"""Convolution and max-pooling in one step, over a table of projected tokens.

A convolution is linear in each token, and a batch repeats its tokens. So each distinct token is
multiplied by every kernel tap once, and a window is a sum of rows of that table.
"""

import threading
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from mlclf.kernels import windows

_SCRATCH_FLOATS = 1 << 25
_scratch = threading.local()


def convolve_and_pool(
    vectors: Tensor, taps: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...]
) -> Tensor:
    """[networks, distinct, dim] and [networks, columns, dim] -> [networks, texts, features]."""
    if vectors.is_cpu and torch.is_grad_enabled():
        return _SparseBackward.apply(vectors, taps, tokens, offsets, sizes)
    return window_max(_project(vectors, taps), tokens, offsets, sizes)


def _project(vectors: Tensor, taps: Tensor) -> Tensor:
    """A batch's table, [networks, distinct, columns]. It is good until this thread's next one.

    Its memory is reused, since page faults on fresh memory cost about as much as the product.
    """
    shape = torch.Size([*vectors.shape[:2], taps.shape[1]])
    if not vectors.is_cpu or shape.numel() > _SCRATCH_FLOATS:
        return vectors @ taps.mT
    if not hasattr(_scratch, "floats"):
        _scratch.floats = np.empty(_SCRATCH_FLOATS, np.float32)  # costs only what gets written
    table = torch.from_numpy(_scratch.floats[: shape.numel()]).view(shape)
    for network in range(len(table)):  # MKL's batched product is a third slower
        torch.mm(vectors[network], taps[network].T, out=table[network])
    return table


def window_max(table: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...]) -> Tensor:
    """Each filter's best window in each text, from a table [networks, rows, columns]."""
    if table.is_cpu:
        return compiled_window_max(table, tokens, offsets, sizes, find_winners=False)[0]
    return device_window_max(table, tokens, offsets, sizes)


def compiled_window_max(
    table: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...], find_winners: bool
) -> tuple[Tensor, np.ndarray]:
    best, winners = windows.pool(
        table.detach().numpy(), tokens.numpy(), offsets.numpy(), sizes, find_winners
    )
    return torch.from_numpy(best), winners


def device_window_max(
    table: Tensor, tokens: Tensor, offsets: Tensor, sizes: tuple[int, ...]
) -> Tensor:
    """The same function in plain tensor operations, for any device, with no wait for the host."""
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


class _SparseBackward(torch.autograd.Function):
    """The backward pass touches the winning windows alone, as two sparse-dense products."""

    @staticmethod
    def forward(
        context: Any,
        vectors: Tensor,
        taps: Tensor,
        tokens: Tensor,
        offsets: Tensor,
        sizes: tuple[int, ...],
    ) -> Tensor:
        best, winners = compiled_window_max(_project(vectors, taps), tokens, offsets, sizes, True)
        context.save_for_backward(vectors, taps)
        context.windows = winners, tokens.numpy(), offsets.numpy(), np.array(sizes)
        return best

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        vectors, taps = context.saved_tensors
        winners, tokens, offsets, sizes = context.windows
        if not len(tokens):
            return torch.zeros_like(vectors), torch.zeros_like(taps), None, None, None
        pulls = gradient.contiguous().numpy().reshape(winners.shape)
        (networks, distinct, _), columns, texts = vectors.shape, taps.shape[1], len(offsets) - 1
        values = np.empty((networks, columns, texts), np.float32)
        rows = np.empty(values.shape, np.int32)
        windows.table_gradient(pulls, winners, tokens, offsets, sizes, values, rows)
        # One matrix holds the networks' tables along its diagonal.
        rows[1:] += distinct * np.arange(1, networks, dtype=np.int32)[:, None, None]
        starts = np.arange(0, rows.size + 1, texts, dtype=np.int32)
        shape = networks * distinct, networks * columns
        by_column = sparse.csc_array((values.ravel(), rows.ravel(), starts), shape)
        to_vectors = _multiply(by_column.tocsr(), taps).view_as(vectors)
        return to_vectors, _multiply(by_column, vectors).view_as(taps), None, None, None


def _multiply(bags: sparse.csr_array | sparse.csc_array, dense: Tensor) -> Tensor:
    """Weighted sums of rows. Of torch's sparse products, `embedding_bag` is by far the fastest."""
    return functional.embedding_bag(
        torch.from_numpy(bags.indices),
        dense.detach().flatten(0, 1),
        torch.from_numpy(bags.indptr),
        mode="sum",
        per_sample_weights=torch.from_numpy(bags.data),
        include_last_offset=True,
    )
