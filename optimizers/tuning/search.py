"""Ask and tell, one trial at a time and in any order."""

import inspect
import json
import math
import os
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from optimizers.errors import SettingError, check_counts, check_seed
from optimizers.result import Result, Step, Trial, diversity
from optimizers.samplers import Sampler, choose_sampler
from optimizers.samplers.base import Proposal
from optimizers.spaces import SpaceLike, make_space
from optimizers.swarms.swarm import Swarm
from optimizers.tuning.early_stopping import MedianRule
from optimizers.tuning.journal import Journal

# A step's mean and diversity describe this many of the latest trials.
WINDOW = 10


class Search:
    """Hands out trials that never repeat a configuration, and keeps their results.

    `budget` only helps to choose and size the sampler; the caller decides when to stop.
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        budget: int | None = None,
        sampler: str | type[Sampler] = "auto",
        swarm: Mapping[str, Any] | None = None,
        guesses: Iterable[Any] = (),
        early_stopping: bool = True,
        journal: str | os.PathLike[str] | None = None,
        fingerprint: str = "",
        seed: int | None = None,
    ) -> None:
        check_counts(budget=budget)
        check_seed(seed)
        self.space = make_space(space)
        self.trials: list[Trial] = []  # by number, running ones too
        self._guesses = list(guesses)
        for guess in self._guesses:
            self.space.codes(guess)  # refused now, before a journal is opened
        self._rule = MedianRule() if early_stopping else None
        self._seen: set[tuple[float, ...]] = set()
        self._unfinished: list[Trial] = []
        swarm = check_swarm(swarm)
        kind = choose_sampler(sampler, self.space, budget, swarm.get("engine"))
        drawn = secrets.randbits(32) if seed is None else int(seed)
        self._journal = None
        if journal is not None:
            self._journal = Journal(journal, self.space, fingerprint, drawn)
            self.space = self._journal.space
            drawn = self._journal.seed if seed is None else drawn
        self.result = Result(self.space)
        self._resume(self._journal.trials if self._journal else [])
        self._sampler = kind(self.space, drawn, budget, swarm)

    def ask(self) -> Trial | None:
        """The next trial, or None when every configuration has been handed out."""
        if self._unfinished:
            trial = self._unfinished.pop(0)
        elif (found := self._new_proposal()) is None:
            return None
        else:
            point, codes = found
            trial = Trial(len(self.trials), self.space.params(codes), point, codes)
            self.trials.append(trial)
            self._seen.add(tuple(codes))
            if self._journal:
                self._journal.write(trial)
        trial.cutoffs = self._rule.cutoffs() if self._rule else []
        return trial

    def tell(self, trial: Trial, value: float | None = None, *, error: str | None = None) -> None:
        """Finish a trial, or a copy that came back from a worker. No finite value means failed."""
        asked = self.trials[trial.number] if trial.number < len(self.trials) else None
        if asked is None or asked.finished:
            raise SettingError(f"trial {trial.number} is not waiting for a value")
        asked.data = _as_json(trial.data)
        asked.scores, asked.seconds = trial.scores, trial.seconds
        if error is None and value is not None and math.isfinite(value):
            asked.state = "stopped" if trial.state == "stopped" else "complete"
            asked.value = float(value)
        else:
            asked.state, asked.error = "failed", error or f"the objective returned {value}"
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
        all_failed = all(trial.value == math.inf for trial in trials)
        for trial in trials:
            self._seen.add(tuple(trial.codes))
            if all_failed or not trial.finished:
                trial = Trial(trial.number, trial.params, trial.point, trial.codes)
                self._unfinished.append(trial)
            else:
                self._count(trial)
            self.trials.append(trial)
        self.trials.sort(key=lambda trial: trial.number)

    def _new_proposal(self) -> Proposal | None:
        while self._guesses:
            codes = self.space.codes(self._guesses.pop(0))
            if tuple(codes) not in self._seen:
                return Proposal(self.space.encode(codes[None])[0], codes)
        return self._sampler.propose_unseen(self.trials, self._seen)

    def _count(self, trial: Trial) -> None:
        result = self.result
        result.trials.append(trial)
        result.nfev += 1
        if trial.state == "failed":
            result.add_failure(f"trial {trial.number}, {trial.params}: {trial.error}")
        elif result.best_trial is None or trial.rank < result.best_trial.rank:
            result.best_trial, result.x, result.fun = trial, trial.params, trial.value
        if self._rule and trial.state == "complete":
            self._rule.add(trial.scores)
        latest = result.trials[-WINDOW:]
        values = [other.value for other in latest if other.state != "failed"]
        mean = sum(values) / len(values) if values else math.nan
        spread = diversity(np.array([other.point for other in latest]))
        result.history.append(Step(result.nfev, result.fun, mean, spread))


def check_swarm(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Refuse bad swarm settings now, and not after the first costly trials."""
    settings = dict(settings or {})
    names = list(inspect.signature(Swarm).parameters)
    allowed = names[names.index("engine") : names.index("seconds")]
    if unknown := settings.keys() - allowed:
        raise SettingError(f"swarm takes {', '.join(allowed)}; got {', '.join(sorted(unknown))}")
    Swarm([(0, 1)], **settings)
    return settings


def _as_json(data: dict[str, Any]) -> dict[str, Any]:
    """The data as a journal would give it back, so that a resumed search sees the same."""
    try:
        return json.loads(json.dumps(data, default=lambda array: array.tolist())) if data else {}
    except (AttributeError, TypeError, ValueError) as error:
        raise SettingError(f"trial.data must be JSON values or arrays; got {data!r}") from error
