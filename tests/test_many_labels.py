"""Shortlists: the wide path for thousands of labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import mlclf
from experiments.synthetic import make_tagged
from mlclf import threads
from mlclf.data import Dataset, label_matrix, stratified_split, write_rows
from mlclf.data.profile import Profile
from mlclf.data.taxonomy import Taxonomy
from mlclf.fitting import configuration, validation
from mlclf.fitting.recipe import recipe
from mlclf.inference.scorers.shortlist import best_products
from mlclf.inference.scorers.tfidf import TfidfScorer

LISTED = 8
MANY = Profile(rows=60_000, labels=20_000, length=29, chinese=0, exclusive=False, labels_each=3)


@pytest.fixture(scope="module")
def parts():
    data = make_tagged(1200, 300, skewed=True)
    return data.take(range(1000)), data.take(range(1000, 1200))


def trained(data, **settings):
    shared = {"preset": "fast", "shortlist": LISTED, "refit": False}
    return mlclf.TextClassifier(**shared | settings).fit(data)


@pytest.fixture(scope="module")
def classifier(parts):
    return trained(parts[0])


@pytest.mark.parametrize(
    ("model", "given", "profile", "kinds"),
    [
        ("text-cnnm", {}, MANY, ["ShortlistSpec"]),
        ("text-cnnm", {"preset": "fast"}, MANY._replace(columns=("a",)), ["ShortlistSpec"]),
        ("text-cnnm", {"preset": "accurate"}, MANY, ["ShortlistSpec"]),
        ("linear", {}, MANY, ["ShortlistSpec"]),
        ("linear", {"shortlist": 0}, MANY, ["SvmSpec"]),
        ("linear", {}, MANY._replace(labels=1000), ["SvmSpec"]),
        ("text-cnnm", {"ensemble": 1, "tokens": "words"}, MANY, ["ShortlistSpec", "NetworkSpec"]),
        ("text-cnnm", {"wide": False, "tokens": "words"}, MANY, ["NetworkSpec"]),
    ],
)
def test_the_number_of_labels_chooses_shortlists(model, given, profile, kinds):
    specs = recipe(configuration.resolve(model, given, profile), profile)
    assert [type(spec).__name__ for spec in specs] == kinds


def test_lists_grow_with_the_labels_of_a_text():
    assert configuration.resolve("linear", {}, MANY._replace(labels_each=50)).svm.shortlist == 200


def test_best_products_are_those_of_the_dense_product():
    random = np.random.default_rng(0)
    left, right = (
        sparse.csr_array(random.random(shape, np.float32) * (random.random(shape) < 0.1))
        for shape in ((30, 20), (20, 40))
    )
    product = (left @ right).toarray()
    columns, sizes = best_products(left, right, 6)
    np.testing.assert_allclose(sizes, -np.sort(-product)[:, :6], rtol=1e-5)
    found = np.take_along_axis(product, columns, axis=1)
    np.testing.assert_allclose(found[sizes > 0], sizes[sizes > 0], rtol=1e-5)


def test_listed_labels_have_the_logits_of_the_weights(classifier, parts):
    (scorer,), corpus = classifier.model_.scorers, classifier.model_.read([*parts[1].texts, ""])
    columns, logits = scorer.shortlists(corpus)
    assert columns.shape[1] == LISTED and (np.diff(columns) > 0).all()
    every = TfidfScorer.logits(scorer, corpus)
    np.testing.assert_allclose(logits, np.take_along_axis(every, columns, axis=1), atol=1e-5)


def test_it_ranks_as_well_as_scoring_every_label(classifier, parts):
    listed, flat = (
        mlclf.evaluate(c, parts[1]) for c in (classifier, trained(parts[0], shortlist=0))
    )
    assert listed["precision_at_1"] > max(flat["precision_at_1"] - 0.02, 0.9)
    assert listed["micro_f1"] > flat["micro_f1"] - 0.02


def test_sparse_answers_equal_those_that_training_measured(classifier, parts):
    model, texts = classifier.model_, parts[1].texts
    answers = model.answer(texts)
    dense = model.calibration.probabilities([model.scorers[0].logits(model.read(texts))])
    assert answers.listed_scores.shape == (len(texts), LISTED)
    np.testing.assert_array_equal(answers.scores, dense)
    np.testing.assert_array_equal(answers.chosen, model.rule.choose(dense))
    assert (label_matrix(answers.labels, model.classes).toarray() == answers.chosen).all()
    assert (answers.best(1)[0][:, 0] == dense.argmax(axis=1)).all()
    assert (answers.times_given(np.arange(9)) == answers.chosen[:9].sum(axis=0)).all()
    assert model.answer([]).scores.shape == (0, len(model.classes))


def test_a_saved_model_predicts_its_shortlists(classifier, parts, mlclf_cli, tmp_path):
    classifier.save(tmp_path)
    text = parts[1].texts[0]
    scores = dict(zip(classifier.classes_, classifier.predict_proba([text])[0], strict=True))
    for options, count in ((), LISTED), (("--top", 3), 3):
        row = json.loads(mlclf_cli("predict", tmp_path, "--text", text, *options)[1])
        assert list(row["scores"]) == sorted(scores, key=scores.get, reverse=True)[:count]
        assert row["scores"] == pytest.approx({n: scores[n] for n in row["scores"]}, abs=1e-5)


def test_evaluate_prints_precision_at_k(classifier, parts, mlclf_cli, tmp_path):
    classifier.save(tmp_path / "model")
    pairs = zip(parts[1].texts, parts[1].labels, strict=True)
    write_rows(tmp_path / "test.jsonl", [{"text": text, "labels": own} for text, own in pairs])
    printed = mlclf_cli("evaluate", tmp_path / "model", tmp_path / "test.jsonl")[1]
    best = classifier.classes_[classifier.answer(parts[1]).best(1)[0][:, 0]]
    right = np.mean([name in own for name, own in zip(best, parts[1].labels, strict=True)])
    assert ["precision_at_1", f"{right:.4f}"] in [line.split()[:2] for line in printed.splitlines()]


def test_words_explain_all_but_the_intercept(classifier, parts):
    model = classifier.model_
    reason = mlclf.explain(classifier, parts[1].texts[:1])[0].reasons[0]
    column, (weight,) = model.classes.index(reason.label), model.calibration.weights
    intercept = model.scorers[0].arrays["intercepts"][column]
    expected = weight * intercept + model.calibration.biases[column]
    assert reason.base == pytest.approx(expected, abs=1e-3)


def test_threads_do_not_change_the_model(classifier, parts, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)
    texts = parts[1].texts
    assert (trained(parts[0]).predict_proba(texts) == classifier.predict_proba(texts)).all()


def test_it_keeps_to_a_size(classifier, parts):
    small = trained(parts[0], wide_size=classifier.model_.scorers[0].size // 3)
    assert small.model_.scorers[0].size < 0.4 * classifier.model_.scorers[0].size
    assert mlclf.evaluate(small, parts[1])["precision_at_1"] > 0.8


def test_a_cell_that_is_not_judged_is_no_negative(parts):
    train = parts[0]
    label, holders = "000000", [r for r, own in enumerate(train.labels) if "000000" in own]
    hidden = set(holders[5:])
    labels = [
        tuple(set(own) - {label}) if r in hidden else own for r, own in enumerate(train.labels)
    ]
    unjudged = [(label,) * (row in hidden) for row in range(len(train))]
    texts, ruled_out = [train.texts[row] for row in hidden], Dataset(train.texts, labels)
    no, open_ = (
        trained(data).predict_proba(texts)[:, 0].mean()
        for data in (ruled_out, replace(ruled_out, unjudged=unjudged))
    )
    assert open_ > 2 * no


def test_one_label_a_text_and_a_taxonomy(train_data, test_data):
    names = [own[0] if own else "none" for own in train_data.labels]
    parents = dict.fromkeys(train_data.classes[:2], "parent")
    taxonomy = Taxonomy(["parent", *parents], parents=parents)
    single = mlclf.TextClassifier("linear", shortlist=3, refit=False).fit(train_data.texts, names)
    np.testing.assert_allclose(single.predict_proba(test_data.texts).sum(axis=1), 1, atol=1e-5)
    answers = trained(train_data, shortlist=3, taxonomy=taxonomy).predict(test_data.texts)
    children = [own for own in answers if parents.keys() & own]
    assert children and all("parent" in own for own in children)


def test_a_label_with_no_row_is_shortlisted_by_its_name(parts):
    name = " ".join(parts[0].texts[0].split()[:6])
    answers = trained(parts[0], taxonomy=[name]).answer([name])
    assert answers.scores[0, answers.classes.index(name)] > 0


def test_a_feature_column_leads_to_its_labels(parts):
    train = parts[0]
    data = Dataset(train.texts, train.labels, features={"first": [own[0] for own in train.labels]})
    (part,) = (
        mlclf.explain(trained(data), data.texts[:1], [train.labels[0][:1]])[0].reasons[0].columns
    )
    assert 0 < part.weight < 50


def test_a_split_of_many_labels_keeps_a_row_of_each():
    data = make_tagged(6000, 8000, skewed=True)
    truth = label_matrix(data.labels, data.classes)
    kept, held = stratified_split(data.texts, truth, 0.1, seed=0)
    assert truth.shape[1] > 5000 and truth[kept].sum(axis=0).min() == 1
    assert len(held) == pytest.approx(600, abs=30)


def test_tuning_takes_a_sample_where_scores_would_not_fit():
    assert len(validation.tuning_rows(10_000, 1000)) == 10_000
    rows = validation.tuning_rows(10_000, 100_000)
    assert len(set(rows)) == 500 and rows[-1] > 9900
