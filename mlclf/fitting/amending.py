"""Updating a model without its old rows: its members stay, and a linear one amends their logits.

The amendment's SVMs start from the model's own margins. So for an old label they learn only from
the rows that it gets wrong or is unsure of, and a label that the rows say nothing of stays as it
was. Each update adds its weights to those of the last, so a model gains one member at most.
"""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.fitting import carrying
from mlclf.fitting.members.svm import SvmSpec, fit_svms
from mlclf.fitting.mixing import log_loss
from mlclf.fitting.stages import Settings, SvmSettings
from mlclf.fitting.task import Task
from mlclf.fitting.validation import Validation
from mlclf.inference.calibration import Calibration, log_sum_exp
from mlclf.inference.cascade import Cascade
from mlclf.inference.model import Model, row_hashes
from mlclf.inference.scorers.amendment import AmendmentScorer, TermFrequencies
from mlclf.inference.scorers.tfidf import Tfidf, TfidfScorer
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

_LOGITS_A_MARGIN = 3.0
_CORRECTING_SLOPES = 1, 6  # never 0, so that a few corrected rows still count
_SVM = SvmSettings(label_aware=True)
_MOST_TERMS = 100_000  # of each view
_LEVEL_TEXTS, _FEWEST_FRESH = 200, 20
_NO_ROWS = -30.0  # the bias of a label that is only named so far


class Scaling(NamedTuple):
    """The new mix is the old one times `scale`, plus the SVMs' margins times `slopes`."""

    scale: float
    slopes: np.ndarray  # [labels]
    biases: np.ndarray  # [labels]
    normalization: float


def amend(model: Model, held: Validation, settings: Settings) -> Model:
    """The task's labels start with the model's own, in their order."""
    task, old = held.task, len(model.classes)
    _check_negatives(task.train.targets, old)
    counts = _label_counts(model, task.train.targets)
    by_fold = [_fit(model, own.task, settings).logits(own.held_out.corpus) for own in held.folds]
    # The model is too sure of any of its own training texts for them to judge it, if others can.
    is_new = ~model.trained_on(held.held_out.corpus.texts)
    rows = np.flatnonzero(
        is_new if is_new.sum() >= min(len(is_new), _FEWEST_FRESH) else is_new | True
    )
    fresh, margins = held.held_out.take(rows), np.concatenate(by_fold)[rows]
    mixed = np.pad(_mixed(model, fresh.corpus), [(0, 0), (0, margins.shape[1] - old)])
    scaling = _fit_scaling(model, mixed, margins, fresh.targets, exclusive=counts == (1, 1))
    scaling.biases[old:][task.train.targets.truth.sum(axis=0)[old:] == 0] = _NO_ROWS

    amendment = _added(_earlier(model), _fit(model, task, settings), scaling, settings)
    amendment.config["base_rows"] = base_rows(model)
    members = [scorer for scorer in model.scorers if scorer is not _earlier(model)]
    cascade = model.cascade and _extended_cascade(model, fresh.corpus, scaling, counts == (1, 1))
    amended = replace(
        model,
        settings=model.settings | asdict(settings.decisions),
        decisions=settings.decisions,
        taxonomy=task.taxonomy,
        label_counts=counts,
        scorers=[*members, amendment],
        calibration=_extended(model.calibration, len(members), scaling, counts == (1, 1)),
        cascade=cascade,
        training_rows=np.union1d(model.training_rows, row_hashes(task.train.corpus)),
        layout=task.layout,
        estimate=None,
    )
    alone = replace(amended.calibration, weights=np.ones(1), biases=scaling.biases)
    scores = alone.probabilities([scaling.scale * mixed + scaling.slopes * margins])
    return carrying.carry_over(
        model, amended, task, fresh, scores, bool(base_rows(model) and is_new[rows].all())
    )


def base_rows(model: Model) -> int:
    """How many it knows of the rows that it was first trained on. Format 1 knows none."""
    earlier = _earlier(model)
    return earlier.config["base_rows"] if earlier else len(model.training_rows)


def _earlier(model: Model) -> AmendmentScorer | None:
    return last if isinstance(last := model.scorers[-1], AmendmentScorer) else None


def _mixed(model: Model, corpus: Corpus) -> np.ndarray:
    return model.calibration.mix([scorer.logits(corpus) for scorer in model.scorers])


def _check_negatives(targets: Targets, old: int) -> None:
    yes, unjudged = targets.truth.sum(axis=0), targets.unjudged.sum(axis=0)
    for label in old + np.flatnonzero(((yes > 0) & (yes + unjudged == len(targets)))[old:]):
        raise InputError(
            f"No row is without the new label {targets.classes[label]!r}, so nothing shows where "
            "it ends. Add some rows that do not have it, or give the model's old rows too."
        )


