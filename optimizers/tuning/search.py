"""Ask and tell, one trial at a time and in any order."""

import inspect
import json
import math
import os
import secrets
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from optimizers.constraints import Constraints, read_constraints, violation
from optimizers.errors import SettingError, UnstableSwarmWarning, check_counts, check_seed, look_up
from optimizers.result import Front, Result, Solution, Step, Trial, diversity, read_values
from optimizers.samplers import Sampler, choose_sampler
from optimizers.spaces import SpaceLike, key_of, make_space
from optimizers.swarms.swarm import Swarm
from optimizers.tuning.early_stopping import RULES, StoppingRule
from optimizers.tuning.halving import Rungs
from optimizers.tuning.journal import Journal

# A step's mean and diversity describe this many of the latest trials.
WINDOW = 10
# Stands for an infinite or unknown constraint, since JSON has no such numbers.
HUGE = 1e100


class Search:
    """Hands out trials that never repeat a configuration, and keeps their results.

    The keywords are those of `minimize`. `budget` only helps to plan; the caller decides when to
    stop.
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        budget: int | None = None,
        objectives: int = 1,
        constraints: Callable[[Any], ArrayLike] | None = None,
        sampler: str | type[Sampler] = "auto",
        swarm: Mapping[str, Any] | None = None,
        guesses: Iterable[Any] = (),
        early_stopping: bool | str = True,
        rungs: Sequence[float] | None = None,
        journal: str | os.PathLike[str] | None = None,
        fingerprint: str = "",
        seed: int | None = None,
    ) -> None:
        check_counts(budget=budget, objectives=objectives)
        check_seed(seed)
        self.space = make_space(space)
        self.trials: list[Trial] = []  # by number, running ones too
        self._budget = budget
        self._rungs = None if rungs is None else Rungs(rungs)
        self._rules = _make_rules(early_stopping)
        self._seen: set[bytes] = set()
        self._sampled: list[Trial] = []  # all but the promoted ones, which samplers never see
        self._unfinished: list[Trial] = []
        self._leader: Trial | None = None  # the first in rank, feasible or not
        known = None if constraints is None else Constraints.of(constraints)
        self._guesses = [self.space.params(self.space.codes(guess)) for guess in guesses]
        if known and self._guesses:
            met = violation(known(self._guesses)) == 0
            self._guesses = [guess for guess, ok in zip(self._guesses, met, strict=True) if ok]
        swarm = check_swarm(swarm)
        kind = choose_sampler(sampler, self.space, budget, swarm.get("engine"))
        drawn = secrets.randbits(32) if seed is None else int(seed)
        self._journal = None
        if journal is not None:
            resources = self._rungs.resources if self._rungs else None
            identity = {"fingerprint": fingerprint, "objectives": objectives, "rungs": resources}
            self._journal = Journal(journal, self.space, identity, drawn)
            self.space = self._journal.space
            drawn = self._journal.seed if seed is None else drawn
        self.result = Result(self.space, Front(objectives))
        self._sampler = kind(self.space, drawn, budget, swarm, objectives, known)
        self._resume(self._journal.trials if self._journal else [])

    def ask(self) -> Trial | None:
        """The next trial, or None when there is none to hand out."""
        if self._unfinished:
            trial = self._unfinished.pop(0)
        elif (new := self._new_trial()) is None:
            return None
        else:
            trial = new
            self._enter(trial)
            if self._journal:
                self._journal.write(trial)
        trial.cutoffs = [] if self._rules is None else self._rules[trial.resource].cutoffs()
        return trial

    def tell(
        self,
        trial: Trial,
        value: ArrayLike | None = None,
        *,
        constraints: ArrayLike | None = None,
        error: str | None = None,
    ) -> None:
        """Finish a trial, or a copy that came back from a worker. No finite value means failed.

        `value` is a number for each objective. `constraints` replaces `trial.constraints`.
        """
        asked = self.trials[trial.number] if trial.number < len(self.trials) else None
        if asked is None or asked.finished:
            raise SettingError(f"trial {trial.number} is not waiting for a value")
        values = read_values(value, self.result.objectives)
        reported = read_constraints(trial.constraints if constraints is None else constraints)
        asked.data = _as_json(trial.data)
        asked.scores, asked.seconds = trial.scores, trial.seconds
        asked.constraints = np.nan_to_num(
            reported.ravel(), nan=HUGE, posinf=HUGE, neginf=-HUGE
        ).tolist()
        if error is None and all(map(math.isfinite, values)):
            asked.state = "stopped" if trial.state == "stopped" else "complete"
            asked.values = values
        else:
            asked.state, asked.error = (
                "failed",
                error or f"the objective returned {np.squeeze(values)}",
            )
        if self._journal:
            self._journal.write(asked)
        self._count(asked)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _resume(self, trials: list[Trial]) -> None:
        # If nothing ever worked, the cause was not in the parameters and may be mended by now.
        all_failed = not any(trial.values for trial in trials)
        trials = [t if t.finished and not all_failed else t.again() for t in trials]
        self._unfinished = [trial for trial in trials if not trial.finished]
        for trial in sorted(trials, key=lambda trial: trial.number):
            self._enter(trial)
        for trial in trials:
            if trial.finished:
                self._count(trial)

    def _enter(self, trial: Trial) -> None:
        self.trials.append(trial)
        if trial.parent is None:
            self._sampled.append(trial)
            self._seen.add(trial.key)

    def _new_trial(self) -> Trial | None:
        if not self._rungs:
            return self._sample(None)
        last = len(self.trials) + 1 == self._budget
        # The search must not end with short trials alone.
        chosen = (last and self._rungs.finalist(self.trials)) or self._rungs.promotion(self.trials)
        if not chosen and (trial := self._sample(self._rungs.resources[0])):
            return trial
        if not chosen and all(trial.finished for trial in self.trials):
            chosen = self._rungs.finalist(self.trials)
        if not chosen:
            return None
        parent, resource = chosen
        return parent.again(number=len(self.trials), resource=resource, parent=parent.number)

    def _sample(self, resource: float | None) -> Trial | None:
        while self._guesses:
            codes = self.space.codes(self._guesses.pop(0))
            if key_of(codes) not in self._seen:
                point = self.space.encode(codes[None])[0]
                break
        else:
            if (found := self._sampler.propose_unseen(self._sampled, self._seen)) is None:
                return None
            point, codes = found
        return Trial(len(self.trials), self.space.params(codes), point, codes, resource=resource)

    def _count(self, trial: Trial) -> None:
        result = self.result
        result.trials.append(trial)
        result.nfev += 1
        if trial.state == "failed":
            result.add_failure(f"trial {trial.number}, {trial.params}: {trial.error}")
        else:
            result.violation = min(result.violation, trial.violation)
            self._keep_if_best(trial)
        if self._rules is not None:
            self._rules[trial.resource].add(trial)
        latest = result.trials[-WINDOW:]
        values = [other.value for other in latest if other.state != "failed"]
        mean = sum(values) / len(values) if values else math.nan
        spread = diversity(np.array([other.point for other in latest]))
        result.history.append(Step(result.nfev, result.fun, mean, spread))

    def _keep_if_best(self, trial: Trial) -> None:
        """Only trials of the highest standing compete, for the best and for the front."""
        result, leader = self.result, self._leader
        if leader and trial.standing > leader.standing:
            return
        if leader is None or trial.standing < leader.standing:
            result.front = Front(result.objectives)
            result.best_trial, result.x, result.fun = None, None, math.inf
            self._leader = trial
        if not trial.feasible:
            return
        if result.best_trial is None or trial.values < result.best_trial.values:
            result.best_trial, result.x, result.fun = trial, trial.params, trial.value
        if result.objectives > 1 and result.front.add(
            [Solution(trial.params, trial.values, trial)]
        ):
            result.last_gain = result.nfev


def check_swarm(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Refuse bad swarm settings now, and not after the first costly trials."""
    settings = dict(settings or {})
    names = list(inspect.signature(Swarm).parameters)
    allowed = names[names.index("engine") : names.index("seconds")]
    if unknown := settings.keys() - allowed:
        raise SettingError(f"swarm takes {', '.join(allowed)}; got {', '.join(sorted(unknown))}")
    # Stability depends on the preset too, so that warning is left to the real swarm.
    with warnings.catch_warnings(action="ignore", category=UnstableSwarmWarning):
        Swarm([(0, 1)], **settings)
    return settings


def _make_rules(early_stopping: bool | str) -> dict[float | None, StoppingRule] | None:
    """A rule for each resource, since a short trial's curve says nothing of a long one's."""
    if not early_stopping:
        return None
    name = early_stopping if isinstance(early_stopping, str) else "median"
    return defaultdict(look_up("early_stopping", name, RULES))


def _as_json(data: dict[str, Any]) -> dict[str, Any]:
    """The data as a journal would give it back, so that a resumed search sees the same."""
    try:
        return json.loads(json.dumps(data, default=lambda array: array.tolist())) if data else {}
    except (AttributeError, TypeError, ValueError) as error:
        raise SettingError(f"trial.data must be JSON values or arrays; got {data!r}") from error
