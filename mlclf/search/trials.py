"""Running a search's trials against the clock, with time left for what follows them."""

import logging
from collections.abc import Callable
from typing import Any

from mlclf.evaluation.metrics import turned
from mlclf.search.job import Deadline, Job
from mlclf.search.journals import Journal
from mlclf.search.limits import Cost
from mlclf.search.spaces import Space
from optimizers import Result, minimize

log = logging.getLogger(__name__)

OPTIMIZERS = {"swarm": "auto", "textbook": "textbook", "random": "random", "tpe": "tpe"}
REFIT_COST = 1.2  # of one fold's training, since it has more texts and cuts them again
TO_SAVE = 0.04  # of the time, set aside for mixing, saving and the report
_MOST_TO_FINISH = 0.4  # of the time, set aside for training the best trials again
_HOPELESS = 5  # failures with no success, which point at the given settings and not at the trials


def run(
    job: Job,
    objective: Callable[..., Any],
    deadline: Deadline,
    seconds_to_finish: Callable[[Result], float],
    space: Space,
    guesses: list[dict[str, Any]],
    journal: Journal,
) -> Result:
    options, metric = job.options, job.settings().decisions.metric
    most_to_finish = _MOST_TO_FINISH * deadline.left

    def should_stop(result: Result) -> bool:
        _report(result, metric)
        if result.failures == result.nfev >= _HOPELESS:
            return True
        next_trial = sum(trial.seconds for trial in result.trials) / result.nfev
        return deadline.left < min(seconds_to_finish(result), most_to_finish) + next_trial / 2

    result = minimize(
        objective,
        space,
        budget=options.trials,
        seconds=deadline.seconds(),
        objectives=3 if options.front else 1,
        guesses=guesses,
        early_stopping="halving",
        sampler=OPTIMIZERS[options.optimizer],
        swarm=job.swarm.keywords(),
        journal=journal.path,
        fingerprint=journal.fingerprint,
        jobs=None if options.cluster and options.jobs == 1 else options.jobs,
        cluster=options.cluster,
        callback=should_stop,
        seed=job.seed,
    )
    finished = sum(trial.state == "complete" for trial in result.trials)
    log.info(f"{finished} of {result.nfev} trials ran to their end.")
    if result.reason == "interrupted":
        job.interrupt()
    return result


def _report(result: Result, metric: str) -> None:
    trial = result.trials[-1]
    if trial.state == "failed":
        log.info(f"Trial {trial.number} failed: {str(trial.error).strip().splitlines()[-1]}")
        return
    value, best = (turned(metric, 1 - value) for value in (trial.value, result.fun))
    outcome = f"{metric} {value:.4f}" if trial.state == "complete" else "stopped early"
    if "size" in trial.data:
        outcome += f" ({Cost(trial.data['size'], trial.data['speed'])})"
    within = len(result.front) or (result.best_trial and result.best_trial.feasible)
    so_far = f"best {best:.4f}" if within else "none within the limits yet"
    log.info(f"Trial {trial.number}: {outcome} in {trial.seconds:.1f} s; {so_far}.")
