"""Successive halving by promotion (ASHA): the best short trials are run again with more."""

import numbers
from collections.abc import Iterable, Sequence
from itertools import pairwise

from optimizers.errors import SettingError
from optimizers.result import Trial, ranked


class Rungs:
    """The resources that a trial may get, such as 1, 3, 9 and 27 epochs.

    Where the next rung gives three times the resource, the best third go on to it.
    """

    def __init__(self, resources: Sequence[float]) -> None:
        given = list(resources) if isinstance(resources, Iterable) else []
        numeric = all(isinstance(resource, numbers.Real) for resource in given)
        if len(given) < 2 or not numeric or not all(a < b for a, b in pairwise([0, *given])):
            raise SettingError(f"rungs must be two or more rising numbers above 0: {resources!r}")
        self.resources = [int(r) if isinstance(r, numbers.Integral) else float(r) for r in given]

    def promotion(self, trials: Sequence[Trial]) -> tuple[Trial, float] | None:
        """A trial that has earned the next rung, and that rung. The higher rungs go first."""
        promoted = {trial.parent for trial in trials}
        for low, high in reversed(list(pairwise(self.resources))):
            rung = _rung(trials, low)
            quota = int(len(rung) * low / high + 1e-9)
            # Without this count, a sampler that learns would have most of its trials go on.
            if sum(trial.resource == high for trial in trials) >= quota:
                continue
            for trial in rung[:quota]:
                if _may_go_on(trial) and trial.number not in promoted:
                    return trial, high
        return None

    def finalist(self, trials: Sequence[Trial]) -> tuple[Trial, float] | None:
        """The best trial so far and the top rung, unless a trial has been there."""
        *lower, top = self.resources
        if any(t.resource == top and (_may_go_on(t) or not t.finished) for t in trials):
            return None
        tried = {trial.key for trial in trials if trial.resource == top}
        candidates = (trial for low in reversed(lower) for trial in _rung(trials, low))
        return next(((t, top) for t in candidates if _may_go_on(t) and t.key not in tried), None)


def _rung(trials: Sequence[Trial], resource: float) -> list[Trial]:
    done = ranked([trial for trial in trials if trial.finished and trial.resource == resource])
    return sorted(done, key=lambda trial: trial.state != "complete")


def _may_go_on(trial: Trial) -> bool:
    return trial.state == "complete" and trial.feasible
