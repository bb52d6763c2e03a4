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

    # The report shows the model that has not seen the validation texts.
    honest = TextClassifier(model, **given).adopt(found, freeze=False)
    held_out = task.held_out
    truth = held_out.truth.toarray()
    names = label_lists(truth, truth.astype(float), task.classes)
    caveat = "These are the validation texts that the search chose on, so the figures run high."
    title, notes = f"Search for {model}", [caveat, *job.notes]
    write_report(
        folder / records.REPORT,
        {model: honest},
        list(held_out.corpus.texts),
        names,
        title=title,
        search=trials,
        history=history,
        notes=notes,
    )
    interrupted = trials is not None and trials.reason == "interrupted"
    if found.settings["refit"] and task.split_off and not interrupted:
        honest.save(folder)  # a stop during the refit then loses nothing
        found = _refit(job, found)
    classifier = TextClassifier(model, **given).adopt(found)
    classifier.save(folder)
    records.write_fitness(folder, history)
    records.write_run(folder, record | {"settings": found.settings, "notes": job.notes})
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
    return given, swarm


_Outcome = tuple[Model, Result | None, list[Step]]


def _follow_paper(job: Job, folder: Path, record: dict[str, Any]) -> _Outcome:
    from mlclf.search import paper

    model, swarm, record["swarm"] = paper.run(job)
    records.write_run(folder, record)
    for stale in records.TRIALS, records.BEST:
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
