"""Which intermediate scores are too poor to go on from."""

from bisect import insort
from collections.abc import Sequence
from itertools import accumulate

MIN_TRIALS = 4
# The first fifth of a curve says more about the speed of learning than about where it ends.
GRACE = 0.2


class MedianRule:
    """Stop a trial whose best score so far is worse than the complete trials' median there."""

    def __init__(self) -> None:
        self._by_step: list[list[float]] = []

    def add(self, scores: Sequence[float]) -> None:
        for step, best in enumerate(accumulate(scores, min)):
            if step == len(self._by_step):
                self._by_step.append([])
            insort(self._by_step[step], best)

    def cutoffs(self) -> list[float]:
        medians = [seen[len(seen) // 2] for seen in self._by_step if len(seen) >= MIN_TRIALS]
        grace = int(GRACE * len(medians))
        # A trial at the last step has nothing left to save.
        return [float("inf")] * grace + medians[grace:-1]
