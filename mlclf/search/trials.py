"""A trial trains the model of some settings. Trials share the task, and members already trained."""

import time
from typing import Any, NamedTuple

import numpy as np

from mlclf import configuration, pipeline
from mlclf.member import Member, Settings
from mlclf.search.job import Deadline, Job
from optimizers import Trial

_CHECKS = 4  # points in a training at which a poor trial may be stopped


class Trained(NamedTuple):
    member: Member
    logits: np.ndarray  # on the validation texts
    seconds: float


class Workshop:
    """The objective of a search: 1 less the validation figure of what `train` would give."""

    def __init__(self, job: Job, deadline: Deadline, keep: int) -> None:
        self.job, self.deadline, self.keep = job, deadline, keep
        self.first_attempt: list[Trained] = []  # stands in if the time ends before any trial does
        self._shelf: dict[str, tuple[float, Trained]] = {}  # by plan, with its best trial's value

    def __call__(self, params: dict[str, Any], trial: Trial) -> float:
        settings, watch = self.settings(params), _Watch(self.deadline.moment, trial)
        trained = self.train(settings, watch)
        self.first_attempt = self.first_attempt or trained
        members, logits, _ = map(list, zip(*trained, strict=True))
        value = 1 - pipeline.assemble(members, self.job.task, settings, logits).merit
        trial.data["training_seconds"] = sum(part.seconds for part in trained)
        if watch.struck:
            trial.state = "stopped"
        else:
            self._shelve(settings, trained, value)
        return value

    def settings(self, params: dict[str, Any]) -> dict[str, Any]:
        job = self.job
        return configuration.resolve(job.model, job.given | params, job.task.profile)

    def train(self, settings: Settings, deadline: Deadline) -> list[Trained]:
        """The members of these settings. The deadline may cut one short, and the rest off."""
        trained: list[Trained] = []
        for plan in pipeline.plans(settings):
            if (shelved := self._shelf.get(repr(plan))) is not None:
                trained.append(shelved[1])
            elif not (deadline.struck and trained):
                start, task = time.perf_counter(), self.job.task
                member = pipeline.train(plan, task, deadline)
                logits = member.logits(task.held_out.corpus)
                trained.append(Trained(member, logits, time.perf_counter() - start))
        return trained

    def seconds_to_train(self, trial: Trial) -> float:
        """How long it would take to have this trial's members in hand."""
        plans = pipeline.plans(self.settings(trial.params))
        in_hand = all(repr(plan) in self._shelf for plan in plans)
        return 0.0 if in_hand else trial.data["training_seconds"]

    def _shelve(self, settings: Settings, trained: list[Trained], value: float) -> None:
        """Keep the members of the first trial and of the best others."""
        rank = value if self._shelf else -1.0
        for plan, part in zip(pipeline.plans(settings), trained, strict=True):
            known = self._shelf.get(repr(plan), (rank,))[0]
            self._shelf[repr(plan)] = min(rank, known), part
        worst = sorted({rank for rank, _ in self._shelf.values()})[: self.keep + 1][-1]
        self._shelf = {key: entry for key, entry in self._shelf.items() if entry[0] <= worst}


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
