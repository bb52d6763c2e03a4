"""What a step or a proposal costs when the objective costs nothing."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import optuna

from experiments.bench_optimizers import models, peers
from experiments.bench_optimizers.tables import Table
from optimizers import Real, Search, minimize
from optimizers.optuna_sampler import OptunaSampler

HISTORY = 1000
PARTICLES = 40
STEPS = {10: 2000, 10_000: 50}


def speed(repeats: int) -> Table:
    table = Table(
        f"Processor time per step, {PARTICLES} particles, best of {repeats}",
        ["Dimensions", "pyswarms, ms", "`minimize`, textbook, ms", "Ratio"],
    )
    for dimensions, steps in STEPS.items():
        bounds, budget = [(-peers.BOUND, peers.BOUND)] * dimensions, PARTICLES * steps
        runs: list[Callable[[], object]] = [
            partial(peers.pyswarms, _trivial, dimensions, budget, 0),
            partial(minimize, _trivial, bounds, budget=budget, vectorized=True, sampler="textbook"),
        ]
        times = [[_seconds(run) for run in runs] for _ in range(repeats)]
        theirs, ours = np.min(times, axis=0) * 1000 / steps
        table.add(f"{dimensions:,}", f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}")
    return table


def proposals(repeats: int) -> Table:
    table = Table(
        f"Processor time for a proposal after {HISTORY:,} trials, ms, median of {3 * repeats}",
        ["Problem", "Optuna's TPE", "`Search`, surrogate", "`OptunaSampler`"],
    )
    flat: dict[str, Any] = {f"x{i}": Real(0, 1) for i in range(6)}
    cases = {
        "6 numbers": (flat, 1),
        "6 numbers, 2 objectives": (flat, 2),
        "6 numbers, 3 objectives": (flat, 3),
        "Choosing a model": (models.space_of(models.CLASSIFIERS), 1),
    }
    for name, case in cases.items():
        steps = [
            _optuna_step(*case, optuna.samplers.TPESampler(seed=0)),
            _search_step(*case),
            _optuna_step(*case, OptunaSampler(seed=0)),
        ]
        times = [[_seconds(step) for step in steps] for _ in range(3 * repeats)]
        table.add(name, *(f"{ms:.1f}" for ms in 1000 * np.median(times, axis=0)))
    return table


def _search_step(space: dict[str, Any], objectives: int) -> Callable[[], None]:
    past = minimize(len, space, budget=HISTORY, sampler="random", seed=0).trials
    guesses = [trial.params for trial in past]
    search = Search(space, objectives=objectives, sampler="surrogate", guesses=guesses, seed=0)

    def step() -> None:
        trial = search.ask()
        assert trial
        search.tell(trial, _distances(trial.params, objectives))

    for _ in past:
        step()
    return step


def _optuna_step(space: dict[str, Any], objectives: int, sampler: Any) -> Callable[[], None]:
    def objective(trial: optuna.Trial) -> list[float]:
        return _distances(peers.suggest(trial, space), objectives)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    random = optuna.samplers.RandomSampler(seed=0)
    study = optuna.create_study(sampler=random, directions=["minimize"] * objectives)
    study.optimize(objective, HISTORY)
    study.sampler = sampler
    return partial(study.optimize, objective, 1)


def _distances(params: dict[str, Any], objectives: int) -> list[float]:
    numbers = np.array([value for value in params.values() if not isinstance(value, str)])
    centres = np.eye(objectives, len(numbers)) / 2 + 0.25
    return np.square(numbers - centres).sum(axis=1).tolist()


def _trivial(positions: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", positions, positions)


def _seconds(run: Callable[[], object]) -> float:
    started = time.process_time()
    run()
    return time.process_time() - started
