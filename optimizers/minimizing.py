"""`minimize`: the one call that most users need."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from optimizers.errors import NoResultError, SettingError, check_counts, check_seed
from optimizers.limits import Limits
from optimizers.loops import run_swarm, run_trials
from optimizers.result import Result
from optimizers.samplers import Sampler, choose_sampler
from optimizers.samplers.plain import AdaptiveSampler, swarm_settings
from optimizers.spaces import Box, SpaceLike, make_space
from optimizers.swarms.swarm import Swarm
from optimizers.tuning.search import Search, check_swarm
from optimizers.tuning.workers import Evaluator, LocalWorkers, Workers

Callback = Callable[[Result], bool | None]

# So many steps without one value mean a broken objective, whatever budget is left.
MAX_FAILED_STEPS = 200


def minimize(
    objective: Callable[..., Any],
    space: SpaceLike,
    *,
    budget: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    tolerance: float = 0.0,
    guesses: Iterable[Any] = (),
    sampler: str | type[Sampler] = "auto",
    swarm: Mapping[str, Any] | None = None,
    vectorized: bool = False,
    early_stopping: bool = True,
    journal: str | os.PathLike[str] | None = None,
    fingerprint: str = "",
    jobs: int | None = None,
    cluster: Any = None,
    callback: Callback | None = None,
    progress: bool = False,
    seed: int | None = None,
) -> Result:
    """Find the lowest value of `objective` within `budget` evaluations, `seconds`, or both.

    Args:
        objective: Takes an array if `space` is a list of (low, high) pairs, and a dict if it maps
            names to `Real`, `Integer` and `Choice`. A parameter named `trial` gets the `Trial`.
        target: Stop at this value or below.
        patience: Stop after so many evaluations without a gain above `tolerance`.
        guesses: Points to evaluate first.
        sampler: One of `SAMPLERS`, or a subclass of `Sampler`.
        swarm: Keywords of `Swarm`, such as particles, inertia, c1, c2, topology and engine.
        vectorized: The objective takes a row per particle, and returns a value per row.
        early_stopping: Whether `trial.should_stop` may ever say yes.
        journal: A file that records the trials, and from which the search resumes.
        fingerprint: Stands for the objective and its data; a journal of another is refused.
        jobs: Trials at once, in worker processes; -1 for one per core.
        cluster: The address of a Dask scheduler, or a `distributed.Client`.
        callback: Gets the result so far after every step; returns True to stop.
        progress: Show a bar on standard error.
    """
    if budget is None and seconds is None:
        raise SettingError("give a budget of evaluations, a limit in seconds, or both")
    check_counts(jobs=None if jobs == -1 else jobs)
    check_seed(seed)
    limits = Limits(budget, seconds, target, patience, tolerance)
    space, swarm = make_space(space), check_swarm(swarm)
    if vectorized and not isinstance(space, Box):
        raise SettingError("vectorized=True needs (low, high) pairs, not named parameters")
    kind = choose_sampler(sampler, space, budget, swarm.get("engine"))
    evaluate = Evaluator(objective, vectorized)
    needs_trials = journal or cluster or jobs not in (None, 1) or evaluate.wants_trial

    with ExitStack() as stack:
        if isinstance(space, Box) and issubclass(kind, AdaptiveSampler) and not needs_trials:
            start = [space.codes(guess) for guess in guesses]
            settings = swarm_settings(kind.preset, budget, swarm)
            settings["particles"] = max(settings["particles"], len(start))
            flying = Swarm(space.bounds, start=start or None, seed=seed, **settings)
            result = Result(space)
            steps = run_swarm(flying, objective, vectorized, limits, result)
        else:
            search = Search(
                space,
                budget=budget,
                sampler=kind,
                swarm=swarm,
                guesses=guesses,
                early_stopping=early_stopping,
                journal=journal,
                fingerprint=fingerprint,
                seed=seed,
            )
            result = stack.enter_context(search).result
            workers = stack.enter_context(closing(_make_workers(evaluate, jobs, cluster)))
            steps = run_trials(search, workers, limits)
        callbacks = [stack.enter_context(_progress_bar(limits))] if progress else []
        _follow(steps, result, limits, [*callbacks, callback] if callback else callbacks)
    return result


def _make_workers(evaluate: Evaluator, jobs: int | None, cluster: Any) -> Workers:
    if cluster is not None:
        from optimizers.tuning.cluster import ClusterWorkers

        return ClusterWorkers(evaluate, cluster, jobs)
    return Workers(evaluate) if jobs is None or jobs == 1 else LocalWorkers(evaluate, jobs)


def _follow(
    steps: Iterator[None], result: Result, limits: Limits, callbacks: list[Callback]
) -> None:
    try:
        for _ in steps:
            if any(callback(result) for callback in callbacks):
                result.reason = "callback"
                break
            if result.fun == math.inf and len(result.history) >= MAX_FAILED_STEPS:
                break
        else:
            result.reason = limits.reason or "exhausted"
    except KeyboardInterrupt:
        if result.fun == math.inf:
            raise
        result.reason = "interrupted"
    if result.fun == math.inf:
        raise NoResultError(
            f"all {result.nfev} evaluations failed; the first: {result.first_failure}"
        )


@contextmanager
def _progress_bar(limits: Limits) -> Iterator[Callback]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)

        def show(result: Result) -> None:
            text = f"{result.nfev} evaluations, best {result.fun:.6g}"
            bar.update(task, completed=limits.progress, description=text)

        yield show