def _label_counts(model: Model, targets: Targets) -> tuple[int, int]:
    """Its own range, widened by the rows that show it to be too narrow."""
    counts, (least, most) = np.diff(targets.truth.indptr), model.label_counts
    judged = np.diff(targets.unjudged.indptr) == 0
    return int(counts[judged].min(initial=least)), int(counts.max(initial=most))


def _fit(model: Model, task: Task, settings: Settings) -> AmendmentScorer:
    """Margins: to add to the model's own for its labels, and from nothing for the new ones."""
    (corpus, targets), old, seed = task.train, len(model.classes), settings.general.seed
    terms = _terms(_earlier(model), task, settings)
    x = terms.transform(corpus)
    emphasis = _emphasis(model, terms, x)
    x = (x @ emphasis).tocsr()
    scores = model.answer(corpus.texts).scores.clip(1e-6, 1 - 1e-6)
    starts = (special.logit(scores) - special.logit(model.rule.thresholds)) / _LOGITS_A_MARGIN
    # With no constant term, rows that lack a label cannot make it rarer everywhere.
    varying = (x @ sparse.diags_array(np.arange(x.shape[1]) < x.shape[1] - 1, dtype="f")).tocsr()
    weights = [fit_svms(varying, targets.first_labels(old), _SVM, seed, starts=starts)]
    if targets.classes[old:]:
        own = targets.only(np.arange(len(targets.classes)) >= old)
        weights.append(fit_svms(x, own, _SVM, seed, terms.of_names(task.names)[old:]))
    return AmendmentScorer.of(terms, (emphasis @ sparse.hstack(weights)).tocsr(), 32)


def _terms(earlier: AmendmentScorer | None, task: Task, settings: Settings) -> Tfidf:
    """The terms of these rows, after those of the earlier updates, which keep their places."""
    (spec,), texts = SvmSpec.specs(settings), task.train.corpus.texts
    vocabularies, columns = [], {}
    if earlier:
        least = settings.selection.min_count
        columns = {own.name: own.extended(texts, least) for own in earlier.tfidf.columns}
        for known in earlier.vocabularies:
            both = known.extended(task.vocabulary(known.view, settings.selection).keys)
            vocabularies.append(both.only(np.arange(len(both))[:_MOST_TERMS]))
    else:
        vocabularies = [task.vocabulary(view, settings.selection) for view in spec.views(task)]
    columns |= {own.name: own for own in spec.learn_columns(task) if own.name not in columns}
    ones = np.ones(sum(map(len, vocabularies)))
    return TermFrequencies(vocabularies, ones, list(columns.values()))


def _emphasis(model: Model, terms: Tfidf, x: sparse.csr_array) -> sparse.dia_array:
    """The idf of old and new rows together, scaled to give a text about unit length."""
    count, (old_rows, old_holders) = len(terms.idf), _old_counts(model, terms)
    holders = np.bincount(x.indices, minlength=x.shape[1])[:count] + old_holders
    idf = 1 + np.log((1 + x.shape[0] + old_rows) / (1 + holders))
    idf /= np.sqrt((x * x).mean(axis=0)[:count] @ idf**2 + 1e-9)
    return sparse.diags_array(np.append(idf, np.ones(x.shape[1] - count)), dtype=np.float32)


def _old_counts(model: Model, terms: Tfidf) -> tuple[float, np.ndarray]:
    """The old rows, and those that held each term, as far as its linear member's idf tells."""
    wide = next((own.tfidf for own in model.scorers if type(own) is TfidfScorer), None)
    if wide is None or not len(wide.idf):
        return 0, np.zeros(len(terms.idf))
    shares = np.exp(1 - wide.idf)
    rows = 3 / shares.min()  # its rarest terms had two, and the idf adds one
    by_view = np.split(shares * rows - 1, np.cumsum([len(own) for own in wide.vocabularies])[:-1])
    known = {
        v.view: (v, np.append(0, own)) for v, own in zip(wide.vocabularies, by_view, strict=True)
    }

    def holders(new: Vocabulary) -> np.ndarray:
        old, counts = known.get(new.view, (new, np.zeros(len(new) + 1)))
        return counts[Vocabulary(old.view, old.keys.astype(new.keys.dtype)).look_up(new.keys)]

    return rows, np.concatenate(list(map(holders, terms.vocabularies)))


