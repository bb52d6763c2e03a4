"""Training from an earlier model: again if its rows are at hand, and else by amending it."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from mlclf.data import Dataset, Layout
from mlclf.data.examples import Examples, as_dataset
from mlclf.data.labels import as_text
from mlclf.data.targets import Form, Targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError, listed
from mlclf.fitting import amending, configuration, pipeline, validation
from mlclf.fitting.configuration import Given
from mlclf.fitting.prevalence import representative_weights
from mlclf.fitting.task import Part, Task, make_task
from mlclf.inference.decisions import DecisionSettings
from mlclf.inference.model import Model, row_hashes
from mlclf.settings import keys

log = logging.getLogger(__name__)

_MOST_OF_ITS_ROWS = 0.9
_FAR_MORE_ROWS = 5  # times its own, beside which those would add little
_FREE_SETTINGS = {"taxonomy", "seed", "device", *keys(DecisionSettings)}


def update(
    model: Model, name: str, given: Given, changed: Given, examples: Examples, dev: Examples | None
) -> Model:
    """`given` are all the checked settings, and `changed` those of them that are given anew."""
    if not examples.texts:
        raise InputError("An update needs some labelled texts.")
    taxonomy = model.taxonomy.revised(changed.get("taxonomy") or Taxonomy([]))
    renamed = [taxonomy.spelt(label) for label in model.classes]
    old = len(set(renamed))
    taxonomy, targets = _targets(examples, taxonomy)
    is_old = model.trained_on(examples.texts)
    targets = _left_open(targets, old, is_old, examples, model.label_counts == (1, 1))
    layout = _layout(model.layout, examples.layout)
    examples = examples._replace(labels=targets, row_weights=None, layout=layout)
    given = {**given, "taxonomy": taxonomy}
    if weights := given.get("label_weights"):
        given["label_weights"] = _renamed(weights, taxonomy)
    if review := model.review:
        by_label = (_renamed(own, taxonomy) for own in (review.label_precision, review.label_below))
        review = replace(review, label_precision=next(by_label), label_below=next(by_label))

    if _can_start_again(model, examples.texts, targets.first_labels(old)):
        log.info("These rows hold all that the model learnt from, or far more, so it trains anew.")
        if (
            (file := given.get("unlabelled"))
            and "unlabelled" not in changed
            and not Path(file).exists()
        ):
            log.info(f"Training without its unlabelled texts, since {file} is gone.")
            del given["unlabelled"]
        trained = pipeline.fit(*pipeline.prepare(name, given, examples, dev), review)
    else:
        _check_amendable(model, {"model": name, **changed}, merges=old < len(renamed))
        log.info(f"Without its old rows, the model is amended: {_news(targets, is_old, old)}.")
        trained = _amended(replace(model, review=review), given, examples, dev)
    return replace(trained, form=_form(model.form, taxonomy, examples.texts, targets))


def _amended(model: Model, given: Given, examples: Examples, dev: Examples | None) -> Model:
    seed = given.get("seed", 0)
    task = make_task(examples, model.text, given["taxonomy"], seed)
    # These few rows cannot show that a parent always has a child; they can only fail to.
    exhausted = [name for name in task.taxonomy.exhausted if name in model.taxonomy.exhausted]
    task.taxonomy = replace(task.taxonomy, exhausted=exhausted)
    rows = Part(model.read(task.train.corpus.texts), task.train.targets)  # in its own folding
    weights = representative_weights(model, rows)
    task.train = Part(rows.corpus, replace(rows.targets, row_weights=weights))
    # Only the linear member's settings matter now, and files that others name may be gone.
    stages = {key for stage in configuration.stages_of("linear") for key in keys(stage)}
    kept = {key: value for key, value in {**model.settings, **given}.items() if key in stages}
    settings = configuration.resolve("linear", kept, task.profile)
    held = _held_out(task, dev, len(model.classes))
    amended = amending.amend(model, held, settings)
    if amended.baseline and held.split_off:
        # Rows gathered for a new label do not show its usual rate, so `drift` must not expect one.
        amended.baseline.label_rates[len(model.classes) :] = np.nan
    return amended


def _held_out(task: Task, dev: Examples | None, old: int) -> validation.Validation:
    """Texts labelled before a new label existed would teach that it never applies."""
    if dev:
        held = validation.given(task, dev)
        in_rows, in_dev = (
            own.targets.truth.sum(axis=0)[old:] > 0 for own in (task.train, held.held_out)
        )
        if not (lacking := np.flatnonzero(in_rows & ~in_dev)).size:
            return held
        name = task.train.targets.classes[old + lacking[0]]
        log.info(f"The validation texts are not used, since none has the new label {name!r}.")
    return validation.split_off(task, 5)


def _targets(examples: Examples, taxonomy: Taxonomy) -> tuple[Taxonomy, Targets]:
    """Under the model's labels and then the new ones. Its numbers may come from a file as text."""
    if not isinstance(examples.labels, Dataset):
        return examples.to_learn(taxonomy)
    own = {as_text(label): label for label in taxonomy.names}
    taxonomy, targets = examples.to_learn(replace(taxonomy, names=list(own)))
    names = [own.get(label, label) for label in taxonomy.names]
    return replace(taxonomy, names=names), replace(targets, classes=names)


