"""The two loops behind `minimize`. Each fills in a result and yields after every step."""

import math
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from optimizers.errors import NoResultError, SettingError
from optimizers.limits import Limits
from optimizers.result import Result
from optimizers.swarms.swarm import Swarm
from optimizers.tuning.search import Search
from optimizers.tuning.workers import Workers


def run_trials(search: Search, workers: Workers, limits: Limits) -> Iterator[None]:
    """Keep the workers busy. When a limit is met, the running trials may finish."""
    result = search.result
    for step in result.history:
        limits.update(step.evaluations, step.best)
    while True:
        room = min(workers.slots(), (limits.budget or math.inf) - result.nfev)
        while not limits.reason and len(workers.running) < room and (trial := search.ask()):
            workers.start(trial)
        if not workers.running:
            return
        if (outcome := workers.next_outcome(lambda: limits.out_of_time)) is None:
            if not result.nfev:
                raise NoResultError(f"the cluster had no worker when {limits.seconds} s were up")
            return
        trial, value, error = outcome
        search.tell(trial, value, error=error)
        limits.update(result.nfev, result.fun)
        yield


def run_swarm(
    swarm: Swarm, objective: Callable[..., Any], vectorized: bool, limits: Limits, result: Result
) -> Iterator[None]:
    """Move a whole swarm at a time and keep no trials: for cheap objectives and long vectors."""
    whole_batches = vectorized
    one_row = (lambda row: objective(row[None])[0]) if vectorized else objective
    while not limits.reason:
        positions = swarm.ask(limits.progress)
        # A copy, since the objective may change or keep what it is given.
        batch = positions[: limits.budget and limits.budget - result.nfev].copy()
        values: list[float] = []
        try:
            if whole_batches:
                found = _evaluate_all(objective, batch, result)
                whole_batches = found is not None
                values = found or [math.nan] * len(batch)
            else:
                for position in batch:
                    values.append(_evaluate(one_row, position, result))
                    if limits.out_of_time:
                        break
        finally:  # on Ctrl-C too, so that the values in hand count
            _record(swarm, values, result)
        limits.update(result.nfev, result.fun)
        yield


def _evaluate(objective: Callable[..., Any], position: np.ndarray, result: Result) -> float:
    try:
        return float(objective(position))
    except Exception:
        result.first_failure = result.first_failure or traceback.format_exc()
        return math.nan


def _evaluate_all(
    objective: Callable[..., Any], batch: np.ndarray, result: Result
) -> list[float] | None:
    try:
        values = np.asarray(objective(batch), dtype=float)
    except Exception as error:
        result.first_failure = result.first_failure or traceback.format_exc()
        warnings.warn(
            f"the vectorized objective raised {error!r}, so {len(batch)} points count as failed. "
            "From now on it gets one row at a time; to avoid that, return NaN for a bad row.",
            RuntimeWarning,
            stacklevel=1,
        )
        return None
    if values.shape != (len(batch),):
        raise SettingError(
            f"a vectorized objective must return {len(batch)} values; got shape {values.shape}"
        )
    return values.tolist()


def _record(swarm: Swarm, values: list[float], result: Result) -> None:
    result.nfev += len(values)
    if not math.isfinite(sum(values)) and (bad := [v for v in values if not math.isfinite(v)]):
        result.add_failure(f"the objective returned {bad[0]}", len(bad))
    missing = len(swarm.personal_best_values) - len(values)
    swarm.tell(values + [math.nan] * missing)
    step = swarm.history[-1]
    result.history.append(step._replace(evaluations=result.nfev) if missing else step)
    if swarm.best_value < result.fun:
        result.x, result.fun = swarm.best_position, swarm.best_value
