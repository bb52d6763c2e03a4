"""How much each parameter mattered."""

import numpy as np

from optimizers.errors import SettingError
from optimizers.result import Result, Trial, places


def scored_trials(result: Result) -> list[Trial]:
    trials = [trial for trial in result.trials if trial.state != "failed"]
    if not trials:
        raise SettingError(
            "this result has no trials: a swarm over plain bounds keeps them only with a journal"
        )
    return trials


def importance(result: Result) -> dict[str, float]:
    """Each parameter's share in explaining the ranks of the trials' values, largest first.

    The shares are a forest's impurity decreases. They sum to 1, or are all 0 if it found none.
    """
    from scipy.stats import rankdata
    from sklearn.ensemble import ExtraTreesRegressor

    trials = scored_trials(result)
    forest = ExtraTreesRegressor(64, min_samples_leaf=2, random_state=0)
    forest.fit(places(result.space, trials), rankdata([trial.value for trial in trials]))
    with np.errstate(invalid="ignore"):  # where no split gains anything, the forest divides 0 by 0
        shares = np.bincount(result.space.owners, np.nan_to_num(forest.feature_importances_))
    named = zip(result.space.dimensions, shares.tolist(), strict=True)
    return dict(sorted(named, key=lambda pair: -pair[1]))