def _fit_scaling(
    model: Model, mixed: np.ndarray, margins: np.ndarray, targets: Targets, exclusive: bool
) -> Scaling:
    """The likeliest slope for corrections, slope for new labels, and bias for each new one.

    The old mix is rescaled only where its labels no longer exclude each other.
    """
    old, before = len(model.classes), model.calibration
    is_new, freed = np.arange(mixed.shape[1]) >= old, before.exclusive and not exclusive
    levels = _levels(model, mixed)
    # The more the level varies, the steeper a new label must be to stand clear of it.
    level, reach = levels.mean(), _LOGITS_A_MARGIN + 2 * levels.std()
    values, weights = targets.values.toarray(), targets.weights()
    if exclusive:  # a softmax must be told of some label: where a row names none, the model does
        unnamed = ~values.any(axis=1)
        values[unnamed, :old] = special.softmax(mixed[unnamed, :old], axis=1)
        weights = targets.row_weights[:, None]

    def unpacked(numbers: np.ndarray) -> Scaling:
        scale, shift, correcting, learning = numbers[:4]
        biases = np.concatenate([np.full(old, shift), numbers[4:]])
        slopes = is_new * learning + ~is_new * correcting
        return Scaling(scale, slopes, biases, before.normalization)

    def cost(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        scale, slopes, biases, normalization = unpacked(numbers)
        logits = scale * mixed + slopes * margins + biases
        loss, errors, _ = log_loss(logits, values, weights, np.float64(normalization), exclusive)
        by_bias, by_slope = errors.sum(axis=0), (errors * margins).sum(axis=0)
        shared = np.sum(errors * mixed), *(a.sum() for a in (by_bias[:old], by_slope[:old]))
        gradient = np.array([*shared, by_slope[old:].sum(), *by_bias[old:]])
        gaps = (numbers - usual) / reach  # few rows leave the numbers near their usual values
        return loss + gaps @ gaps / 2, gradient + gaps / reach

    even = 0 if freed else level
    usual = np.array(
        [1, 2 - level if freed else 0, _LOGITS_A_MARGIN, reach, *[even] * is_new.sum()]
    )
    bounds: list[tuple[float | None, float | None]]
    bounds = [(0.2, 2), (None, None)] if freed else [(1, 1), (0, 0)]
    bounds += [_CORRECTING_SLOPES, (1, None), *[(None, None)] * is_new.sum()]
    return unpacked(optimize.minimize(cost, usual, jac=True, bounds=bounds).x)


def _added(
    earlier: AmendmentScorer | None, later: AmendmentScorer, scaling: Scaling, settings: Settings
) -> AmendmentScorer:
    """One scorer, in logits, for both."""
    weights = sparse.vstack([later.weights, later.arrays["intercepts"][None]]) * scaling.slopes
    if earlier:
        places = np.append(earlier.tfidf.places_in(later.tfidf), weights.shape[0] - 1)
        own = sparse.vstack([earlier.weights, earlier.arrays["intercepts"][None]]).tocoo()
        weights += sparse.coo_array(
            (own.data * scaling.scale, (places[own.row], own.col)), weights.shape
        )
    weights = sparse.csr_array(weights, dtype=np.float32)
    return AmendmentScorer.of(later.tfidf, weights, settings.general.precision)


def _extended_cascade(model: Model, corpus: Corpus, scaling: Scaling, exclusive: bool) -> Cascade:
    """The quick members' mix lies at another level, against which new labels must also stand."""
    assert model.cascade is not None
    old, sample = model.cascade.calibration, corpus.take(corpus.sample_rows(0, _LEVEL_TEXTS))
    quick = replace(model, scorers=[s for s in model.scorers if not s.slow], calibration=old)
    ours, theirs = (_levels(own, _mixed(own, sample)).mean() for own in (quick, model))
    shifts = np.full(len(scaling.biases), ours - theirs)
    # Where a softmax is given up, the old labels move to the whole mix's level instead.
    shifts[: len(old.biases)] = 0
    if old.exclusive and not exclusive:
        shifts = (shifts - (ours - theirs)) * scaling.scale
    scaling = scaling._replace(biases=scaling.biases + shifts, normalization=old.normalization)
    members = len(quick.scorers) - bool(_earlier(model))
    return replace(model.cascade, calibration=_extended(old, members, scaling, exclusive))


def _levels(model: Model, mixed: np.ndarray) -> np.ndarray:
    """For each text, the mixed logit at which one more label would have about an even chance."""
    share = 1 if model.calibration.exclusive else model.calibration.normalization
    return share * log_sum_exp(mixed[:, : len(model.classes)]).ravel().astype(float)


def _extended(old: Calibration, members: int, scaling: Scaling, exclusive: bool) -> Calibration:
    """For so many of its members and then the amendment."""
    weights = np.append(old.weights[:members] * scaling.scale, 1)
    biases = np.pad(old.biases * scaling.scale, (0, len(scaling.biases) - len(old.biases)))
    return Calibration(weights, biases + scaling.biases, scaling.normalization, exclusive)
