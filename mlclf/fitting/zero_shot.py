"""A model from the labels' names and descriptions alone, and any unlabelled texts."""

import numpy as np
from scipy import special

from mlclf.errors import InputError
from mlclf.fitting import thresholds
from mlclf.fitting.encoders.defaults import TRAINING_WORK, layer_work
from mlclf.fitting.members.pretrained import PretrainedSpec
from mlclf.fitting.ridge import Ridge
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import Rule
from mlclf.inference.reader import Features
from mlclf.inference.scorers.base import Scorer
from mlclf.inference.scorers.pretrained import Head
from mlclf.text.corpus import Corpus

# The weights of the two likenesses, by the table and by the layers. Their sum deviates by about 1.
_TABLE_SLOPES, _LAYER_SLOPES = (0.0, 4.8), (2.6, 3.4)
_USUAL_SUM = 3.0  # taken off, where there are no texts to show each label's own
_FEWEST_TEXTS, _MOST_TEXTS = 100, 4000
_ROUNDS, _SHARPNESS, _NEIGHBOURS, _PENALTY = 2, 4.0, 0.7, 1.0
_BIAS, _NORMALIZATION = -1.0, 0.5  # a second label must both be alike and be near the first


def check(task: Task, settings: Settings) -> None:
    if settings.pretrained.pretrained == "none":
        raise InputError(
            "With no labelled rows, a model needs an encoder to read the labels' names. "
            "Give rows, or use the default model with pretrained=auto."
        )
    for name, words in zip(task.taxonomy.names, task.names.texts, strict=True):
        if not words:
            raise InputError(f"The label {name!r} has no row, and no words. Give it a description.")


def fit(task: Task, settings: Settings) -> tuple[list[Scorer], Calibration, Rule]:
    specs, labels = PretrainedSpec.specs(settings), len(task.taxonomy.names)
    heads = [_by_names(task, spec, labels) for spec in specs]
    pool = _pool(task, specs[-1])
    if len(pool) >= _FEWEST_TEXTS:
        heads = _adapted(heads, [spec.features(task, pool) for spec in specs])
    else:
        heads[0].biases[:] = -_USUAL_SUM
    scorers = [spec.scorer(task, head) for spec, head in zip(specs, heads, strict=True)]
    calibration = Calibration(np.ones(len(heads)), np.full(labels, _BIAS), _NORMALIZATION, False)
    no_scores = np.empty((0, labels))
    rule = thresholds.tune(no_scores, task.train.targets, settings.decisions, task.label_counts)
    return scorers, calibration, rule


def _by_names(task: Task, spec: PretrainedSpec, labels: int) -> Head:
    size = spec.features(task, task.train.corpus).pooled.shape[1]
    slopes = np.outer(_LAYER_SLOPES if spec.depth else _TABLE_SLOPES, np.ones(labels))
    return Head(np.zeros(size), np.zeros((size, labels)), slopes, np.zeros(labels))


def _pool(task: Task, spec: PretrainedSpec) -> Corpus:
    """As many of the unlabelled texts as there is time to read."""
    assert task.reading is not None
    tokens = min(task.profile.length + 2, spec.most_tokens)
    work = tokens * max(spec.depth, 1) * layer_work(task.reading.encoder.width)
    pool = task.train.corpus.like(task.unlabelled)
    most = int(np.clip(TRAINING_WORK / work, _FEWEST_TEXTS, _MOST_TEXTS))
    return pool.take(pool.sample_rows(task.seed, most))


def _adapted(heads: list[Head], features: list[Features]) -> list[Head]:
    """Each label's likeness is centred on these texts, and then spread to the texts near them.

    A ridge learns the likeliest labels. Its leave-one-out answer for a text is what the others say
    of it, and that is added to the text's own likeness.
    """
    logits = [head.logits(own) for head, own in zip(heads, features, strict=True)]
    by_names = sum(own - own.mean(axis=0) for own in logits)
    spread = np.std(by_names) + 1e-6
    heads = [
        head._replace(slopes=head.slopes / spread, biases=-own.mean(axis=0) / spread)
        for head, own in zip(heads, logits, strict=True)
    ]
    ridge = Ridge(features[-1].pooled, np.ones(len(logits[0]), np.float32))
    current = by_names = np.asarray(by_names / spread, np.float32)
    for _ in range(_ROUNDS):
        y = special.softmax(_SHARPNESS * current / (current.std() + 1e-6), axis=1)
        y -= y.mean(axis=0)
        votes = y - ridge.misses(y, _PENALTY)
        scales = 1 / np.sqrt(votes.std(axis=0) + 1e-9)  # or common labels would swallow rare ones
        scales *= _NEIGHBOURS / (np.std(votes * scales) + 1e-9)
        current = by_names + votes * scales
    weights, _ = ridge.solve(y * scales, _PENALTY)
    heads[-1] = heads[-1]._replace(mean=ridge.mean, weights=weights)
    spread = current.std() + 1e-6
    return [
        Head(own.mean, own.weights / spread, own.slopes / spread, own.biases / spread)
        for own in heads
    ]
