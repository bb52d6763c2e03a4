"""A ridge head on a frozen encoder, which starts from each text's likeness to the labels' names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlclf.data.targets import Targets
from mlclf.fitting.encoders.defaults import MOST_ROWS
from mlclf.fitting.members.spec import Fitted, MemberSpec
from mlclf.fitting.mixing import calibrate
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.ridge import Ridge
from mlclf.fitting.stages import Settings
from mlclf.fitting.task import Task
from mlclf.inference.quantization import Precision
from mlclf.inference.reader import Features
from mlclf.inference.scorers.base import Scorer
from mlclf.inference.scorers.pretrained import Head, PretrainedScorer
from mlclf.text.corpus import Corpus

MOST_LABELS = 5000
_MOST_CELLS = 20_000_000
_WEIGHING_ROWS = 2000
_ROWS_FOR_A_LAYER = 3000


@dataclass(frozen=True)
class PretrainedSpec(MemberSpec):
    depth: int  # 0 is the token table alone
    most_tokens: int
    precision: Precision
    hidden_layer: bool = False  # where there are rows enough for one

    @classmethod
    def specs(cls, settings: Settings) -> list[Self]:
        general, own = settings.general, settings.pretrained
        depths = sorted({0, own.encoder_depth})
        most_tokens = min(own.encoder_tokens, settings.text.max_tokens)
        accurate = settings.ensemble.preset == "accurate"
        return [
            cls(general.seed, depth, most_tokens, general.precision, accurate and depth > 0)
            for depth in depths
        ]

    @property
    def overhead(self) -> int:
        return 2 if self.depth else 1

    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        train = (task.labelled or task).train
        if len(train.corpus) > (most := min(MOST_ROWS, _MOST_CELLS // len(task.taxonomy.names))):
            # By hash, so that a fold and the refit take nearly the same rows, already encoded.
            train = train.take(np.argsort(train.corpus.fingerprints(), kind="stable")[:most])
        features = self.features(task, train.corpus)
        if self.hidden_layer and len(train.corpus) >= _ROWS_FOR_A_LAYER and not task.unseen.any():
            from mlclf.fitting.members.hidden_layer import fit_hidden_head  # it brings torch

            head = fit_hidden_head(features, train.targets, task.exclusive, self.seed)
            return Fitted(self.scorer(task, head), self)
        # A refit must be of the kind that was mixed, although it has more rows.
        head = _fit_head(features, train.targets, task)
        return Fitted(self.scorer(task, head), replace(self, hidden_layer=False))

    def logits(self, scorer: Scorer, task: Task, corpus: Corpus) -> np.ndarray:
        assert isinstance(scorer, PretrainedScorer)
        return scorer.head.logits(self.features(task, corpus))

    def features(self, task: Task, corpus: Corpus) -> Features:
        assert task.reading is not None
        return task.reading.features(corpus, self.depth, self.most_tokens)

    def scorer(self, task: Task, head: Head) -> Scorer:
        assert task.reading is not None
        reader = task.reading.reader(self.depth, self.most_tokens)
        return PretrainedScorer.of(reader, head, self.precision)


def _fit_head(features: Features, targets: Targets, task: Task) -> Head:
    """Likeness is the prior mean, and the ridge learns what it misses.

    So a rare label leans on its name, and a common one on its rows. How far likeness is to be
    trusted is found from leave-one-out answers.
    """
    ridge = Ridge(features.pooled, targets.row_weights)
    y, likeness = ridge.filled(targets), features.likeness.astype(np.float32).swapaxes(0, 1)
    penalty, weigh = ridge.best_penalty(y), _weigher(targets, task)
    news = [ridge.misses(own, penalty) for own in likeness]
    trust, *shared = weigh([y - ridge.misses(y, penalty), *news])
    slopes = np.outer(shared, np.ones(y.shape[1])).astype(np.float32)
    wanted = np.float32(trust) * y - np.einsum("kl,ktl->tl", slopes, likeness)
    weights, biases = ridge.solve(wanted, penalty)
    if (unseen := task.unseen).any():  # they have only their names, which no row overrules
        weights[:, unseen] = 0
        slopes[:, unseen] = weigh(list(likeness - likeness.mean(axis=1, keepdims=True)))[:, None]
        biases[unseen] = -(slopes * likeness.mean(axis=1)).sum(axis=0)[unseen]
    return Head(ridge.mean, weights, slopes, biases)


def _weigher(targets: Targets, task: Task) -> Callable[[list[np.ndarray]], np.ndarray]:
    """A function from several scores of the training cells to their weights in a logit."""
    rows, seen = slice(None, None, 1 + len(targets) // _WEIGHING_ROWS), ~task.unseen
    targets = targets.take(rows).only(seen)
    return lambda scores: (
        calibrate([own[rows][:, seen] for own in scores], targets, task.exclusive).weights
    )
