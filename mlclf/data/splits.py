"""Stratified splits of multi-label rows, on a sparse label matrix.

This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), rarest label first,
except that a label's rows are dealt in one step, and that rows move in groups.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mlclf.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

_MANY_LABELS = 5_000


def stratified_split(
    texts: Iterable[Hashable], y: "csr_array", share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled row numbers to keep, and to hold out (about `share` of them).

    Repeats of a text stay together, and every label keeps a row. Only a single distinct text
    leaves nothing held out. Any keys may stand in for the texts, to say which count as repeats.
    """
    if not 0 < share < 1:
        raise InputError(f"The share to hold out must lie between 0 and 1, not {share}.")
    kept, held = stratify(group_ids(texts), y, [1 - share, share], seed, first_trains=True)
    return kept, held


def stratified_folds(
    texts: Iterable[Hashable], y: "csr_array", folds: int, seed: int
) -> list[np.ndarray]:
    """The shuffled row numbers that each fold holds out. Every row is in exactly one fold."""
    groups = group_ids(texts)
    distinct = groups.max(initial=-1) + 1
    if not 2 <= folds <= distinct:
        raise InputError(f"Cannot make {folds} folds of {distinct} distinct texts.")
    return stratify(groups, y, [1 / folds] * folds, seed, first_trains=False)


def group_ids(keys: Iterable[Hashable]) -> np.ndarray:
    """Number the distinct keys from 0, in order of appearance."""
    ids: dict[Hashable, int] = {}
    return np.fromiter((ids.setdefault(key, len(ids)) for key in keys), np.intp)


def stratify(
    groups: np.ndarray, y: "csr_array", shares: Sequence[float], seed: int, first_trains: bool
) -> list[np.ndarray]:
    """Deal whole groups of rows into parts. With `first_trains`, part 0 gets every label."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(groups.max(initial=-1) + 1)[groups]
    sizes = np.bincount(groups)
    counts = _label_counts(groups, y)
    pinned = np.zeros(len(sizes), bool)
    if first_trains:
        pinned[counts.indices[counts.indptr[:-1][np.diff(counts.indptr) > 0]]] = True
    part = _deal(counts, sizes, np.asarray(shares, float), pinned)
    _fill_empty_parts(part, len(shares), sizes, pinned)
    order = rng.permutation(len(groups))
    return [order[part[groups[order]] == index] for index in range(len(shares))]


def _label_counts(groups: np.ndarray, y: "csr_array") -> "csc_array":
    """How many rows of each group have each label: [groups, labels]."""
    from scipy.sparse import csc_array

    rows, labels = y.nonzero()
    shape = (groups.max(initial=-1) + 1, y.shape[1])
    counts = csc_array((np.ones(len(rows)), (groups[rows], labels)), shape=shape)
    counts.sum_duplicates()
    return counts


def _deal(
    counts: "csc_array", sizes: np.ndarray, shares: np.ndarray, pinned: np.ndarray
) -> np.ndarray:
    """Each group's part. Pinned groups go to part 0."""
    totals = counts.sum(0)
    labels = np.argsort(totals, kind="stable")
    if len(labels) > _MANY_LABELS:  # those too rare to be owed a row in each part go by chance
        labels = labels[totals[labels] * shares.min() >= 1]
    spans = [slice(*counts.indptr[j : j + 2]) for j in labels]
    strata = [(counts.indices[span], counts.data[span]) for span in spans]
    strata.append((np.arange(len(sizes)), sizes))  # what is left has no label
    part = np.where(pinned, 0, -1)
    counted = np.zeros(len(sizes), bool)
    filled = np.zeros(len(shares))
    for members, weights in strata:
        free = part[members] < 0
        if free.any():
            have = np.bincount(part[members[~free]], weights[~free], len(shares))
            need = np.maximum(shares * weights.sum() - have, 0)
            lag = shares * filled.sum() - filled
            quota = _round(need * weights[free].sum() / need.sum(), lag)
            middles = weights[free].cumsum() - weights[free] / 2
            part[members[free]] = quota.cumsum().searchsorted(middles)
        new = members[~counted[members]]
        counted[new] = True
        filled += np.bincount(part[new], sizes[new], len(shares))
    return part


def _round(quota: np.ndarray, lag: np.ndarray) -> np.ndarray:
    """Whole numbers with the same sum, rounded up for the parts that lag most in size."""
    whole = np.floor(quota)
    spare = round(quota.sum() - whole.sum())
    whole[np.argsort(whole - quota - lag, kind="stable")[:spare]] += 1
    return whole


def _fill_empty_parts(part: np.ndarray, parts: int, sizes: np.ndarray, pinned: np.ndarray) -> None:
    """On tiny data, give each empty part the smallest group that another can spare."""
    for empty in np.flatnonzero(np.bincount(part, minlength=parts) == 0):
        spare = np.flatnonzero(np.bincount(part)[part] > 1)
        if len(spare):
            part[spare[np.lexsort((sizes[spare], pinned[spare]))[0]]] = empty
