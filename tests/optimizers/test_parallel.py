import os

import joblib
import numpy as np
import pytest
from distributed import Client

from experiments.bench_optimizers.cluster import search_with_a_kill
from optimizers import Bits, Choice, NoResultError, Real, minimize

LINE = {"x": Real(0, 1)}


def make_objective():
    class Objective:
        """Local, so that it travels by value. Counts the calls that each copy of it gets."""

        calls = 0

        def __call__(self, params, trial):
            if params["x"] == 0.123:
                os._exit(1)
            self.calls += 1
            trial.data.update(calls=self.calls, threads=os.environ.get("OMP_NUM_THREADS"))
            any(trial.should_stop(params["x"]) for _ in range(3))
            return params["x"]

    return Objective()


def local_client(workers):
    options = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    return Client(processes=False, protocol="tcp", host="127.0.0.1", **options)


def check_sent_once_and_stopped_early(**options):
    guesses = [{"x": x / 10} for x in range(10)]
    result = minimize(make_objective(), LINE, budget=10, guesses=guesses, **options)
    trials = sorted(result.trials, key=lambda trial: trial.number)
    assert [trial.value for trial in trials] == [guess["x"] for guess in guesses]
    assert sum(trial.data["calls"] == 1 for trial in trials) <= 2
    assert (trials[-1].state, trials[-1].scores) == ("stopped", [0.9])
    return trials


def check_every_kind_of_problem(**options):
    def objective(params, trial):
        trial.constraints = [0.2 - params["x"]]
        return params["x"], params.get("y", 1) - params["x"] + 1 / trial.resource

    space = {**LINE, "kind": Choice({"plain": {}, "rich": {"y": Real(0, 1)}})}
    kinds = {"objectives": 2, "constraints": lambda p: p["x"] - 0.8, "rungs": [1, 2]}
    result = minimize(objective, space, budget=16, **kinds, **options)
    assert result.nfev == 16 and result.front
    assert all(0.2 <= s.x["x"] <= 0.8 and s.trial.resource == 2 for s in result.front)
    assert minimize(np.sum, Bits(8), budget=40, **options).fun <= 1


def test_local_workers_share_the_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    trials = check_sent_once_and_stopped_early(jobs=8)
    assert {trial.data["threads"] for trial in trials} == {"1"}
    check_every_kind_of_problem(jobs=2, seed=0)


def test_a_trial_that_kills_its_process_fails_alone(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    result = minimize(make_objective(), LINE, budget=4, guesses=[{"x": 0.123}], jobs=2)
    assert [trial.number for trial in result.trials if trial.state == "failed"] == [0]
    assert result.nfev == 4 and "died" in result.first_failure


def test_a_dask_client_is_used_and_left_open():
    with local_client(workers=2) as client:
        check_sent_once_and_stopped_early(cluster=client)
        check_every_kind_of_problem(cluster=client, seed=0)
        assert client.submit(abs, -1).result() == 1


def test_a_cluster_with_no_workers_keeps_the_time_limit():
    with local_client(workers=0) as client:
        with pytest.raises(NoResultError, match="no worker"):
            minimize(lambda p: p["x"], LINE, seconds=0.1, cluster=client)

        client.cluster.scale(1)
        client.wait_for_workers(1)

        def lose_the_worker(result):
            client.cluster.scale(0)

        options = {"seconds": 0.5, "cluster": client, "callback": lose_the_worker}
        result = minimize(lambda p: p["x"], LINE, **options)
    assert result.nfev and result.reason == "time"


def test_a_killed_dask_worker_loses_no_trial():
    trials = search_with_a_kill(16).trials
    assert sorted(t.number for t in trials if t.state == "complete") == list(range(16))
    workers = [trial.data["worker"] for trial in trials]
    assert (len(set(workers)), len(set(workers[-4:]))) == (2, 1)
