"""`minimize`: the one call that most users need."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from numpy.typing import ArrayLike

from optimizers.constraints import Constraints
from optimizers.errors import InfeasibleError, NoResultError, SettingError, check_counts, check_seed
from optimizers.limits import Limits
from optimizers.loops import BatchObjective, run_swarm, run_trials
from optimizers.result import Result
from optimizers.samplers import Sampler, choose_sampler
from optimizers.samplers.plain import AdaptiveSampler, swarm_settings
from optimizers.spaces import Box, NamedSpace, SpaceLike, make_space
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
    objectives: int = 1,
    constraints: Callable[[Any], ArrayLike] | None = None,
    target: float | None = None,
    patience: int | None = None,
    tolerance: float = 0.0,
    guesses: Iterable[Any] = (),
    sampler: str | type[Sampler] = "auto",
    swarm: Mapping[str, Any] | None = None,
    vectorized: bool = False,
    early_stopping: bool | str = True,
    rungs: Sequence[float] | None = None,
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
        objective: Takes an array if `space` is a list of (low, high) pairs or `Bits`, and a dict if
            it maps names to `Real`, `Integer` and `Choice`. A parameter named `trial` gets the
            `Trial`.
        objectives: How many values the objective returns. With several, see `result.front`.
        constraints: Takes what the objective takes, and returns numbers that must be 0 or less.
            The objective never gets a point that breaks them.
        target: Stop at this value or below.
        patience: Stop after so many evaluations without a gain above `tolerance`.
        guesses: Points to evaluate first.
        sampler: One of `SAMPLERS`, or a subclass of `Sampler`.
        swarm: Keywords of `Swarm`, such as particles, inertia, c1, c2, topology and engine.
        vectorized: The objective takes a row per particle, and returns a value per row.
        early_stopping: The rule behind `trial.should_stop`: "median" (or True), "halving" or False.
        rungs: Rising resources, such as [1, 3, 9] epochs. The objective spends `trial.resource`,
            and the best trials of a rung run again on the next.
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
    limits.check_objectives(objectives)
    space, swarm = make_space(space), check_swarm(swarm)
    if vectorized and isinstance(space, NamedSpace):
        raise SettingError("vectorized=True needs (low, high) pairs or Bits, not named parameters")
    kind = choose_sampler(sampler, space, budget, swarm.get("engine"))
    evaluate = Evaluator(objective, vectorized)
    if rungs is not None and not evaluate.wants_trial:
        raise SettingError("rungs needs an objective that takes `trial`, to read trial.resource")
    known = None if constraints is None else Constraints(constraints, vectorized)
    needs_trials = journal or cluster or jobs not in (None, 1) or evaluate.wants_trial

    with ExitStack() as stack:
        if isinstance(space, Box) and issubclass(kind, AdaptiveSampler) and not needs_trials:
            start = [space.codes(guess) for guess in guesses]
            settings = swarm_settings(kind.preset, space, objectives, budget, swarm)
            settings["particles"] = max(settings["particles"], len(start))
            whole = Swarm(space.bounds, start=start or None, seed=seed, **settings)
            result = Result(space, whole.front)
            steps = run_swarm(whole, BatchObjective(objective, vectorized), known, limits, result)
        else:
            search = Search(
                space,
                budget=budget,
                objectives=objectives,
                constraints=known,
                rungs=rungs,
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
            if result.failures == result.nfev and len(result.history) >= MAX_FAILED_STEPS:
                break
        else:
            result.reason = limits.reason or "exhausted"
    except KeyboardInterrupt:
        if result.fun == math.inf:
            raise
        result.reason = "interrupted"
    if result.fun == math.inf:
        raise _no_result(result)


def _no_result(result: Result) -> NoResultError:
    if not result.nfev:
        return InfeasibleError("no point that meets the constraints was found, so no trial ran")
    failed = f"{result.failures} evaluations failed; the first: {result.first_failure}"
    if result.failures == result.nfev:
        return NoResultError(f"all {failed}")
    message = f"none of {result.nfev} evaluations gave a result that meets the constraints"
    if result.violation > 0:
        message += f"; the nearest broke them by {result.violation:.3g}"
    return InfeasibleError(f"{message}; {failed}" if result.failures else message)


@contextmanager
def _progress_bar(limits: Limits) -> Iterator[Callback]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)

        def show(result: Result) -> None:
            several = result.objectives > 1
            found = f"{len(result.front)} on the front" if several else f"best {result.fun:.6g}"
            text = f"{result.nfev} evaluations, {found}"
            bar.update(task, completed=limits.progress, description=text)

        yield show
