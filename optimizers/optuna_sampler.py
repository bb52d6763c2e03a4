"""The default sampler for costly objectives, for use in an Optuna study."""

import math
import secrets
from typing import Any

import numpy as np

from optimizers.dimensions import Choice, Dimension, Integer, Real
from optimizers.errors import import_extra
from optimizers.result import Trial
from optimizers.samplers.surrogate import SurrogateSampler
from optimizers.spaces import NamedSpace

import_extra("optuna", "optuna")

from optuna import Study, samplers, search_space  # noqa: E402
from optuna.distributions import CategoricalDistribution, IntDistribution  # noqa: E402
from optuna.study import StudyDirection  # noqa: E402
from optuna.trial import FrozenTrial, TrialState  # noqa: E402


class OptunaSampler(samplers.BaseSampler):
    """Samples the parameters that all complete trials share; conditional ones go to TPE."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed
        self._independent = samplers.TPESampler(seed=self._seed)

    def reseed_rng(self) -> None:
        self._independent.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, Any]:
        self._raise_error_if_multi_objective(study)
        shared = search_space.intersection_search_space(study.get_trials(deepcopy=False))
        return {name: shape for name, shape in shared.items() if not shape.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        space = NamedSpace({name: _dimension(shape) for name, shape in search_space.items()})
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        trials = [
            _as_trial(other, space, search_space, sign)
            for other in study.get_trials(deepcopy=False)
            if search_space.items() <= other.distributions.items()
        ]
        # The trial's number in the seed keeps workers that ask at the same moment apart.
        sampler = SurrogateSampler(space, self._seed + trial.number)
        found = sampler.propose_unseen(trials, {t.key for t in trials})
        if found is None:
            return {}
        params = space.params(found.codes)
        return {name: _to_optuna(shape, params[name]) for name, shape in search_space.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        return self._independent.sample_independent(study, trial, param_name, param_distribution)


def _as_trial(source: FrozenTrial, space: NamedSpace, shapes: dict[str, Any], sign: int) -> Trial:
    params = {name: _from_optuna(shape, source.params[name]) for name, shape in shapes.items()}
    codes = space.codes(params)
    trial = Trial(source.number, params, space.encode(codes[None])[0], codes)
    if source.value is not None and math.isfinite(source.value):
        trial.state = "complete" if source.state == TrialState.COMPLETE else "stopped"
        trial.values = (sign * source.value,)
    elif source.state.is_finished():
        trial.state, trial.error = "failed", source.state.name
    return trial


def _is_stepped(shape: Any) -> bool:
    """Such a range is searched by the number of steps from its low end."""
    return shape.step is not None and not shape.log


def _dimension(shape: Any) -> Dimension:
    if isinstance(shape, CategoricalDistribution):
        return Choice(range(len(shape.choices)))
    if _is_stepped(shape):
        return Integer(0, round((shape.high - shape.low) / shape.step))
    kind = Integer if isinstance(shape, IntDistribution) else Real
    return kind(shape.low, shape.high, shape.log)


def _from_optuna(shape: Any, value: Any) -> float:
    if isinstance(shape, CategoricalDistribution):
        return int(shape.to_internal_repr(value))
    value = float(np.clip(value, shape.low, shape.high))  # an enqueued trial may lie outside
    return round((value - shape.low) / shape.step) if _is_stepped(shape) else value


def _to_optuna(shape: Any, value: Any) -> Any:
    if isinstance(shape, CategoricalDistribution):
        return shape.choices[value]
    return min(shape.low + value * shape.step, shape.high) if _is_stepped(shape) else value
