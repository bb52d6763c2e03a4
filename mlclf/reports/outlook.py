"""What a learning curve says of labelling more texts."""

import math
from typing import NamedTuple

from mlclf.inference.model import LearningCurve

_CLEAR, _SLIGHT = 0.02, 0.005  # gains in micro-F1
_FASTEST_FADING = 0.6  # a curve that seems to flatten faster than this does so by chance


class Outlook(NamedTuple):
    curve: LearningCurve

    @property
    def gain(self) -> float:
        """The micro-F1 that twice the rows should add: the lower of two guesses."""
        (_, first), (fewer, second), (rows, last) = self.curve
        before, lately = second - first, last - second
        if lately <= 0:
            return 0.0
        doublings = round(math.log2(rows / fewer))
        # Each doubling takes away the same share of the error.
        by_power_law = (1 - last) * (1 - ((1 - last) / (1 - second)) ** (1 / doublings))
        # Each doubling gains the same share of what the one before it gained.
        fading = max((lately / max(before, lately)) ** (1 / doublings), _FASTEST_FADING)
        return min(by_power_law, lately / sum(fading ** -(n + 1) for n in range(doublings)))

    @property
    def verdict(self) -> str:
        if self.gain >= _CLEAR:
            return "Would help"
        return "A little" if self.gain >= _SLIGHT else "Hardly"

    def described(self) -> str:
        points = round(100 * self.gain)
        return f"roughly {points} points" if points > 1 else "a point or less"
