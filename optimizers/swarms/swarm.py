"""A seeded ask-and-tell particle swarm over arrays."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from optimizers.constraints import INFEASIBLE, penalize, violation
from optimizers.errors import SettingError, check_counts, look_up
from optimizers.limits import Limits
from optimizers.result import Front, Solution, Step, diversity
from optimizers.spaces import Bits
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.presets import choose_preset
from optimizers.swarms.region import BitRegion, Boundary, Region
from optimizers.swarms.schedules import Moment, ScheduleLike, make_schedule, warn_if_unstable
from optimizers.swarms.topologies import TOPOLOGIES, Topology

FIRST_SCOUTS = 16
MAX_SCOUTS = 512


class Swarm:
    """`ask` for the particles' positions, `tell` their values, until `stopped`.

    Give `bounds` (a pair per dimension), `start` (a row per particle), or both; with `start`, one
    pair may stand for all dimensions. A float32 `start` keeps the whole swarm in float32.
    A setting left at None comes from the preset. `patience` counts iterations.
    With `Bits(n)` for bounds, positions are 0 or 1. With several `objectives`, the result is
    `front`, and `best_position` and `best_value` follow the first objective.
    """

    def __init__(
        self,
        bounds: ArrayLike | Bits | None = None,
        *,
        start: ArrayLike | None = None,
        objectives: int = 1,
        preset: str | None = None,
        engine: str = "numpy",
        particles: int | None = None,
        inertia: ScheduleLike | None = None,
        c1: ScheduleLike | None = None,
        c2: ScheduleLike | None = None,
        topology: str | Topology | None = None,
        boundary: str | Boundary | None = None,
        max_speed: float = 1.0,
        restarts: bool | None = None,
        scouts: bool = True,
        iterations: int = 1000,
        seconds: float | None = None,
        target: float | None = None,
        patience: int | None = None,
        tolerance: float = 0.0,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        check_counts(particles=particles, iterations=iterations)
        binary = isinstance(bounds, Bits)
        usual = choose_preset(preset, engine, binary, objectives)
        inertia = usual.inertia if inertia is None else inertia
        c1, c2 = (usual.factor if factor is None else factor for factor in (c1, c2))
        self._inertia = make_schedule("inertia", inertia)
        self._c1, self._c2 = make_schedule("c1", c1), make_schedule("c2", c2)
        # A bit's speed is clamped and cannot throw it anywhere, so any setting is safe there.
        if not binary and (inertia, c1, c2) != (usual.inertia, usual.factor, usual.factor):
            warn_if_unstable(inertia, c1, c2)
        if topology and objectives > 1:
            raise SettingError("topology needs one objective; with several, an archive leads")
        topology = topology or usual.topology
        self._topology = (
            topology if callable(topology) else look_up("topology", topology, TOPOLOGIES)
        )
        self._restarts = usual.restarts if restarts is None else restarts
        self._limits = Limits(iterations, seconds, target, patience, tolerance)
        self._limits.check_objectives(objectives)
        self._rng = np.random.default_rng(seed)

        given = None if start is None else _read_start(start)
        self._region = (
            BitRegion(bounds.columns, given, self._rng)
            if isinstance(bounds, Bits)
            else Region(bounds, given, max_speed, boundary or usual.boundary)
        )
        count = particles or (usual.particles if given is None else len(given))
        self._kind, self._particles, self._objectives = usual.population, count, objectives
        self._population = self._populate(self._first_positions(given, count))
        self._scouts = FIRST_SCOUTS if scouts else 0
        self._told = False

        self.best_position: np.ndarray = self._population.positions[0].copy()
        self.best_value = math.inf
        self.front = Front(objectives)
        self.evaluations = 0
        self.last_gain = 0  # the iteration that last changed the best or the front
        self.history: list[Step] = []

    @property
    def personal_bests(self) -> np.ndarray:
        return self._population.bests

    @property
    def personal_best_values(self) -> np.ndarray:
        return self._population.best_values

    @property
    def stopped(self) -> str | None:
        """Why the swarm is done ("budget", "time", "target", "converged"), or None."""
        return self._limits.reason

    def ask(self, progress: float | None = None) -> np.ndarray:
        """The positions to evaluate, a row per particle: the swarm's own array, not a copy.

        A caller that keeps its own budget passes the share spent, for the schedules.
        """
        if self._told:
            self._told = False
            self._step(self._limits.progress if progress is None else progress)
        return self._population.positions

    def tell(self, values: ArrayLike, constraints: ArrayLike | None = None) -> None:
        """Take a value, or a row of them, per asked position. NaN and infinities rank last.

        A position with any of its row of `constraints` above 0 needs no value: it ranks behind
        the feasible ones, by how far it is from them.
        """
        population, values = self._population, np.asarray(values, dtype=float)
        if self._told:
            raise SettingError("tell was called twice without an ask between")
        if values.shape != (wanted := population.best_values.shape):
            raise SettingError(f"expected values of shape {wanted}; got shape {values.shape}")
        first = values if self._objectives == 1 else values[:, 0]
        mean = sum(first.tolist()) / len(first)
        if not math.isfinite(mean) or self._objectives > 1:
            values, finite = _worst_if_failed(values), first[np.isfinite(first)]
            mean = float(finite.mean()) if len(finite) else math.nan
        if constraints is not None:
            table = np.asarray(constraints, dtype=float)
            if table.shape[:1] != wanted[:1]:
                raise SettingError(f"expected {wanted[0]} rows of constraints; got {table.shape}")
            table = table.reshape(len(values), -1)
            values = penalize(values, violation(table))
        population.record(values)
        self._told = True
        self.evaluations += len(values)
        ceiling = math.inf if constraints is None else INFEASIBLE
        self._keep_best(population.positions, values, ceiling)
        spread = diversity(population.positions)
        self.history.append(Step(self.evaluations, self.best_value, mean, spread))
        last_gain = self.last_gain if self._objectives > 1 else None
        self._limits.update(len(self.history), self.best_value, last_gain)

    def remember(
        self, particle: int, position: np.ndarray, value: ArrayLike, violation: float = 0.0
    ) -> None:
        """Credit a particle with a value that arrived after the swarm had moved on."""
        values = np.reshape(value, (1, *self._population.best_values.shape[1:]))
        values = penalize(_worst_if_failed(values), np.array([violation]))
        self._population.remember(particle, position, values[0])
        self._keep_best(position[None], values, INFEASIBLE)

    def run(
        self,
        objective: Callable[[np.ndarray], ArrayLike],
        constraints: Callable[[np.ndarray], ArrayLike] | None = None,
    ) -> Self:
        """Ask and tell until stopped. Each function takes all the positions at once."""
        while not self.stopped:
            positions = self.ask()
            self.tell(objective(positions), constraints(positions) if constraints else None)
        return self

    def _keep_best(self, positions: np.ndarray, values: np.ndarray, ceiling: float) -> None:
        """Values from `ceiling` up stand for failed or infeasible positions."""
        if self._objectives == 1:
            leader = values.argmin()
            if values[leader] >= min(self.best_value, ceiling):
                return
            self.best_position, self.best_value = positions[leader].copy(), float(values[leader])
        else:
            rows = np.flatnonzero(values[:, 0] < ceiling)
            found = [Solution(positions[row].copy(), tuple(values[row].tolist())) for row in rows]
            if not self.front.add(found):
                return
            self.best_position, self.best_value = self.front[0].x, self.front[0].values[0]
        self.last_gain = len(self.history) + 1

    def _populate(self, positions: np.ndarray) -> Population:
        return self._kind(positions, self._region, self._rng, self._objectives)

    def _first_positions(self, given: np.ndarray | None, count: int) -> np.ndarray:
        if given is None:
            return self._region.scatter(count, self._rng)
        if len(given) > count:
            raise SettingError(f"{len(given)} starting positions for {count} particles")
        return np.vstack([given, self._region.scatter(count - len(given), self._rng)])

    def _step(self, progress: float) -> None:
        population, count = self._population, len(self._population.positions)
        if self._restarts and (successor := self._successor()):
            self._population = successor
            return
        at = Moment(progress, np.count_nonzero(population.improved) / count, self._rng)
        leaders = population.choose_leaders(self._topology)
        population.move(Coefficients(self._inertia(at), self._c1(at), self._c2(at), leaders))

    def _successor(self) -> Population | None:
        # The first scouts finish the swarm's valley. Later ones are more and start wider, to see
        # the overall shape of a rugged landscape.
        min_step = 1e-10 if self._scouts == FIRST_SCOUTS else 0.1
        if self._scouts and (scouts := self._population.successor(self._scouts, min_step)):
            self._scouts = min(2 * self._scouts, MAX_SCOUTS)
            return scouts
        if self._population.stalled(self.best_value):
            positions = self._region.scatter(self._particles, self._rng)
            return self._populate(positions)
        return None


def _worst_if_failed(values: np.ndarray) -> np.ndarray:
    """Infinity for every objective of a position that lacks a finite value for one."""
    finite = np.isfinite(values.reshape(len(values), -1)).all(axis=1)
    return np.where(finite, values.T, np.inf).T


def _read_start(start: ArrayLike) -> np.ndarray:
    positions = np.asarray(start)
    if positions.ndim != 2 or not positions.size or not np.isfinite(positions).all():
        raise SettingError(f"start must be rows of finite numbers; got shape {positions.shape}")
    return positions if positions.dtype == np.float32 else positions.astype(float, copy=False)
