"""Pretrained members in a model: what they gain, when they stay, and whom the cascade asks."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge as PlainRidge

import mlclf
from mlclf.data import Dataset
from mlclf.data.examples import Examples
from mlclf.data.profile import Profile
from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.fitting import configuration, pipeline
from mlclf.fitting.members import hidden_layer
from mlclf.fitting.members.network import NetworkSpec
from mlclf.fitting.recipe import recipe
from mlclf.fitting.ridge import Ridge
from mlclf.inference.reader import Features, unit
from mlclf.search import Options, search


def depths(classifier):
    return [own.config["depth"] for own in classifier.model_.scorers if own.kind == "pretrained"]


def test_synonyms_that_no_row_has_are_understood(make, rows):
    train, test = rows(60, seed=0), rows(200, seed=1)
    assert make(ensemble=0, folds=5).fit(*train).score(*test) > 0.85
    assert make(ensemble=0, pretrained="none").fit(*train).score(*test) < 0.55


def test_names_are_not_needed(make, rows):
    def numbered(texts, labels):
        return texts, [[sum(map(ord, name)) for name in own] for own in labels]

    assert (
        make(ensemble=0, folds=5).fit(*numbered(*rows(80, 0))).score(*numbered(*rows(200, 1)))
        > 0.85
    )


def test_the_token_table_starts_the_networks(checkpoint, rows):
    texts, labels = rows(200, seed=0)
    given = {"pretrained": str(checkpoint), "tokens": "words", "dim": 16, "min_count": 1}
    held, settings = pipeline.prepare("text-cnnm", given, Examples.of(texts, labels))
    population = NetworkSpec.specs(settings)[0].untrained(held.task)
    terms = population.vocabularies[0].spell(held.task.train.corpus)
    vectors = dict(
        zip(terms, unit(population.network.vectors[0].weight.detach().numpy()[1:]), strict=True)
    )
    fruit, metal = (
        np.array(
            [
                vectors[w]
                for t, own in zip(texts, labels, strict=True)
                for w in t.split()
                if own == [topic] and w[0] == "w"
            ]
        )
        for topic in ("fruit", "metal")
    )
    assert (fruit @ fruit.T).mean() > 0.7 > 0.2 > (fruit @ metal.T).mean()


def test_an_encoder_that_gains_nothing_is_left_out(make):
    random = np.random.default_rng(0)
    labels = random.choice(["left", "right"], 100).tolist()
    texts = [f"{label}{label} filler{row % 30} {row}" for row, label in enumerate(labels)]
    assert depths(make(ensemble=0).fit(texts, labels)) == []


def test_each_text_is_encoded_once_for_all_folds(make, rows, encoded):
    texts, labels = rows(60, seed=0)
    make(folds=5, ensemble=0).fit(texts, labels)
    assert sorted(encoded) == sorted(texts)


def test_the_encoder_is_asked_only_about_unsure_texts(cascaded, rows, encoded):
    texts = rows(300, seed=2)[0]
    scores = cascaded.predict_proba(texts)
    assert 0 < len(encoded) < 0.7 * len(texts)
    alone = np.concatenate([cascaded.predict_proba([text]) for text in texts[:40]])
    np.testing.assert_allclose(alone, scores[:40], atol=1e-5)


def test_accurate_asks_about_every_text(make, rows, encoded):
    classifier = make(preset="accurate", ensemble=0).fit(*rows(300, seed=0))
    texts = rows(50, seed=2)[0]
    encoded.clear()
    classifier.predict(texts)
    assert encoded == texts


def test_personal_details_never_reach_the_encoder(make, rows, encoded):
    texts, labels = rows(40, seed=0)
    classifier = make(min_gain=0).fit([f"{text} 13800138000" for text in texts], labels)
    classifier.predict(["fruit 13800138000"])
    assert len(encoded) == 41
    assert not any("138" in text for text in encoded)


def test_a_saved_model_answers_alone_and_without_torch(cascaded, rows, tmp_path):
    texts = rows(60, seed=2)[0]
    cascaded.save(tmp_path)
    for copy in mlclf.load(tmp_path), pickle.loads(pickle.dumps(cascaded)):
        np.testing.assert_array_equal(copy.predict_proba(texts), cascaded.predict_proba(texts))
    table = cascaded.model_.scorers[-1].arrays["table"].tobytes()
    assert next(tmp_path.glob("weights-*")).read_bytes().count(table) == 1
    code = (
        "import sys, pathlib; from mlclf.inference import storage;"
        f"storage.load(pathlib.Path(sys.argv[1]))[0].answer({texts[:20]}); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=True)
    modules = set(run.stdout.decode().split())
    assert "onnxruntime" in modules
    assert not modules & {"torch", "transformers", "onnx", "huggingface_hub", "sklearn"}


def test_what_is_stored_does_not_grow_with_the_rows(make, rows):
    def shapes(count):
        scorer = make(min_gain=0, ensemble=0).fit(*rows(count, seed=0)).model_.scorers[-1]
        return {name: array.shape for name, array in scorer.arrays.items()}

    assert shapes(40) == shapes(90)


def test_explanations_add_up_on_both_routes_and_find_the_word(cascaded, rows):
    texts, labels = rows(60, seed=3)
    explanations = mlclf.explain(cascaded, texts, [own[:1] for own in labels])
    assert {one.method for one in explanations} == {"contributions", "contributions+states"}
    assert [one.text for one in explanations] == texts
    scores = cascaded.predict_proba(texts)
    for one, own in zip(explanations, scores, strict=True):
        (reason,) = one.reasons
        assert reason.score == pytest.approx(
            own[list(cascaded.classes_).index(reason.label)], abs=1e-5
        )
    assert np.mean([one.reasons[0].spans[0].text.startswith("w") for one in explanations]) > 0.9


@pytest.mark.parametrize("index", [-2, -1])
def test_a_head_s_logit_is_split_exactly_among_the_tokens(cascaded, index, monkeypatch):
    model, texts = cascaded.model_, ["w01 filler2", "filler3 w17 w22", "w33 filler1 " * 30]
    scorer, corpus = model.scorers[index], model.read(texts, trace=True)
    # With [CLS] and [SEP] counted as the text's own, only constants are left over.
    monkeypatch.setattr(type(scorer.reader.encoder), "content", slice(None))
    ids = scorer.reader.encoder.tokenize(texts, 500)
    parts = [scorer._by_token(own, 1).sum() for own in ids]
    np.testing.assert_allclose(
        parts + scorer.head.biases[1], scorer.logits(corpus)[:, 1], atol=0.02
    )


def test_a_text_of_unknown_tokens_is_flagged(cascaded):
    assert cascaded.answer(["w014", "zzzz", "?!", ""]).unknown.tolist() == [
        False,
        True,
        True,
        True,
    ]


def test_cells_not_judged_do_not_read_as_no(make, rows):
    texts, labels = rows(160, seed=0)
    hidden = [("fruit",) if row % 4 else () for row in range(len(texts))]
    kept = [tuple(set(own) - set(gone)) for own, gone in zip(labels, hidden, strict=True)]
    classifier = make(folds=5, ensemble=0).fit(Dataset(texts, kept, unjudged=hidden))
    assert mlclf.evaluate(classifier, *rows(200, seed=1))["per_label"][0]["recall"] > 0.85


def test_a_search_keeps_the_encoder_and_encodes_once(checkpoint, small, rows, encoded, tmp_path):
    texts, labels = rows(80, seed=0)
    given = small | {"pretrained": checkpoint, "min_gain": 0, "partner": "none"}
    found = search(texts, labels, tmp_path, Options(trials=3), **given)
    assert len(encoded) < 1.5 * len(texts)  # the report answers the held-out texts again
    assert depths(found.classifier)
    assert mlclf.load(tmp_path).score(*rows(200, seed=1)) > 0.85


@pytest.mark.parametrize("features", [5, 60])
def test_leave_one_out_answers_are_those_of_a_fit_without_the_row(features):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(20, features)), (random.random((20, 2)) < 0.4).astype(np.float32)
    weights = np.tile([0.5, 1.5], 10)
    ridge = Ridge(x, weights)
    deviations = np.sqrt(np.average((x - ridge.mean) ** 2, axis=0, weights=weights))
    scaled = x / deviations / features**0.5
    plain = PlainRidge(0.3).fit(scaled[1:], y[1:], weights[1:])
    np.testing.assert_allclose(ridge.misses(y, 0.3)[0], y[0] - plain.predict(scaled)[0], atol=1e-3)
    slopes, intercepts = ridge.solve(ridge.filled(Targets.of(y)), 0.3)
    expected = PlainRidge(0.3).fit(scaled, y, weights).predict(scaled)
    np.testing.assert_allclose((x - ridge.mean) @ slopes + intercepts, expected, atol=1e-3)


def test_larger_files_get_less_of_the_encoder():
    def chosen(rows, length=30, **given):
        profile = Profile(rows, 10, length, 1.0, False, encoder=(12, 768))
        own = configuration.resolve("text-cnnm", given, profile).pretrained
        return own.encoder_depth, own.encoder_share

    assert [chosen(100), chosen(500), chosen(50_000)[0]] == [(12, 1), (6, 0.33), 0]
    accurate = [chosen(rows, preset="accurate") for rows in (5000, 20_000, 50_000)]
    assert accurate == [(12, 1), (4, 1), (0, 1)]
    assert chosen(500, encoder_depth=2, encoder_share=0.9) == (2, 0.9)
    with pytest.raises(InputError, match="has 12 layers"):
        chosen(500, encoder_depth=13)
    with pytest.raises(InputError, match="needs an encoder"):
        chosen(500, vectors="pretrained", pretrained="none")


@pytest.mark.parametrize("searched", [False, True])
def test_the_baseline_is_of_the_cascades_own_answers(checkpoint, rows, tmp_path, searched):
    train, dev = rows(80, seed=0), rows(100, seed=1)
    given = {"pretrained": checkpoint, "min_gain": 0, "encoder_share": 0.3, "ensemble": 0}
    if searched:
        classifier = search(*train, tmp_path, Options(trials=1), dev=dev, **given).classifier
    else:
        classifier = mlclf.TextClassifier(**given).fit(*train, dev=dev)
    model, tops = classifier.model_, np.sort(classifier.predict_proba(dev[0]).max(axis=1))
    assert model.cascade is not None
    np.testing.assert_allclose(model.baseline.top_scores, tops, atol=1e-3)
    assert model.validation_score == pytest.approx(classifier.score(*dev))


def test_a_partner_trains_beside_an_encoder():
    profile = Profile(500, 10, 30, 1.0, False, encoder=(12, 768))
    specs = recipe(configuration.resolve("text-cnnm", {"preset": "accurate"}, profile), profile)
    (partner,) = (spec for spec in specs if getattr(spec, "model", "") == "rcnn")
    assert partner.vectors.vectors == "pretrained"


def test_a_hidden_layer_learns_what_no_line_can(monkeypatch):
    monkeypatch.setattr(hidden_layer, "_TEXTS_TO_SEE", 30_000)
    pooled = np.random.default_rng(0).normal(5, 2, (1200, 8)).astype(np.float16)
    truth = ((pooled[:, 0] > 5) ^ (pooled[:, 1] > 5))[:, None] == [True, False]
    features = Features(pooled, np.zeros((1200, 2, 2), np.float16))
    seen, new = (Features(*(own[rows] for own in features)) for rows in np.s_[:1000, 1000:])
    head = hidden_layer.fit_hidden_head(seen, Targets.of(truth[:1000]), False, seed=0)
    assert (
        head.logits(new).argmax(axis=1) == truth[1000:].argmax(axis=1)
    ).mean() > 0.7  # a line gets half
