"""Where particles may go and how fast, and what happens at a wall."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optimizers.errors import SettingError, look_up
from optimizers.spaces import read_bounds

# (positions, velocities, low, high); changes the first two in place. Clipping follows it.
Boundary = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


def clip(x: np.ndarray, v: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Stay on the wall, with the velocity unchanged: the final clipping does it all."""


def absorb(x: np.ndarray, v: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Stay on the wall, and lose the speed towards it."""
    v *= (low <= x) & (x <= high)


def reflect(x: np.ndarray, v: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Bounce back."""
    overshoot = x - x.clip(low, high)
    x -= 2 * overshoot
    np.negative(v, out=v, where=overshoot != 0)


BOUNDARIES: dict[str, Boundary] = {"clip": clip, "absorb": absorb, "reflect": reflect}
# At this speed a bit still flips about once in fifty steps.
MAX_LOG_ODDS = 4.0


class Region:
    """The box in which particles are scattered and, if it has walls, kept."""

    def __init__(
        self,
        bounds: ArrayLike | None,
        start: np.ndarray | None,
        max_speed: float,
        boundary: str | Boundary,
    ) -> None:
        if not 0 < max_speed < np.inf:
            raise SettingError(f"max_speed must be finite and above 0; got {max_speed!r}")
        self.bounded = bounds is not None
        self.dtype: np.dtype[Any] = np.dtype(float) if start is None else start.dtype
        pairs = self._pairs(bounds, start)
        self.dimensions = len(pairs) if start is None else start.shape[1]
        if len(pairs) not in (1, self.dimensions):
            raise SettingError(f"{len(pairs)} bounds for starts of {self.dimensions} dimensions")
        if (pairs == pairs[0]).all():
            pairs = pairs[0]  # scalars make the faster loops
        self.low, self.high = pairs.T.astype(self.dtype, order="C")
        if start is not None and ((start < self.low).any() or (start > self.high).any()):
            raise SettingError("a starting position is outside the bounds")
        self.width = self.high - self.low
        self.unit = np.where(self.width > 0, self.width, 1)  # a width that can be divided by
        self.max_velocity = float(max_speed) * self.width
        self.boundary = (
            boundary if callable(boundary) else look_up("boundary", boundary, BOUNDARIES)
        )

    @staticmethod
    def _pairs(bounds: ArrayLike | None, start: np.ndarray | None) -> np.ndarray:
        if start is None:
            if bounds is None:
                raise SettingError("a swarm needs bounds, starting positions, or both")
            return read_bounds(bounds)
        if bounds is not None:
            return read_bounds(np.atleast_2d(bounds))
        low, high = start.min(), start.max()
        return read_bounds([(low, high) if low < high else (low - 1, high + 1)])

    def scatter(self, count: int, rng: np.random.Generator) -> np.ndarray:
        positions = rng.random((count, self.dimensions), dtype=self.dtype)
        positions *= self.width
        positions += self.low
        return np.minimum(positions, self.high, out=positions)

    def to_unit(self, positions: np.ndarray) -> np.ndarray:
        return (positions.astype(float) - self.low) / self.unit

    def from_unit(self, points: np.ndarray) -> np.ndarray:
        return np.minimum(self.low + points * self.width, self.high)

    def advance(self, positions: np.ndarray, velocities: np.ndarray) -> None:
        """x <- x + v in place, within the speed limit and the walls."""
        _clamp(velocities, -self.max_velocity, self.max_velocity)
        positions += velocities
        if self.bounded:
            self.boundary(positions, velocities, self.low, self.high)
            _clamp(positions, self.low, self.high)


class BitRegion(Region):
    """The corners of the unit cube. As Kennedy and Eberhart have it, speeds are log-odds of a 1."""

    def __init__(self, bits: int, start: np.ndarray | None, rng: np.random.Generator) -> None:
        if start is not None and not np.isin(start, (0, 1)).all():
            raise SettingError("the starting positions of Bits must be booleans")
        super().__init__([(0, 1)] * bits, start, MAX_LOG_ODDS, "clip")
        self._rng = rng

    def scatter(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return super().scatter(count, rng).round()

    def advance(self, positions: np.ndarray, velocities: np.ndarray) -> None:
        _clamp(velocities, -self.max_velocity, self.max_velocity)
        positions[:] = self._rng.logistic(size=positions.shape) < velocities


def _clamp(array: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """`clip` in place, without its overhead, which would dominate the step of a small swarm."""
    np.minimum(np.maximum(array, low, out=array), high, out=array)
