"""The 24 BBOB functions, with large budgets and with small ones."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

import ioh
import numpy as np

from experiments.bench_optimizers import peers
from experiments.bench_optimizers.matching import Problem
from experiments.bench_optimizers.tables import Table, trials_to_match
from optimizers import Real, minimize

FUNCTIONS = range(1, 25)
TARGETS = np.logspace(2, -8, 51)
# The defaults were tuned on instances 1 to 3 in 5, 8 and 12 dimensions.
FIRST_INSTANCE = 11
LINEAR_SLOPE = 5


class Solved(BaseException):
    """Ends a run at the last target. Not an `Exception`, which `minimize` would record."""


def cheap(dimensions: int, budget: int, instances: int) -> Table:
    solvers: dict[str, Callable[..., Any]] = {
        "`minimize`": _ours,
        "`minimize`, no scouts": partial(_ours, swarm={"scouts": False}),
        "`minimize`, textbook": partial(_ours, sampler="textbook"),
        "pyswarms, Clerc's constants": peers.pyswarms,
        "pyswarms, w 0.6, c 1.7": partial(peers.pyswarms, inertia=0.6, factor=1.7),
        "pyswarms, w 0.5, c 2": partial(peers.pyswarms, inertia=0.5, factor=2.0),
        "IPOP-CMA-ES (`cma`)": peers.ipop_cma,
    }
    table = Table(
        f"BBOB, {dimensions}-D, {budget:,} evaluations, {instances} instances",
        ["Optimiser", "Share of 51 targets"],
    )
    for name, solve in solvers.items():
        shares = [_share(solve, problem, budget) for problem in _problems(dimensions, instances)]
        table.add(name, f"{np.mean(shares):.3f}")
    return table


def costly(dimensions: int, trials: int, instances: int) -> Table:
    space = {f"x{i}": Real(-peers.BOUND, peers.BOUND) for i in range(dimensions)}
    curves: dict[str, list[list[float]]] = {}
    problems = _problems(dimensions, instances)
    for seed, problem in enumerate(problems):
        gap = partial(_gap, problem)
        curves.setdefault("Optuna's TPE", []).append(peers.tpe(Problem(space, gap), trials, seed))
        for name, sampler in {"`minimize`": "auto", "Textbook": "textbook"}.items():
            result = minimize(gap, space, budget=trials, sampler=sampler, seed=seed)
            curves.setdefault(name, []).append([trial.value for trial in result.trials])
    logs = {
        name: np.log10(np.minimum.accumulate(runs, axis=1).clip(TARGETS[-1]))
        for name, runs in curves.items()
    }
    # Reaching the slope's corner scores -8 at a stroke, so it is also shown left out.
    curved = [problem.meta_data.problem_id != LINEAR_SLOPE for problem in problems]
    marks = [trials // 3, trials // 2, trials]
    table = Table(
        f"BBOB, {dimensions}-D, mean log10 gap, {instances} instances with a seed each",
        ["Sampler", *(f"Trial {mark}" for mark in marks), "Trials to match TPE", "Without f5"],
    )
    rival = logs["Optuna's TPE"]
    for name, runs in logs.items():
        table.add(
            name,
            *(f"{runs[:, mark - 1].mean():.2f}" for mark in marks),
            trials_to_match(runs, rival),
            trials_to_match(runs[curved], rival[curved]),
        )
    return table


def _problems(dimensions: int, instances: int) -> list[Any]:
    numbers = product(FUNCTIONS, range(FIRST_INSTANCE, FIRST_INSTANCE + instances))
    return [ioh.get_problem(function, instance, dimensions) for function, instance in numbers]


def _gap(problem: Any, params: dict[str, float]) -> float:
    return problem(list(params.values())) - problem.optimum.y


def _share(solve: Callable[..., Any], problem: Any, budget: int) -> float:
    def objective(points: np.ndarray) -> np.ndarray:
        values = np.array(problem(points))
        if values.min() - problem.optimum.y <= TARGETS[-1]:
            raise Solved
        return values

    about = problem.meta_data
    with suppress(Solved):
        solve(objective, about.n_variables, budget, 100 * about.problem_id + about.instance)
    assert problem.state.evaluations <= budget
    return np.mean(problem.state.current_best.y - problem.optimum.y <= TARGETS)


def _ours(objective: peers.Batch, dimensions: int, budget: int, seed: int, **options: Any) -> None:
    bounds = [(-peers.BOUND, peers.BOUND)] * dimensions
    minimize(objective, bounds, budget=budget, vectorized=True, seed=seed, **options)