def _left_open(
    targets: Targets, old: int, is_old: np.ndarray, examples: Examples, exclusive: bool
) -> Targets:
    """Silence is no "no" where a list of names cannot have had a label in mind.

    Old rows were labelled before a new label existed, unless some of them have it. They still
    count against it if the new rows do not. New rows that name no old label speak of no old one.
    """
    asked = getattr(examples.labels, "asked", None) or [None] * len(targets)
    listed = np.array([own is None for own in asked]) & (targets.form in ("lists", "names"))
    is_new = np.arange(len(targets.classes)) >= old
    repeats = Counter(examples.texts)  # a new row may have the text of an old one
    is_lone = np.array([repeats[text] == 1 for text in examples.texts])
    in_old, in_new = (rows.astype(int) @ targets.truth for rows in (is_old & is_lone, ~is_old))
    silent = _cells(listed & is_old, is_new & (in_old == 0) & (in_new <= np.sum(~is_old) / 2))
    if not in_new[:old].any():
        silent += _cells(listed & ~is_old, ~is_new)
    named = np.diff(targets.truth.indptr) > 0
    if exclusive and np.diff(targets.truth.indptr).max() == 1:  # one label then rules out the rest
        everything = np.ones_like(is_new)
        return replace(targets, unjudged=(targets.unjudged + silent) > _cells(named, everything))
    return replace(targets, unjudged=targets.unjudged + silent)


def _cells(rows: np.ndarray, labels: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(rows[:, None]) @ sparse.csr_array(labels[None])


def _can_start_again(model: Model, texts: list[str], targets: Targets) -> bool:
    """Whether training on these rows alone would lose nothing much of what the model knows."""
    if not amending.base_rows(model):
        return not model.calibrated  # it knew only the labels' names
    share = np.isin(model.training_rows, row_hashes(model.read(texts))).mean()
    enough = share >= _MOST_OF_ITS_ROWS or len(texts) >= _FAR_MORE_ROWS * len(model.training_rows)
    has_label = targets.truth.sum(axis=0) > 0
    return bool((share == 1 and targets.judged.all()) or (enough and has_label.all()))


def _check_amendable(model: Model, changed: Given, merges: bool) -> None:
    wishes = [
        f"{key}={value}"
        for key, value in changed.items()
        if key not in _FREE_SETTINGS and value != model.settings.get(key)
    ]
    if wishes := wishes + ["merging its labels"] * merges:
        raise InputError(
            f"The model must be trained anew for {wishes[0]}. Give its old rows too; or if it is "
            "from a release that kept no record of them, train without --from."
        )


def _layout(old: Layout | None, new: Layout | None) -> Layout | None:
    return replace(old, feature_columns=new.feature_columns) if old and new else old or new


def _renamed(by_label: dict[str, float], taxonomy: Taxonomy) -> dict[str, float]:
    return {taxonomy.spelt(label): value for label, value in by_label.items()}


def _form(old: Form, taxonomy: Taxonomy, texts: list[str], targets: Targets) -> Form:
    """A single name can stand for its parents, but cannot hold an answer of several labels."""
    if old != "names":
        return old
    rows = set(as_dataset(texts, targets).labels)
    return "lists" if any(taxonomy.most_specific(list(row))[1:] for row in rows) else "names"


def _news(targets: Targets, is_old: np.ndarray, old: int) -> str:
    new = list(map(str, targets.classes[old:]))
    return f"{np.sum(~is_old):,} new rows, and " + (
        f"the new labels {listed(new)}" if new else "no new label"
    )
