"""Dividing a file's rows into train, dev and test: stratified, by group, or by time."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mlclf.data.columns import asked_columns
from mlclf.data.labels import clean_label, label_matrix
from mlclf.data.read import Records
from mlclf.data.splits import group_ids, stratify
from mlclf.data.table import column_values
from mlclf.data.times import time_keys
from mlclf.errors import InputError

log = logging.getLogger(__name__)


def partition(
    records: Records,
    shares: Sequence[float],
    seed: int = 0,
    group_column: str | None = None,
    time_column: str | None = None,
    keys: Iterable[Hashable] | None = None,
) -> list[np.ndarray]:
    """The row numbers of each part. The first part is for training, and is the earliest.

    Rows with equal `keys`, by default their texts, are repeats.
    """
    data = records.dataset
    if group_column and time_column:
        raise InputError("Split by --group-column or by --time-column, not by both.")
    if time_column:
        units = "times"
        parts = _by_time(time_keys(_cells(records, time_column), time_column), shares)
    else:
        units, groups = "texts", group_ids(data.texts if keys is None else keys)
        if group_column:
            units, groups = "groups", _linked(_owners(_cells(records, group_column)), groups)
        y = label_matrix(data.labels, data.classes)
        parts = stratify(groups, y, shares, seed, first_trains=True)
    if not all(map(len, parts)):
        raise InputError(
            f"{records.table.name} has too few distinct {units} for {len(parts)} parts."
        )
    return parts


def _cells(records: Records, column: str) -> list[Any]:
    return column_values(records.rows, asked_columns(records.table, [column])[0])


def _owners(cells: list[Any]) -> np.ndarray:
    """Group numbers. A row with an empty cell is a group of its own."""
    return group_ids(clean_label(cell) or row for row, cell in enumerate(cells))


def _linked(owners: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Join the groups that share a text, unless stock phrases would join most of the file."""
    first_owner = owners[np.unique(texts, return_index=True)[1]]
    links = coo_array((np.ones(len(owners)), (owners, first_owner[texts])), (owners.max() + 1,) * 2)
    linked = connected_components(links, directed=False)[1][owners]
    if np.bincount(linked).max() <= max(len(owners) / 2, np.bincount(owners).max()):
        return linked
    log.info("Most groups share a text with another, so repeated texts may fall on both sides.")
    return owners


def _by_time(times: list[float], shares: Sequence[float]) -> list[np.ndarray]:
    """Consecutive stretches, cut as near the shares as they can be between two distinct times."""
    order = np.argsort(times, kind="stable")
    gaps = np.flatnonzero(np.diff(np.asarray(times)[order])) + 1
    if len(gaps) < len(shares) - 1:
        return [order[:0]] * len(shares)
    cuts = []
    for index, target in enumerate(np.cumsum(shares)[:-1] * len(times)):
        later = len(shares) - 2 - index  # cuts that still need a gap
        nearest = np.abs(gaps[: len(gaps) - later] - target).argmin()
        cuts.append(gaps[nearest])
        gaps = gaps[nearest + 1 :]
    return np.split(order, cuts)
