"""The default sampler for costly objectives, for use in an Optuna study."""

import math
import secrets
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from optimizers.errors import import_extra
from optimizers.optuna_space import Key, StudySpace
from optimizers.result import Trial
from optimizers.samplers.surrogate import SurrogateSampler

import_extra("optuna", "optuna")

from optuna import Study, samplers  # noqa: E402
from optuna.study import StudyDirection  # noqa: E402
from optuna.trial import FrozenTrial, TrialState  # noqa: E402


class OptunaSampler(samplers.BaseSampler):
    """Serves studies with several objectives, constraints and conditional parameters.

    It plans a whole trial when that trial asks for its first parameter. One that no complete
    trial has had yet goes to TPE. `constraints_func` is as for Optuna's own samplers.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed
        self._tpe = samplers.TPESampler(seed=self._seed, constraints_func=constraints_func)
        self._plans: dict[tuple[str, int], dict[Key, Any]] = {}
        self._histories: dict[tuple[str, object], _History] = {}

    def reseed_rng(self) -> None:
        self._tpe.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, Any]:
        # A relative space has one range for a name, which a conditional study need not keep to.
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        if (key := (study.study_name, trial.number)) not in self._plans:
            self._plans[key] = self._plan(study, trial.number)
        if (param_name, param_distribution) in self._plans[key]:
            return self._plans[key][param_name, param_distribution]
        return self._tpe.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._plans.pop((study.study_name, trial.number), None)
        self._tpe.after_trial(study, trial, state, values)  # which stores the constraints

    def _plan(self, study: Study, number: int) -> dict[Key, Any]:
        others = [t for t in study.get_trials(deepcopy=False) if t.params and t.number != number]
        signs = [-1 if goal == StudyDirection.MAXIMIZE else 1 for goal in study.directions]
        # A study made again under an old name has another first trial.
        identity = study.study_name, others[0].datetime_start if others else None
        history = self._histories.get(identity, _History()).updated(others, signs)
        self._histories[identity], found = history, history.found
        if found.space is None:
            return {}
        trials = [history.finished.get(t.number) or _as_trial(t, found, signs) for t in others]
        # The trial's number in the seed keeps workers that ask at the same moment apart.
        sampler = SurrogateSampler(found.space, self._seed + number, objectives=len(signs))
        proposal = sampler.propose_unseen(trials, {trial.key for trial in trials})
        return {} if proposal is None else found.to_optuna(found.space.params(proposal.codes))


class _History:
    """A study's space and finished trials in this package's terms, so that each is read once."""

    def __init__(self) -> None:
        self.found = StudySpace([])
        self.finished: dict[int, Trial] = {}

    def updated(self, sources: Sequence[FrozenTrial], signs: Sequence[int]) -> "_History":
        """A copy that has these trials too. It is a copy since a study may have several threads."""
        new = copy(self)
        complete = [source for source in sources if source.state == TrialState.COMPLETE]
        if all(s.number in self.finished or self.found.explains(s) for s in complete):
            new.finished = dict(self.finished)
        else:
            new.found, new.finished = StudySpace(complete), {}
        for source in sources if new.found.space else ():
            if source.state.is_finished() and source.number not in new.finished:
                new.finished[source.number] = _as_trial(source, new.found, signs)
        return new


def _as_trial(source: FrozenTrial, found: StudySpace, signs: Sequence[int]) -> Trial:
    assert found.space
    params = found.from_optuna(source)
    codes = found.space.codes(params)
    trial = Trial(source.number, params, found.space.encode(codes[None])[0], codes)
    if source.values is not None and all(map(math.isfinite, source.values)):
        trial.state = "complete" if source.state == TrialState.COMPLETE else "stopped"
        trial.values = tuple(sign * v for sign, v in zip(signs, source.values, strict=True))
        trial.constraints = _constraints(source)
    elif source.state.is_finished():
        trial.state, trial.error = "failed", source.state.name
    return trial


def _constraints(trial: FrozenTrial) -> list[float]:
    if hasattr(trial, "constraints"):  # from Optuna 5
        return [value for _, value in sorted(trial.constraints.items())]
    return list(trial.system_attrs.get("constraints") or ())
