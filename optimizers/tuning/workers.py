"""Where trials run: in this process, or in local worker processes."""

import copy
import inspect
import os
import time
import traceback
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, NamedTuple

import numpy as np

from optimizers.result import Trial

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMBA", "NUMEXPR", "RAYON")
POLL_SECONDS = 0.2


class Outcome(NamedTuple):
    trial: Trial
    value: Any
    error: str | None


class Evaluator:
    """Calls the objective on a trial, and turns whatever it raises into a record."""

    def __init__(self, objective: Callable[..., Any], vectorized: bool) -> None:
        self.objective, self.vectorized = objective, vectorized
        self.wants_trial = wants_trial(objective)

    def __call__(self, trial: Trial) -> Outcome:
        started = time.perf_counter()
        params = copy.copy(trial.params)  # the objective may change what it is given
        extra = {"trial": trial} if self.wants_trial else {}
        try:
            if self.vectorized:
                (value,) = self.objective(params[None], **extra)
            else:
                value = self.objective(params, **extra)
            values = tuple(map(float, value)) if np.ndim(value) else float(value)
            outcome = Outcome(trial, values, None)
        except Exception:
            outcome = Outcome(trial, None, traceback.format_exc())
        trial.seconds = time.perf_counter() - started
        return outcome


def wants_trial(objective: Callable[..., Any]) -> bool:
    """Whether a parameter after the first is named `trial`."""
    try:
        return "trial" in list(inspect.signature(objective).parameters)[1:]
    except ValueError:  # compiled functions may have no signature
        return False


class Workers:
    """Runs one trial at a time in this process; subclasses run several elsewhere."""

    def __init__(self, evaluate: Evaluator) -> None:
        self.evaluate = evaluate
        self.running: dict[Future[Outcome], Trial] = {}

    def slots(self) -> int:
        return 1

    def available(self) -> bool:
        """Whether there is any worker."""
        return True

    def start(self, trial: Trial) -> None:
        self.running[self._submit(trial)] = trial

    def next_outcome(self, out_of_time: Callable[[], bool]) -> Outcome | None:
        """The next trial to finish; or None, once time is up and nothing can run the trials."""
        while not (done := wait(self.running, POLL_SECONDS, FIRST_COMPLETED).done):
            if out_of_time() and not self.available():
                return None
        future = min(done, key=lambda future: self.running[future].number)
        return self._collect(future, self.running.pop(future))

    def close(self) -> None:
        """Give up the trials that are still running."""

    def _submit(self, trial: Trial) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(self.evaluate(trial))
        return future

    def _collect(self, future: Future[Outcome], trial: Trial) -> Outcome:
        return future.result()


class LocalWorkers(Workers):
    """joblib's loky processes. Each gets the objective once, and an equal share of the cores."""

    def __init__(self, evaluate: Evaluator, jobs: int) -> None:
        from joblib import cpu_count

        super().__init__(evaluate)
        cores = cpu_count()
        self._jobs = cores if jobs == -1 else min(jobs, cores)
        self._threads = cores // self._jobs
        self._pool = self._open(self._jobs)

    def slots(self) -> int:
        return self._jobs

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _open(self, jobs: int) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        names = [f"{library}_NUM_THREADS" for library in THREAD_VARIABLES]
        limits = {name: os.environ.get(name, str(self._threads)) for name in names}
        limits = {
            name: min(limit, str(self._threads), key=_count) for name, limit in limits.items()
        }
        return ProcessPoolExecutor(
            jobs, initializer=_start_worker, initargs=(self.evaluate,), env=limits
        )

    def _submit(self, trial: Trial) -> Future[Outcome]:
        try:
            return self._pool.submit(_evaluate_in_worker, trial)
        except BrokenExecutor:
            self.close()
            self._pool = self._open(self._jobs)
            return self._pool.submit(_evaluate_in_worker, trial)

    def _collect(self, future: Future[Outcome], trial: Trial) -> Outcome:
        if not isinstance(future.exception(), BrokenExecutor):
            return future.result()
        # One dead worker takes every running trial with it. Alone, only the culprit dies again.
        alone = self._open(1)
        try:
            return alone.submit(_evaluate_in_worker, trial).result()
        except BrokenExecutor as error:
            return Outcome(trial, None, f"its worker process died: {error}")
        finally:
            alone.shutdown(kill_workers=True)


def _count(limit: str) -> float:
    return int(limit) if limit.isdigit() and int(limit) else float("inf")


_evaluator: Evaluator


def _start_worker(evaluate: Evaluator) -> None:
    import signal

    global _evaluator
    _evaluator = evaluate
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _evaluate_in_worker(trial: Trial) -> Outcome:
    return _evaluator(trial)
