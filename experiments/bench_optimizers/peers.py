"""The peers, each run as its own documentation suggests."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from experiments.bench_optimizers.matching import Problem
from optimizers import Bits, Choice, Integer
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


def bpso(problem: Problem, budget: int, seed: int) -> None:
    """With the settings of pyswarms' own example of feature selection."""
    with logging_untouched(), global_seed(seed):
        from pyswarms.discrete import BinaryPSO

        swarm = BinaryPSO(
            30, problem.space.columns, {"c1": 0.5, "c2": 0.5, "w": 0.9, "k": 30, "p": 2}
        )
        swarm.optimize(lambda x: np.array(problem.objective(x)), -(-budget // 30), verbose=False)


def nsga2(problem: Problem, budget: int, seed: int) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2

    _pymoo(NSGA2(), problem, budget, seed)


def sms_emoa(problem: Problem, budget: int, seed: int) -> None:
    from pymoo.algorithms.moo.sms import SMSEMOA

    _pymoo(SMSEMOA(), problem, budget, seed)


def de(problem: Problem, budget: int, seed: int) -> None:
    from pymoo.algorithms.soo.nonconvex.de import DE

    _pymoo(DE(), problem, budget, seed)


def ga(problem: Problem, budget: int, seed: int) -> None:
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.operators.crossover.pntx import TwoPointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling

    parts = {"crossover": TwoPointCrossover(), "mutation": BitflipMutation()}
    _pymoo(GA(sampling=BinaryRandomSampling(), **parts), problem, budget, seed)


def _pymoo(algorithm: Any, problem: Problem, budget: int, seed: int) -> None:
    from pymoo.core.problem import Problem as Base
    from pymoo.optimize import minimize

    class Wrapped(Base):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any]) -> None:
            out["F"] = np.array(problem.objective(x))
            if problem.constraints:
                out["G"] = problem.constraints(x)

    low, high = np.transpose(
        [(0, 1)] * problem.space.columns if isinstance(problem.space, Bits) else problem.space
    )
    # Asked of no point, so that learning their number costs no evaluation.
    count = problem.constraints(np.empty((0, len(low)))).shape[1] if problem.constraints else 0
    wrapped = Wrapped(len(low), problem.objectives, count, xl=low, xu=high)
    minimize(wrapped, algorithm, ("n_eval", budget), seed=seed)


def tpe(problem: Problem, budget: int, seed: int) -> list[float]:
    """The values of the trials of a study with Optuna's TPE."""
    return [trial.values[0] for trial in optuna_study("TPESampler", problem, budget, seed).trials]


def gp(problem: Problem, budget: int, seed: int) -> None:
    optuna_study("GPSampler", problem, budget, seed)


OPTUNA = {"TPE": tpe, "GPSampler": gp}


def optuna_study(sampler: str, problem: Problem, budget: int, seed: int) -> Any:
    import optuna

    def objective(trial: optuna.Trial) -> Any:
        if problem.named:
            return problem.objective(suggest(trial, problem.space))
        x = [trial.suggest_float(f"x{i}", *pair) for i, pair in enumerate(problem.space)]
        return problem.objective(np.array([x]))[0].tolist()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=seed),
        directions=["minimize"] * problem.objectives,
    )
    study.optimize(objective, budget)
    return study


def suggest(trial: Any, space: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The params of a trial. A name under a top-level option is prefixed with that option."""
    params = {}
    for name, dimension in space.items():
        label = prefix + name
        if isinstance(dimension, Choice):
            params[name] = option = trial.suggest_categorical(label, dimension.options)
            branch = dimension.branches[dimension.options.index(option)]
            params |= suggest(trial, branch, prefix or f"{option}.")
        elif isinstance(dimension, Integer):
            low, high = int(dimension.low), int(dimension.high)
            params[name] = trial.suggest_int(label, low, high, log=dimension.log)
        else:
            params[name] = trial.suggest_float(
                label, dimension.low, dimension.high, log=dimension.log
            )
    return params
