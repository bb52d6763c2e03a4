"""Linear SVMs for very many labels, each on the few texts that shortlist it.

A sparse matrix comes as the three arrays of its CSR form: values, columns and offsets.
"""

import numpy as np

from mlclf.kernels.compiler import exact, serial
from mlclf.kernels.instructions import LINE, prefetch

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]

# Lehmer's generator shuffles a label's texts, the same way on whichever thread it is solved.
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1
_TINY = np.float32(1e-30)  # so that only an untouched sum is 0
_SCANNED = 16  # a term with more weights than this for each listed label is searched instead


@exact
@serial
def best_products(
    left: Sparse, right: Sparse, width: int, best: np.ndarray, sizes: np.ndarray
) -> None:
    """For each row of a product of positive matrices, the `best` columns and their `sizes`.

    Both come in as zeros, which stay where a row has too few columns.
    """
    values, columns, offsets = left
    weights, targets, starts = right
    sums, touched = np.zeros(width, np.float32), np.empty(width + 1, np.uint32)
    last = best.shape[1] - 1
    for row in range(len(best)):
        count = 0
        for entry in range(offsets[row], offsets[row + 1]):
            value, inner = values[entry], columns[entry]
            for place in range(starts[inner], starts[inner + 1]):
                target = np.uint32(targets[np.uint64(place)])
                touched[count] = target
                count += int(sums[target] == 0)
                sums[target] += max(value * weights[np.uint64(place)], _TINY)
        own, own_sizes = best[row], sizes[row]
        for target in touched[:count]:
            size, place = sums[target], last
            sums[target] = 0
            if size > own_sizes[last]:
                while place and own_sizes[place - 1] < size:
                    own[place], own_sizes[place] = own[place - 1], own_sizes[place - 1]
                    place -= 1
                own[place], own_sizes[place] = target, size


@exact
@serial
def add_margins(
    x: Sparse, by_term: Sparse, width: int, listed: np.ndarray, margins: np.ndarray
) -> None:
    """Add [texts, terms] times sorted [terms, labels] to the `margins` of the `listed` labels.

    The constant, which comes after the terms, is left out.
    """
    values, columns, offsets = x
    weights, labels, starts = by_term
    places = np.zeros(width, np.int32)  # of the labels in a text's list, from 1
    for text in range(len(listed)):
        own, sums = listed[text], margins[text]
        for place in range(len(own)):
            places[own[place]] = place + 1
        for entry in range(offsets[text], offsets[text + 1]):
            if columns[entry] == len(starts) - 1:
                continue
            value, first, end = values[entry], starts[columns[entry]], starts[columns[entry] + 1]
            if end - first <= _SCANNED * len(own):
                for at in range(first, end):
                    found = places[np.uint32(labels[np.uint64(at)])]
                    if found:
                        sums[found - 1] += value * weights[at]
                continue
            for place in range(len(own)):
                near = _last_up_to(labels, first, end, own[place])
                if labels[near] == own[place]:
                    sums[place] += value * weights[near]
        for label in own:
            places[label] = 0


@serial
def _last_up_to(items: np.ndarray, first: int, end: int, wanted: int) -> int:
    """A binary search with no branch to mispredict."""
    span = end - first
    while span > 1:
        half = span >> 1
        first += half * (items[np.uint64(first + half)] <= wanted)
        span -= half
    return first


@serial
def fit_labels(
    x: Sparse,
    cells: Sparse,
    slacks: np.ndarray,
    by_label: Sparse,
    width: int,
    deviations: np.ndarray,
    own_parts: np.ndarray,
    passes: int,
    seed: int,
) -> None:
    """Dual coordinate descent on the squared hinge loss, for one label after another.

    `cells` [labels, texts] are the margins to reach. `by_label` [labels, terms] has the only
    weights that a label may use, which come in as their prior means and are fitted in place.
    For each of those, `deviations` is the prior's width, and `own_parts` is the part of the mean
    that one true text gave it. A text's slack is 1 / 2C over its weight.
    """
    targets, texts, text_offsets = cells
    weights, terms, term_offsets = by_label
    places = np.zeros(width, np.int32)  # of the terms among a label's own, from 1
    for label in range(len(text_offsets) - 1):
        rows = slice(text_offsets[label], text_offsets[label + 1])
        first, count = term_offsets[label], term_offsets[label + 1] - term_offsets[label]
        for place in range(count):
            places[terms[first + place]] = place + 1
        values, columns, offsets = own = _narrowed(x, texts[rows], places)
        wanted = targets[rows]
        starts = np.zeros(len(wanted), np.float32)
        for row in range(len(wanted)):
            for entry in range(offsets[row], offsets[row + 1]):
                at = first + columns[entry]
                # A true text starts from what the others said, as a new text would.
                starts[row] += values[entry] * (weights[at] - own_parts[at] * (wanted[row] > 0))
                values[entry] *= deviations[at]
        moves = _descend(own, count, starts, wanted, texts[rows], slacks, passes, seed)
        for place in range(count):
            places[terms[first + place]] = 0
            weights[first + place] += moves[place] * deviations[first + place]


@serial
def _narrowed(x: Sparse, texts: np.ndarray, places: np.ndarray) -> Sparse:
    """These rows with only the terms that have a place: few enough to stay in the cache."""
    values, columns, offsets = x
    room = 1
    for text in texts:
        room += offsets[text + 1] - offsets[text]
    own_values, own_columns = np.empty(room, np.float32), np.empty(room, np.uint32)
    ends, filled = np.zeros(len(texts) + 1, np.uint64), 0
    for row in range(len(texts)):
        soon = texts[min(row + 2, len(texts) - 1)]
        for ahead in range(offsets[soon], offsets[soon + 1], LINE):
            prefetch(columns, ahead)
            prefetch(values, ahead)
        for entry in range(np.uint64(offsets[texts[row]]), np.uint64(offsets[texts[row] + 1])):
            place = places[np.uint32(columns[entry])]
            own_columns[np.uint64(filled)], own_values[np.uint64(filled)] = place - 1, values[entry]
            filled += place != 0
        ends[row + 1] = filled
    return own_values, own_columns, ends


@serial
def _descend(
    x: Sparse,
    terms: int,
    starts: np.ndarray,
    targets: np.ndarray,
    texts: np.ndarray,
    slacks: np.ndarray,
    passes: int,
    seed: int,
) -> np.ndarray:
    """The weights to add to margins that begin at `starts`."""
    values, columns, offsets = x
    weights, duals = np.zeros(terms, np.float32), np.zeros(len(texts), np.float32)
    order, state = np.zeros(len(texts), np.int32), seed % (_MODULUS - 1) + 1
    for place in range(len(order)):
        order[place] = place
    for _ in range(passes):
        for place in range(len(order)):
            state = state * _MULTIPLIER % _MODULUS
            other = state * (place + 1) >> 31
            order[place], order[other] = order[other], order[place]
        for row in order:
            margin, curvature = starts[row], np.float32(0)
            for entry in range(offsets[row], offsets[row + 1]):
                margin += values[entry] * weights[columns[entry]]
                curvature += values[entry] * values[entry]
            sign, slack = 1 if targets[row] > 0 else -1, slacks[texts[row]]
            shortfall = sign * (targets[row] - margin) - slack * duals[row]
            move = max(shortfall / (curvature + slack), -duals[row])
            if move != 0:
                duals[row] += move
                step = np.float32(sign * move)
                for entry in range(offsets[row], offsets[row + 1]):
                    weights[columns[entry]] += step * values[entry]
    return weights
