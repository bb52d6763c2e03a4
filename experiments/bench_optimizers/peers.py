"""The peers, each run as its own documentation suggests."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from optimizers import Choice, Integer, Real
from optimizers.dimensions import Dimension
from optimizers.swarms.pyswarms_engine import global_seed, logging_untouched

Batch = Callable[[np.ndarray], np.ndarray]
BOUND = 5.0


def pyswarms(
    objective: Batch,
    dimensions: int,
    budget: int,
    seed: int,
    particles: int = 40,
    inertia: float = 0.7298,
    factor: float = 1.49618,
    boundary: str = "nearest",
) -> None:
    with logging_untouched(), global_seed(seed):
        from pyswarms.single import GlobalBestPSO

        bounds = (np.full(dimensions, -BOUND), np.full(dimensions, BOUND))
        options = {"w": inertia, "c1": factor, "c2": factor}
        swarm = GlobalBestPSO(particles, dimensions, options, bounds, bh_strategy=boundary)
        swarm.optimize(objective, budget // particles, verbose=False)


def ipop_cma(objective: Batch, dimensions: int, budget: int, seed: int) -> None:
    import cma

    rng = np.random.default_rng(seed)
    size = 4 + int(3 * np.log(dimensions))
    while budget > 0:
        options = {"bounds": [-BOUND, BOUND], "popsize": size, "verbose": -9}
        options["seed"] = rng.integers(1, 2**31)
        strategy = cma.CMAEvolutionStrategy(rng.uniform(-4, 4, dimensions), 2.0, options)
        while budget > 0 and not strategy.stop():
            points = strategy.ask()
            values = objective(np.array(points[:budget]))
            budget -= size
            if budget > 0:
                strategy.tell(points, list(values))
        size *= 2


def tpe(
    objective: Callable[[dict[str, Any]], float],
    space: Mapping[str, Dimension],
    budget: int,
    seed: int,
) -> list[float]:
    """The values of the trials of a study with Optuna's default sampler."""
    import optuna

    def suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
        if isinstance(dimension, Choice):
            return trial.suggest_categorical(name, dimension.options)
        assert isinstance(dimension, Real)
        if isinstance(dimension, Integer):
            low, high = int(dimension.low), int(dimension.high)
            return trial.suggest_int(name, low, high, log=dimension.log)
        return trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda t: objective({n: suggest(t, n, d) for n, d in space.items()}), budget)
    return [trial.values[0] for trial in study.trials]
