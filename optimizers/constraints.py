"""Constraints are numbers that must be 0 or less."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optimizers.errors import SettingError

# An infeasible point costs PENALTY times its violation, and always more than INFEASIBLE.
PENALTY, INFEASIBLE = 1e200, 1e150


class Constraints:
    """Calls the user's function on several points, and gives a row of numbers for each."""

    def __init__(self, function: Callable[[Any], ArrayLike], vectorized: bool = False) -> None:
        if not callable(function):
            raise SettingError(f"constraints must be a function of a point; got {function!r}")
        self._function, self._vectorized = function, vectorized

    @classmethod
    def of(cls, function: Callable[[Any], ArrayLike], vectorized: bool = False) -> "Constraints":
        return function if isinstance(function, cls) else cls(function, vectorized)

    def __call__(self, points: Sequence[Any] | np.ndarray) -> np.ndarray:
        if self._vectorized:
            rows = read_constraints(self._function(np.array(points)))
            if rows.shape[:1] != (len(points),):
                raise SettingError(
                    f"vectorized constraints must return {len(points)} rows; got shape {rows.shape}"
                )
            return rows.reshape(len(points), -1)
        return pad([read_constraints(self._function(point.copy())).ravel() for point in points])


def read_constraints(given: Any) -> np.ndarray:
    try:
        numbers = np.asarray(given)
    except ValueError as error:
        raise SettingError(f"constraints must give numbers; got {given!r}") from error
    # True would count as 1, and so say the opposite of what was meant.
    if numbers.dtype.kind not in "fiu":
        raise SettingError(f"constraints must give numbers, met at 0 or less; got {given!r}")
    return numbers.astype(float)


def pad(rows: Sequence[Sequence[float] | np.ndarray]) -> np.ndarray:
    """Rows of unequal length as a table. A constraint that was not given is met, as -inf."""
    table = np.full((len(rows), max(map(len, rows), default=0)), -np.inf)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def violation(constraints: np.ndarray) -> np.ndarray:
    """For each row, the sum of its constraints' excesses. NaN is an endless one."""
    total = constraints.clip(0).sum(axis=-1)
    return np.where(np.isnan(total), np.inf, total)


def penalize(values: np.ndarray, violations: np.ndarray) -> np.ndarray:
    """Costs that sort by Deb's rules: feasible points by value, then the rest by violation."""
    costs = values.copy()
    broken = violations > 0
    costs.T[..., broken] = PENALTY * violations[broken].clip(1e-49, 1e100)
    return costs
