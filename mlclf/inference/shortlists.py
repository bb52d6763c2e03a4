"""Sparse scores: each text lists equally many labels, and the rest have no chance."""

from collections.abc import Sequence

import numpy as np

UNLISTED = np.float32(-1000)  # the logit of the rest; finite, so that mixing it gives no NaN


def spread(values: np.ndarray, columns: np.ndarray, labels: int, rest: float = 0) -> np.ndarray:
    """[texts, labels] from the values [texts, listed] at these columns."""
    shape = len(values), labels
    dense = np.full(shape, rest, values.dtype) if rest else np.zeros(shape, values.dtype)
    np.put_along_axis(dense, columns, values, axis=1)
    return dense


def listed_by(logits: Sequence[np.ndarray]) -> np.ndarray | None:
    """The columns [texts, listed] of the first member's shortlists, if it has those."""
    first = logits[0]
    if not (first[:1] == UNLISTED).any() or first.shape != logits[-1].shape:
        return None
    listed = first != UNLISTED
    counts = np.array([np.count_nonzero(own) for own in listed])
    for row in np.flatnonzero(counts < counts.max()):  # where a caller has left some labels out
        listed[row, np.flatnonzero(~listed[row])[: counts.max() - counts[row]]] = True
    return np.flatnonzero(listed).reshape(len(first), -1) % first.shape[1]


def narrowed(logits: Sequence[np.ndarray], columns: np.ndarray) -> list[np.ndarray]:
    return [np.take_along_axis(own, columns, axis=1) for own in logits]
