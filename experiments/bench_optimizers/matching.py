"""How many evaluations `minimize` needs to match a peer's final result, as a share of the peer's.

Both sides are judged on every point that they evaluated, not on a last population.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from joblib import Memory

from experiments.bench_optimizers.tables import Table
from optimizers import InfeasibleError, Result, minimize
from optimizers.constraints import violation

# Results that agree to this share are equal but for rounding.
ROUNDING = 1e-12


@dataclass
class Problem:
    """`objective` and `constraints` take one point of a named space, and rows of any other."""

    space: Any
    objective: Callable[[Any], Any]
    constraints: Callable[[np.ndarray], np.ndarray] | None = None
    nadir: np.ndarray | None = None  # of the true front, if there are several objectives

    @property
    def objectives(self) -> int:
        return 1 if self.nadir is None else len(self.nadir)

    @property
    def named(self) -> bool:
        return isinstance(self.space, Mapping)


# (problem, budget, seed)
Solver = Callable[[Problem, int, int], Any]


class Recorder:
    """A problem that notes the values of each point it is given; infinite if infeasible."""

    def __init__(self, source: Problem) -> None:
        self._source = source
        self._rows: list[np.ndarray] = []
        # Every solver here gives the constraints each point, so those calls are the count.
        if source.constraints:
            self.problem = Problem(source.space, source.objective, self._constraints, source.nadir)
        else:
            self.problem = Problem(source.space, self._objective, None, source.nadir)

    @property
    def values(self) -> np.ndarray:
        return np.vstack(self._rows)

    def _objective(self, x: Any) -> Any:
        values = self._source.objective(x)
        self._rows.append(np.reshape(values, (-1, self._source.objectives)).astype(float))
        return values

    def _constraints(self, x: np.ndarray) -> np.ndarray:
        assert self._source.constraints
        table = self._source.constraints(x)
        self._objective(x)
        self._rows[-1][violation(table) > 0] = np.inf
        return table


class Goal:
    """A peer's final result: its least value, or the hypervolume of its front."""

    def __init__(self, problem: Problem, front: np.ndarray) -> None:
        self._reference = None
        if problem.nadir is not None:
            # Just beyond the true front; farther out where half the peer's front would not count.
            reach = np.median((front / problem.nadir).max(axis=1))
            self._reference = 1.1 * max(1, reach) * problem.nadir
        self._cost = self.cost(front)

    def cost(self, values: np.ndarray) -> float:
        if self._reference is None:
            return float(values.min(initial=math.inf))
        return -moocore.hypervolume(values, ref=self._reference)

    def met_by(self, values: np.ndarray) -> bool:
        cost = self.cost(values) if len(values) else math.inf
        return cost < math.inf and cost <= self._cost + ROUNDING * abs(self._cost)

    def evaluations(self, values: np.ndarray) -> float:
        count = bisect_left(range(len(values) + 1), True, key=lambda n: self.met_by(values[:n]))
        return count if count <= len(values) else math.inf


@dataclass
class Contest:
    title: str
    problems: Mapping[str, Problem]
    peers: Mapping[str, Solver]
    budget: int

    def table(self, seeds: int, cache: Memory) -> Table:
        """Peers' results are kept in `cache`."""
        peers = list(self.peers)
        table = Table(
            f"{self.title}: share of {self.budget:,} evaluations to match, median of {seeds} seeds",
            ["Problem", *peers],
        )
        shares = np.array(
            [
                [self._shares(name, peers, seed, cache) for seed in range(seeds)]
                for name in self.problems
            ]
        )
        for name, runs in zip(self.problems, shares, strict=True):
            table.add(name, *map(_show, np.median(runs, axis=0)))
        runs = shares.reshape(-1, len(peers))
        table.add("**Median of all runs**", *(f"**{_show(s)}**" for s in np.median(runs, axis=0)))
        table.add("Runs that matched", *(f"{n} of {len(runs)}" for n in (runs <= 1).sum(axis=0)))
        return table

    def _shares(self, name: str, peers: list[str], seed: int, cache: Memory) -> list[float]:
        problem, run_peer = self.problems[name], cache.cache(_front, ignore=["solve", "problem"])
        fronts = [run_peer(p, name, self.budget, seed, self.peers[p], problem) for p in peers]
        goals = [Goal(problem, front) for front in fronts]

        def all_met(result: Result) -> bool:
            best = result.front.values if problem.objectives > 1 else np.array([result.fun])
            return all(goal.met_by(best) for goal in goals)

        recorder = Recorder(problem)
        ours(recorder.problem, self.budget, seed, all_met)
        return [goal.evaluations(recorder.values) / self.budget for goal in goals]


def ours(problem: Problem, budget: int, seed: int, stop: Callable[[Result], bool]) -> None:
    with suppress(InfeasibleError):  # which is a goal not met
        minimize(
            problem.objective,
            problem.space,
            budget=budget,
            objectives=problem.objectives,
            constraints=problem.constraints,
            vectorized=not problem.named,
            callback=stop,
            seed=seed,
        )


def _front(
    peer: str, name: str, budget: int, seed: int, solve: Solver, problem: Problem
) -> np.ndarray:
    """The non-dominated values that a peer finds. The names are the key of the cache."""
    recorder = Recorder(problem)
    solve(recorder.problem, budget, seed)
    values = recorder.values[:budget]
    return moocore.filter_dominated(values) if problem.objectives > 1 else values.min(keepdims=True)


def _show(share: float) -> str:
    return f"{share:.2f}" if share <= 1 else "over 1"
