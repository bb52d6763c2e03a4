import tracemalloc

import numpy as np
import pytest

from optimizers import (
    INERTIAS,
    TOPOLOGIES,
    SettingError,
    Swarm,
    UnstableSwarmWarning,
    best_apart,
    is_stable,
    minimize,
    tune_swarm,
)
from optimizers.swarms.pyswarms_engine import logging_untouched
from optimizers.swarms.schedules import Moment, make_schedule

BOX = [(-5, 5)] * 3
KINDS = [{"preset": "adaptive"}, {"preset": "textbook"}, {"engine": "pyswarms"}]


def sphere(positions):
    return np.square(positions).sum(axis=1)


def test_textbook_update_equals_pyswarms(monkeypatch):
    start = np.random.default_rng(1).uniform(-5, 5, (12, 3))
    ours = Swarm(BOX, start=start, preset="textbook", seed=0)
    with logging_untouched():
        from pyswarms.single import GlobalBestPSO

        theirs = GlobalBestPSO(
            12,
            3,
            {"w": 0.7298, "c1": 1.49618, "c2": 1.49618},
            tuple(np.array(BOX).T),
            bh_strategy="nearest",
            velocity_clamp=(-10, 10),
            init_pos=start.copy(),
        )
    theirs.swarm.velocity[:] = 0
    monkeypatch.setattr(np.random, "uniform", np.random.default_rng(0).uniform)
    theirs.optimize(lambda x: sphere(x - 4), 30, verbose=False)
    for expected in theirs.pos_history:
        np.testing.assert_allclose(ours.ask(), expected, atol=1e-9)
        ours.tell(sphere(ours.ask() - 4))
    assert (np.array(theirs.pos_history) == 5).any(), "the walls were never met"


@pytest.mark.parametrize(
    ("setting", "name", "expected"),
    [
        ("inertia", "constant", 0.7298),
        ("inertia", "linear", 0.775),
        ("inertia", "power", 0.75403),
        ("inertia", "exponential", 0.44104),
        ("inertia", "random", 0.81848),
        ("inertia", "chaotic", 0.62978),
        ("inertia", "adaptive", 0.5),
        ("c1", "varying", 2.0),
        ("c2", "varying", 1.0),
    ],
)
def test_schedules_follow_their_formulas(setting, name, expected):
    at = Moment(progress=0.25, success=0.2, rng=np.random.default_rng(0))
    assert make_schedule(setting, name)(at) == pytest.approx(expected, abs=1e-5)


def test_neighbourhoods():
    values = np.array([5.0, 4, 3, 2, 0, 6, 7, 8, 9])
    guides = {name: pick(values, np.random.default_rng(0)) for name, pick in TOPOLOGIES.items()}
    assert guides["star"].tolist() == [4] * 9
    assert guides["ring"].tolist() == [1, 2, 3, 4, 4, 4, 5, 6, 0]
    assert np.flatnonzero(guides["von-neumann"] == 4).tolist() == [1, 3, 4, 5, 7]
    assert (values[guides["random"]] <= values).all()
    assert set(guides["elite"]) == {3, 4}


@pytest.mark.parametrize(
    "part",
    [
        *({"inertia": name} for name in INERTIAS),
        *({"topology": name} for name in TOPOLOGIES),
        {"c1": "varying", "c2": "varying", "boundary": "reflect"},
        {"inertia": lambda at: 0.5, "topology": lambda v, rng: np.full(len(v), v.argmin())},
        {"engine": "pyswarms"},
    ],
)
def test_every_part_converges(part):
    swarm = Swarm(BOX, preset="textbook", iterations=120, seed=0, **part).run(sphere)
    assert swarm.best_value < 1e-3
    assert swarm.history[-1].diversity < swarm.history[0].diversity


@pytest.mark.parametrize("kind", [*KINDS, {"boundary": "reflect", "scouts": False}])
def test_an_unstable_swarm_stays_legal(kind):
    with pytest.warns(UnstableSwarmWarning, match="inertia=1.8"):
        swarm = Swarm([(-5, 5), (2, 2), (0, 1e-3)], inertia=1.8, iterations=2000, seed=0, **kind)
    while not swarm.stopped and swarm.evaluations < 80_000:
        x = swarm.ask()
        assert ((x >= [-5, 2, 0]) & (x <= [5, 2, 1e-3])).all()
        swarm.tell(sphere(x - 1))


