"""What a trial costs beyond its training: in one process, and on a Dask cluster on loopback."""

import logging
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from experiments.bench_optimizers.cluster import two_workers
from experiments.harness import markdown
from mlclf.data import read_dataset, sample
from mlclf.search import Options, search
from mlclf.search import trials as loop

TRIALS = 60
SMALL: dict[str, Any] = {"dim": 16, "filters": 16, "epochs": 2, "partner": "none", "refit": False}


class Timing(NamedTuple):
    finished: int
    in_a_trial: float  # seconds
    between_trials: float


def run(
    trials: int, cluster: str | None = None, midway: Callable[[], None] = lambda: None
) -> Timing:
    """Times are over the last third of the trials, when one process is doing them all."""
    data, ends = read_dataset(sample.TRAIN), list[float]()

    def note(record: logging.LogRecord) -> bool:
        if record.getMessage().startswith("Trial"):
            ends.append(time.perf_counter())
            if len(ends) == trials // 2:
                midway()
        return False

    loop.log.setLevel(logging.INFO)
    loop.log.addFilter(note)
    try:
        with tempfile.TemporaryDirectory() as folder:
            options = Options(trials=trials, cluster=cluster)
            result = search(data.texts, data.labels, folder, options, **SMALL).trials
    finally:
        loop.log.removeFilter(note)
        loop.log.setLevel(logging.NOTSET)
    assert result is not None
    last = result.trials[-(trials // 3) :]
    busy = float(np.mean([trial.seconds for trial in last]))
    return Timing(result.nfev - result.failures, busy, np.diff(ends)[-len(last) :].mean() - busy)


def on_a_cluster(trials: int) -> Timing:
    with two_workers() as (address, workers):
        return run(trials, address, midway=workers[0].kill)


def main() -> None:
    timings = {"one process": run(TRIALS), "Dask, one of two workers killed": on_a_cluster(TRIALS)}
    rows = [
        [where, f"{finished} of {TRIALS}", f"{1e3 * busy:.0f}", f"{1e3 * gap:.0f}"]
        for where, (finished, busy, gap) in timings.items()
    ]
    print(markdown(["where", "trials finished", "ms in a trial", "ms between trials"], rows))


if __name__ == "__main__":
    main()
