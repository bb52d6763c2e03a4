"""What every sampler and swarm variant promises."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from optimizers import Bits, Choice, Integer, NoResultError, Real, Search, minimize

VARIANTS = {
    "surrogate": {"sampler": "surrogate"},
    "adaptive": {"sampler": "adaptive"},
    "textbook": {"sampler": "textbook"},
    "pyswarms": {"swarm": {"engine": "pyswarms"}},
    "random": {"sampler": "random"},
    "tpe": {"sampler": "tpe"},
}
SPACE = {
    "rate": Real(1e-4, 1e-1, log=True),
    "depth": Integer(1, 8),
    "unit": Choice(["relu", None, (1, 2)]),
    "fixed": Real(0.3, 0.3),
}


@pytest.fixture(params=VARIANTS)
def variant(request):
    return VARIANTS[request.param]


def loss(params):
    return math.log10(params["rate"] / 3e-3) ** 2 + abs(params["depth"] - 3) + bool(params["unit"])


def untimed(result):
    return [replace(trial, seconds=0) for trial in result.trials]


def story(result):
    return [
        (repr(t), t.scores, t.data, t.constraints, t.resource, t.parent) for t in untimed(result)
    ]


def test_spends_the_budget_on_distinct_legal_points(variant):
    result = minimize(loss, SPACE, budget=20, seed=0, **variant)
    tried = [trial.params for trial in result.trials]
    assert result.nfev == len({repr(params) for params in tried}) == 20
    for params in tried:
        assert 1e-4 <= params["rate"] <= 1e-1 and params["fixed"] == 0.3
        assert type(params["depth"]) is int and 1 <= params["depth"] <= 8
    assert result.fun == loss(result.x) == min(map(loss, tried))
    assert result.reason == "budget"


def test_plain_bounds_get_exactly_the_budget(variant):
    seen = []
    bounds = [(-1, 2), (0.1, 0.1)]
    result = minimize(lambda x: seen.append(x) or x @ x, bounds, budget=13, seed=0, **variant)
    assert len(seen) == result.nfev == result.history[-1].evaluations == 13
    assert all(-1 <= x[0] <= 2 and x[1] == 0.1 for x in seen)
    assert result.fun == result.x @ result.x == min(x @ x for x in seen)


def test_six_combinations_get_six_evaluations(variant):
    space = {"a": Integer(1, 3), "b": Choice(["x", "y"])}
    result = minimize(lambda p: p["a"], space, budget=40, seed=0, **variant)
    assert result.nfev == len({tuple(t.params.values()) for t in result.trials}) == 6
    assert result.reason == "exhausted"


def test_guesses_come_first_exactly_and_once(variant):
    guess = {"rate": 0.003, "depth": 3, "unit": None, "fixed": 0.3}
    result = minimize(loss, SPACE, budget=8, guesses=[guess, guess, {"depth": 8}], **variant)
    assert result.trials[0].params == result.x == guess
    assert result.trials[1].params["depth"] == 8


def test_failures_are_recorded_and_ranked_last(variant):
    def fragile(params):
        if params["depth"] > 6:
            raise MemoryError("too deep")
        return math.nan if params["depth"] == 1 else loss(params)

    guesses = [{"depth": 8}, {"depth": 1}]
    result = minimize(fragile, SPACE, budget=14, guesses=guesses, seed=0, **variant)
    assert [t.state == "failed" for t in result.trials] == [
        t.params["depth"] in (1, 7, 8) for t in result.trials
    ]
    assert "too deep" in result.first_failure and "nan" in result.trials[1].error
    assert result.fun == loss(result.x)


@pytest.mark.parametrize("space", [SPACE, [(0, 1)]], ids=["named", "bounds"])
def test_failing_everywhere_shows_the_first_failure(variant, space):
    with pytest.raises(NoResultError, match=r"(?s)all 12 .*ZeroDivisionError"):
        minimize(lambda _: 1 / 0, space, budget=12, **variant)


def test_a_killed_search_resumes_to_the_same_history(variant, tmp_path):
    def objective(params, trial):
        if trial.number == kill_at:
            raise SystemExit
        trial.data["shape"] = (1, np.float32(2))
        any(trial.should_stop(loss(params) + 1 / epoch) for epoch in range(1, 4))
        return loss(params)

    journal, kill_at = tmp_path / "journal", 7
    with pytest.raises(SystemExit):
        minimize(objective, SPACE, budget=20, journal=journal, **variant)
    kill_at = None
    resumed = minimize(objective, SPACE, budget=20, journal=journal, **variant)
    seed = json.loads(journal.read_text().splitlines()[0])["seed"]
    unbroken = minimize(objective, SPACE, budget=20, seed=seed, **variant)
    assert story(resumed) == story(unbroken)
    assert resumed.history == unbroken.history


@pytest.mark.parametrize("bits", [False, True], ids=["conditional", "bits"])
def test_every_kind_of_problem_at_once_resumes_to_the_same_history(variant, bits, tmp_path):
    space = Bits(12) if bits else {"a": Real(0, 1), "k": Choice({"x": {"b": Real(0, 1)}, "y": {}})}

    def halves(p):
        return (p[:6].mean(), p[6:].mean()) if bits else (p["a"], p.get("b", 0.5))

    def objective(params, trial):
        if trial.number == kill_at:
            raise SystemExit
        a, b = halves(params)
        assert a <= 0.7
        trial.constraints = [b - 0.7]
        return a + 1 / trial.resource, (1 - a) ** 2 + b

    def run(**more):
        options = {"objectives": 2, "constraints": lambda p: halves(p)[0] - 0.7, "rungs": [1, 3]}
        return minimize(objective, space, budget=17, seed=1, **options, **variant, **more)

    kill_at = 11
    with pytest.raises(SystemExit):
        run(journal=tmp_path / "journal")
    kill_at = None
    resumed, unbroken = run(journal=tmp_path / "journal"), run()
    assert story(resumed) == story(unbroken) and not unbroken.failures
    assert resumed.front.values.tolist() == unbroken.front.values.tolist()
    assert {(s.trial.resource, s.trial.feasible) for s in resumed.front} == {(3, True)}


def test_trials_may_finish_out_of_order(variant):
    search, waiting = Search(SPACE, budget=21, seed=0, **variant), []
    for _ in range(7):
        waiting += [search.ask() for _ in range(3)]
        for trial in (waiting.pop(), waiting.pop(0)):
            search.tell(trial, loss(trial.params))
    for trial in waiting:
        search.tell(trial, loss(trial.params))
    assert len({repr(trial.params) for trial in search.result.trials}) == 21
    assert search.result.fun == min(loss(trial.params) for trial in search.trials)


@pytest.mark.parametrize("space", [SPACE, [(0, 1)]], ids=["named", "bounds"])
def test_a_time_limit_shorter_than_one_trial_gives_that_trial(variant, space):
    result = minimize(lambda _: 1.5, space, budget=10, seconds=1e-9, **variant)
    assert (result.nfev, result.fun, result.reason) == (1, 1.5, "time")


@pytest.mark.parametrize("space", [SPACE, [(0, 1)]], ids=["named", "bounds"])
def test_ctrl_c_keeps_the_best_so_far(variant, space):
    values = [4, 2, 3]

    def objective(_):
        if not values:
            raise KeyboardInterrupt
        return values.pop()

    result = minimize(objective, space, budget=50, **variant)
    assert (result.nfev, result.fun, result.reason) == (3, 2, "interrupted")
    with pytest.raises(KeyboardInterrupt):
        minimize(objective, space, budget=50, **variant)
