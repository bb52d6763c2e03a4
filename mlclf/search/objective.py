"""A trial trains the model of some settings. Trials share the task, and members already trained."""

from typing import Any

from mlclf.fitting import pipeline
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.recipe import recipe
from mlclf.fitting.stages import PretrainedSettings
from mlclf.search.job import Deadline, Job
from mlclf.search.trials import REFIT_COST
from mlclf.settings import keys
from optimizers import Trial

PINNED = -1.0  # a value that no trial beats, so that its members stay in the cache
_CHECKS = 4  # points in a training at which a poor trial may be pruned


class Objective:
    """1 less the validation score of what `train` would give."""

    def __init__(
        self, job: Job, deadline: Deadline, plain: list[Member], guesses: int, keep: int
    ) -> None:
        """`plain` are the members that `train` keeps."""
        self.job, self.deadline, self.guesses, self.keep = job, deadline, guesses, keep
        self._heads = [member for member in plain if member.spec.overhead]
        self._cache: dict[MemberSpec, tuple[float, Member]] = {}  # with its best trial's value
        self.cache({}, plain, PINNED)

    def __call__(self, params: dict[str, Any], trial: Trial) -> float:
        settings, moment = self.job.settings(params), self.deadline.moment
        guessed = trial.number < self.guesses
        monitor = Deadline(moment) if guessed else _Pruner(moment, trial)
        monitor.stopped = self.deadline.stopped  # in which case `plain` was cut short
        members = self.train(params, monitor)
        value = 1 - pipeline.assemble(members, self.job.validation, settings).validation_score
        trial.data["member_seconds"] = [member.seconds for member in members]
        if monitor.stopped:
            trial.state = "stopped"
        else:
            self.cache(params, members, PINNED if guessed else value)
        return value

    def train(self, params: dict[str, Any], deadline: Deadline) -> list[Member]:
        """The members of these settings. The deadline may cut some short, and the rest off."""
        specs = self._specs(params)
        members = {spec: self._cache[spec][1] for spec in specs if spec in self._cache}
        missing = [spec for spec in specs if spec not in members]
        # A pruner follows one network's curve, so that one trains alone, and first.
        watched = [
            own for own in missing if hasattr(own, "training") and isinstance(deadline, _Pruner)
        ][:1]
        for lot in watched, [spec for spec in missing if spec not in watched]:
            if not (deadline.stopped and members):
                monitor = deadline if lot is watched else Deadline(deadline.moment)
                trained = pipeline.cross_validate(lot, self.job.validation, monitor)
                members |= zip(lot, trained, strict=True)
                deadline.stopped |= monitor.stopped
        return [members[spec] for spec in specs if spec in members]

    def seconds_to_finish(self, trials: list[Trial], refit: bool = False) -> float:
        """How long it would take to have these trials' members in hand, and to refit them."""
        seconds: dict[MemberSpec, float] = {}
        for trial in trials:
            specs = self._specs(trial.params)
            seconds |= dict(zip(specs, trial.data["member_seconds"], strict=False))
        missing = sum(own for spec, own in seconds.items() if spec not in self._cache)
        one_fold = sum(seconds.values()) / len(self.job.validation.folds)
        return missing + REFIT_COST * refit * one_fold

    def cache(self, params: dict[str, Any], members: list[Member], value: float) -> None:
        """Keep these members for as long as their value is among the best."""
        for spec, member in zip(self._specs(params), members, strict=True):
            self._cache[spec] = min(value, self._cache.get(spec, (value,))[0]), member
        worst = sorted({value for value, _ in self._cache.values()})[: self.keep + 1][-1]
        self._cache = {spec: entry for spec, entry in self._cache.items() if entry[0] <= worst}

    def _specs(self, params: dict[str, Any]) -> list[MemberSpec]:
        """Unless a trial varies the encoder, it has the heads on it that `train` keeps."""
        specs = recipe(self.job.settings(params), self.job.task.profile)
        if params.keys() & keys(PretrainedSettings):
            return specs
        return [spec for spec in specs if not spec.overhead] + [own.spec for own in self._heads]


class _Pruner(Deadline):
    """Also stops a trial whose first network trails those of the others."""

    def __init__(self, moment: float, trial: Trial) -> None:
        super().__init__(moment)
        self.trial = trial

    def after_epoch(self, done: float, score: float) -> bool:
        # Checks fall at shares of the training, since trials differ in their number of epochs.
        while len(self.trial.scores) < min(int(done * _CHECKS), _CHECKS - 1) and not self.stopped:
            self.stopped = self.trial.should_stop(1 - score) and done < 1
        return self.stopped
