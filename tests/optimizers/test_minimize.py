import subprocess
import sys

import numpy as np
import pytest

from optimizers import (
    Bits,
    Choice,
    Integer,
    MissingExtraError,
    Real,
    Search,
    SettingError,
    minimize,
)

LINE = {"x": Real(-1, 1)}


def test_the_default_solves_a_narrow_tilted_valley():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]

    def ellipsoid(x):
        return np.square((x - 1) @ rotation) @ np.logspace(0, 6, 8)

    options = {"budget": 15_000, "vectorized": True, "target": 1e-8, "seed": 0}
    assert minimize(ellipsoid, [(-5, 5)] * 8, **options).reason == "target"
    assert minimize(ellipsoid, [(-5, 5)] * 8, sampler="textbook", **options).fun > 1


def test_the_default_beats_the_textbook_on_long_vectors():
    def run(sampler):
        options = {"budget": 6000, "vectorized": True, "sampler": sampler, "seed": 0}
        return minimize(lambda x: np.square(x - 1).sum(axis=1), [(-5, 5)] * 150, **options).fun

    assert 100 * run("auto") < run("textbook")


def test_the_default_needs_few_trials():
    def loss(p):
        return np.log10(p["rate"] / 2e-4) ** 2 + (p["x"] - 0.6) ** 2 + (p["kind"] != "c")

    space = {"rate": Real(1e-5, 1, log=True), "kind": Choice(list("abcd")), **LINE}
    assert minimize(loss, space, budget=25, seed=0).fun < 0.02


def test_a_failed_batch_is_reported_and_not_run_again():
    rows = []

    def fragile(x):
        rows.extend(x)
        if (x < 0).any():
            raise ValueError("negative")
        return np.square(x - 0.5).sum(axis=1)

    with pytest.warns(RuntimeWarning, match="negative.*24 points count as failed") as caught:
        result = minimize(fragile, [(-1, 1)] * 2, budget=900, vectorized=True, seed=0)
    assert len(caught) == 1 and len(rows) == result.nfev == 900
    assert result.fun < 1e-4 and result.failures and "negative" in result.first_failure


@pytest.mark.parametrize("budget", [12, 600])
def test_an_objective_may_overwrite_its_input(budget):
    def vandal(x):
        value, x[:] = x @ x, 99
        return value

    result = minimize(vandal, [(1, 2)] * 2, budget=budget, seed=0)
    assert result.fun == result.x @ result.x


def test_callback_patience_and_progress(capsys):
    stopped = minimize(lambda p: p["x"], LINE, budget=9, callback=lambda r: r.nfev == 3)
    assert (stopped.nfev, stopped.reason) == (3, "callback")
    flat = minimize(lambda p: 0, LINE, budget=50, patience=8, progress=True)
    assert (flat.nfev, flat.reason) == (9, "converged")
    out, err = capsys.readouterr()
    assert not out and "9 evaluations" in err


@pytest.mark.parametrize("early_stopping", [True, False])
def test_only_poor_trials_stop_early(early_stopping):
    def train(params, trial):
        any(trial.should_stop(abs(params["x"]) + 1 / epoch) for epoch in range(1, 11))
        return trial.scores[-1]

    guesses = [{"x": x} for x in (0.2, 0.3, 0.4, 0.5, 0.9, 0.1)]
    result = minimize(train, LINE, budget=6, guesses=guesses, early_stopping=early_stopping)
    assert [len(t.scores) for t in result.trials] == [10] * 4 + [3 if early_stopping else 10, 10]
    assert result.trials[4].state == ("stopped" if early_stopping else "complete")
    assert [trial.params["x"] for trial in result.best_apart(2, 0.12)] == [0.1, 0.4]


def test_a_trial_is_told_once():
    search = Search(LINE)
    trial = search.ask()
    search.tell(trial, 1.0)
    with pytest.raises(SettingError, match="not waiting"):
        search.tell(trial, 0.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Real(0, 1, log=True), "above 0"),
        (lambda: Integer(0.5, 3), "whole"),
        (lambda: Choice("abc"), "list of options"),
        (lambda: minimize(sum, LINE), "budget"),
        (lambda: minimize(sum, (0, 1), budget=5), "pair"),
        (lambda: minimize(sum, {"x": (0, 1)}, budget=5), "Real, Integer or Choice"),
        (lambda: minimize(sum, LINE, budget=5, guesses=[{"x": 3}]), "outside"),
        (lambda: minimize(sum, LINE, budget=5, sampler="bees"), "one of auto"),
        (lambda: minimize(sum, LINE, budget=5, swarm={"size": 3}), "got size"),
        (lambda: minimize(sum, LINE, budget=5, seed=-1), "seed"),
        (lambda: minimize(np.sum, [(0, 1)], budget=900, vectorized=True), "must return"),
        (lambda: minimize(lambda p: (1, 2), LINE, budget=5), "objectives=1, but"),
        (lambda: minimize(sum, [(0, 1)], budget=900, objectives=2), "objectives=2, but"),
        (lambda: minimize(sum, LINE, budget=5, objectives=2, target=0), "need one objective"),
        (lambda: minimize(sum, LINE, budget=5, constraints=lambda p: p["x"] < 0), "0 or less"),
        (lambda: minimize(sum, LINE, budget=5, constraints=[sum]), "must be a function"),
        (lambda: minimize(sum, LINE, budget=5, rungs=[1, 3]), "trial.resource"),
        (lambda: minimize(sum, LINE, budget=5, early_stopping="mean"), "median, halving"),
        (lambda: minimize(sum, Bits(3), budget=5, guesses=[[0, 2, 1]]), "3 booleans"),
        (lambda: Search(LINE, rungs=[9, 3]), "rising"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(SettingError, match=message):
        call()


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[optuna\]'"):
        minimize(sum, LINE, budget=5, sampler="tpe")


def test_light_import_and_no_side_effects(tmp_path):
    program = """
import logging, sys
import numpy as np
import optimizers
heavy = {"mlclf", "torch", "scipy", "sklearn", "matplotlib", "optuna", "dask", "pyswarms"}
assert not heavy & set(sys.modules)
logging.basicConfig(level=logging.ERROR)
handlers = list(logging.root.handlers)
np.random.seed(5)
for options in ({}, {"swarm": {"engine": "pyswarms"}}):
    optimizers.minimize(sum, [(0, 1)], budget=12, **options)
assert (logging.root.handlers, logging.root.level) == (handlers, logging.ERROR)
assert np.random.rand() == np.random.RandomState(5).rand()
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
