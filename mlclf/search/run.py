"""A search from start to end: check what was asked, follow the recipe, save and record."""

import logging
import math
import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from mlclf.catalog import DEFAULT_MODEL
from mlclf.classifier import TextClassifier, as_dev
from mlclf.data import Dataset
from mlclf.data.examples import Examples, Texts, as_dataset
from mlclf.errors import InputError, unknown
from mlclf.fitting import configuration, pipeline
from mlclf.fitting.member import Member
from mlclf.fitting.validation import Validation
from mlclf.inference import storage
from mlclf.inference.model import Model
from mlclf.reports import write_report
from mlclf.search import default, journals, records
from mlclf.search.job import DEFAULT_SECONDS, Deadline, Job, Options, SwarmSettings
from mlclf.settings import check, keys, pick
from optimizers import JournalMismatchError, OptimizerError, Result, Step, Swarm

log = logging.getLogger(__name__)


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
    held, resolved = pipeline.prepare(model, given, examples, as_dev(dev, examples))
    job = Job(model, given, swarm, options, held, deadline)
    record = {"model": model, "options": asdict(options), "given": given, "data": _hash(held)}
    earlier = None if options.fresh else _earlier_result(folder, record)
    try:
        follow = _follow_paper if options.recipe == "paper" else _follow_default
        found, members, trials, history = follow(job, folder, record)
    except JournalMismatchError:
        raise InputError(
            f"{folder} holds a search of other data, settings or space. "
            "Add --fresh to start again, or choose another folder."
        ) from None
    except OptimizerError as error:
        raise InputError(str(error)) from error

    if (
        earlier is not None
        and job.notes
        and earlier.model_.validation_score > found.validation_score
    ):
        log.info("This run was cut short, so the earlier one's better model stays.")
        return Found(earlier, trials, history, job.notes)

    unrefitted = TextClassifier(model, **given).adopt(found)
    _save(job, unrefitted, folder, record)  # so that a stop from here on loses little
    records.write_fitness(folder, history)
    _report(job, unrefitted, folder, trials, history)
    if resolved.general.refit and held.split_off and not job.interrupted:
        found = _refit(job, found, members)
    classifier = TextClassifier(model, **given).adopt(found)
    _save(job, classifier, folder, record)
    for note in job.notes:
        log.info(note)
    return Found(classifier, trials, history, job.notes)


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
        for name in "trials", "optimizer", "space", "jobs", "cluster":
            if getattr(options, name) != getattr(Options, name):
                raise InputError(f"--{name} is for the default recipe; the paper's has no trials.")
    elif options.recipe != "default":
        raise unknown("recipe", options.recipe, ["default", "paper"])
    elif options.optimizer not in default.OPTIMIZERS:
        raise unknown("optimizer", options.optimizer, default.OPTIMIZERS)
    storage.check_destination(folder)
    records.claim(folder)
    if options.recipe == "paper" and (folder / records.JOURNAL).exists() and not options.fresh:
        raise InputError(f"{folder} holds another search's trials. Add --fresh to drop them.")
    return given, swarm


_Outcome = tuple[Model, list[Member], Result | None, list[Step]]


def _follow_paper(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    from mlclf.search import paper

    model, swarm, record["swarm"] = paper.run(job)
    records.write_run(folder, record)
    for stale in records.JOURNAL, records.TRIALS, records.BEST:
        (folder / stale).unlink(missing_ok=True)
    return model, [], None, swarm.history


def _follow_default(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    space, journal = default.space_of(job), folder / records.JOURNAL
    if job.options.fresh:
        journal.unlink(missing_ok=True)
    earlier = records.read_run(folder)
    if earlier.get("mlclf_search") == 1:
        journals.migrate(journal, job, record["data"])
    if not earlier:
        records.write_run(folder, record)
    elif not (job.options.space or earlier["options"]["space"]):
        space = journals.space_in(journal) or space
    fingerprint = journals.fingerprint(job, record["data"])
    model, members, result = default.run(job, space, journal, fingerprint)
    records.write_trials(folder, result, model.decisions.metric)
    records.write_best(folder, {"model": job.model, "seed": job.seed, **job.pinned, **result.x})
    return model, members, result, result.history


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


def _save(job: Job, classifier: TextClassifier, folder: Path, record: dict[str, Any]) -> None:
    classifier.save(folder)
    found = {
        "validation_score": classifier.model_.validation_score,
        "settings": classifier.model_.settings,
    }
    records.write_run(folder, record | found | {"notes": job.notes})


def _report(
    job: Job, classifier: TextClassifier, folder: Path, trials: Result | None, history: list[Step]
) -> None:
    """On texts that the classifier never saw. The folder must hold none of them."""
    corpus, targets = job.validation.folds[0].held_out
    caveat = "These are the validation texts that the search chose on, so the figures run high."
    write_report(
        folder / records.REPORT,
        {job.model: classifier},
        as_dataset(corpus.texts, targets),
        title=f"Search for {job.model}",
        search=trials,
        history=history,
        notes=[caveat, *job.notes],
        quote_texts=False,
    )


def _refit(job: Job, model: Model, members: list[Member]) -> Model:
    deadline = Deadline(job.deadline.moment)
    try:
        model = pipeline.refit(model, members, job.task, deadline)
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
