"""The adaptive swarm for several objectives."""

from collections.abc import Callable

import numpy as np

from optimizers.constraints import INFEASIBLE
from optimizers.pareto import normalize
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Region
from optimizers.swarms.regression import Regression

# How often a particle mutates, probes, crosses, blends, descends and flies.
SHARES = np.array([3, 2, 4, 1, 1, 1]) / 12
NEIGHBOURS = 6
WINDOW = 200  # the latest points, which the linear model sees


class ParetoPopulation(Population):
    """Each particle flies towards a leader from the archive, as in SMPSO, or jumps from there.

    Each kind of jump takes rows of the archive, and gives a step from each.
    """

    def __init__(
        self, positions: np.ndarray, region: Region, rng: np.random.Generator, objectives: int
    ) -> None:
        super().__init__(positions, region, rng, objectives)
        self._model = Regression(region.dimensions, objectives, WINDOW)

    def record(self, values: np.ndarray) -> None:
        super().record(values)
        usable = values[:, 0] < INFEASIBLE
        self._model.add(self.region.to_unit(self.positions[usable]), values[usable])

    def move(self, coefficients: Coefficients) -> None:
        super().move(coefficients)
        jumps = self._mutate, self._probe, self._cross, self._blend, self._descend
        kinds = self.rng.choice(len(SHARES), len(self.positions), p=SHARES)
        for kind, jump in enumerate(jumps):
            if len(rows := np.flatnonzero(kinds == kind)):
                self.positions[rows] = self._land(coefficients.leaders[rows], jump)
                self.velocities[rows] = 0

    def _land(self, leaders: np.ndarray, jump: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Where the jumps end. One that goes nowhere, as into a bound, is tried as a mutation."""
        start = self.leader_pool[leaders]
        end, stuck = start.copy(), np.arange(len(leaders))
        for attempt in (jump, self._mutate, self._mutate, self._mutate):
            moved = start[stuck]
            self.region.advance(moved, attempt(leaders[stuck]))
            end[stuck] = moved
            if not len(stuck := np.flatnonzero((end == start).all(axis=1))):
                break
        return end

    def _mutate(self, leaders: np.ndarray) -> np.ndarray:
        """A few coordinates, by anything from a thirtieth of the range to most of it."""
        few = self._few_coordinates(len(leaders))
        scales = 10 ** -self.rng.uniform(0.2, 1.5, (len(leaders), 1))
        return few * self.region.width * scales * self.rng.normal(size=few.shape)

    def _probe(self, leaders: np.ndarray) -> np.ndarray:
        """A few coordinates, to another leader's plus part of the gap between two bests."""
        first, second = self.bests[self.rng.integers(len(self.bests), size=(2, len(leaders)))]
        gap = self.rng.uniform(0.3, 1, (len(leaders), 1)) * (first - second)
        return self._few_coordinates(len(leaders)) * (self._to_another(leaders) + gap)

    def _cross(self, leaders: np.ndarray) -> np.ndarray:
        """Half the coordinates, to about another leader's, as simulated binary crossover does."""
        way = self._to_another(leaders)
        return (
            (self.rng.random(way.shape) < 0.5)
            * way
            * (1 + 0.1 * self.rng.standard_cauchy(way.shape))
        )

    def _blend(self, leaders: np.ndarray) -> np.ndarray:
        """To a mix of its neighbours on the front, in which their errors partly cancel."""
        assert self.archive
        values = normalize(np.nan_to_num(self.archive.values, posinf=0))
        distances = np.square(values[leaders, None] - values).sum(axis=2)
        near = self.leader_pool[distances.argsort(axis=1)[:, :NEIGHBOURS]]
        centre = near.mean(axis=1)
        weights = self.rng.normal(size=near.shape[:2]) / (1.3 * np.sqrt(near.shape[1]))
        mix = centre + np.einsum("nk,nkd->nd", weights, near - centre[:, None])
        return mix - self.leader_pool[leaders]

    def _descend(self, leaders: np.ndarray) -> np.ndarray:
        """Along a line on which a linear model has every objective fall, each at a random rate."""
        slopes = _unit_rows(self._model.slopes(), order=2)
        rates = self.rng.dirichlet(np.ones(len(slopes)), len(leaders))
        mix = np.linalg.solve(slopes @ slopes.T + 1e-3 * np.eye(len(slopes)), rates.T).T
        lengths = 10 ** -self.rng.uniform(0, 2, (len(leaders), 1))
        return -_unit_rows(mix @ slopes, order=np.inf) * lengths * self.region.width

    def _to_another(self, leaders: np.ndarray) -> np.ndarray:
        pool = self.leader_pool
        return pool[self.rng.integers(len(pool), size=len(leaders))] - pool[leaders]

    def _few_coordinates(self, count: int) -> np.ndarray:
        """Masks of one coordinate each, and now and then more."""
        size = self.region.dimensions
        masks = self.rng.random((count, size)) < 0.5 / size
        masks[np.arange(count), self.rng.integers(size, size=count)] = True
        return masks


def _unit_rows(rows: np.ndarray, order: float) -> np.ndarray:
    lengths = np.linalg.norm(rows, order, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
