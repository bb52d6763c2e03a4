"""How likely each row is to lack a label or to have a wrong one, given out-of-fold scores.

A score alone misleads. A rare label that the model misses looks like a gross error, and a missing
label like a small one. So a regression learns when the file gives a label, from the score and from
the row's other labels, through a noisy channel. The channel's two rates say how common each kind
of mistake is in this file.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, sparse, special

from mlclf.inference.answers import Answers

_LIKELIEST, _DRAWN = 4, 2  # of a row's labels, besides its own
# The judges learn from the wrong labels too, and so understate the odds against them.
_WRONG_LABEL_WEIGHT = 4
_RIDGE = 0.1


class Candidates(NamedTuple):
    """The cells that matter, and a sample of the rest that stands for them all."""

    rows: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    chosen: np.ndarray  # by the model
    given: np.ndarray  # by the file
    top_scores: np.ndarray  # of each one's row
    weights: np.ndarray  # how many cells each stands for

    @classmethod
    def of(
        cls, answers: Answers, given: np.ndarray, judged: np.ndarray, random: np.random.Generator
    ) -> Self:
        """From dense [rows, labels] arrays."""
        scores, chosen, count = answers.scores, answers.chosen, len(answers.classes)
        place = -min(_LIKELIEST, count)
        matter = given | chosen | (scores >= np.partition(scores, place, axis=1)[:, place, None])
        drawn = random.random(scores.shape) < _DRAWN / count
        rows, labels = cells = np.nonzero((matter | drawn) & judged)
        weights = np.where(matter[cells], 1, max(count / _DRAWN, 1))
        top_scores = scores.max(axis=1)[rows]
        return cls(rows, labels, scores[cells], chosen[cells], given[cells], top_scores, weights)


def odds_of_error(cells: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the odds that the file has it wrong, and the chance that its label applies."""
    logit, top = (
        special.logit(scores.astype(float).clip(1e-6, 1 - 1e-6))
        for scores in (cells.scores, cells.top_scores)
    )
    others = np.bincount(cells.rows, cells.given)[cells.rows] - cells.given
    first, affinity = cells.scores == cells.top_scores, _affinity(cells)
    # That a row has no other label speaks for a missing one, but is no excuse for a wrong one.
    context = affinity, others == 0, others == 1, first, first & (others == 0), top
    log_odds, _, dropped = _fit_channel([logit, *context], cells)
    missing = dropped * np.exp(log_odds)
    # Where rows have one label each, affinity gives the label away, so the score also speaks alone.
    channels = _fit_channel([logit], cells), _fit_channel([logit, affinity], cells)
    wrong = sum(added * np.exp(-own) for own, added, _ in channels)
    return np.where(cells.given, _WRONG_LABEL_WEIGHT * wrong, missing), special.expit(log_odds)


def _affinity(cells: Candidates) -> np.ndarray:
    """How much more often than its scores expect, in logs, a label goes with the row's others."""
    places = cells.rows, cells.labels
    given = sparse.csr_array((cells.given.astype(float), places))
    given.eliminate_zeros()
    expected = given.T @ sparse.csr_array((cells.scores * cells.weights, places))
    cell, other = given[cells.rows].nonzero()
    kept = other != cells.labels[cell]
    if not kept.any():
        return np.zeros(len(cells.rows))
    cell, pairs = cell[kept], (other[kept], cells.labels[cell[kept]])
    # Each row is left out of its own counts.
    seen = (given.T @ given).tocsr()[pairs] - cells.given[cell]
    due = expected.tocsr()[pairs] - (cells.scores * cells.weights)[cell]
    return np.bincount(cell, np.log((1 + seen) / (1 + due)), len(cells.rows))


def _fit_channel(features: list[np.ndarray], cells: Candidates) -> tuple[np.ndarray, float, float]:
    """Each cell's log-odds of truly applying, and the rates at which labels are added and dropped.

    The first feature is the score's logit. With few rows the fit stays near that.
    """
    x = np.column_stack([*features, np.ones(len(cells.rows))])
    spreads = np.where(x.std(axis=0) > 1e-6, x.std(axis=0), 1)
    x, start = x / spreads, np.eye(len(spreads))[0] * spreads

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, rates = parameters[:-2], special.expit(parameters[-2:])
        applies, (added, dropped) = special.expit(x @ slopes), rates
        gives = added + (1 - added - dropped) * applies
        errors = cells.weights * np.where(cells.given, -1 / gives, 1 / (1 - gives))
        loss = -cells.weights @ np.log(np.where(cells.given, gives, 1 - gives))
        # One imagined mistake of each kind keeps both rates above zero.
        loss += _RIDGE / 2 * np.sum((slopes - start) ** 2) - np.log(rates).sum()
        by_slope = (errors * (1 - added - dropped) * applies * (1 - applies)) @ x
        by_rate = np.array([errors @ (1 - applies), -errors @ applies]) * rates - 1
        return loss, np.append(by_slope + _RIDGE * (slopes - start), by_rate * (1 - rates))

    bounds = [(None, None)] * len(start) + [(-20, -2)] * 2
    first = np.append(start, [-8, -4])
    fitted = optimize.minimize(cost, first, jac=True, bounds=bounds, options={"maxiter": 60}).x
    added, dropped = special.expit(fitted[-2:])
    return (x @ fitted[:-2]).clip(-30, 30), added, dropped
