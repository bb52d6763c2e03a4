"""Linear support vector machines for many labels at once.

Dual coordinate descent on the squared hinge loss (Hsieh et al. 2008). A thread solves a block of
labels together, so that one pass over a text's terms serves them all.

A cell's target is the margin that it should reach, in 8 bits: `SURE` for a true label, `-SURE` for
a false one, less for a soft one, and 0 for one that was not judged, which is skipped.
"""

import math

import numpy as np

from mlclf.kernels.compiler import exact, parallel, serial
from mlclf.kernels.instructions import LANES, LINE, load, prange, prefetch, spread, store

BLOCK = LANES  # labels
SURE = 127


@serial
def _prior_variances(
    columns: np.ndarray, offsets: np.ndarray, targets: np.ndarray, holders: np.ndarray
) -> np.ndarray:
    """Of each weight, [terms, labels]: larger where a term shifts the label's odds."""
    together = np.zeros((len(holders), BLOCK), np.float32)
    positives, judged = np.zeros(BLOCK), np.zeros(BLOCK)
    for text in range(len(targets)):
        for label in range(BLOCK):
            judged[label] += targets[text, label] != 0
            if targets[text, label] > 0:
                positives[label] += 1
                for entry in range(offsets[text], offsets[text + 1]):
                    together[columns[entry], label] += 1
    prior, coverage = (positives + 0.5) / (judged + 1), judged / len(targets)
    for term, count in enumerate(holders):
        never_together = (1 + np.log1p(count)) ** 2
        for label in range(BLOCK):
            both, share = together[term, label], prior[label]
            together[term, label] = never_together
            if both:
                without = (count - both / coverage[label]) * coverage[label]
                odds = (both + share) / (max(without, 0) + 1 - share) * (1 - share) / share
                together[term, label] = (1 + abs(np.log(odds))) ** 2
    return together


@serial
def _descend(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    variances: np.ndarray,
    slacks: np.ndarray,
    weights: np.ndarray,
) -> None:
    duals = np.zeros((len(targets), BLOCK), np.float32)
    curvatures = np.zeros((len(targets), BLOCK), np.float32)
    margins, moves = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    for step, text in enumerate(order):
        # Texts come in random order, so the next two are fetched while this one is solved.
        soon, later = order[min(step + 1, len(order) - 1)], order[min(step + 2, len(order) - 1)]
        for entry in range(offsets[later], offsets[later + 1], LINE):
            prefetch(columns, entry)
            prefetch(values, entry)
        _prefetch_rows(duals, curvatures, later)
        for term in columns[offsets[soon] : offsets[soon + 1]]:
            _prefetch_rows(weights, variances, term)

        own = slice(offsets[text], offsets[text + 1])
        terms, entries = columns[own].view(np.uint32), values[own]
        dual, curvature = duals[text], curvatures[text]
        total = load(starts, text * BLOCK) if len(starts) else spread(0)
        for entry, term in enumerate(terms):
            total = total + spread(entries[entry]) * load(weights, term * BLOCK)
        store(margins, 0, total)
        if curvature[0] == 0:
            total = spread(0)
            for entry, term in enumerate(terms):
                total = total + spread(entries[entry] ** 2) * load(variances, term * BLOCK)
            store(curvature, 0, total)
        moved, slack = False, slacks[text]
        for label in range(len(moves)):
            target = np.float32(targets[text, label])
            sign = np.float32(target > 0) - np.float32(target < 0)
            shortfall = (
                sign * (target * np.float32(1 / SURE) - margins[label]) - slack * dual[label]
            )
            move = max(shortfall / (curvature[label] + slack), -dual[label])
            dual[label] += move
            moves[label] = sign * move
            moved |= move != 0
        steps = load(moves, 0)
        for entry in range(len(terms) if moved else 0):
            at = terms[entry] * BLOCK
            pull = spread(entries[entry]) * load(variances, at)
            store(weights, at, load(weights, at) + pull * steps)