@pytest.mark.parametrize("kind", KINDS)
def test_an_optimum_on_a_bound_is_reached(kind):
    swarm = Swarm([(0.1, 0.7)] * 3, iterations=80, seed=0, **kind).run(lambda x: x @ [1, -1, 1])
    assert swarm.best_position.tolist() == [0.1, 0.7, 0.1]


@pytest.mark.parametrize("kind", KINDS)
def test_long_float32_vectors_take_linear_memory(kind):
    Swarm(BOX, **kind)  # imports are not the swarm's memory
    start = np.random.default_rng(0).standard_normal((10, 100_000), dtype=np.float32)
    original = start.copy()
    tracemalloc.start()
    swarm = Swarm(start=start, iterations=4, seed=0, **kind).run(sphere)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (16 if "engine" in kind else 7) * start.nbytes
    assert swarm.ask().dtype == swarm.personal_bests.dtype == np.float32
    assert (sphere(swarm.personal_bests) == swarm.personal_best_values).all()
    assert swarm.best_value < sphere(start).min() and (start == original).all()


def test_the_seed_decides_the_flight():
    runs = [Swarm(BOX, iterations=60, seed=seed).run(sphere).history for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


def test_stops():
    assert Swarm(BOX, target=0.1, seed=0).run(sphere).stopped == "target"
    flat = Swarm(BOX, patience=5).run(lambda x: np.ones(len(x)))
    assert (flat.stopped, len(flat.history)) == ("converged", 6)


def test_a_restart_scatters_the_swarm_and_keeps_the_best():
    swarm = Swarm(BOX, preset="textbook", restarts=True, iterations=500, seed=0)
    spread = [step.diversity for step in swarm.run(lambda x: 1 + sphere(x)).history]
    assert max(spread[int(np.argmin(spread[:400])) :]) > 2
    assert swarm.best_value == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs bounds"),
        ({"bounds": [(1, 0)]}, "low <= high"),
        ({"bounds": BOX, "inertia": "lin"}, "one of constant, linear"),
        ({"bounds": BOX, "particles": 0}, "particles"),
        ({"bounds": BOX, "start": [[9, 0, 0]]}, "outside"),
        ({"bounds": BOX, "engine": "pyswarms", "preset": "adaptive"}, "cannot run"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingError, match=message):
        Swarm(**settings)


def test_stability():
    assert is_stable(0.7298, 1.49618, 1.49618) and not is_stable(0.9, 2, 2)


@pytest.mark.filterwarnings("error")
def test_only_a_mostly_unstable_schedule_is_warned_of():
    for inertia in INERTIAS:
        Swarm(BOX, preset="textbook", inertia=inertia)
    with pytest.warns(UnstableSwarmWarning, match="80% of the run"):
        minimize(
            sum, BOX, budget=5, sampler="textbook", swarm={"inertia": "linear", "c1": 2, "c2": 2}
        )


def test_best_apart_passes_over_neighbours_and_failures():
    points, values = [[0], [0.1], [0], [5], [9], [20]], [1, 2, 1, 4, 3, np.nan]
    assert best_apart(points, values, 5, min_distance=1) == [0, 4, 3]
    assert best_apart(points, values, 2, min_distance=0) == [0, 1]
    assert best_apart(points, values, 2) == [0, 4]


def test_the_outer_swarm_beats_its_first_guess_and_keeps_pins():
    def score(settings):
        steps = 300 // settings["particles"]
        swarm = Swarm(BOX, preset="textbook", iterations=steps, seed=0, **settings)
        return swarm.run(sphere).best_value

    result = tune_swarm(score, c2=1.25, budget=12, seed=0)
    assert {trial.params["c2"] for trial in result.trials} == {1.25}
    assert score(result.x) == result.fun < result.trials[0].value
