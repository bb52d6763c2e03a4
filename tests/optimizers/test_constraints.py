"""Constraints that are known beforehand, and those that a trial reports."""

import numpy as np
import pytest

from optimizers import Choice, InfeasibleError, Integer, Real, Search, minimize

SQUARE = [(-2, 2)] * 2
PLANE = {"a": Real(0, 1), "b": Real(0, 1)}


def outside_the_disc(x):
    return np.square(x).sum(axis=-1) - 1


@pytest.mark.parametrize(
    ("options", "gap"),
    [
        ({"budget": 3000, "vectorized": True}, 1e-5),
        ({"budget": 1000}, 1e-2),
        ({"budget": 300, "sampler": "adaptive", "journal": "journal"}, 1e-2),
        ({"budget": 20}, 2e-2),
    ],
)
def test_an_optimum_on_the_boundary_is_found_from_inside(options, gap, tmp_path, monkeypatch):
    def objective(x):
        assert np.all(outside_the_disc(x) <= 0)
        return x.sum(axis=-1)

    monkeypatch.chdir(tmp_path)
    result = minimize(objective, SQUARE, constraints=outside_the_disc, seed=0, **options)
    assert 0 <= result.fun + np.sqrt(2) < gap
    assert (result.nfev, result.failures) == (options["budget"], 0)


def test_a_swarm_spends_its_budget_on_infeasible_points_too():
    checked = []
    result = minimize(sum, SQUARE, budget=601, constraints=lambda x: checked.append(x) or x[0])
    assert len(checked) == result.nfev == 601


@pytest.mark.parametrize("sampler", ["surrogate", "adaptive", "random"])
def test_a_region_too_small_to_hit_by_chance_is_found(sampler):
    def far(params):
        return np.abs(np.subtract([*params.values()], 0.9)) - 0.02

    space = dict.fromkeys("abcde", Real(0, 1))
    result = minimize(len, space, budget=3, constraints=far, sampler=sampler, seed=0)
    assert result.nfev == 3 and (far(result.x) <= 0).all()


def test_a_finite_space_gives_just_its_feasible_points():
    space = {"a": Integer(1, 4), "b": Choice([1, 2, 3])}
    options = {"constraints": lambda p: [p["a"] * p["b"] - 3], "guesses": [{"a": 4}]}
    result = minimize(lambda p: -p["a"], space, budget=40, seed=0, **options)
    assert (result.nfev, result.reason, result.x) == (5, "exhausted", {"a": 3, "b": 1})


@pytest.mark.parametrize(
    ("space", "budget", "message"),
    [(SQUARE, 600, "broke them by 0.5"), ({"a": Integer(1, 9)}, 5, "no trial ran")],
)
def test_no_feasible_point_is_an_error(space, budget, message):
    with pytest.raises(InfeasibleError, match=message):
        minimize(lambda _: 0, space, budget=budget, constraints=lambda _: [0.5, -1])


def test_nan_breaks_a_constraint():
    result = minimize(sum, SQUARE, budget=600, constraints=lambda x: np.nan if x[0] < 1 else 0)
    assert result.x[0] >= 1


@pytest.mark.parametrize(("sampler", "budget"), [("surrogate", 25), ("adaptive", 400)])
def test_a_limit_that_trials_report_is_learned(sampler, budget):
    def train(params, trial):
        trial.constraints = [10 ** (3 * params["a"]) - 100]  # a size, which holds up to a = 2/3
        return (params["b"] - 0.2) ** 2 - params["a"]

    result = minimize(train, PLANE, budget=budget, sampler=sampler, seed=0)
    assert 0.64 < result.x["a"] <= 2 / 3
    assert any(not trial.feasible and trial.value < result.fun for trial in result.trials)
    assert all(trial.feasible for trial in result.best_apart(5))


def test_trials_that_all_break_their_limit_are_an_error():
    def train(params, trial):
        trial.constraints = [2 + trial.number]
        return 0

    with pytest.raises(InfeasibleError, match=r"none of 8 .* by 2$"):
        minimize(train, PLANE, budget=8)


def test_a_stopped_trial_does_not_pass_for_feasible():
    search = Search(PLANE)
    stopped, large, small = search.ask(), search.ask(), search.ask()
    stopped.state = "stopped"  # before it could measure its size
    search.tell(stopped, 0.1)
    search.tell(large, 0.2, constraints=[1])
    assert search.result.best_trial is None
    search.tell(small, 0.3, constraints=[0])
    assert search.result.best_trial is small


def test_a_front_is_feasible():
    options = {"budget": 1500, "objectives": 2, "constraints": outside_the_disc, "seed": 0}
    front = minimize(lambda x: x, SQUARE, vectorized=True, **options).front
    radii = np.linalg.norm(front.values, axis=1)
    assert radii.max() <= 1 and np.median(radii) > 0.98
