"""A swarm in place of scikit-learn's grid search."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import Tags, check_random_state, get_tags

from optimizers.dimensions import Choice
from optimizers.errors import NoResultError, SettingError
from optimizers.result import Trial
from optimizers.tuning.search import Search


class PSOSearchCV(RandomizedSearchCV):
    """Tunes any estimator by cross-validation, with the attributes of `GridSearchCV`.

    `space` maps parameter names to `Real`, `Integer`, `Choice`, a SciPy distribution or a list of
    options; or is a list of such dicts. With several metrics, the swarm follows the one that
    `refit` names, or else the first.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        n_iter: int = 30,
        guesses: Sequence[Mapping[str, Any]] = (),
        sampler: str = "auto",
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            space,
            n_iter=n_iter,
            random_state=random_state,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.space = space
        self.guesses = guesses
        self.sampler = sampler

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        search = self._make_search()
        folds = _SameFolds(self.cv) if hasattr(self.cv, "split") else None
        # The folds of one candidate already run in parallel.
        size = max(1, effective_n_jobs(self.n_jobs) // (self.cv if isinstance(self.cv, int) else 5))
        failed: list[Trial] = []
        while room := min(size, self.n_iter - len(search.trials)):
            batch = [trial for _ in range(room) if (trial := search.ask())]
            if not batch:
                break
            try:
                results = evaluate_candidates([t.params for t in failed + batch], folds)
            except ValueError as error:
                if self.error_score == "raise" or "fits failed" not in str(error):
                    raise
                # scikit-learn records nothing of a batch that fails entirely, so its
                # candidates go along with the next one.
                failed += batch
                for trial in batch:
                    search.tell(trial, error=str(error))
                continue
            failed = []
            for trial, score in zip(batch, self._scores(results)[-len(batch) :], strict=True):
                search.tell(trial, -score)
        if len(failed) == len(search.trials):
            raise NoResultError(f"every candidate failed; the first: {failed[0].error}")
        for trial in failed:
            warnings.warn(f"{trial.params}: {trial.error}", FitFailedWarning, stacklevel=2)
        self.result_ = search.result

    def _make_search(self) -> Search:
        dicts: Any = self.space if isinstance(self.space, list | tuple) else [self.space]
        if not dicts or not all(isinstance(ranges, Mapping) for ranges in dicts):
            raise SettingError(f"space must map parameter names to ranges; got {self.space!r}")
        dicts = [{name: _as_range(given) for name, given in d.items()} for d in dicts]
        return Search(
            dicts if len(dicts) > 1 or not dicts[0] else dicts[0],
            budget=self.n_iter,
            sampler=self.sampler,
            guesses=self.guesses,
            seed=seed_from(self.random_state),
        )

    def _scores(self, results: dict[str, Any]) -> np.ndarray:
        first = next(key for key in results if key.startswith("mean_test_"))
        return results.get(f"mean_test_{self.refit}", results[first])


def seed_from(random_state: Any) -> int | None:
    """A seed from scikit-learn's `random_state`; None leaves NumPy's global generator alone."""
    return None if random_state is None else check_random_state(random_state).randint(2**31 - 1)


def _as_range(given: Any) -> Any:
    """A sequence of options as a `Choice`, which is ordered if they are sorted numbers."""
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray):
        return given
    options = list({repr(option): option for option in given}.values())
    numbers = all(isinstance(option, Real) and not isinstance(option, bool) for option in options)
    ordered = numbers and len(options) > 2 and sorted(options) in (options, options[::-1])
    return Choice(options, ordered=ordered)


class _SameFolds:
    """Gives every batch the same folds, which an unseeded shuffling splitter would not."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter
        self._folds: list[Any] = []

    def split(self, *data: Any, **metadata: Any) -> list[Any]:
        self._folds = self._folds or list(self._splitter.split(*data, **metadata))
        return self._folds
