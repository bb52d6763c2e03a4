"""Bootstrap voting: every label, in every resample, votes for its best terms."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlclf.data.targets import read_targets
from mlclf.errors import InputError, unknown
from mlclf.selection.criteria import SCORERS
from mlclf.selection.quota import count_kept


class BootstrapVoting(SelectorMixin, BaseEstimator):
    """Keep the columns of a matrix that resamples of its rows vote for most.

    Only whether an entry is zero matters. `y` takes any form that `TextClassifier.fit` takes.

    Args:
        keep: How many columns to keep: a count, or a share up to 1.0.
        scorer: `chi2`, `information_gain` or `l1`.
        resamples: How many times the rows are drawn.
        votes: Votes of each label in each resample. By default the labels together have enough
            to fill a fifth of the columns, and at least ten each.

    Attributes:
        weights_: Each column's share of all votes.
        label_weights_: Sparse [labels, columns]: the share of resamples in which a label voted
            for a column.
        label_scores_: Likewise, the mean score behind those votes.
        ranking_: Columns from best to worst. Ties go to the higher score, then the commoner.
    """

    def __init__(
        self,
        keep: float = 0.2,
        scorer: str = "chi2",
        resamples: int = 20,
        votes: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.keep = keep
        self.scorer = scorer
        self.resamples = resamples
        self.votes = votes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise InputError("BootstrapVoting requires y to be passed, but the target y is None.")
        present = sparse.csr_array(validate_data(self, X, accept_sparse="csr"), copy=True)
        present.data = (present.data != 0).astype(np.float32)
        targets = read_targets(y, present.shape[0])
        if self.scorer not in SCORERS:
            raise unknown("scorer", self.scorer, SCORERS)
        if self.resamples < 1:
            raise InputError(f"resamples must be at least 1; got {self.resamples!r}.")
        self.classes_ = np.array(targets.classes)
        self.label_weights_, self.label_scores_ = self._vote(present, targets.truth.T.tocsr())
        received = self.label_weights_.sum(axis=0)
        self.weights_ = received / max(received.sum(), 1e-12)
        ties = (-present.sum(axis=0), -self.label_scores_.sum(axis=0))
        self.ranking_ = np.lexsort((*ties, -received))
        self.support_ = np.zeros(present.shape[1], bool)
        self.support_[self.ranking_[: count_kept(self.keep, present.shape[1])]] = True
        return self

    def _vote(
        self, present: sparse.csr_array, truth: sparse.csr_array
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        rows, columns = present.shape
        votes = self.votes or max(10, columns // (5 * truth.shape[0]))
        random = np.random.default_rng(self.random_state)
        tally = scores = sparse.csr_array((truth.shape[0], columns))
        for _ in range(self.resamples):
            draws = np.bincount(random.integers(rows, size=rows), minlength=rows)
            chosen = _best_in_each_row(SCORERS[self.scorer](present, truth, draws), votes)
            tally, scores = tally + (chosen > 0), scores + chosen
        return tally / self.resamples, scores / self.resamples

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _best_in_each_row(scores: sparse.csr_array, count: int) -> sparse.csr_array:
    for row in np.flatnonzero(np.diff(scores.indptr) > count):
        own = scores.data[scores.indptr[row] : scores.indptr[row + 1]]
        own[np.argpartition(own, -count)[:-count]] = 0
    scores.eliminate_zeros()
    return scores
