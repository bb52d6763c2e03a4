"""Several objectives."""

import io

import numpy as np
import pytest

from optimizers import (
    Front,
    InfeasibleError,
    Real,
    Search,
    Solution,
    Swarm,
    minimize,
    plots,
)

PLANE = {"a": Real(0, 1), "b": Real(0, 1)}


def zdt1(x):
    """Its front is f2 = 1 - sqrt(f1), with a hypervolume of 2/3 up to (1, 1)."""
    distance = 1 + 9 * np.abs(x[..., 1:] - 0.3).mean(axis=-1)
    return np.stack([x[..., 0], distance - np.sqrt(x[..., 0] * distance)], axis=-1)


def front_of(*rows):
    front = Front(len(rows[0]))
    front.add([Solution(name, row) for name, row in zip("abcdefg", rows, strict=False)])
    return front


@pytest.mark.parametrize("vectorized", [True, False])
def test_the_swarm_finds_a_front_and_keeps_all_of_it(vectorized):
    seen = []

    def objective(x):
        seen.extend(np.atleast_2d(zdt1(x)))
        return zdt1(x)

    options = {"budget": 3001, "objectives": 2, "vectorized": vectorized, "seed": 0}
    result = minimize(objective, [(0, 1)] * 6, **options)
    values = result.front.values
    assert len(seen) == result.nfev == 3001 and result.front.hypervolume([1, 1]) > 0.65
    assert np.array_equal(zdt1(np.array(result.front.x)), values)
    assert (np.diff(values[:, 0]) > 0).all() and (np.diff(values[:, 1]) < 0).all()
    assert all((values <= row).all(axis=1).any() for row in seen)
    assert result.fun == values[0, 0] == result.x[0]


def test_the_surrogate_finds_a_front_in_few_trials():
    def volume(sampler):
        result = minimize(zdt1, [(0, 1)] * 4, budget=30, objectives=2, sampler=sampler, seed=0)
        return result.front.hypervolume([1, 1])

    assert volume("auto") > 0.3 > 2 * volume("random")


@pytest.mark.parametrize("preset", ["adaptive", "textbook"])
def test_a_swarm_takes_five_objectives(preset):
    corners = np.eye(5)
    swarm = Swarm([(-2, 2)] * 5, objectives=5, preset=preset, iterations=40, seed=0)
    swarm.run(lambda x: np.square(x[:, None] - corners).sum(axis=2))
    # The best points lie between the corners, where the coordinates sum to 1. A random point's
    # sum is typically 2 from that.
    assert np.median(np.abs(np.sum(swarm.front.x, axis=1) - 1)) < 0.5


@pytest.mark.parametrize("budget", [20, 600])
def test_a_point_that_fails_in_one_objective_is_off_the_front(budget):
    def objective(x):
        return np.nan if x[0] > 0.8 else (x[0], -np.inf if x[0] < 0.3 else -x[0])

    result = minimize(objective, [(0, 1)], budget=budget, objectives=2, seed=0)
    assert result.failures and all(0.3 <= x[0] <= 0.8 for x in result.front.x)


def test_patience_counts_from_the_fronts_last_change():
    values = iter([(1, 3), (2, 2), (5, 5), (3, 1), *[(5, 5)] * 9])
    result = minimize(lambda _: next(values), PLANE, budget=13, objectives=2, patience=3)
    assert (result.nfev, result.reason, len(result.front)) == (7, "converged", 3)


def test_a_stopped_trial_is_off_the_front():
    search = Search(PLANE, objectives=2)
    stopped, complete = search.ask(), search.ask()
    stopped.state = "stopped"
    search.tell(stopped, (0, 0))
    search.tell(complete, (1, 1))
    assert [solution.trial for solution in search.result.front] == [complete]


def test_hypervolume_and_picking():
    front = front_of((0, 100), (1, 20), (4, 0), (2, 30), (1, 20))
    assert front.x == ["a", "b", "c"] and front[-1].values == (4, 0)
    assert front.hypervolume([5, 110]) == 10 + 3 * 90 + 110
    assert front.hypervolume() == pytest.approx(front.hypervolume([4.4, 110]))
    assert [front.pick(w).x for w in (None, [1, 0], [1, 9])] == ["b", "a", "c"]
    assert front.pick([1, 0], at_most=[None, 25]).x == "b"
    with pytest.raises(InfeasibleError, match="none of the front's 3"):
        front.pick(at_most=[0.5, 25])


def test_a_huge_front_is_thinned_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr("optimizers.result.MAX_FRONT", 50)
    result = minimize(lambda x: (x[0], -x[0]), [(0, 1)], budget=600, objectives=2, seed=0)
    assert 40 <= len(result.front) <= 50 and result.front.values[[0, -1], 0].tolist() == [0, 1]


def test_the_plot_has_a_panel_for_each_pair():
    options = {"budget": 9, "objectives": 3, "sampler": "random"}
    result = minimize(lambda p: (p["a"], p["b"], -p["a"]), PLANE, **options)
    figure = plots.plot_front(result, ["error", "size", "$^$"])
    figure.savefig(io.BytesIO())
    assert [axes.get_ylabel() for axes in figure.axes] == ["size", "$^$", "$^$"]
    assert np.array_equal(figure.axes[0].collections[1].get_offsets(), result.front.values[:, :2])
