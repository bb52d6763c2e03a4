"""Successive halving: by promotion to longer trials, and by stopping."""

from collections import Counter

from optimizers import Choice, Integer, Real, Search, minimize

LINE = {"x": Real(0, 1)}


def train(params, trial):
    return params["x"] + 1 / trial.resource


def test_a_third_of_each_rung_goes_on():
    result = minimize(train, LINE, budget=39, rungs=[1, 3, 9], seed=0)
    assert Counter(trial.resource for trial in result.trials) == {1: 27, 3: 9, 9: 3}
    for trial in result.trials:
        if trial.parent is not None:
            parent = result.trials[trial.parent]
            assert (parent.params, 3 * parent.resource) == (trial.params, trial.resource)
    assert len({(trial.params["x"], trial.resource) for trial in result.trials}) == 39
    assert result.x["x"] == min(trial.params["x"] for trial in result.trials)


def test_a_lucky_short_trial_is_not_the_best():
    result = minimize(lambda p, trial: p["x"] * trial.resource, LINE, budget=9, rungs=[1, 3])
    assert result.best_trial.resource == result.best_apart(1)[0].resource == 3


def test_a_small_budget_or_space_still_ends_with_a_full_trial():
    for space, budget in [(LINE, 5), ({"x": Choice([0.5, 0.2])}, 50)]:
        result = minimize(train, space, budget=budget, rungs=[1, 9, 81], seed=0)
        assert result.best_trial is result.trials[-1] and result.best_trial.resource == 81
        assert result.x["x"] == min(trial.params["x"] for trial in result.trials)


def test_failed_and_infeasible_trials_do_not_go_on():
    search = Search({"x": Integer(1, 9)}, rungs=[1, 2])
    failed, infeasible, good, poor = (search.ask() for _ in range(4))
    search.tell(failed, error="out of memory")
    search.tell(infeasible, 0.0, constraints=[1])
    search.tell(good, 1.0)
    search.tell(poor, 2.0)
    assert [search.ask().parent for _ in range(3)] == [good.number, poor.number, None]


def test_the_halving_rule_stops_trials_after_steps_1_and_3():
    def curve(params, trial):
        any(trial.should_stop(params["x"] + params["y"] * (step > 0)) for step in range(9))
        return trial.scores[-1]

    space = {**LINE, "y": Real(-1, 0)}
    points = [(0.5, -0.2), (0.6, -0.2), (0.55, -1), (0.4, 0), (0.3, -0.2)]
    guesses = [{"x": x, "y": y} for x, y in points]
    result = minimize(curve, space, budget=5, guesses=guesses, early_stopping="halving")
    assert [len(trial.scores) for trial in result.trials] == [9, 9, 1, 3, 9]
