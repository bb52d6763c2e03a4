"""Optuna's tree-structured Parzen estimator, as one of this package's samplers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optimizers.dimensions import Choice, Dimension, Integer
from optimizers.errors import import_extra
from optimizers.result import Trial
from optimizers.samplers.base import Sampler


class TPESampler(Sampler):
    def propose(self, trials: Sequence[Trial]) -> np.ndarray:
        optuna = import_extra("optuna", "optuna")
        shapes = {name: _distribution(optuna, d) for name, d in self.space.dimensions.items()}
        # A study of its own for each proposal leaves no random state outside the trials.
        study = _quiet_study(optuna, int(self.rng(len(trials)).integers(2**32)))
        for trial in trials:
            if trial.finished:
                params = dict(zip(shapes, self.space.codes(trial.params).tolist(), strict=True))
                study.add_trial(
                    optuna.create_trial(params=params, distributions=shapes, value=trial.value)
                )
        chosen = study.ask(shapes).params
        return self.space.encode(np.array([[chosen[name] for name in shapes]], dtype=float))[0]


def _quiet_study(optuna: Any, seed: int) -> Any:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(optuna: Any, dimension: Dimension) -> Any:
    kinds = optuna.distributions
    if isinstance(dimension, Choice):
        return kinds.CategoricalDistribution(range(dimension.columns))
    kind = kinds.IntDistribution if isinstance(dimension, Integer) else kinds.FloatDistribution
    return kind(dimension.low, dimension.high, log=dimension.log)
