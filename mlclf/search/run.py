"""A search from start to end: check what was asked, follow the recipe, save and record."""

import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import moocore

from mlclf.catalog import DEFAULT_MODEL
from mlclf.classifier import TextClassifier, as_dev
from mlclf.data import Dataset
from mlclf.data.examples import Examples, Texts, as_dataset
from mlclf.errors import InputError, unknown
from mlclf.evaluation.metrics import turned
from mlclf.fitting import configuration, pipeline
from mlclf.fitting.validation import ENOUGH_ROWS, Validation
from mlclf.inference import storage
from mlclf.inference.model import Model
from mlclf.reports import write_report
from mlclf.reports.charts import FrontRow
from mlclf.search import constrained, default, journals, records, spaces, trials
from mlclf.search.constrained import Candidate
from mlclf.search.job import DEFAULT_SECONDS, Deadline, Job, Options, SwarmSettings
from mlclf.settings import check, keys, pick
from optimizers import JournalMismatchError, OptimizerError, Result, Step, Swarm

log = logging.getLogger(__name__)

_LIMITS = "max_size", "min_speed", "front"


class Found(NamedTuple):
    classifier: TextClassifier
    trials: Result | None  # of the default recipe
    history: list[Step]
    notes: list[str]  # what had to be cut


def search(
    texts: Texts,
    labels: Any,
    folder: str | os.PathLike[str],
    options: Options | None = None,
    *,
    dev: Any = None,
    model: str = DEFAULT_MODEL,
    **settings: Any,
) -> Found:
    """Search, and save the model with its records in `folder`. Given settings are never varied."""
    options, folder = options or Options(), Path(folder)
    deadline = Deadline(time.time() + _seconds(options))
    given, swarm = check_request(model, settings, options, folder)
    examples = Examples.of(texts, labels)
    enough = constrained.ENOUGH_ROWS if options.constrained else ENOUGH_ROWS
    held, resolved = pipeline.prepare(model, given, examples, as_dev(dev, examples), enough)
    job = Job(model, given, swarm, options, held, deadline)
    record = {"model": model, "options": asdict(options), "given": given, "data": _hash(held)}
    earlier = None if options.fresh else _earlier_result(folder, record)
    try:
        follow = _follow_constrained if options.constrained else _follow_default
        outcome = (_follow_paper if options.recipe == "paper" else follow)(job, folder, record)
    except JournalMismatchError:
        raise InputError(
            f"{folder} holds a search of other data, settings or space. "
            "Add --fresh to start again, or choose another folder."
        ) from None
    except OptimizerError as error:
        raise InputError(str(error)) from error

    result, history = outcome.trials, outcome.history
    if earlier and job.notes and earlier.model_.validation_score > outcome.model.validation_score:
        log.info("This run was cut short, so the earlier one's better model stays.")
        return Found(earlier, result, history, job.notes)

    _save(job, outcome.model, folder, record)  # so that a stop from here on loses little
    records.write_fitness(folder, history)
    found = _refit(job, outcome) if job.refits and not job.interrupted else outcome.model
    front = _save_front(job, outcome.front, folder)
    records.write_front(folder, front, resolved.decisions.metric)
    if front:
        log.info(f"{records.FRONT}.csv lists the best trades of score, size and speed.")
    classifier = _save(job, found, folder, record)
    _report(job, outcome, folder, front)
    found.warm_up()
    for note in job.notes:
        log.info(note)
    return Found(classifier, result, history, job.notes)


def check_request(
    model: str, settings: dict[str, Any], options: Options, folder: Path
) -> tuple[dict[str, Any], SwarmSettings]:
    """The model's and the swarm's settings, or an error before any work is done."""
    checked = check(settings, (*configuration.stages_of(model), SwarmSettings))
    given = {key: value for key, value in checked.items() if key not in keys(SwarmSettings)}
    swarm = pick(SwarmSettings, checked)
    try:
        Swarm([(0, 1)], **swarm.keywords())
    except OptimizerError as error:
        raise InputError(str(error)) from None
    if options.recipe == "paper":
        from mlclf.search import paper

        given = paper.complete(model, given)
        for name in "trials", "optimizer", "space", "jobs", "cluster", *_LIMITS:
            if getattr(options, name) != getattr(Options, name):
                option = name.replace("_", "-")
                raise InputError(
                    f"--{option} is for the default recipe; the paper's has no trials."
                )
    elif options.recipe != "default":
        raise unknown("recipe", options.recipe, ["default", "paper"])
    elif options.optimizer not in trials.OPTIMIZERS:
        raise unknown("optimizer", options.optimizer, trials.OPTIMIZERS)
    if options.constrained and given.get("preset") == "accurate":
        raise InputError("preset=accurate spends size and time, so it cannot go with a limit.")
    storage.check_destination(folder)
    records.claim(folder)
    if options.recipe == "paper" and (folder / records.JOURNAL).exists() and not options.fresh:
        raise InputError(f"{folder} holds another search's trials. Add --fresh to drop them.")
    return given, swarm


@dataclass
class _Outcome:
    model: Model  # as its validation texts saw it
    refit: Callable[[Deadline], Model]
    trials: Result | None
    history: list[Step]
    front: dict[int, Candidate] = field(default_factory=dict)  # by trial; `refit` updates them


