"""Scouts: a cloud that learns the shape of a valley from its own steps, by the rules of CMA-ES."""

import math

import numpy as np

from optimizers.swarms.flock import Flock, Pull
from optimizers.swarms.region import Region
from optimizers.swarms.shapes import DiagonalShape, FullShape

# The cost of straying one step beyond a wall, in spreads of the cloud's values.
WALL_PENALTY = 0.1


class Scouts(Flock):
    """Positions are centre + step * N(0, shape); all three follow the better half of each draw.

    The centre and the shape are in units of the region's width.
    """

    def __init__(
        self,
        count: int,
        centre: np.ndarray,
        step: float,
        shape: FullShape | DiagonalShape,
        region: Region,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(np.empty((count, len(centre)), region.dtype), region, rng)
        self._centre, self._step, self._shape = centre, step, shape
        self._step_path, self._shape_path = np.zeros((2, len(centre)))
        self._trend: list[tuple[float, float]] = []  # the best and middle value of each draw
        self._set_rates(count, len(centre))
        self._draw()
        self.bests[:] = self.positions

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        self._values = values.copy()
        ordered = np.sort(values)
        self._trend.append((float(ordered[0]), float(ordered[len(ordered) // 2])))

    def move(self, pull: Pull) -> None:
        order = self._ranking()
        normals, steps = self._normals[order], self._steps[order]
        shift = self._gains @ steps
        self._centre = self._centre + self._step * shift
        # Successive shifts that point one way ask for longer steps; ones that cancel, shorter.
        whitened = self._gains @ normals
        self._step_path = self._accumulate(self._step_path, whitened, self._step_rate)
        stride = math.sqrt(self._step_path @ self._step_path / (len(shift) - 0.5))
        self._step *= math.exp(min(1, self._step_rate / self._damping * (stride - 1)))
        steady = stride < 1.4 + 2 / (len(shift) + 1)
        self._shape_path = self._accumulate(self._shape_path, steady * shift, self._path_rate)
        # The shape widens along good steps and narrows along bad ones.
        weights = self._gains - self._losses * len(shift) / np.square(normals).sum(axis=1)
        self._shape.blend(
            1 - self._by_path - self._by_draw * (1 - self._losses.sum()),
            np.vstack([self._shape_path, steps]),
            np.append(self._by_path, self._by_draw * weights),
        )
        self._draw()

    def stalled(self, record: float) -> bool:
        if len(self._trend) <= 10:
            return False
        low = min(best for best, _ in self._trend[-10:])
        spread = max(middle for _, middle in self._trend[-10:]) - low
        # Settled; or so nearly settled that this valley cannot beat the record.
        if low == math.inf or spread <= max(1e-12 * abs(low), 0.01 * (low - record)):
            return True
        if not 1e-150 < self._step * math.sqrt(self._shape.variance) < 1e3:
            return True
        span = 10 + 30 * len(self._centre) // len(self.positions)
        if len(self._trend) <= 2 * span or len(self._trend) % 5:
            return False
        before, after = np.median(np.reshape(self._trend[-2 * span :], (2, span, 2)), axis=1)
        return bool((after >= before).all())

    def _set_rates(self, count: int, size: int) -> None:
        """Hansen's default rates for `count` points in `size` dimensions."""
        weights = np.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        self._gains = weights.clip(0) / weights.clip(0).sum()
        self._mass = mass = 1 / (self._gains @ self._gains)
        self._step_rate = (mass + 2) / (size + mass + 3)
        self._damping = 1 + self._step_rate + 2 * max(0, math.sqrt((mass - 1) / (size + 1)) - 1)
        self._path_rate = (4 + mass / size) / (size + 4 + 2 * mass / size)
        self._by_path = 2 / ((size + 1.3) ** 2 + mass)
        by_draw = self._shape.speed_up * 2 * (mass - 1.75 + 1 / mass) / ((size + 2) ** 2 + mass)
        self._by_draw = min(1 - self._by_path, by_draw)
        # No more narrowing than keeps the shape positive definite.
        spare = (1 - self._by_path - self._by_draw) / size
        narrowing = min(self._by_path + self._by_draw, spare) / self._by_draw
        self._losses = narrowing * weights.clip(max=0) / weights.clip(max=0).sum()

    def _accumulate(self, path: np.ndarray, shift: np.ndarray, rate: float) -> np.ndarray:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * self._mass) * shift

    def _draw(self) -> None:
        self._normals = self.rng.standard_normal(self.positions.shape)
        self._steps = self._shape.stretch(self._normals)
        wanted = self._centre + self._step * self._steps
        legal = wanted.clip(0, 1)
        self._overshoot = np.square((wanted - legal) / self._step).sum(axis=1)
        self.positions[:] = self.region.from_unit(legal)

    def _ranking(self) -> np.ndarray:
        """Best first. A scout beyond a wall is evaluated on it, and pays for the distance."""
        best, middle = self._trend[-1]
        stray = self._overshoot / self._shape.variance
        price = WALL_PENALTY * (middle - best) if middle < math.inf else 0.0
        return np.lexsort((stray, self._values + price * stray))
