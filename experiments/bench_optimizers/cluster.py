"""A search on a Dask scheduler with two workers on loopback, one of them killed midway."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from experiments.bench_optimizers.tables import Table
from optimizers import Real, Result, Trial, minimize


@contextmanager
def two_workers() -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """A scheduler's address, and its workers, each with one thread."""
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        scheduler = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        address = stack.enter_context(scheduler).scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        workers = [
            subprocess.Popen(command, stderr=subprocess.DEVNULL, env=one_thread) for _ in "ab"
        ]
        for worker in workers:
            stack.enter_context(worker)
            stack.callback(worker.kill)
        stack.enter_context(Client(address)).wait_for_workers(2, timeout=120)
        yield address, workers


def search_with_a_kill(trials: int) -> Result:
    def objective(params: dict[str, float], trial: Trial) -> float:
        time.sleep(0.05)  # long enough for the kill to land inside a trial
        trial.data["worker"] = os.getpid()
        return params["x"] ** 2

    def kill_midway(result: Result) -> None:
        if result.nfev == trials // 2:
            # The worker that has just reported is idle; the other is at work.
            idle = result.trials[-1].data["worker"]
            next(worker for worker in workers if worker.pid != idle).kill()

    with two_workers() as (address, workers):
        space = {"x": Real(-1, 1)}
        return minimize(objective, space, budget=trials, cluster=address, callback=kill_midway)


def cluster(trials: int) -> Table:
    result = search_with_a_kill(trials)
    complete = [trial for trial in result.trials if trial.state == "complete"]
    workers = [trial.data["worker"] for trial in complete]
    table = Table(
        "Two Dask workers, one killed midway",
        ["Trials asked", "Complete", "Workers in the first half", "Workers in the last quarter"],
    )
    early, late = workers[: trials // 2], workers[-trials // 4 :]
    table.add(trials, len(complete), len(set(early)), len(set(late)))
    return table
