"""Optuna's tree-structured Parzen estimator, as one of this package's samplers."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from optimizers.dimensions import Dimension
from optimizers.errors import import_extra
from optimizers.result import Trial, places, value_table
from optimizers.samplers.base import Sampler


class TPESampler(Sampler):
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        optuna = import_extra("optuna", "optuna")
        shapes = {name: _distribution(optuna, d) for name, d in self.space.dimensions.items()}
        # A study of its own for each proposal leaves no random state outside the trials.
        study = _quiet_study(optuna, int(self.rng(len(trials)).integers(2**32)), self.objectives)
        done = [trial for trial in trials if trial.finished]
        first_columns = np.searchsorted(self.space.owners, np.arange(len(shapes)))
        is_number = self.space.ordered[first_columns]
        costs = self._costs(done).tolist()
        for trial, point, values in zip(done, places(self.space, done), costs, strict=True):
            row = np.where(is_number, point[first_columns].clip(0, 1), trial.codes).tolist()
            active = self.space.active(trial.codes[None])[0]
            params = dict(compress(zip(shapes, row, strict=True), active))
            study.add_trial(
                optuna.create_trial(
                    params=params,
                    distributions={key: shapes[key] for key in params},
                    values=values,
                )
            )
        chosen = study.ask(shapes).params
        row = np.array([chosen[key] for key in shapes])[self.space.owners]
        options = np.arange(self.space.columns) - first_columns[self.space.owners]
        return np.where(self.space.ordered, row, row == options)

    def _costs(self, trials: Sequence[Trial]) -> np.ndarray:
        """The trials' values; but an infeasible one comes behind all others, by its violation."""
        values = value_table(trials, self.objectives)
        violations = np.array([trial.violation if trial.values else 0.0 for trial in trials])
        worst = values[np.isfinite(values)].max(initial=0)
        values[violations > 0] = 2 * worst + 1 + violations[violations > 0, None]
        return values


def _quiet_study(optuna: Any, seed: int, objectives: int) -> Any:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(
            directions=["minimize"] * objectives, sampler=optuna.samplers.TPESampler(seed=seed)
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(optuna: Any, dimension: Dimension) -> Any:
    """Optuna gets the option of an unordered choice, and any other parameter's unit column."""
    if dimension.columns > 1:
        return optuna.distributions.CategoricalDistribution(range(dimension.columns))
    return optuna.distributions.FloatDistribution(0, 1)
