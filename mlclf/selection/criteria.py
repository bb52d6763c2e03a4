"""How strongly each term speaks for each label, in one resample.

A scorer takes term presence [texts, terms], truth [labels, texts] and each text's number of draws,
and returns a sparse [labels, terms] matrix. Only terms that speak for a label get a score.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

Scorer = Callable[[sparse.csr_array, sparse.csr_array, np.ndarray], sparse.csr_array]
Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _from_shares(measure: Measure) -> Scorer:
    """A scorer from a formula on the shares of texts with both, with the term, with the label."""

    def score(x: sparse.csr_array, y: sparse.csr_array, draws: np.ndarray) -> sparse.csr_array:
        share = (draws / draws.sum()).astype(np.float32)
        drawn = sparse.csr_array((share[y.indices], y.indices.copy(), y.indptr.copy()), y.shape)
        drawn.eliminate_zeros()
        scores = drawn @ x  # one product counts every label
        both, term = scores.data, (share @ x)[scores.indices]
        label = np.repeat(drawn.sum(axis=1), np.diff(scores.indptr))
        scores.data = np.where(both > term * label * 1.0001, measure(both, term, label), 0)
        return scores

    return score


def _chi_squared(both: np.ndarray, term: np.ndarray, label: np.ndarray) -> np.ndarray:
    spread = term * (1 - term) * label * (1 - label)
    return (both - term * label) ** 2 / np.maximum(spread, 1e-20)


def _information_gain(both: np.ndarray, term: np.ndarray, label: np.ndarray) -> np.ndarray:
    def entropy(*shares: np.ndarray) -> np.ndarray:
        return np.sum([special.entr(np.maximum(share, 0)) for share in shares], axis=0)

    both, term, label = (share.astype(float) for share in (both, term, label))
    joint = entropy(both, term - both, label - both, 1 - term - label + both)
    return entropy(term, 1 - term) + entropy(label, 1 - label) - joint


def _l1(x: sparse.csr_array, y: sparse.csr_array, draws: np.ndarray) -> sparse.csr_array:
    """The positive weights of an L1-regularised linear SVM."""
    from sklearn.svm import LinearSVC

    drawn = np.flatnonzero(draws)
    x, y = x[drawn].astype(float), y[:, drawn]
    rows = []
    for label in range(y.shape[0]):
        truth, weights = y[[label]].toarray()[0], np.zeros((1, x.shape[1]))
        if truth.any() and not truth.all():
            svm = LinearSVC(penalty="l1", C=0.5, tol=0.05, random_state=0)
            weights = svm.fit(x, truth, sample_weight=draws[drawn]).coef_
        rows.append(sparse.csr_array(np.maximum(weights, 0)))
    return sparse.vstack(rows, format="csr")


SCORERS: dict[str, Scorer] = {
    "chi2": _from_shares(_chi_squared),
    "information_gain": _from_shares(_information_gain),
    "l1": _l1,
}
