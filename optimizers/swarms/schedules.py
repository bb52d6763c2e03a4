"""Inertia and factor schedules: functions from a `Moment` of the flight to a number."""

import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from optimizers.errors import SettingError, UnstableSwarmWarning, look_up


class Moment(NamedTuple):
    progress: float  # s: from 0 at the start to 1 at the end of the budget
    success: float  # the share of particles that improved in the last step
    rng: np.random.Generator


Schedule = Callable[[Moment], float]
ScheduleLike = float | str | Schedule

# Clerc's constriction, written as an inertia and two factors.
CLERC_INERTIA = 0.7298
CLERC_FACTOR = 1.49618


class Chaotic:
    """w = 0.5 (1 - s) + 0.4 z, where z follows the logistic map z <- 4 z (1 - z)."""

    def __init__(self) -> None:
        self.z = 0.0

    def __call__(self, at: Moment) -> float:
        self.z = 4 * self.z * (1 - self.z) or at.rng.random()  # 0 would be a fixed point
        return 0.5 * (1 - at.progress) + 0.4 * self.z


INERTIAS: dict[str, Any] = {
    "constant": lambda at: CLERC_INERTIA,
    "linear": lambda at: 0.4 + 0.5 * (1 - at.progress),
    "power": lambda at: 0.4 + 0.5 * (1 - at.progress) ** 1.2,
    "exponential": lambda at: 0.4 + 0.5 * math.exp(-10 * at.progress),
    "random": lambda at: 0.5 + at.rng.random() / 2,
    "chaotic": Chaotic,
    "adaptive": lambda at: 0.4 + 0.5 * at.success,
}
C1 = {"constant": lambda at: CLERC_FACTOR, "varying": lambda at: 2.5 - 2 * at.progress}
C2 = {"constant": lambda at: CLERC_FACTOR, "varying": lambda at: 0.5 + 2 * at.progress}
SCHEDULES: dict[str, dict[str, Any]] = {"inertia": INERTIAS, "c1": C1, "c2": C2}


def make_schedule(setting: str, given: ScheduleLike) -> Schedule:
    if callable(given):
        return given
    if isinstance(given, numbers.Real):
        if not math.isfinite(given):
            raise SettingError(f"{setting} must be finite; got {given!r}")
        constant = float(given)
        return lambda at: constant
    schedule = look_up(setting, given, SCHEDULES[setting])
    return schedule() if isinstance(schedule, type) else schedule


def is_stable(inertia: float, c1: float, c2: float) -> bool:
    """Poli's condition for the spread of a stagnant swarm to stay bounded."""
    return abs(inertia) < 1 and 0 < c1 + c2 < 24 * (1 - inertia**2) / (7 - 5 * inertia)


def warn_if_unstable(inertia: ScheduleLike, c1: ScheduleLike, c2: ScheduleLike) -> None:
    """Warn if most of a run breaks Poli's condition. A user's function is not called for this."""
    given = {"inertia": inertia, "c1": c1, "c2": c2}
    if any(map(callable, given.values())):
        return
    schedules = [make_schedule(*setting) for setting in given.items()]
    rng = np.random.default_rng(0)
    moments = [Moment(progress, 0.2, rng) for progress in np.linspace(0, 1, 50).tolist()]
    share = np.mean([not is_stable(*(schedule(at) for schedule in schedules)) for at in moments])
    if share > 2 / 3:
        warnings.warn(
            f"inertia={inertia!r}, c1={c1!r} and c2={c2!r} are unstable for {share:.0%} of the "
            "run: the particles will not settle. Lower the inertia or c1 + c2; see is_stable.",
            UnstableSwarmWarning,
            stacklevel=3,
        )
