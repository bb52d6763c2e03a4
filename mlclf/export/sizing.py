"""The best student within a limit on size. A shape's size is known before it is trained."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mlclf.errors import InputError
from mlclf.export import deciding
from mlclf.export.artifacts import serialize, size_of
from mlclf.export.lessons import Rows
from mlclf.export.rules import Rules
from mlclf.export.student import KERNEL_SIZES, Course, Shape
from mlclf.export.tokenizer import Pieces
from mlclf.inference.baseline import quantiles
from mlclf.inference.calibration import Calibration
from mlclf.inference.model import Model
from mlclf.search.limits import describe_size
from optimizers import Integer, minimize

log = logging.getLogger(__name__)

_TRIALS, _TRIAL_EFFORT = 6, 0.25
_TOKENIZER_SHARE = 0.2  # of the limit, at most
_PAIRS_SHARE = 0.2  # of the limit, that the first guess leaves for pairs
_SMALLEST = Shape(vectors=32, dim=4, filters=4, piece_width=1, pairs=0, pair_width=1)
_SLACK = 1_000  # bytes, since the length of a number in the graph follows its value


def fit_tokenizer(pieces: Pieces, limit: int) -> Pieces:
    """As many of the commonest pieces as their share of the limit holds."""
    for share in 1, *np.geomspace(0.999, 0.01, 40):
        if len((fewer := pieces.first(share)).json) <= _TOKENIZER_SHARE * limit:
            break
    return fewer


class Budget:
    """The size of each shape of a course's students, against a limit."""

    def __init__(self, source: Model, course: Course, rows: Rows, limit: int) -> None:
        self.course, self.limit = course, limit
        self._label_bytes = np.min_scalar_type(course.labels - 1).itemsize
        smallest = serialize(source, course.untrained(_SMALLEST), _stand_in_rules(source, rows))
        self._rest = size_of(smallest) - self._weight_bytes(_SMALLEST) + _SLACK
        if (least := self.size(_SMALLEST)) > limit:
            raise InputError(
                f"No export of this model fits in {describe_size(limit)}. "
                f"The smallest takes {describe_size(least)}."
            )

    def size(self, shape: Shape) -> int:
        return self._rest + self._weight_bytes(shape)

    def filled(self, shape: Shape) -> Shape:
        """With as many pairs as there is room for."""
        room = self.limit - self.size(replace(shape, pairs=0))
        return replace(shape, pairs=max(0, room // self._term_bytes(shape.pair_width)))

    def _weight_bytes(self, shape: Shape) -> int:
        """A weight takes a byte, and a row's scale or a bias two."""
        pieces, pairs, _ = self.course.linear
        vectors = 2 + min(shape.vectors, self.course.most_vectors)
        rows = vectors + sum(KERNEL_SIZES) * shape.filters
        ids = len(self.course.pieces.tokens) * np.min_scalar_type(vectors - 1).itemsize
        head = (self.course.labels + 2) * len(KERNEL_SIZES) * shape.filters
        linear = len(pieces.worth) * self._term_bytes(shape.piece_width)
        linear += min(shape.pairs, len(pairs.worth)) * self._term_bytes(shape.pair_width)
        return rows * (shape.dim + 2) + ids + head + linear

    def _term_bytes(self, width: int) -> int:
        """Its slot, its scale, two forms of its idf, and a weight for each of its labels."""
        return 2 + 2 + 2 + min(width, self.course.labels) * (1 + self._label_bytes)


def best_shape(source: Model, budget: Budget, rows: Rows) -> Shape:
    """The default shape if it fits, or else the best of a few short trainings of those that do."""
    course, largest = budget.course, Shape()
    if budget.size(largest) <= budget.limit:
        return largest
    most_vectors = max(course.most_vectors, _SMALLEST.vectors)
    highest = asdict(replace(largest, vectors=most_vectors))
    space = {
        name: Integer(low, highest[name], log=True)
        for name, low in asdict(_SMALLEST).items()
        if name != "pairs"
    }

    def excess(sizes: dict[str, Any]) -> float:
        return budget.size(Shape(**sizes, pairs=0)) / budget.limit - 1

    def trial(sizes: dict[str, Any]) -> float:
        shape = budget.filled(Shape(**sizes))
        loss = deciding.loss(source, course.train(shape, _TRIAL_EFFORT), rows)
        log.info(f"Tried {', '.join(f'{k}={v}' for k, v in asdict(shape).items())}: {loss:.4f}.")
        return loss

    for guess in _shrinking(space):
        if excess(guess) <= -_PAIRS_SHARE:
            break
    found = minimize(
        trial, space, budget=_TRIALS, constraints=excess, guesses=[guess], seed=course.seed
    )
    return budget.filled(Shape(**found.x))


def _shrinking(space: dict[str, Integer]) -> Iterator[dict[str, int]]:
    """Points on the diagonal of the space, from its largest corner to its smallest."""
    for step in np.linspace(1, 0, 50):
        yield {name: round(own.low * (own.high / own.low) ** step) for name, own in space.items()}


def _stand_in_rules(source: Model, rows: Rows) -> Rules:
    """As large as tuned ones will be."""
    labels = len(source.classes)
    calibration = Calibration(np.arange(2.0), np.arange(labels), 0.5, source.label_counts == (1, 1))
    usual = quantiles(np.arange(len(rows.texts))) + np.arange(3, dtype=np.float32)[:, None]
    return Rules(calibration, source.rule, source.review, usual)
