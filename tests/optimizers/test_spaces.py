"""Steps, ordered choices, ranges inside options, and parameters that exist under one option."""

import numpy as np
import pytest
from scipy import stats
from sklearn.svm import SVC

from optimizers import Choice, Integer, Real, Search, SettingError, minimize

GAMMA = Real(1e-3, 1, log=True)
SVM = {
    "C": Real(0.1, 10),
    "kernel": Choice(
        {"linear": {}, "rbf": {"gamma": GAMMA}, "poly": {"gamma": GAMMA, "degree": Integer(2, 4)}}
    ),
}


def tried(space, budget=60, **options):
    result = minimize(lambda _: 0, space, budget=budget, sampler="random", seed=0, **options)
    return [trial.params for trial in result.trials]


@pytest.mark.parametrize(
    ("dimension", "values"),
    [
        (Real(0.1, 0.45, step=0.1), [0.1, 0.2, 0.3, 0.4]),
        (Real(-0.3, 0.3, step=0.3), [-0.3, 0, 0.3]),
        (Integer(3, 20, step=8, log=True), [3, 11, 19]),
        (Choice([1, 10, 100], ordered=True), [1, 10, 100]),
        (stats.randint(2, 5), [2, 3, 4]),
    ],
)
def test_a_discrete_dimension_gives_each_of_its_values_once(dimension, values):
    assert sorted(params["x"] for params in tried({"x": dimension})) == values
    guesses = [{"x": value} for value in values]
    assert tried({"x": dimension}, guesses=guesses) == guesses


def test_an_ordered_choice_is_searched_along_its_order():
    space = {"size": Choice([f"size {i}" for i in range(200)], ordered=True)}
    result = minimize(lambda p: abs(int(p["size"][5:]) - 137), space, budget=15, seed=0)
    assert result.fun <= 1


def test_a_distribution_is_followed():
    values = [params["x"] for params in tried({"x": stats.norm(50, 2)}, budget=300)]
    assert np.mean(values) == pytest.approx(50, abs=0.4)
    assert np.std(values) == pytest.approx(2, abs=0.3)


def test_a_range_inside_an_option_is_sampled():
    space = {"x": Choice([None, Real(1, 2), (Integer(1, 2), "b"), {"k": Choice(["p", "q"])}])}
    values = [params["x"] for params in tried(space)]
    numbers = [value for value in values if isinstance(value, float)]
    assert len(set(numbers)) == 55 and all(1 <= number <= 2 for number in numbers)
    others = [None, (1, "b"), (2, "b"), {"k": "p"}, {"k": "q"}]
    assert all(other in values for other in others)
    guesses = [{"x": value} for value in [1.25, *others]]
    assert tried(space, budget=6, guesses=guesses) == guesses


def test_inactive_parameters_are_absent():
    assert {(p["kernel"], *sorted(p.keys() - {"C", "kernel"})) for p in tried(SVM)} == {
        ("linear",),
        ("rbf", "gamma"),
        ("poly", "degree", "gamma"),
    }


def test_inactive_parameters_make_no_trial_new():
    deep = {"depth": Choice({1: None, 2: {"skip": Choice([True, False])}})}
    space = {"model": Choice({"linear": {}, "net": deep, "tree": {"depth": Integer(5, 6)}})}
    guesses = [{"model": "linear", "skip": True}, {"model": "linear", "skip": False}]
    found = tried(space, guesses=guesses)
    assert len(found) == len({repr(params) for params in found}) == 6
    assert found[0] == {"model": "linear"}


def test_a_guess_finds_its_dict_in_a_list():
    space = [{"a": Real(0, 1)}, {"a": Real(5, 6), "b": Integer(1, 3)}]
    guesses = [{"a": 5.5}, {"a": 0.5}]
    assert tried(space, budget=2, guesses=guesses) == [{"a": 5.5, "b": 2}, {"a": 0.5}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Real(0, 1, step=0), "step above 0"),
        (lambda: Integer(0, 9, step=1.5), "whole"),
        (lambda: Search({"x": Real(0, 1, step=0.5)}, guesses=[{"x": 0.3}]), "whole number"),
        (lambda: Choice({"a": Real(0, 1)}), "dict of parameters"),
        (lambda: Search({**SVM, "gamma": GAMMA}), "'gamma' is in the space twice"),
        (lambda: Search({"model": Choice([SVC(C=Real(1, 2))])}), "cannot be sampled"),
        (lambda: Search([{"a": GAMMA}, {"b": GAMMA}], guesses=[{"a": 1, "b": 1}]), "fits none"),
    ],
)
def test_a_bad_space_is_named(call, message):
    with pytest.raises(SettingError, match=message):
        call()