def _follow_paper(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    from mlclf.search import paper

    model, swarm, record["swarm"] = paper.run(job)
    records.write_run(folder, record)
    for stale in records.JOURNAL, records.TRIALS, records.BEST:
        (folder / stale).unlink(missing_ok=True)
    return _Outcome(model, lambda _: model, None, swarm.history)


def _follow_default(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    model, members, result = default.run(job, *_resume(job, folder, record))
    _record_trials(job, folder, result, {})
    return _Outcome(
        model, partial(pipeline.refit, model, members, job.task), result, result.history
    )


def _follow_constrained(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    objective, front, result = constrained.run(job, *_resume(job, folder, record))
    best = max(front, key=lambda trial: front[trial].model.validation_score)
    _record_trials(job, folder, result, {"wide_size": front[best].wide_size})

    def refit(deadline: Deadline) -> Model:
        for trial in front:
            front[trial] = objective.refit(front[trial], deadline)
        log.info(pipeline.describe_score(front[best].model, job.validation))
        log.info(f"The model is {front[best].cost}.")
        return front[best].model

    return _Outcome(
        front[best].model, refit, result, result.history, front if job.options.front else {}
    )


def _resume(
    job: Job, folder: Path, record: dict[str, Any]
) -> tuple[spaces.Space, journals.Journal]:
    """The space and the journal: those of the search in the folder, unless this one is fresh."""
    space, path = spaces.space_of(job), folder / records.JOURNAL
    if job.options.fresh:
        path.unlink(missing_ok=True)
    elif path.exists():
        log.info(f"Going on from the trials in {folder}.")
    earlier = records.read_run(folder)
    if earlier.get("mlclf_search") == 1:
        journals.migrate(path, job, record["data"])
    if not earlier:
        records.write_run(folder, record)
    elif not (job.options.space or job.options.constrained or earlier["options"]["space"]):
        space = journals.space_in(path) or space
    return space, journals.Journal(path, journals.fingerprint(job, record["data"]))


def _record_trials(job: Job, folder: Path, result: Result, derived: dict[str, Any]) -> None:
    records.write_trials(folder, result, job.settings().decisions.metric)
    best = {"model": job.model, "seed": job.seed} | job.pinned | result.x | derived
    records.write_best(folder, best)


def _earlier_result(folder: Path, record: dict[str, Any]) -> TextClassifier | None:
    """The model in the folder, if an earlier run of this very search left it there."""
    earlier = records.read_run(folder)
    if "validation_score" not in earlier or records.request(earlier) != records.request(record):
        return None
    try:
        classifier = TextClassifier(record["model"], **record["given"])
        classifier.adopt(storage.load(folder, "cpu")[0])
    except InputError:
        return None
    return classifier if classifier.model_.validation_score == earlier["validation_score"] else None


def _save(job: Job, model: Model, folder: Path, record: dict[str, Any]) -> TextClassifier:
    classifier = job.classifier(model)
    classifier.save(folder)
    found = {"validation_score": model.validation_score, "settings": model.settings}
    records.write_run(folder, record | found | {"notes": job.notes})
    return classifier


def _save_front(job: Job, front: dict[int, Candidate], folder: Path) -> list[FrontRow]:
    """A refit changes sizes and speeds a little, so a model may have left the front."""
    values = [
        (-own.model.validation_score, own.cost.size, -own.cost.speed) for own in front.values()
    ]
    rows = []
    for trial in compress(front, moocore.is_nondominated(values) if front else ()):
        (model, _, cost, _), name = front[trial], f"{records.FRONT}/trial-{trial}"
        job.classifier(model).save(folder / name)
        figure = turned(model.decisions.metric, model.validation_score)
        rows.append(FrontRow(name, figure, cost.size, round(cost.speed)))
    return rows


def _report(job: Job, outcome: _Outcome, folder: Path, front: list[FrontRow]) -> None:
    """On texts that the model never saw. The folder must hold none of them."""
    corpus, targets = job.validation.folds[0].held_out
    caveat = "These are the validation texts that the search chose on, so the figures run high."
    write_report(
        folder / records.REPORT,
        {job.model: job.classifier(outcome.model)},
        as_dataset(corpus.texts, targets),
        title=f"Search for {job.model}",
        search=outcome.trials,
        history=outcome.history,
        notes=[caveat, *job.notes],
        quote_texts=False,
        front=front,
    )


def _refit(job: Job, outcome: _Outcome) -> Model:
    model, deadline = outcome.model, Deadline(job.deadline.moment)
    try:
        model = outcome.refit(deadline)
    except KeyboardInterrupt:
        deadline.stopped = True
    if deadline.stopped:
        job.notes.append("There was no time to train every member on the validation texts too.")
    return model


def _seconds(options: Options) -> float:
    if options.seconds is not None:
        if not options.seconds > 0:
            raise InputError(f"The time must be above 0 seconds; got {options.seconds}.")
        return options.seconds
    return DEFAULT_SECONDS if options.recipe == "default" and not options.trials else math.inf


def _hash(held: Validation) -> str:
    """Of the training rows, then those held out."""
    parts = held.task.train, held.held_out
    return Dataset.concatenate(
        as_dataset(own.corpus.texts, own.targets) for own in parts
    ).fingerprint()
