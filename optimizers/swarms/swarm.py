"""A seeded ask-and-tell particle swarm over arrays."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from optimizers.errors import SettingError, check_counts, look_up
from optimizers.limits import Limits
from optimizers.result import Step, diversity
from optimizers.swarms.adaptive import AdaptivePopulation
from optimizers.swarms.population import Coefficients, Population
from optimizers.swarms.region import Boundary, Region
from optimizers.swarms.schedules import Moment, ScheduleLike, make_schedule
from optimizers.swarms.topologies import TOPOLOGIES, Topology


class Preset(NamedTuple):
    population: type[Population]
    particles: int
    inertia: ScheduleLike
    factor: ScheduleLike
    topology: str
    boundary: str
    restarts: bool


PRESETS = {
    "adaptive": Preset(AdaptivePopulation, 24, 0.45, 1.7, "elite", "absorb", True),
    "textbook": Preset(Population, 40, "constant", "constant", "star", "clip", False),
}
FIRST_SCOUTS = 16
MAX_SCOUTS = 512


class Swarm:
    """`ask` for the particles' positions, `tell` their values, until `stopped`.

    Give `bounds` (a pair per dimension), `start` (a row per particle), or both; with `start`, one
    pair may stand for all dimensions. A float32 `start` keeps the whole swarm in float32.
    A setting left at None comes from the preset. `patience` counts iterations.
    """

    def __init__(
        self,
        bounds: ArrayLike | None = None,
        *,
        start: ArrayLike | None = None,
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
        usual = _choose_preset(preset, engine)
        self._inertia = make_schedule("inertia", usual.inertia if inertia is None else inertia)
        self._c1 = make_schedule("c1", usual.factor if c1 is None else c1)
        self._c2 = make_schedule("c2", usual.factor if c2 is None else c2)
        topology = topology or usual.topology
        self._topology = (
            topology if callable(topology) else look_up("topology", topology, TOPOLOGIES)
        )
        self._restarts = usual.restarts if restarts is None else restarts
        self._limits = Limits(iterations, seconds, target, patience, tolerance)
        self._rng = np.random.default_rng(seed)

        given = None if start is None else _read_start(start)
        self._region = Region(bounds, given, max_speed, boundary or usual.boundary)
        count = particles or (usual.particles if given is None else len(given))
        self._population = usual.population(
            self._first_positions(given, count), self._region, self._rng
        )
        self._kind, self._particles = usual.population, count
        self._scouts = FIRST_SCOUTS if scouts else 0
        self._told = False

        self.best_position: np.ndarray = self._population.positions[0].copy()
        self.best_value = math.inf
        self.evaluations = 0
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

    def tell(self, values: ArrayLike) -> None:
        """Take one value per asked position. NaN and infinities rank last."""
        population, values = self._population, np.asarray(values, dtype=float)
        if self._told:
            raise SettingError("tell was called twice without an ask between")
        if values.shape != population.best_values.shape:
            raise SettingError(
                f"expected {len(population.positions)} values; got shape {values.shape}"
            )
        mean = sum(values.tolist()) / len(values)
        if not math.isfinite(mean):
            finite = np.isfinite(values)
            mean = float(values[finite].mean()) if finite.any() else math.nan
            values = np.where(finite, values, np.inf)
        population.record(values)
        leader = values.argmin()
        self._keep_if_best(population.positions[leader], values[leader])
        self._told = True
        self.evaluations += len(values)
        self.history.append(
            Step(self.evaluations, self.best_value, mean, diversity(population.positions))
        )
        self._limits.update(len(self.history), self.best_value)

    def remember(self, particle: int, position: np.ndarray, value: float) -> None:
        """Credit a particle with a value that arrived after the swarm had moved on."""
        if particle < len(self.personal_bests) and value < self.personal_best_values[particle]:
            self._population.bests[particle], self._population.best_values[particle] = (
                position,
                value,
            )
            self._keep_if_best(position, value)

    def run(self, objective: Callable[[np.ndarray], ArrayLike]) -> Self:
        """Ask and tell until stopped. The objective takes all the positions at once."""
        while not self.stopped:
            self.tell(objective(self.ask()))
        return self

    def _keep_if_best(self, position: np.ndarray, value: float) -> None:
        if value < self.best_value:
            self.best_position, self.best_value = position.copy(), float(value)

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
        leaders = self._topology(population.best_values, self._rng)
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
            return self._kind(positions, self._region, self._rng)
        return None


def _choose_preset(name: str | None, engine: str) -> Preset:
    name = name or look_up("engine", engine, {"numpy": "adaptive", "pyswarms": "textbook"})
    preset = look_up("preset", name, PRESETS)
    if engine == "numpy":
        return preset
    if (engine, name) != ("pyswarms", "textbook"):
        raise SettingError(f"the {name} preset cannot run on engine {engine!r}")
    from optimizers.swarms.pyswarms_engine import PyswarmsPopulation

    return preset._replace(population=PyswarmsPopulation)


def _read_start(start: ArrayLike) -> np.ndarray:
    positions = np.asarray(start)
    if positions.ndim != 2 or not positions.size or not np.isfinite(positions).all():
        raise SettingError(f"start must be rows of finite numbers; got shape {positions.shape}")
    return positions if positions.dtype == np.float32 else positions.astype(float, copy=False)
