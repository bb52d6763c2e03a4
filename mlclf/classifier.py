"""`TextClassifier`: the scikit-learn face of every model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from mlclf.catalog import DEFAULT_MODEL
from mlclf.data.examples import Examples, Texts, as_texts
from mlclf.data.options import Layout
from mlclf.data.targets import in_form
from mlclf.evaluation import evaluate as evaluation
from mlclf.evaluation.metrics import turned
from mlclf.fitting import configuration, pipeline, retuning, updating
from mlclf.inference import storage
from mlclf.inference.answers import Answers
from mlclf.inference.decisions import DecisionSettings
from mlclf.inference.model import Model
from mlclf.settings import check, keys
from mlclf.text.notes import note_unread


class TextClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of texts. `settings` takes the keys that `mlclf models NAME` lists.

    It holds only the settings that it was given. The others adapt to the data in `fit`. Wherever
    a method takes texts and labels, it also takes a `Dataset` alone.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        model_: The trained `Model`; `model_.settings` has every setting that it used.
    """

    # scikit-learn would take any argument that is not called X or y for metadata to route.
    __metadata_request__fit: ClassVar = {"texts": UNUSED, "labels": UNUSED}
    __metadata_request__score: ClassVar = {"texts": UNUSED, "labels": UNUSED}
    __metadata_request__predict: ClassVar = {"texts": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"texts": UNUSED}
    __metadata_request__decision_function: ClassVar = {"texts": UNUSED}

    def __init__(self, model: str = DEFAULT_MODEL, **settings: Any) -> None:
        self.model = model
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"model": self.model, **self._settings}

    def set_params(self, **params: Any) -> Self:
        model = params.pop("model", self.model)
        configuration.check(model, params)
        self.model, self._settings = model, self._settings | params
        return self

    def fit(
        self, texts: Texts, labels: Any = None, dev: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from lists of names, single names, or a 0/1 matrix with NaN for not judged.

        `dev` is validation texts and their labels. Without it some are split off. With no texts
        at all, it learns from the names in the setting `taxonomy`.
        """
        given = configuration.check(self.model, self._settings)
        examples = Examples.of(texts, labels, sample_weight)
        return self.adopt(pipeline.train(self.model, given, examples, as_dev(dev, examples)))

    def adopt(self, model: Model) -> Self:
        """Become the face of a trained model."""
        self.model_, self.classes_ = model, np.array(model.classes)
        return self

    def answer(self, texts: Texts) -> Answers:
        """Scores, labels and flags, all in one pass."""
        model = trained(self)
        return model.answer(as_texts(texts, model.layout))

    def predict(self, texts: Texts) -> Any:
        """Each text's labels, in the form that `fit` was given."""
        model, lists, cut = trained(self), [], 0
        for answers in model.stream(as_texts(texts, model.layout)):
            lists += answers.labels
            cut += int(answers.cut.sum())
        note_unread(len(lists), cut)
        if model.form == "names":  # a parent is likelier than its child, but says less
            lists = list(map(model.taxonomy.most_specific, lists))
        return in_form(lists, model.classes, model.form)

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """Calibrated probabilities, [texts, classes]."""
        return self.answer(texts).scores

    def decision_function(self, texts: Texts) -> np.ndarray:
        """Their log-odds. Of two single names, only the second's, as scikit-learn expects."""
        log_odds = special.logit(self.predict_proba(texts).astype(float).clip(1e-30, 1 - 1e-9))
        return (
            log_odds[:, 1] if log_odds.shape[1] == 2 and self.model_.form == "names" else log_odds
        )

    def score(self, texts: Texts, labels: Any = None, sample_weight: Any = None) -> float:
        """The `metric` setting's figure, micro-F1 by default. Hamming loss is given as 1 - loss."""
        model = trained(self)
        totals = evaluation.tally(model, examples_for(model, texts, labels, sample_weight)).totals
        return turned(model.decisions.metric, float(totals.figure(model.decisions.metric)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        model = trained(self)
        kept = model.settings.keys() - {"device"} | {"taxonomy"}
        storage.save(model, (key for key in self._settings if key in kept), Path(folder))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        settings = "".join(f", {key}={value!r}" for key, value in self._settings.items())
        return f"TextClassifier({self.model!r}{settings})"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def make_classifier(name: str = DEFAULT_MODEL, /, **settings: Any) -> TextClassifier:
    """An unfitted classifier. A wrong name or setting is refused now, and not in `fit`."""
    name = settings.pop("model", name)
    configuration.check(name, settings)
    return TextClassifier(name, **settings)


def load(folder: str | os.PathLike[str], device: str = "auto") -> TextClassifier:
    """The classifier in a folder written by `save`, `mlclf train` or `mlclf search`."""
    model, given = storage.load(Path(folder), device)
    if device != "auto":
        given["device"] = device
    return TextClassifier(model.settings["model"], **given).adopt(model)


def evaluate(
    classifier: TextClassifier, texts: Texts, labels: Any = None, sample_weight: Any = None
) -> dict[str, Any]:
    """The overall figures by name, with `texts`, `unseen_labels` and `per_label`.

    Where labels have parents, there is `per_level` too.
    """
    model = trained(classifier)
    examples = examples_for(model, texts, labels, sample_weight)
    return evaluation.summarize(model, evaluation.tally(model, examples))


def retune(
    classifier: TextClassifier,
    texts: Texts,
    labels: Any = None,
    min_precision: float | None = None,
    *,
    label_precision: Mapping[Any, float] | float | str | None = None,
    review: bool = True,
    **settings: Any,
) -> dict[str, Any]:
    """Tune the classifier's thresholds on these texts, in place, and say what it then answers.

    With `min_precision`, off-topic texts and answers too unsure for it are marked for review.
    `label_precision` asks the same of every label by itself, or of those that it maps. A rule for
    review that it already has is retuned too, or dropped if `review` is false. `settings` may be
    `metric`, `min_labels`, `max_labels` and `label_weights`. Its training texts are skipped.
    """
    model, changed = trained(classifier), check(settings, [DecisionSettings])
    decisions, examples = replace(model.decisions, **changed), examples_for(model, texts, labels)
    target = retuning.review_target(model, min_precision, label_precision, review)
    retuned, summary = retuning.retune(model, examples, decisions, target)
    classifier.set_params(**changed).adopt(retuned)
    return summary


def update(
    classifier: TextClassifier,
    texts: Texts,
    labels: Any = None,
    dev: Any = None,
    sample_weight: Any = None,
    **settings: Any,
) -> TextClassifier:
    """A new classifier, with this one's settings, columns, taxonomy and precision for review.

    The rows may bring new labels. If its old rows are among them it is trained anew; if not, it
    keeps what it knew and learns from these too.
    """
    model, kept = trained(classifier), classifier.get_params()
    name = settings.pop("model", kept.pop("model"))
    changed = configuration.check(name, settings)
    takes = {key for stage in configuration.stages_of(name) for key in keys(stage)} - {"taxonomy"}
    kept = {key: value for key, value in kept.items() if key in takes}
    given = configuration.check(name, kept) | changed
    examples = examples_for(model, texts, labels, sample_weight)
    updated = updating.update(model, name, given, changed, examples, as_dev(dev, examples))
    if "label_weights" in given:
        given["label_weights"] = updated.decisions.label_weights
    return TextClassifier(name, **given | {"taxonomy": updated.taxonomy}).adopt(updated)


def trained(classifier: TextClassifier) -> Model:
    check_is_fitted(classifier)
    return classifier.model_


def examples_for(model: Model, texts: Texts, labels: Any, row_weights: Any = None) -> Examples:
    return Examples.of(texts, labels, row_weights, model.layout or Layout())


def as_dev(dev: Any, like: Examples) -> Examples | None:
    """From a `Dataset`, or a pair of texts and labels."""
    if dev is None:
        return None
    given = dev if isinstance(dev, tuple | list) else [dev]
    return Examples.of(*given, like=like.layout or Layout())  # type: ignore[misc]
