"""The two loops behind `minimize`. Each fills in a result and yields after every step."""

import math
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from optimizers.constraints import Constraints, violation
from optimizers.errors import NoResultError, SettingError
from optimizers.limits import Limits
from optimizers.result import Result, read_values
from optimizers.swarms.swarm import Swarm
from optimizers.tuning.search import Search
from optimizers.tuning.workers import Workers


def run_trials(search: Search, workers: Workers, limits: Limits) -> Iterator[None]:
    """Keep the workers busy. When a limit is met, the running trials may finish."""
    result = search.result
    for step in result.history:
        limits.update(step.evaluations, step.best)
    _update(limits, result)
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
        search.tell(outcome.trial, outcome.value, error=outcome.error)
        _update(limits, result)
        yield


def run_swarm(
    swarm: Swarm,
    objective: "BatchObjective",
    constraints: Constraints | None,
    limits: Limits,
    result: Result,
) -> Iterator[None]:
    """Move a whole swarm at a time and keep no trials: for cheap objectives and long vectors."""
    while not limits.reason:
        positions = swarm.ask(limits.progress)
        batch = positions[: limits.budget and limits.budget - result.nfev]
        table = constraints(batch) if constraints else None
        feasible = slice(len(batch)) if table is None else np.flatnonzero(violation(table) == 0)
        # A copy, since the objective may change or keep what it is given.
        given = batch[feasible].copy()
        values, done = np.empty((len(given), result.objectives)), 0
        try:
            for found in objective(given, result):
                values[done : done + len(found)] = found
                done += len(found)
                if limits.out_of_time:
                    break
        finally:  # on Ctrl-C too, so that the values in hand count
            result.nfev += len(batch) - len(given) + done
            if done < len(positions):
                values[done:] = math.nan
                values = _spread_out(values, feasible, len(positions))
            _tell(swarm, values, table, result)
        _update(limits, result)
        yield


class BatchObjective:
    """Calls the objective on rows of positions. Yields rows of values, and counts the failures."""

    def __init__(self, objective: Callable[..., Any], vectorized: bool) -> None:
        self._objective, self._vectorized = objective, vectorized
        self._whole_batches = vectorized

    def __call__(self, batch: np.ndarray, result: Result) -> Iterator[np.ndarray]:
        if self._whole_batches and len(batch):
            yield _counted(self._evaluate_all(batch, result), result)
        else:
            for position in batch:
                yield _counted(np.array([self._evaluate(position, result)]), result)

    def _evaluate(self, position: np.ndarray, result: Result) -> tuple[float, ...]:
        try:
            if self._vectorized:
                (value,) = self._objective(position[None])
            else:
                value = self._objective(position)
        except Exception:
            result.first_failure = result.first_failure or traceback.format_exc()
            value = None
        return read_values(value, result.objectives)

    def _evaluate_all(self, batch: np.ndarray, result: Result) -> np.ndarray:
        shape = len(batch), result.objectives
        try:
            values = np.asarray(self._objective(batch), dtype=float)
        except Exception as error:
            result.first_failure = result.first_failure or traceback.format_exc()
            self._whole_batches = False
            warnings.warn(
                f"the vectorized objective raised {error!r}, so {len(batch)} points count as "
                "failed. From now on it gets one row at a time; to avoid that, return NaN for a "
                "bad row.",
                RuntimeWarning,
                stacklevel=1,
            )
            return np.full(shape, math.nan)
        wanted = shape if result.objectives > 1 else shape[:1]
        if values.shape not in (wanted, shape):
            raise SettingError(
                f"a vectorized objective must return shape {wanted}; got shape {values.shape}"
            )
        return values.reshape(shape)


def _counted(values: np.ndarray, result: Result) -> np.ndarray:
    if not math.isfinite(values.sum()) and len(bad := values[~np.isfinite(values).all(axis=1)]):
        result.add_failure(f"the objective returned {bad[0].squeeze()}", len(bad))
    return values


def _spread_out(table: np.ndarray, rows: slice | np.ndarray, count: int) -> np.ndarray:
    """A table of `count` rows, with these in their places and NaN in the rest."""
    whole = np.full((count, table.shape[1]), math.nan)
    whole[rows] = table
    return whole


def _tell(swarm: Swarm, values: np.ndarray, table: np.ndarray | None, result: Result) -> None:
    if table is not None:
        result.violation = min(result.violation, float(violation(table).min()))
        # The budget may end within a step.
        table = _spread_out(table, slice(len(table)), len(values))
    swarm.tell(values if result.objectives > 1 else values[:, 0], table)
    step = swarm.history[-1]
    if step.evaluations != result.nfev:
        step = step._replace(evaluations=result.nfev)
    result.history.append(step)
    if swarm.last_gain == len(swarm.history):
        result.x, result.fun, result.last_gain = swarm.best_position, swarm.best_value, result.nfev


def _update(limits: Limits, result: Result) -> None:
    limits.update(result.nfev, result.fun, result.last_gain if result.objectives > 1 else None)
