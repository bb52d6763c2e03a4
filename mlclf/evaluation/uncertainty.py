"""How far a figure could move on other texts: bootstrap intervals, and a paired test.

Every figure here is a function of sums over texts. So a resample is a weight for each text, and
one sparse product gives the sums of many resamples.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.targets import Targets
from mlclf.evaluation.metrics import Cells, Totals, text_terms
from mlclf.inference.decisions import Metric

FIGURES: tuple[Metric, ...] = ("micro_f1", "macro_f1", "jaccard", "subset_accuracy", "hamming_loss")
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

    @property
    def clear(self) -> bool:
        return self.p_value < 0.05


def intervals(targets: Targets, chosen: sparse.csr_array) -> dict[str, Estimate]:
    """Each of `FIGURES` with its percentile interval, from boolean [texts, labels] answers."""
    return _estimates(*_bootstrap(targets, _counts(targets, chosen, _in_use(targets, chosen))))


def paired_test(
    targets: Targets, first: sparse.csr_array, second: sparse.csr_array
) -> dict[str, Comparison]:
    """The second model's figures less the first's, on the same texts.

    The interval comes from resampling both models' answers together. The p-value is two-sided,
    from swapping their answers at random, which stays right when they differ on few texts.
    """
    labels = _in_use(targets, first + second)
    a, b = _counts(targets, first, labels), _counts(targets, second, labels)
    (value_a, resampled_a), (value_b, resampled_b) = _bootstrap(targets, a), _bootstrap(targets, b)
    observed, gaps = value_b - value_a, b - a
    random, as_large = np.random.default_rng(0), np.zeros(len(FIGURES))
    for size in _blocks(a):
        moved = gaps @ random.integers(2, size=(len(targets), size), dtype=np.uint8)
        chance = _figures(targets, _sums(b) - moved) - _figures(targets, _sums(a) + moved)
        as_large += np.sum(np.abs(chance) >= np.abs(observed) - 1e-12, axis=1)
    differences = _estimates(observed, resampled_b - resampled_a)
    p_values = ((as_large + 1) / (RESAMPLES + 1)).tolist()
    return {n: Comparison(differences[n], p) for n, p in zip(FIGURES, p_values, strict=True)}


def _in_use(targets: Targets, chosen: sparse.csr_array) -> np.ndarray:
    """The labels that some text has or gets. Of very many, most add nothing to any sum."""
    return np.union1d(targets.truth.indices, chosen.indices)


def _counts(targets: Targets, chosen: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """A column for each text: its four `text_terms`, then three counts of each of these labels."""
    chosen, weights = chosen > targets.unjudged, targets.row_weights.astype(float)
    cells = targets.truth * chosen, targets.truth, chosen
    by_label = [matrix[:, labels].T * weights for matrix in cells]
    by_text = text_terms(targets, Cells.judged(targets, *chosen.nonzero()))
    return sparse.vstack([sparse.csr_array(by_text), *by_label], format="csr")


def _sums(counts: sparse.csr_array) -> np.ndarray:
    return counts.sum(axis=1)[:, None]


def _figures(targets: Targets, sums: np.ndarray, whole: np.ndarray | None = None) -> np.ndarray:
    """[FIGURES, samples] from summed counts.

    For macro-F1, a label that a resample lacks keeps the counts of the `whole`. As 0, rare labels
    would drag that interval below the figure itself.
    """
    by_label = sums[4:].reshape(3, len(sums[4:]) // 3, sums.shape[1])
    totals = filled = Totals(by_label, sums[:4], targets.judged.sum())
    if whole is not None:
        kept = np.where(by_label.any(axis=0), by_label, whole[4:].reshape(*by_label.shape[:2], 1))
        filled = totals._replace(by_label=kept)
    return np.stack([(filled if name == "macro_f1" else totals).figure(name) for name in FIGURES])


def _bootstrap(targets: Targets, counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The figures, and those of each resample. Equally many texts get the same resamples."""
    random, texts, whole = np.random.default_rng(0), counts.shape[1], _sums(counts)
    resampled = []
    for size in _blocks(counts):
        draws = random.integers(texts, size=(size, texts))
        weights = np.stack([np.bincount(drawn, minlength=texts) for drawn in draws], axis=1)
        resampled.append(_figures(targets, counts @ weights, whole))
    return _figures(targets, whole), np.hstack(resampled)


def _blocks(counts: sparse.csr_array) -> Iterator[int]:
    """How many resamples to take at each turn."""
    step = 1 + _BLOCK_CELLS // max(counts.shape)
    return (min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step))


def _estimates(values: np.ndarray, resampled: np.ndarray) -> dict[str, Estimate]:
    rows = np.hstack([values, np.percentile(resampled, [2.5, 97.5], axis=1).T]).tolist()
    return {name: Estimate(*row) for name, row in zip(FIGURES, rows, strict=True)}
