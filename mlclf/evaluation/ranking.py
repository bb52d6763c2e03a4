"""How well scores rank each text's true labels, whatever the thresholds.

Every measure depends only on how many labels outscore or tie with each true label. True labels
are few, so counting those is cheaper than sorting whole rows.
"""

import numpy as np

from mlclf.data.targets import Targets

PRECISION_DEPTHS = (1, 3, 5)
NDCG_DEPTH = 5
RANKING_MEASURES = (
    *(f"precision_at_{depth}" for depth in PRECISION_DEPTHS),
    f"ndcg_at_{NDCG_DEPTH}",
    "label_ranking_average_precision",
    "ranking_loss",
    "coverage_error",
)

# Scores compared at once: few enough to stay in the processor's cache.
_BLOCK_CELLS = 1 << 17


def ranking_measures(targets: Targets, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Each text's value of each of `RANKING_MEASURES`, among its judged labels.

    Ties are as in scikit-learn: NDCG is the mean over the orders of tied labels, and average
    precision, ranking loss and coverage give them all the worst rank. Precision at k, which
    scikit-learn lacks, treats ties as NDCG does, and divides by k even with fewer labels.
    """
    truth = targets.truth.toarray()
    n_texts, n_labels = truth.shape
    n_judged = n_labels - np.diff(targets.unjudged.indptr)
    if targets.unjudged.nnz:
        scores = np.where(targets.unjudged.toarray(), -np.inf, scores)
    rows, columns = np.divmod(np.flatnonzero(truth), n_labels)
    above, rank, rank_among_true = _ranks(truth, scores, rows, columns)
    n_true = np.bincount(rows, minlength=n_texts)

    def per_text(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, weights=values, minlength=n_texts)

    def gain(worth: np.ndarray) -> np.ndarray:
        """Given what the first places are worth, tied labels share the places that they span."""
        total = np.cumsum([0, *worth])
        spanned = total.take(rank, mode="clip") - total.take(above, mode="clip")
        return per_text(spanned / (rank - above))

    discounts = 1 / np.log2(np.arange(NDCG_DEPTH) + 2)
    # A text with no true label has no gain, so any positive divisor will do for it.
    ideal_gain = np.cumsum(discounts).take(n_true - 1, mode="clip")
    precisions = [gain(np.ones(depth)) / depth for depth in PRECISION_DEPTHS]
    ndcg = gain(discounts) / ideal_gain
    average_precision = np.where(n_true, per_text(rank_among_true / rank / n_true[rows]), 1.0)
    loss = per_text(rank - rank_among_true) / np.maximum(n_true * (n_judged - n_true), 1)
    coverage = np.zeros(n_texts, dtype=rank.dtype)
    np.maximum.at(coverage, rows, rank)
    values = (*precisions, ndcg, average_precision, loss, coverage)
    return dict(zip(RANKING_MEASURES, values, strict=True))


def _ranks(
    truth: np.ndarray, scores: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each true label, how many labels score higher, no lower, and are true and no lower."""
    above, rank, rank_among_true = np.empty((3, len(rows)), dtype=np.int64)
    step = _BLOCK_CELLS // truth.shape[1] + 1
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        rivals = scores[rows[block]]
        own = scores[rows[block], columns[block], None]
        no_lower = rivals >= own
        above[block] = _count(rivals > own)
        rank[block] = _count(no_lower)
        rank_among_true[block] = _count(no_lower & truth[rows[block]])
    return above, rank, rank_among_true


def _count(flags: np.ndarray) -> np.ndarray:
    """True cells per row. Counting packed bits is several times faster than summing booleans."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1)
