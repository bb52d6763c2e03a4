"""When to stop."""

import math
import time
from dataclasses import dataclass

from optimizers.errors import SettingError, check_counts


@dataclass
class Limits:
    """Budgets and convergence stops, counted in the caller's unit: steps or evaluations."""

    budget: int | None = None
    seconds: float | None = None
    target: float | None = None
    patience: int | None = None
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        check_counts(budget=self.budget, patience=self.patience)
        if self.seconds is not None and not self.seconds > 0:
            raise SettingError(f"seconds must be above 0; got {self.seconds!r}")
        if not self.tolerance >= 0:
            raise SettingError(f"tolerance must be at least 0; got {self.tolerance!r}")
        self._started = time.monotonic()
        self._spent = self._last_gain = 0
        self._best = self._mark = math.inf

    def check_objectives(self, objectives: int) -> None:
        check_counts(objectives=objectives)
        if objectives > 1 and (self.target is not None or self.tolerance):
            raise SettingError("target and tolerance need one objective; a front has no one value")

    def update(self, spent: int, best: float, last_gain: int | None = None) -> None:
        """A caller that does not judge its gains by `best` says when the last one came."""
        self._spent, self._best = spent, best
        if last_gain is not None and best < math.inf:
            self._last_gain = last_gain
        elif best < self._mark - self.tolerance or best == math.inf:
            self._mark, self._last_gain = best, spent

    @property
    def out_of_time(self) -> bool:
        return self.seconds is not None and time.monotonic() - self._started >= self.seconds

    @property
    def progress(self) -> float:
        """The share spent of whichever budget is nearer its end."""
        by_count = self._spent / self.budget if self.budget else 0.0
        by_time = (time.monotonic() - self._started) / self.seconds if self.seconds else 0.0
        return min(1.0, max(by_count, by_time))

    @property
    def reason(self) -> str | None:
        """Why to stop now, or None to go on."""
        if self.target is not None and self._best <= self.target:
            return "target"
        if self.budget is not None and self._spent >= self.budget:
            return "budget"
        if self.patience is not None and self._spent - self._last_gain >= self.patience:
            return "converged"
        # However short the time, one evaluation is made, so that there is a result.
        return "time" if self._spent and self.out_of_time else None
