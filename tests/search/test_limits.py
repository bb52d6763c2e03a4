import csv
import itertools
import tomllib

import numpy as np
import pytest

import mlclf
from mlclf import InputError
from mlclf.data.sample import TRAIN
from mlclf.search import Options, limits, search

QUICK = {"epochs": 1, "folds": 1, "pretrained": "none"}


def saved_size(model, folder):
    model.save(folder)
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.fixture
def counted_speed(monkeypatch):
    """In place of the clock: a model is as slow as it has views."""
    monkeypatch.setattr(
        limits, "_speed", lambda model, _: 1000 / sum(len(s.vocabularies) for s in model.scorers)
    )


@pytest.mark.parametrize(("text", "size"), [("1MB", 10**6), ("1.5 kb", 1500), (700, 700)])
def test_sizes_are_decimal(text, size):
    assert limits.parse_size(text) == size


def test_the_saved_model_keeps_to_its_size(train_data, test_data, tmp_path):
    found = search(train_data, None, tmp_path / "m", Options(trials=5, max_size="40kB"), **QUICK)
    model = mlclf.load(tmp_path / "m")
    assert 35_000 < saved_size(model, tmp_path / "copy") <= 40_000
    assert model.score(test_data) > 0.8
    assert {trial.params["ensemble"] for trial in found.trials.trials} == {0, 1}
    assert all(("dim" in t.params) == t.params["ensemble"] for t in found.trials.trials)
    with pytest.raises(InputError, match="--fresh"):
        search(train_data, None, tmp_path / "m", Options(trials=5, max_size="30kB"), **QUICK)


def test_the_model_keeps_to_its_speed(train_data, tmp_path, counted_speed):
    found = search(train_data, None, tmp_path, Options(trials=3, min_speed=400), **QUICK)
    assert [trial.feasible for trial in found.trials.trials] == [False, True, True]
    assert len(found.classifier.model_.scorers[0].vocabularies) == 2


def test_a_limit_that_nothing_meets_names_the_nearest_model(mlclf_cli, tmp_path):
    options = "--model", "linear", "--trials", 2, "--max-size", "1kB"
    code, _, error = mlclf_cli("search", TRAIN, "-o", tmp_path, *options)
    assert code == 2
    assert "No model was at most 1.0 kB. The nearest of 2 trials had" in error
    assert not (tmp_path / "model.json").exists()


def test_each_model_of_the_front_loads_and_none_beats_another(train_data, tmp_path, counted_speed):
    for trials in 3, 6:  # the second run resumes, and must train the front again
        search(train_data, None, tmp_path / "m", Options(trials=trials, front=True), **QUICK)
    with (tmp_path / "m/front.csv").open() as file:
        _, *rows = csv.reader(file)
    assert len(rows) > 1
    assert {row[0] for row in rows} == {f"front/{p.name}" for p in tmp_path.glob("m/front/*")}
    for folder, _, size, _ in rows:
        assert saved_size(mlclf.load(tmp_path / "m" / folder), tmp_path / "copy") == int(size)
    values = [(float(score), -int(size), int(speed)) for _, score, size, speed in rows]
    for one, other in itertools.permutations(values, 2):
        assert any(mine > theirs for mine, theirs in zip(one, other, strict=True))
    assert rows[0][0] in (tmp_path / "m/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options", [{"max_size": "big"}, {"min_speed": 0}, {"recipe": "paper", "front": True}]
)
def test_a_bad_limit_is_refused(train_data, tmp_path, options):
    with pytest.raises(InputError):
        search(train_data, None, tmp_path, Options(**options))


def test_a_model_with_no_wide_path_can_be_trained_from_best_toml(train_data, tmp_path):
    search(train_data, None, tmp_path, Options(trials=1, max_size="100kB"), model="centroid")
    best = tomllib.loads((tmp_path / "best.toml").read_text())
    assert mlclf.make_classifier(**best).model == "centroid"
    assert "wide_size" not in mlclf.load(tmp_path).model_.settings


def test_the_baseline_leaves_the_room_to_the_weights(tmp_path):
    random, letters = np.random.default_rng(0), [chr(0x4E00 + n) for n in range(80)]
    texts = ["".join(random.choice(letters, 40)) for _ in range(800)]  # many common pairs
    labels = ["yes" if letters[0] in text else "no" for text in texts]
    options = Options(trials=1, max_size="40kB")
    found = search(texts, labels, tmp_path / "m", options, model="linear", folds=1).classifier
    assert saved_size(found, tmp_path / "copy") <= 40_000
    assert found.model_.scorers[0].size > 10_000
