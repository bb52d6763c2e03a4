"""A trial trains the model of some settings. Trials share the task, and members already trained."""

from typing import Any

from mlclf.fitting import pipeline
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.recipe import recipe
from mlclf.fitting.stages import Settings
from mlclf.search.job import Deadline, Job
from mlclf.search.trials import REFIT_COST
from optimizers import Trial

PINNED = -1.0  # a value that no trial beats, so that its members stay in the cache
_CHECKS = 4  # points in a training at which a poor trial may be pruned


class Objective:
    """1 less the validation score of what `train` would give."""

    def __init__(self, job: Job, deadline: Deadline, guesses: int, keep: int) -> None:
        self.job, self.deadline, self.guesses, self.keep = job, deadline, guesses, keep
        self.first_attempt: list[Member] = []  # stands in if the time ends before any trial does
        self._cache: dict[MemberSpec, tuple[float, Member]] = {}  # with its best trial's value

    def __call__(self, params: dict[str, Any], trial: Trial) -> float:
        settings, moment = self.job.settings(params), self.deadline.moment
        # The later guesses reuse the first one's networks, so no curve of theirs compares with it.
        monitor = Deadline(moment) if 0 < trial.number < self.guesses else _Pruner(moment, trial)
        members = self.train(settings, monitor)
        self.first_attempt = self.first_attempt or members
        value = 1 - pipeline.assemble(members, self.job.validation, settings).validation_score
        trial.data["member_seconds"] = [member.seconds for member in members]
        if monitor.stopped:
            trial.state = "stopped"
        else:
            self.cache(settings, members, PINNED if trial.number < self.guesses else value)
        return value

    def train(self, settings: Settings, deadline: Deadline) -> list[Member]:
        """The members of these settings. The deadline may cut one short, and the rest off."""
        members: list[Member] = []
        for spec in self._specs(settings):
            if spec in self._cache:
                members.append(self._cache[spec][1])
            elif not (deadline.stopped and members):
                members += pipeline.cross_validate([spec], self.job.validation, deadline)
        return members

    def seconds_to_finish(self, trials: list[Trial], refit: bool = False) -> float:
        """How long it would take to have these trials' members in hand, and to refit them."""
        seconds: dict[MemberSpec, float] = {}
        for trial in trials:
            specs = self._specs(self.job.settings(trial.params))
            seconds |= dict(zip(specs, trial.data["member_seconds"], strict=False))
        missing = sum(own for spec, own in seconds.items() if spec not in self._cache)
        one_fold = sum(seconds.values()) / len(self.job.validation.folds)
        return missing + REFIT_COST * refit * one_fold

    def cache(self, settings: Settings, members: list[Member], value: float) -> None:
        """Keep these members for as long as their value is among the best."""
        for spec, member in zip(self._specs(settings), members, strict=True):
            self._cache[spec] = min(value, self._cache.get(spec, (value,))[0]), member
        worst = sorted({value for value, _ in self._cache.values()})[: self.keep + 1][-1]
        self._cache = {spec: entry for spec, entry in self._cache.items() if entry[0] <= worst}

    def _specs(self, settings: Settings) -> list[MemberSpec]:
        return recipe(settings, self.job.task.profile)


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
