"""How far a figure could move on other texts: bootstrap intervals, and a paired test.

Every figure here is a function of sums over texts. So a resample is a weight for each text, and
one sparse product gives the sums of many resamples.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.evaluation.metrics import f1, jaccard

FIGURES = ("micro_f1", "macro_f1", "jaccard", "subset_accuracy", "hamming_loss")
RESAMPLES = 1000

_BLOCK_CELLS = 2_000_000  # weights drawn at a time


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Comparison(NamedTuple):
    difference: Estimate
    p_value: float


def intervals(truth: sparse.csr_array, chosen: sparse.csr_array) -> dict[str, Estimate]:
    """Each of `FIGURES` with its percentile interval, from two boolean [texts, labels] matrices."""
    return _estimates(*_bootstrap(_counts(truth, chosen)))


def paired_test(
    truth: sparse.csr_array, first: sparse.csr_array, second: sparse.csr_array
) -> dict[str, Comparison]:
    """The second model's figures less the first's, on the same texts.

    The interval comes from resampling both models' answers together. The p-value is two-sided,
    from swapping their answers at random, which stays right when they differ on few texts.
    """
    a, b = _counts(truth, first), _counts(truth, second)
    (value_a, resampled_a), (value_b, resampled_b) = _bootstrap(a), _bootstrap(b)
    observed, texts, gaps = value_b - value_a, truth.shape[0], b - a
    random, as_large = np.random.default_rng(0), np.zeros(len(FIGURES))
    for size in _blocks(a):
        moved = gaps @ random.integers(2, size=(texts, size), dtype=np.uint8)
        chance = _figures(_sums(b) - moved, texts) - _figures(_sums(a) + moved, texts)
        as_large += np.sum(np.abs(chance) >= np.abs(observed) - 1e-12, axis=1)
    differences = _estimates(observed, resampled_b - resampled_a)
    p_values = ((as_large + 1) / (RESAMPLES + 1)).tolist()
    return {n: Comparison(differences[n], p) for n, p in zip(FIGURES, p_values, strict=True)}


def _counts(truth: sparse.csr_array, chosen: sparse.csr_array) -> sparse.csr_array:
    """A column for each text: its Jaccard, whether it is right, then three counts a label."""
    by_label = [matrix.T.astype(float) for matrix in (truth * chosen, truth, chosen)]
    overlap = jaccard(*(matrix.sum(axis=0) for matrix in by_label))
    by_text = sparse.csr_array(np.stack([overlap, overlap == 1]))
    return sparse.vstack([by_text, *by_label], format="csr")


def _sums(counts: sparse.csr_array) -> np.ndarray:
    return counts.sum(axis=1)[:, None]


def _figures(sums: np.ndarray, texts: int, whole: np.ndarray | None = None) -> np.ndarray:
    """[FIGURES, samples] from summed counts.

    A label that a resample lacks keeps its F1 from the sums of the `whole`. As 0, rare labels
    would drag the interval of macro-F1 below the figure itself.
    """
    by_label = np.split(sums[2:], 3)
    label_f1 = f1(*by_label)
    if whole is not None:
        label_f1 = np.where(by_label[1] + by_label[2] > 0, label_f1, f1(*np.split(whole[2:], 3)))
    hits, true, predicted = (counts.sum(axis=0) for counts in by_label)
    hamming = (true + predicted - 2 * hits) / (texts * len(label_f1))
    return np.stack([f1(hits, true, predicted), label_f1.mean(axis=0), *sums[:2] / texts, hamming])


def _bootstrap(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The figures, and those of each resample. Equally many texts get the same resamples."""
    random, texts, whole = np.random.default_rng(0), counts.shape[1], _sums(counts)
    resampled = []
    for size in _blocks(counts):
        draws = random.integers(texts, size=(size, texts))
        weights = np.stack([np.bincount(drawn, minlength=texts) for drawn in draws], axis=1)
        resampled.append(_figures(counts @ weights, texts, whole))
    return _figures(whole, texts), np.hstack(resampled)


def _blocks(counts: sparse.csr_array) -> Iterator[int]:
    """How many resamples to take at each turn."""
    step = 1 + _BLOCK_CELLS // max(counts.shape)
    return (min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step))


def _estimates(values: np.ndarray, resampled: np.ndarray) -> dict[str, Estimate]:
    rows = np.hstack([values, np.percentile(resampled, [2.5, 97.5], axis=1).T]).tolist()
    return {name: Estimate(*row) for name, row in zip(FIGURES, rows, strict=True)}
