"""Model format 2: a model as a description that JSON can hold, and named arrays."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from mlclf import catalog, settings
from mlclf.data.options import Layout
from mlclf.data.targets import Form
from mlclf.data.taxonomy import Taxonomy
from mlclf.inference.baseline import Baseline
from mlclf.inference.calibration import Calibration
from mlclf.inference.cascade import Cascade
from mlclf.inference.decisions import DecisionSettings, Review, Rule
from mlclf.inference.model import LearningCurve, Model
from mlclf.inference.scorers.base import Arrays, scorer_class
from mlclf.text.corpus import TextSettings
from mlclf.text.folding import Folding
from mlclf.text.vocabulary import Vocabulary

FORMAT = 2


@dataclass
class ScorerDescription:
    kind: str
    config: dict[str, Any]
    views: list[str]


@dataclass
class CascadeDescription:
    normalization: float
    most_doubt: float


@dataclass
class Description:
    taxonomy: Taxonomy
    form: Form
    label_counts: tuple[int, int]
    answer_counts: tuple[int, int]  # the fewest and the most labels that a text gets
    review: Review | None
    normalization: float
    validation_score: float
    estimate: float | None
    layout: Layout | None
    given: list[str]  # which of the settings its user gave
    settings: dict[str, Any]
    scorers: list[ScorerDescription]
    cascade: CascadeDescription | None = None
    calibrated: bool = True
    learning_curve: LearningCurve = ()
    shared: dict[str, str] = field(default_factory=dict)  # arrays stored under another's name


def flatten(model: Model, given: list[str]) -> tuple[dict[str, Any], Arrays]:
    arrays = {
        "mix": model.calibration.weights,
        "biases": model.calibration.biases,
        "thresholds": model.rule.thresholds,
        "training_rows": model.training_rows,
        **prefixed("folding/", model.folding.arrays()),
        **prefixed("baseline/", model.baseline.arrays() if model.baseline else {}),
    }
    scorers = []
    for index, scorer in enumerate(model.scorers):
        keys = {vocabulary.view: vocabulary.keys for vocabulary in scorer.vocabularies}
        arrays |= prefixed(f"{index}/own/", scorer.arrays) | prefixed(f"{index}/keys/", keys)
        scorers.append(ScorerDescription(scorer.kind, scorer.config, list(keys)))
    cascade = None
    if model.cascade is not None:
        quick = model.cascade.calibration
        arrays |= {"quick/mix": quick.weights, "quick/biases": quick.biases}
        cascade = CascadeDescription(quick.normalization, model.cascade.most_doubt)
    firsts: dict[int, str] = {}  # two heads hold one encoder
    shared = {n: first for n, a in arrays.items() if (first := firsts.setdefault(id(a), n)) != n}
    description = Description(
        taxonomy=model.taxonomy,
        form=model.form,
        label_counts=model.label_counts,
        answer_counts=(model.rule.least, model.rule.most),
        review=model.review,
        normalization=model.calibration.normalization,
        validation_score=model.validation_score,
        estimate=model.estimate,
        layout=model.layout,
        given=given,
        settings=model.settings,
        scorers=scorers,
        cascade=cascade,
        calibrated=model.calibrated,
        learning_curve=model.learning_curve,
        shared=shared,
    )
    contiguous = {name: np.require(arrays[name], requirements="C") for name in firsts.values()}
    return msgspec.to_builtins(description), contiguous


def restore(described: dict[str, Any], arrays: Arrays) -> tuple[Model, dict[str, Any]]:
    """The model, and the settings that its user gave."""
    description = msgspec.convert(described, Description)
    arrays = arrays | {name: arrays[first] for name, first in description.shared.items()}
    names, (least, most) = description.taxonomy.names, description.answer_counts
    if not len(set(names)) == len(names) == len(arrays["thresholds"]):
        raise ValueError("its labels do not match its weights")
    if not 0 <= least <= most:
        raise ValueError(f"a text cannot get from {least} to {most} labels")
    scorers = []
    for index, scorer in enumerate(description.scorers):
        vocabularies = [Vocabulary(view, arrays[f"{index}/keys/{view}"]) for view in scorer.views]
        own = unprefixed(f"{index}/own/", arrays)
        scorers.append(scorer_class(scorer.kind)(scorer.config, vocabularies, own))
    record, exclusive = description.settings, description.label_counts == (1, 1)
    catalog.find(record["model"])
    cascade = None
    if (gate := description.cascade) is not None:
        quick = arrays["quick/mix"], arrays["quick/biases"], gate.normalization, exclusive
        cascade = Cascade(Calibration(*quick), gate.most_doubt)
    model = Model(
        settings={key: tuple(v) if isinstance(v, list) else v for key, v in record.items()},
        text=settings.restore(TextSettings, record),
        folding=Folding.restore(unprefixed("folding/", arrays)),
        decisions=settings.restore(DecisionSettings, record),
        taxonomy=description.taxonomy,
        form=description.form,
        label_counts=description.label_counts,
        scorers=scorers,
        calibration=Calibration(
            arrays["mix"], arrays["biases"], description.normalization, exclusive
        ),
        rule=Rule(arrays["thresholds"], least, most),
        validation_score=description.validation_score,
        training_rows=arrays["training_rows"],
        layout=description.layout,
        estimate=description.estimate,
        review=description.review,
        baseline=Baseline.restore(unprefixed("baseline/", arrays)),
        cascade=cascade,
        calibrated=description.calibrated,
        learning_curve=description.learning_curve,
    )
    known = record | {"taxonomy": description.taxonomy}
    return model, {key: known[key] for key in description.given}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
