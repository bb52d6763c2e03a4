"""An outer swarm that chooses the settings of an inner one."""

import warnings
from collections.abc import Callable
from typing import Any

from optimizers.dimensions import Choice, Dimension, Integer, Real
from optimizers.errors import UnstableSwarmWarning
from optimizers.minimizing import minimize
from optimizers.result import Result
from optimizers.swarms.schedules import CLERC_FACTOR, INERTIAS, ScheduleLike

RANGES: dict[str, Dimension] = {
    "inertia": Choice(INERTIAS),
    "c1": Real(0.5, 2.5),
    "c2": Real(0.5, 2.5),
    "particles": Integer(10, 60, log=True),
}
TEXTBOOK = {"inertia": "constant", "c1": CLERC_FACTOR, "c2": CLERC_FACTOR}


def tune_swarm(
    score: Callable[[dict[str, Any]], float],
    *,
    inertia: ScheduleLike | Dimension | None = None,
    c1: ScheduleLike | Dimension | None = None,
    c2: ScheduleLike | Dimension | None = None,
    particles: int | Dimension | None = None,
    budget: int | None = 30,
    seconds: float | None = None,
    sampler: str = "auto",
    seed: int | None = None,
) -> Result:
    """Choose inertia, c1, c2 and size. The result's `x` holds all four, as keywords of `Swarm`.

    `score` gets such keywords, flies a short swarm with them, and returns the value reached. It
    should spend equally many evaluations on every size. A value pins a setting, and a `Real`,
    `Integer` or `Choice` replaces its range. Clerc's constants are tried first.
    """
    given = {"inertia": inertia, "c1": c1, "c2": c2, "particles": particles}
    space = {
        name: RANGES[name] if value is None else _as_dimension(value)
        for name, value in given.items()
    }
    guess = {name: value for name, value in TEXTBOOK.items() if given[name] is None}
    limits: dict[str, Any] = {"budget": budget, "seconds": seconds}
    # Here an unstable setting is tried on purpose, and its score speaks for it.
    with warnings.catch_warnings(action="ignore", category=UnstableSwarmWarning):
        return minimize(score, space, guesses=[guess], sampler=sampler, seed=seed, **limits)


def _as_dimension(value: Any) -> Dimension:
    return value if isinstance(value, Dimension) else Choice([value])
