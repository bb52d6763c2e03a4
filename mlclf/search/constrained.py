"""Searching under limits on size and speed, or for the whole front of score, size and speed.

Here a trial is the very model that will be saved: there is no ensemble of trials, and a refit
replaces each member. The wide path takes whatever room the other members leave.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from mlclf.errors import InputError
from mlclf.fitting import cascade, pipeline
from mlclf.fitting.cross_validation import Member, cross_validate
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.members.svm import SvmSpec
from mlclf.fitting.recipe import recipe
from mlclf.inference import storage
from mlclf.inference.baseline import LEXICON_BYTES, Familiarity
from mlclf.inference.model import Model
from mlclf.search import spaces, trials
from mlclf.search.job import Deadline, Job
from mlclf.search.journals import Journal
from mlclf.search.limits import Cost
from mlclf.search.spaces import Space
from optimizers import InfeasibleError, Result, Trial

ENOUGH_ROWS = 1200  # held out; one trial wins all, so luck must not decide which

_TIMED_TEXTS = 2000
_ROOM_TRIES = 3
_BASELINE_SHARE = 0.1  # of a limit on size, at the most, for the terms that the baseline counts
_OVERHEAD, _EACH_LABEL, _EACH_ROW = 16_000, 40, 4  # about the bytes that are no member's


class Candidate(NamedTuple):
    model: Model
    members: list[Member]
    cost: Cost
    wide_size: int | None  # the room that its wide path was given


class Objective:
    """1 less the validation score; for a front, the logarithms of size and of time too."""

    def __init__(self, job: Job, deadline: Deadline) -> None:
        self.job, self.deadline = job, deadline
        self.candidates: dict[int, Candidate] = {}  # by trial, of those that may yet be kept
        corpus = job.task.train.corpus
        self._timed_texts = corpus.take(corpus.sample_rows(job.seed, _TIMED_TEXTS)).texts
        self._familiarity = None  # a smaller one, where the usual would crowd out the weights
        if (room := _BASELINE_SHARE * (job.options.limits.max_size or math.inf)) < LEXICON_BYTES:
            least = job.settings().selection.min_count
            self._familiarity = Familiarity.learn(corpus, least, job.seed, room / LEXICON_BYTES)

    def __call__(self, params: dict[str, Any], trial: Trial) -> float | tuple[float, ...]:
        monitor = Deadline(self.deadline.moment)
        self.candidates[trial.number] = model, _, cost, wide_size = self.train(params, monitor)
        trial.state = "stopped" if monitor.stopped else trial.state
        trial.constraints = self.job.options.limits.excesses(cost)
        trial.data |= cost._asdict() | {"wide_size": wide_size}
        loss = 1 - model.validation_score
        return (
            (loss, math.log(cost.size), -math.log(cost.speed)) if self.job.options.front else loss
        )

    def train(self, params: dict[str, Any], monitor: Deadline) -> Candidate:
        job, settings = self.job, self.job.settings(params)
        specs = recipe(settings, job.task.profile)
        if settings.pretrained.min_gain == 1:  # these would be dropped after their training
            specs = [spec for spec in specs if not spec.overhead]
        member_of = functools.cache(lambda spec: cross_validate([spec], job.validation, monitor)[0])

        def build(wide_size: int | None) -> tuple[Model, list[Member]]:
            members = [member_of(_with_room(spec, wide_size)) for spec in specs]
            members = cascade.worth_keeping(members, job.validation, settings)
            model = pipeline.cascaded(members, job.validation, settings)
            if model.baseline and self._familiarity:
                model.baseline = replace(model.baseline, familiarity=self._familiarity)
            chosen = {"wide_size": wide_size} if wide_size else {}
            return replace(model, settings=model.settings | chosen), members

        room, limit = settings.svm.wide_size, job.options.limits.max_size
        others = [spec for spec in specs if not isinstance(spec, SvmSpec)]
        if limit and "wide_size" not in job.given and others != specs:
            rows, labels = job.task.train.targets.values.shape
            left = limit - _OVERHEAD - _EACH_LABEL * labels - _EACH_ROW * rows
            taken = sum(member_of(spec).scorer.size for spec in others)
            room = max(1, min(room or limit, left - taken))
        return self._fitted_in(room, build)

    def refit(self, candidate: Candidate, deadline: Deadline) -> Candidate:
        """With every member trained on all rows, if there is time and the limits still hold."""
        scorer_of = functools.cache(lambda spec: spec.fit(self.job.task, deadline).scorer)

        def build(wide_size: int | None) -> tuple[Model, list[Member]]:
            scorers = [scorer_of(_with_room(own.spec, wide_size)) for own in candidate.members]
            return replace(candidate.model, scorers=scorers), candidate.members

        if deadline.after_step(0):
            return candidate
        again = self._fitted_in(candidate.wide_size, build)
        return (
            again
            if self.job.options.limits.allow(again.cost) and not deadline.stopped
            else candidate
        )

    def _fitted_in(
        self, room: int | None, build: Callable[[int | None], tuple[Model, list[Member]]]
    ) -> Candidate:
        """The model that `build` makes, with less room for its wide path if it is too large."""
        limit, given = self.job.options.limits.max_size, self.job.given
        model, members = build(room)
        for _ in range(_ROOM_TRIES if room and limit and "wide_size" not in given else 0):
            assert room and limit
            if (excess := storage.size(model, given) - limit) <= 0 or room == 1:
                break
            room = max(1, room - excess - 100)
            model, members = build(room)
        return Candidate(model, members, Cost.of(model, given, self._timed_texts), room)


def run(job: Job, space: Space, journal: Journal) -> tuple[Objective, dict[int, Candidate], Result]:
    """The models of the front by trial, best first. With one objective, that is one model."""
    objective, seen = Objective(job, job.deadline.share(1 - trials.TO_SAVE)), list[Trial]()

    def seconds_to_finish(result: Result) -> float:
        seen[:] = result.trials
        front, known = _front(result), objective.candidates
        objective.candidates = {t.number: known[t.number] for t in front if t.number in known}
        refit = job.refits * trials.REFIT_COST / len(job.validation.folds)
        return sum(trial.seconds * (refit + (trial.number not in known)) for trial in front)

    guesses = spaces.small_guesses(space)
    try:
        result = trials.run(
            job, objective, objective.deadline, seconds_to_finish, space, guesses, journal
        )
    except InfeasibleError:
        raise InputError(_nothing_fits(job, seen)) from None
    kept: dict[int, Candidate] = {}
    for trial in _front(result):
        if trial.number in objective.candidates:
            kept[trial.number] = objective.candidates[trial.number]
        elif kept and (job.interrupted or job.deadline.left < trial.seconds):
            job.notes.append(f"There was no time to train trial {trial.number} of the front again.")
        else:  # it ran on a worker, or before the search was resumed
            again = objective.train(trial.params, Deadline(math.inf))
            kept |= {trial.number: again} if job.options.limits.allow(again.cost) else {}
    if not kept:
        raise InputError("The best trial is too slow when timed again. Run it on an idle machine.")
    return objective, kept, result


def _front(result: Result) -> list[Trial]:
    found = [own.trial for own in result.front] if result.objectives > 1 else [result.best_trial]
    return [trial for trial in found if trial is not None]


def _with_room(spec: MemberSpec, wide_size: int | None) -> MemberSpec:
    if not isinstance(spec, SvmSpec):
        return spec
    return replace(spec, svm=replace(spec.svm, wide_size=wide_size))


def _nothing_fits(job: Job, seen: list[Trial]) -> str:
    nearest = min((trial for trial in seen if trial.values), key=lambda trial: trial.violation)
    settings = " ".join(f"{key}={value}" for key, value in nearest.params.items())
    return (
        f"No model was {job.options.limits}. The nearest of {len(seen)} trials had "
        f"{Cost(nearest.data['size'], nearest.data['speed'])}, with {settings}."
    )
