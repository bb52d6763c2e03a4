"""A trial trains the model of some settings. Trials share the task, and members already trained."""

import time
from typing import Any, NamedTuple

import numpy as np

from mlclf import models, pipeline
from mlclf.member import Member, Settings
from mlclf.search.job import Deadline, Job
from optimizers import Trial

FOREVER = -1.0  # a rank that no trial beats
_REFIT_COST = 1.2  # of the first training, since it has more texts and cuts them again
_CHECKS = 4  # points in a training at which a poor trial may be stopped


class Trained(NamedTuple):
    member: Member
    logits: np.ndarray  # on the validation texts
    seconds: float


class Workshop:
    """The objective of a search: 1 less the validation figure of what `train` would give."""

    def __init__(self, job: Job, deadline: Deadline, guesses: int, keep: int) -> None:
        self.job, self.deadline, self.guesses, self.keep = job, deadline, guesses, keep
        self.first_attempt: list[Trained] = []  # stands in if the time ends before any trial does
        self._shelf: dict[str, tuple[float, Trained]] = {}  # by plan, with its best trial's value

    def __call__(self, params: dict[str, Any], trial: Trial) -> float:
        settings, moment = self.job.settings(params), self.deadline.moment
        # The later guesses reuse the first one's networks, so no curve of theirs compares with it.
        watch = Deadline(moment) if 0 < trial.number < self.guesses else _Watch(moment, trial)
        trained = self.train(settings, watch)
        self.first_attempt = self.first_attempt or trained
        members, logits, _ = map(list, zip(*trained, strict=True))
        value = 1 - pipeline.assemble(members, self.job.task, settings, logits).merit
        trial.data["member_seconds"] = [part.seconds for part in trained]
        if watch.struck:
            trial.state = "stopped"
        else:
            self.shelve(settings, trained, FOREVER if trial.number < self.guesses else value)
        return value

    def train(self, settings: Settings, deadline: Deadline) -> list[Trained]:
        """The members of these settings. The deadline may cut one short, and the rest off."""
        trained: list[Trained] = []
        for plan in pipeline.plans(settings, self.job.task.profile):
            if (shelved := self._shelf.get(_key(plan))) is not None:
                trained.append(shelved[1])
            elif not (deadline.struck and trained):
                start, task = time.perf_counter(), self.job.task
                member = pipeline.train(plan, task, deadline)
                logits = member.logits(task.held_out.corpus)
                trained.append(Trained(member, logits, time.perf_counter() - start))
        return trained

    def seconds_to_finish(self, trials: list[Trial], refit: bool = False) -> float:
        """How long it would take to have these trials' members in hand, and to refit them."""
        seconds: dict[str, float] = {}
        for trial in trials:
            plans = pipeline.plans(self.job.settings(trial.params), self.job.task.profile)
            seconds |= dict(zip(map(_key, plans), trial.data["member_seconds"], strict=True))
        missing = sum(own for key, own in seconds.items() if key not in self._shelf)
        return missing + _REFIT_COST * refit * sum(seconds.values())

    def shelve(self, settings: Settings, trained: list[Trained], rank: float) -> None:
        """Keep these members for as long as their rank is among the best."""
        for plan, part in zip(
            pipeline.plans(settings, self.job.task.profile), trained, strict=True
        ):
            known = self._shelf.get(_key(plan), (rank,))[0]
            self._shelf[_key(plan)] = min(rank, known), part
        worst = sorted({rank for rank, _ in self._shelf.values()})[: self.keep + 1][-1]
        self._shelf = {key: entry for key, entry in self._shelf.items() if entry[0] <= worst}


def _key(plan: Settings) -> str:
    """What decides a member. A network's plan also carries the wide path's cost, to no effect."""
    unused = ("cost",) if models.find(plan["model"]).network_path else ()
    return repr({key: value for key, value in plan.items() if key not in unused})


class _Watch(Deadline):
    """Also stops a trial whose first network trails those of the others."""

    def __init__(self, moment: float, trial: Trial) -> None:
        super().__init__(moment)
        self.trial = trial

    def after_epoch(self, done: float, score: float) -> bool:
        # Checks fall at shares of the training, since trials differ in their number of epochs.
        while len(self.trial.scores) < min(int(done * _CHECKS), _CHECKS - 1) and not self.struck:
            self.struck = self.trial.should_stop(1 - score) and done < 1
        return self.struck
