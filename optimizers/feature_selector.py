"""A binary swarm as one of scikit-learn's feature selectors."""

import math
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from optimizers.errors import SettingError, check_counts
from optimizers.minimizing import minimize
from optimizers.search_cv import seed_from
from optimizers.spaces import Bits

# The first subsets are the best-voted features: all that may be kept, then half as many, and so on.
FIRST_SUBSETS = 5
VOTE_ATTRIBUTES = ("weights_", "scores_", "feature_importances_")


class PSOFeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Keeps the features on which `estimator` has the best cross-validated score.

    Args:
        n_iter: How many subsets to score.
        max_features: The most that may be kept.
        penalty: What it costs, in score, to keep every candidate; a subset pays its share.
        votes: A number for each feature, higher for the more promising; or an estimator that has
            such numbers once fitted, as `BootstrapVoting`, `SelectKBest` and forests do. The swarm
            starts from the best-voted features.
        n_candidates: With `votes`, only so many of the best-voted features are searched.

    Attributes:
        support_: The mask of the kept features.
        best_score_: Their score, which the search has made optimistic.
        candidates_: The searched features, one for each bit of `result_`.
    """

    support_: np.ndarray
    candidates_: np.ndarray

    def __init__(
        self,
        estimator: Any,
        *,
        n_iter: int = 200,
        max_features: int | None = None,
        penalty: float = 0.01,
        votes: Any = None,
        n_candidates: int = 200,
        scoring: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_iter = n_iter
        self.max_features = max_features
        self.penalty = penalty
        self.votes = votes
        self.n_candidates = n_candidates
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """`groups` goes to the splitter."""
        check_counts(
            n_iter=self.n_iter, max_features=self.max_features, n_candidates=self.n_candidates
        )
        if not isinstance(self.penalty, Real) or not 0 <= float(self.penalty) < math.inf:
            raise SettingError(f"penalty must be a number of at least 0; got {self.penalty!r}")
        finite = not get_tags(self).input_tags.allow_nan
        X = validate_data(self, X, accept_sparse="csc", ensure_all_finite=finite)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        options = {"scoring": self.scoring, "n_jobs": self.n_jobs, "error_score": "raise"}
        options["cv"] = list(splitter.split(X, y, groups))  # the same folds for every subset
        self.candidates_ = self._candidates(X, y)
        most = min(self.max_features or math.inf, len(self.candidates_))

        def loss(bits: np.ndarray) -> float:
            kept = X[:, np.sort(self.candidates_[bits])]
            return (
                self.penalty * bits.mean()
                - cross_val_score(self.estimator, kept, y, **options).mean()
            )

        self.result_ = minimize(
            loss,
            Bits(len(self.candidates_)),
            budget=self.n_iter,
            constraints=lambda bits: (1 - bits.sum(), bits.sum() - most),
            guesses=self._first_subsets(most),
            seed=seed_from(self.random_state),
        )
        self.support_ = np.isin(np.arange(X.shape[1]), self.candidates_[self.result_.x])
        self.best_score_ = self.penalty * self.result_.x.mean() - self.result_.fun
        return self

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _candidates(self, X: Any, y: Any) -> np.ndarray:
        """The features to search, the best-voted first."""
        votes = self.votes
        if votes is None:
            return np.arange(X.shape[1])
        if hasattr(votes, "fit"):
            voter = clone(votes).fit(X, y)
            votes = next((getattr(voter, a) for a in VOTE_ATTRIBUTES if hasattr(voter, a)), None)
        if np.shape(votes) != X.shape[1:]:
            raise SettingError(
                f"votes must be {X.shape[1]} numbers, or an estimator that has them as one of "
                f"{', '.join(VOTE_ATTRIBUTES)}; got {self.votes!r}"
            )
        # NaN, which a test of a constant feature gives, sorts last.
        return np.argsort(-np.asarray(votes, dtype=float), kind="stable")[: self.n_candidates]

    def _first_subsets(self, most: float) -> list[np.ndarray]:
        places = np.arange(len(self.candidates_))
        if self.votes is None:
            return [places >= 0]  # the whole set, which is the score to beat
        return [places < most / 2**halvings for halvings in range(FIRST_SUBSETS)]
