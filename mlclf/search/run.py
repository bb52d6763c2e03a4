"""A search from start to end: check what was asked, follow the recipe, save and record."""

import hashlib
import logging
import math
import os
import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from mlclf import configuration, pipeline, storage
from mlclf.classifier import TextClassifier, as_texts
from mlclf.errors import InputError, unknown
from mlclf.model import Model
from mlclf.models import DEFAULT_MODEL
from mlclf.reports import write_report
from mlclf.search import default, records
from mlclf.search.job import DEFAULT_SECONDS, Deadline, Job, Options, SwarmSettings
from mlclf.settings import check, keys, pick
from mlclf.targets import label_lists
from mlclf.task import Task
from optimizers import JournalMismatchError, OptimizerError, Result, Step, Swarm

log = logging.getLogger(__name__)


class Found(NamedTuple):
    classifier: TextClassifier
    trials: Result | None  # of the default recipe
    history: list[Step]
    notes: list[str]  # what had to be cut


def search(
    texts: Iterable[str],
    labels: Any,
    folder: str | os.PathLike[str],
    options: Options | None = None,
    *,
    dev: tuple[Any, Any] | None = None,
    model: str = DEFAULT_MODEL,
    **settings: Any,
) -> Found:
    """Search, and save the model with its records in `folder`. Given settings are never varied."""
    options, folder = options or Options(), Path(folder)
    deadline = Deadline(time.time() + _seconds(options))
    given, swarm = check_request(model, settings, options, folder)
    task = pipeline.prepare(as_texts(texts), labels, dev and (as_texts(dev[0]), dev[1]), given)
    job = Job(model, given, swarm, options, task, deadline)
    record = {"model": model, "options": asdict(options), "given": given, "data": _hash(task)}
    earlier = None if options.fresh else _earlier_result(folder, record)
    try:
        follow = _follow_paper if options.recipe == "paper" else _follow_default
        found, trials, history = follow(job, folder, record)
    except JournalMismatchError:
        raise InputError(
            f"{folder} holds a search of other data, settings or space. "
            "Add --fresh to start again, or choose another folder."
        ) from None
    except OptimizerError as error:
        raise InputError(str(error)) from error

    if earlier is not None and job.notes and earlier.model_.merit > found.merit:
        log.info("This run was cut short, so the earlier one's better model stays.")
        return Found(earlier, trials, history, job.notes)

    unrefitted = TextClassifier(model, **given).adopt(found, freeze=False)
    _save(job, unrefitted, folder, record)  # so that a stop from here on loses little
    records.write_fitness(folder, history)
    _report(job, unrefitted, folder, trials, history)
    if found.settings["refit"] and task.split_off and not job.interrupted:
        found = _refit(job, found)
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
        Swarm([(0, 1)], **swarm.flight())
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


_Outcome = tuple[Model, Result | None, list[Step]]


def _follow_paper(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    from mlclf.search import paper

    model, swarm, record["swarm"] = paper.run(job)
    records.write_run(folder, record)
    for stale in records.JOURNAL, records.TRIALS, records.BEST:
        (folder / stale).unlink(missing_ok=True)
    return model, None, swarm.history


def _follow_default(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    space = default.space_of(job)
    if not (folder / records.RUN).exists():
        records.write_run(folder, record)
    if job.options.fresh:
        (folder / records.JOURNAL).unlink(missing_ok=True)
    pinned = {key: value for key, value in job.given.items() if key not in ("device", "seed")}
    request = repr((record["data"], job.model, job.seed, sorted(pinned.items())))
    fingerprint = hashlib.sha256(request.encode()).hexdigest()
    model, result = default.run(job, space, folder / records.JOURNAL, fingerprint)
    records.write_trials(folder, result, model.settings["metric"])
    records.write_best(folder, {"model": job.model, "seed": job.seed, **pinned, **result.x})
    return model, result, result.history


def _earlier_result(folder: Path, record: dict[str, Any]) -> TextClassifier | None:
    """The model in the folder, if an earlier run of this very search left it there."""
    earlier = records.read_run(folder)
    if "merit" not in earlier or records.request(earlier) != records.request(record):
        return None
    try:
        classifier = TextClassifier(record["model"], **record["given"])
        classifier.adopt(storage.load(folder)[0], freeze=False)
    except InputError:
        return None
    return classifier if classifier.model_.merit == earlier["merit"] else None


def _save(job: Job, classifier: TextClassifier, folder: Path, record: dict[str, Any]) -> None:
    classifier.save(folder)
    found = {"merit": classifier.model_.merit, "settings": classifier.model_.settings}
    records.write_run(folder, record | found | {"notes": job.notes})


def _report(
    job: Job, classifier: TextClassifier, folder: Path, trials: Result | None, history: list[Step]
) -> None:
    """On the validation texts, which the classifier must not have been refitted with."""
    corpus, truth = job.task.held_out.corpus, job.task.held_out.truth.toarray()
    caveat = "These are the validation texts that the search chose on, so the figures run high."
    write_report(
        folder / records.REPORT,
        {job.model: classifier},
        corpus.texts,
        label_lists(truth, truth.astype(float), job.task.classes),
        title=f"Search for {job.model}",
        search=trials,
        history=history,
        notes=[caveat, *job.notes],
    )


def _refit(job: Job, model: Model) -> Model:
    deadline = Deadline(job.deadline.moment)
    try:
        model = pipeline.refit(model, job.task, deadline)
    except KeyboardInterrupt:
        deadline.struck = True
    if deadline.struck:
        job.notes.append("There was no time to train every member on the validation texts too.")
    return model


def _seconds(options: Options) -> float:
    if options.seconds is not None:
        if not options.seconds > 0:
            raise InputError(f"The time must be above 0 seconds; got {options.seconds}.")
        return options.seconds
    return DEFAULT_SECONDS if options.recipe == "default" and not options.trials else math.inf


def _hash(task: Task) -> str:
    """Of the texts and labels, on both sides of the split."""
    digest = hashlib.sha256(repr(task.classes).encode())
    for corpus, truth in task.train, task.held_out:
        digest.update("\0".join(corpus.texts).encode(errors="surrogatepass"))
        digest.update(repr((truth.indptr.tolist(), truth.indices.tolist())).encode())
    return digest.hexdigest()
