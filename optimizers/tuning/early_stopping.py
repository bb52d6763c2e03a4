"""Which intermediate scores are too poor to go on from."""

import math
from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Sequence
from itertools import accumulate

from optimizers.result import Trial

MIN_TRIALS = 4
# The first fifth of a curve says more about the speed of learning than about where it ends.
GRACE = 0.2
REDUCTION = 3


class StoppingRule(ABC):
    """Learns from finished trials how good a trial's best score must be at each step."""

    def __init__(self) -> None:
        self._by_step: list[list[float]] = []  # sorted

    @abstractmethod
    def add(self, trial: Trial) -> None: ...

    @abstractmethod
    def cutoffs(self) -> list[float]: ...

    def _record(self, scores: Sequence[float]) -> None:
        for step, best in enumerate(accumulate(scores, min)):
            if step == len(self._by_step):
                self._by_step.append([])
            insort(self._by_step[step], best)


class MedianRule(StoppingRule):
    """Stop a trial whose best score so far is worse than the complete trials' median there."""

    def add(self, trial: Trial) -> None:
        if trial.state == "complete" and trial.feasible:
            self._record(trial.scores)

    def cutoffs(self) -> list[float]:
        medians = [seen[len(seen) // 2] for seen in self._by_step if len(seen) >= MIN_TRIALS]
        grace = int(GRACE * len(medians))
        # A trial at the last step has nothing left to save.
        return [math.inf] * grace + medians[grace:-1]


class HalvingRule(StoppingRule):
    """After steps 1, 3, 9 and so on, only the best third of the trials that got there go on."""

    def add(self, trial: Trial) -> None:
        if trial.feasible:
            self._record(trial.scores)

    def cutoffs(self) -> list[float]:
        cutoffs = [math.inf] * (len(self._by_step) - 1)
        steps = 1
        while steps <= len(cutoffs):
            seen = self._by_step[steps - 1]
            if len(seen) >= REDUCTION - 1:
                # The new trial is one more.
                cutoffs[steps - 1] = seen[(len(seen) + 1) // REDUCTION - 1]
            steps *= REDUCTION
        return cutoffs


RULES: dict[str, type[StoppingRule]] = {"median": MedianRule, "halving": HalvingRule}
