"""Pins `--recipe paper` to the six steps of its source."""

import csv
import json

import numpy as np
import pytest

from mlclf import InputError
from mlclf.fitting import task
from mlclf.fitting.members.network import Population
from mlclf.search import Options, paper, search, weights

QUICK = {"dim": 8, "filters": 8, "epochs": 2, "iterations": 4}


@pytest.fixture
def run(train_data, tmp_path, monkeypatch):
    pytest.importorskip("gensim")
    monkeypatch.setattr(paper, "_OUTER_TRIALS", 3)
    monkeypatch.setattr(paper, "_SMALL_EVALUATIONS", 40)

    def run(seconds=None, **settings):
        options = Options(recipe="paper", seconds=seconds)
        return search(train_data.texts, train_data.labels, tmp_path, options, **QUICK | settings)

    return run


def test_the_six_steps_run_in_order_and_feed_each_other(run, tmp_path, monkeypatch):
    calls = []

    def spy(owner, name):
        original = getattr(owner, name)

        def record(*arguments, **keywords):
            before = weights.read_weights(arguments[0]) if name == "train" else None
            calls.append((name, before, result := original(*arguments, **keywords)))
            return result

        monkeypatch.setattr(owner, name, record)

    steps = ["vote", "first_vectors", "tune_swarm", "search_weights", "fittest_apart", "train"]
    for owner, name in zip([task, task, paper, paper, paper, Population], steps, strict=True):
        spy(owner, name)
    model = run().classifier.model_
    assert list(dict.fromkeys(name for name, _, _ in calls)) == steps
    voting, vectors, outer, swarm, particles = (result for _, _, result in calls[:5])

    (member,) = model.scorers
    assert (model.settings["segmenter"], member.vocabularies[0].view) == ("jieba", "words")
    assert len(member.vocabularies[0]) == np.ceil(
        len(voting.ranking_) * model.settings["keep_features"]
    )
    assert vectors[1:].any(axis=1).all()
    assert (member.kind, len(member.arrays["taps"])) == ("convolution", 1)
    assert len(member.config["kernel_sizes"]) == 3
    assert member.config["slope"] > 0

    assert outer.x.keys() == {"inertia", "c1", "c2", "particles"}
    assert len(swarm.personal_bests) == outer.x["particles"]
    assert len(np.unique(particles, axis=0)) == 20
    assert np.array_equal(particles[0], swarm.best_position)
    assert np.array_equal(np.concatenate([before for _, before, _ in calls[5:]]), particles)

    record = json.loads((tmp_path / "run.json").read_text())
    assert record["swarm"] == outer.x
    assert len(record["data"]) == 64
    assert "torch" in record["versions"]
    with (tmp_path / "fitness.csv").open() as file:
        assert [float(row["best"]) for row in csv.DictReader(file)] == [
            s.best for s in swarm.history
        ]


def test_the_best_on_validation_data_becomes_the_model(run, monkeypatch):
    scores, train = [], Population.train

    def record(member, *arguments):
        outcome = train(member, *arguments)
        scores.extend(zip(outcome.scores, weights.read_weights(member), strict=True))
        return outcome

    monkeypatch.setattr(Population, "train", record)
    (member,) = run(top_particles=6, rate=0.05, precision=32).classifier.model_.scorers
    assert len(scores) == 6
    kept = [member.arrays[name].ravel() for name in ("taps", "bias", "head", "head_bias")]
    assert np.array_equal(np.concatenate(kept), max(scores, key=lambda pair: pair[0])[1])


@pytest.mark.parametrize("engine", ["numpy", "pyswarms"])
def test_given_swarm_settings_are_kept(run, tmp_path, engine):
    given = {"particles": 5, "inertia": "linear", "c1": 1.0, "c2": 2.0}
    assert len(run(top_particles=2, engine=engine, **given).history) == 4
    assert json.loads((tmp_path / "run.json").read_text())["swarm"] == given


def test_it_says_what_the_time_made_it_cut(run):
    assert "There was time to fine-tune 1 of 20 particles." in run(seconds=0.01).notes


@pytest.mark.parametrize(
    "settings", [{"wide": True}, {"tokens": "both"}, {"model": "linear"}, {"inertia": "wobbly"}]
)
def test_what_is_not_the_recipe_is_refused(run, settings):
    with pytest.raises(InputError):
        run(**settings)
