"""The student: a Text-CNNM and a linear part, both over one tokenizer's ids."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from mlclf.data.targets import Targets
from mlclf.export.lessons import Rows, label_names, splice, teach
from mlclf.export.linear_part import Linear, Terms, fit_linear
from mlclf.export.tokenizer import PAD, Pieces
from mlclf.fitting import trainer
from mlclf.fitting.stages import TrainingSettings
from mlclf.fitting.task import label_texts
from mlclf.inference.model import Model
from mlclf.inference.scorers.base import Arrays
from mlclf.networks import base, feeds
from mlclf.networks.devices import seeded
from mlclf.networks.text_cnnm import TextCNNM, TextCNNMSettings
from mlclf.text.vocabulary import COMMON, UNKNOWN, Packed
from mlclf.threads import set_threads

KERNEL_SIZES = 1, 2, 3
SLOPE = 0.1
WIDEST = 16  # labels of a term
_PAD_ROW = UNKNOWN + 1  # among the vectors
_FEWEST_EPOCHS, _MOST_EPOCHS, _TEXTS_TO_SEE = 2, 10, 150_000


@dataclass(frozen=True)
class Shape:
    """The sizes of a student. A count beyond what there is means all."""

    vectors: int = 1 << 30  # pieces with a vector of their own
    dim: int = 64
    filters: int = 64
    piece_width: int = WIDEST  # labels of each piece, in the linear part
    pairs: int = 1 << 30
    pair_width: int = 4


class Student(NamedTuple):
    pieces: Pieces
    linear: Linear
    vector_rows: np.ndarray  # [ids] each piece's row among the network's vectors
    network: Arrays  # the weights of a `TextCNNM`


class Course:
    """The work that students of every shape share: the texts as ids, and the whole linear part."""

    def __init__(self, source: Model, rows: Rows, pieces: Pieces, seed: int) -> None:
        self.pieces, self.seed = pieces, seed
        self.labels, self.exclusive = len(source.classes), source.label_counts == (1, 1)
        # Only real rows and names choose the terms. Splices would make any passage look common.
        own = pieces.encode(rows.texts)
        voters = _joined(own, pieces.encode(label_names(source) * COMMON))
        terms = [Terms.learn(voters, order, len(pieces.tokens)) for order in (1, 2)]
        spliced = splice(source, rows.texts, seed)
        self.texts = _joined(own, pieces.encode(spliced))
        self.targets = Targets.concatenate([rows.targets, teach(source, spliced)])
        hints, width = pieces.encode(label_texts(source.taxonomy)), min(WIDEST, self.labels)
        self.linear = fit_linear(terms, self.texts, self.targets, hints, width, seed)

    @property
    def most_vectors(self) -> int:
        return len(self.pieces.tokens) - self.pieces.first_shared

    def untrained(self, shape: Shape) -> Student:
        return self._student(shape, self.network(shape))

    def train(self, shape: Shape, effort: float = 1.0) -> Student:
        """With less `effort`, the network makes that share of its steps."""
        network, rows = self.network(shape), len(self.targets)
        texts_seen = effort * np.clip(_TEXTS_TO_SEE, _FEWEST_EPOCHS * rows, _MOST_EPOCHS * rows)
        kept = min(rows, math.ceil(texts_seen))
        ids = self._vector_rows(shape)[self.texts.ids[: self.texts.offsets[kept]]]
        feed = feeds.TokenFeed([padded(Packed(ids, self.texts.offsets[: kept + 1]))], self.seed)
        examples = trainer.LabelledFeed(feed, self.targets.take(slice(kept)))
        settings = TrainingSettings(
            epochs=max(1, round(texts_seen / kept)),
            batch_size=128,
            rate=5e-3,
            vector_rate=2e-2,
            momentum=0.5,
            positive_weight=2.0,
            token_dropout=0.0,
        )
        set_threads()
        with seeded(self.seed):
            trainer.train(network, examples, None, self.exclusive, settings, self.seed)
        return self._student(shape, network)

    def _student(self, shape: Shape, network: TextCNNM) -> Student:
        pieces, pairs, intercepts = self.linear
        pieces = pieces.cut(len(pieces.worth), shape.piece_width)
        linear = Linear(pieces, pairs.cut(shape.pairs, shape.pair_width), intercepts)
        return Student(self.pieces, linear, self._vector_rows(shape), network.weights())

    def network(self, shape: Shape) -> TextCNNM:
        settings = TextCNNMSettings(KERNEL_SIZES, shape.filters, SLOPE, 0.1, 0.05)
        rows = int(self._vector_rows(shape).max()) + 1
        with seeded(self.seed), torch.no_grad():
            network = TextCNNM(settings, base.Shape((rows,), shape.dim, self.labels))
            network.head.bias[:] = torch.from_numpy(self.targets.prior_logits(self.exclusive))
        return network

    def _vector_rows(self, shape: Shape) -> np.ndarray:
        """The shared pieces of most worth to the linear part get a row; the rest are unknown."""
        worth, first = np.zeros(len(self.pieces.tokens)), self.pieces.first_shared
        worth[self.linear.pieces.terms.slots] = self.linear.pieces.worth
        best = first + np.sort(np.argsort(-worth[first:], kind="stable")[: shape.vectors])
        rows = np.full(len(worth), UNKNOWN, np.int32)
        rows[PAD], rows[best] = _PAD_ROW, _PAD_ROW + 1 + np.arange(len(best))
        return rows


def _joined(first: Packed, second: Packed) -> Packed:
    offsets = np.concatenate([first.offsets, first.offsets[-1] + second.offsets[1:]])
    return Packed(np.concatenate([first.ids, second.ids]), offsets)


def padded(texts: Packed) -> Packed:
    """Each text with a whole window of padding after it.

    More padding then brings no new window, so the maximum needs no mask to be free of the batch.
    """
    extra = max(KERNEL_SIZES)
    ids = np.insert(texts.ids, texts.offsets[1:].repeat(extra), _PAD_ROW)
    return Packed(ids, texts.offsets + extra * np.arange(len(texts.offsets)))
