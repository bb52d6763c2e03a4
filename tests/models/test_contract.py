"""What every model in the table must do."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import mlclf
from mlclf.catalog import MODELS
from mlclf.data.profile import Profile
from mlclf.fitting import configuration
from mlclf.search import Options, search
from mlclf.search.spaces import model_space
from optimizers import Choice

ODD_TEXTS = [
    "",
    "球",
    "。",
    "未见过",
    "(足球(比赛))",
    "股票，足球。" * 40,
    "今天我们看到饺子。很多 news",
]
WITH_FOCUS = {"sca-cl", "mca-cl", "rcnn", "han", "hcan"} | {n for n in MODELS if "attention" in n}
CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.toml"))


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def given(name, request):
    """Its defaults, but for a short training."""
    settings = {"epochs": 6, "batch_size": 16, "folds": 1} if MODELS[name].network_path else {}
    if name.startswith("encoder"):
        settings |= {"encoder": request.getfixturevalue("tiny_encoder"), "rate": 1e-2}
    return settings


@pytest.fixture(scope="module")
def trained(name, given, make_rows):
    return mlclf.make_classifier(name, **given).fit(*make_rows(200, 2, seed=0))


def test_learns_several_labels_a_text(trained, make_rows):
    assert trained.score(*make_rows(100, 2, seed=1)) > 0.9


def test_learns_one_label_a_text(name, given, make_rows):
    classifier = mlclf.make_classifier(name, **given).fit(*make_rows(120, 1, seed=0))
    texts, labels = make_rows(100, 1, seed=1)
    assert np.mean(np.array(classifier.predict(texts)) == labels) > 0.9
    np.testing.assert_allclose(classifier.predict_proba(texts).sum(axis=1), 1, rtol=1e-5)


def test_saves_and_pickles_to_the_same_scores(trained, tmp_path):
    trained.save(tmp_path)
    for copy in mlclf.load(tmp_path), pickle.loads(pickle.dumps(trained)):
        assert np.array_equal(copy.predict_proba(ODD_TEXTS), trained.predict_proba(ODD_TEXTS))


def test_scores_a_text_alike_alone_and_in_a_batch(trained):
    """Logits are compared, since probabilities near 0 or 1 would hide a difference."""
    model = trained.model_
    for member in model.scorers:
        alone = np.concatenate([member.logits(model.read([text])) for text in ODD_TEXTS])
        np.testing.assert_allclose(member.logits(model.read(ODD_TEXTS)), alone, atol=2e-4)


def test_takes_empty_and_one_token_texts(trained):
    for texts in [], [""], ["", ""], ["球"]:
        scores = trained.predict_proba(texts)
        assert scores.shape == (len(texts), 3)
        assert np.isfinite(scores).all()


def test_repeats_under_a_seed_with_odd_texts_in_training(name, given, make_rows):
    texts, labels = make_rows(20, 2, seed=0)
    data = [*texts, *ODD_TEXTS, ""], [*labels, *[["sport"]] * len(ODD_TEXTS), []]
    brief = given and given | {"epochs": 1, "batch_size": 8}

    def scores(seed):
        return mlclf.make_classifier(name, **brief, seed=seed).fit(*data).predict_proba(texts)

    first = scores(3)
    assert np.isfinite(first).all()
    assert np.array_equal(first, scores(3))
    assert not np.array_equal(first, scores(4))


def test_can_be_searched(name, given, make_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("mlclf.search.run.write_report", lambda *_, **__: None)  # slow to draw
    brief = given and given | {"epochs": 1}
    data = make_rows(40, 2, seed=0)
    found = search(*data, tmp_path, Options(trials=3), model=name, **brief)
    assert [trial.error for trial in found.trials.trials] == [None] * 3
    assert len({str(trial.params) for trial in found.trials.trials}) == 3
    assert mlclf.load(tmp_path).predict(data[0]) == found.classifier.predict(data[0])


@pytest.mark.parametrize("profile", [(20, 2, 3, 0, True), (10**6, 700, 5000, 1, False)])
def test_defaults_and_space_hold_valid_settings(name, profile):
    defaults = configuration.resolve(name, {}, Profile(*profile))
    own = MODELS[name].spec.defaults(MODELS[name], Profile(*profile))
    assert configuration.check(name, own) == own
    space = model_space(defaults, Profile(*profile))
    assert space
    for key, dimension in space.items():
        choice = isinstance(dimension, Choice)
        for value in dimension.options if choice else (dimension.low, dimension.high):
            assert configuration.check(name, {key: value}) == {key: value}


def test_any_focus_shares_one_among_the_tokens(name, trained):
    if name not in WITH_FOCUS:
        pytest.skip("it has no attention")
    (member,) = trained.model_.scorers
    feed = member.feed(trained.model_.read(ODD_TEXTS[-1:]))
    with torch.no_grad():
        focus = member.network.focus(*feed.arguments(np.arange(1), torch.device("cpu")))
    assert focus.shape == (3 if name == "label-attention" else 1, feed.lengths[0])
    assert focus.min() >= 0
    np.testing.assert_allclose(focus.sum(dim=1), 1, rtol=1e-5)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_a_config_file_names_a_model_and_its_settings(path):
    settings = configuration.read_config(path)
    assert configuration.check(settings.pop("model"), settings).keys() == settings.keys()
