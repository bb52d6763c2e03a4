"""Picking good points that are not neighbours."""

import numpy as np
from numpy.typing import ArrayLike

from optimizers.errors import SettingError, check_counts


def best_apart(
    points: ArrayLike, values: ArrayLike, k: int, min_distance: float | None = None
) -> list[int]:
    """Indices of up to k points, best first, each at least `min_distance` from those before it.

    The distance is Euclidean; by default, half the points' root mean square distance from their
    centre. Equal points count once, and points without a finite value never.
    """
    check_counts(k=k)
    points, values = np.asarray(points), np.asarray(values, dtype=float)
    if points.ndim != 2 or values.shape != points.shape[:1]:
        raise SettingError(f"need one value per row; got shapes {points.shape} and {values.shape}")
    if min_distance is None:
        centre = points.mean(axis=0)
        # Row by row, since a row may be a million weights.
        min_distance = 0.5 * np.sqrt(np.mean([np.square(row - centre).sum() for row in points]))
    taken: list[int] = []
    for index in np.argsort(values, kind="stable"):
        gaps = (np.linalg.norm(points[index] - points[other]) for other in taken)
        if np.isfinite(values[index]) and all(gap > 0 and gap >= min_distance for gap in gaps):
            taken.append(int(index))
            if len(taken) == k:
                break
    return taken