@serial
def _prefetch_rows(first: np.ndarray, second: np.ndarray, row: int) -> None:
    for label in range(0, BLOCK, LINE):
        prefetch(first, row * BLOCK + label)
        prefetch(second, row * BLOCK + label)


@parallel
def fit_blocks(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    holders: np.ndarray,
    energy: np.ndarray,
    slacks: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fit `weights` [blocks, terms, BLOCK] to `targets` [blocks, texts, BLOCK] on a CSR matrix.

    The weights come in as their prior means. `order` lists the texts to visit, and a text's
    slack is 1 / 2C over its weight. Per term, `holders` counts its texts and `energy` is its mean
    square; both are empty for a plain SVM, which trusts all terms alike. The last term is the
    constant. `starts` has the targets' shape and adds to each margin, or has no texts.
    """
    for block in prange(len(weights)):
        if len(holders):
            variances = _prior_variances(columns, offsets, targets[block], holders)
            _rescale(variances, energy, weights[block])
        else:
            variances = _ones(weights.shape[1])
        wanted, begun, own = targets[block], starts[block], weights[block]
        _descend(values, columns, offsets, wanted, begun, order, variances, slacks, own)


@serial
def _ones(terms: int) -> np.ndarray:
    return np.ones((terms, BLOCK), np.float32)


@serial
def _rescale(variances: np.ndarray, energy: np.ndarray, means: np.ndarray) -> None:
    """Scale each label's variances to those of a plain SVM, then widen those with a prior mean."""
    total = np.full(BLOCK, 1e-9)
    for term in range(len(variances) - 1):
        for label in range(BLOCK):
            total[label] += energy[term] * variances[term, label]
    for term in range(len(variances) - 1):
        for label in range(BLOCK):
            variances[term, label] *= (4 if means[term, label] > 0 else 1) / total[label]
    variances[-1] = 1


@exact
@parallel
def multiply(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    weight_offsets: np.ndarray,
    product: np.ndarray,
) -> None:
    """Add CSR [texts, terms] times CSR [terms, labels] to the dense `product`."""
    for text in prange(len(product)):
        sums = product[text]
        for entry in range(offsets[text], offsets[text + 1]):
            value, term = values[entry], columns[entry]
            row = weights[weight_offsets[term] : weight_offsets[term + 1]]
            if len(row) == len(sums):  # a full row needs no index, and vectorises
                for label in range(len(row)):
                    sums[label] += value * row[label]
            else:
                targets = labels[weight_offsets[term] : weight_offsets[term + 1]]
                for index in range(len(row)):
                    sums[np.uint32(targets[index])] += value * row[index]


@exact
@parallel
def multiply_dense(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    product: np.ndarray,
) -> None:
    """The same with dense `weights`, each row times its scale. Rows are whole runs of `LANES`."""
    width = weights.shape[1]
    for text in prange(len(product)):
        for run in range(0, width, LANES):
            total = load(product, text * width + run)
            for entry in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
                term = np.uint32(columns[entry])
                value = spread(values[entry] * scales[term])
                total = total + value * load(weights, term * width + run)
            store(product, text * width + run, total)


@exact
@serial
def weigh(
    counts: np.ndarray, columns: np.ndarray, offsets: np.ndarray, idf: np.ndarray, length: float
) -> None:
    """Turn CSR counts into sublinear tf-idf in place, each row scaled to the given length."""
    for text in range(len(offsets) - 1):
        square = 1e-12
        for entry in range(offsets[text], offsets[text + 1]):
            repeats = math.log(np.float64(counts[entry])) if counts[entry] > 1 else 0.0
            counts[entry] = np.float32(1 + repeats) * idf[columns[entry]]
            square += np.float64(counts[entry] * counts[entry])
        scale = np.float32(length / np.sqrt(square))
        for entry in range(offsets[text], offsets[text + 1]):
            counts[entry] *= scale
