"""A rule for review lets only safe answers through."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlclf
from mlclf.data.sample import TEST
from mlclf.data.targets import Targets
from mlclf.fitting.review import tune_review
from mlclf.inference.baseline import Familiarity
from mlclf.inference.decisions import Review, Rule
from mlclf.text.corpus import Corpus, TextSettings

RELEASED = Path(__file__).parent.parent / "released"


def test_off_topic_texts_go_to_review_however_sure(model, test_data, off_topic, tmp_path):
    summary = mlclf.retune(model, test_data, min_precision=0.9)
    model.save(tmp_path)
    assert mlclf.load(tmp_path).answer(off_topic).review.all()
    model.model_.review = replace(model.model_.review, strangest=None)
    assert model.answer(off_topic).review.mean() < 0.5
    by_confidence = 1 - model.answer(test_data.texts).review.mean()
    assert 0 <= by_confidence - summary["answered_share"] < 0.05


def test_texts_that_the_baseline_counted_do_not_tighten_the_rule(model, train_data, test_data):
    trained, answered = model.model_, []
    for counted in train_data.texts[:150], test_data.texts:
        familiarity = Familiarity.learn(trained.read(counted))
        model.model_ = replace(trained, baseline=replace(trained.baseline, familiarity=familiarity))
        mlclf.retune(model, test_data, min_precision=0.8)
        answered.append(1 - model.answer(train_data.texts[150:]).review.mean())
    assert min(answered) > 0.9


def test_an_empty_answer_must_itself_be_sure(model, train_data):
    """Every given label is right, so a rule that counted only those would pass every answer."""
    labels, texts = len(model.classes_), train_data.texts[:300]
    trained = replace(model.model_, rule=Rule(np.full(labels, 0.5), 0, labels), baseline=None)
    scores, truth = np.zeros((300, labels), np.float32), np.zeros((300, labels))
    scores[:, 0] = np.repeat([0.52, 0.4, 0.01], 100)
    truth[:160, 0] = 1
    review = tune_review(trained, texts, scores, Targets.of(truth), Review(0, 0.95))
    unsure = review.unsure(scores, scores > 0.5, trained.classes)
    assert unsure.tolist() == [False] * 100 + [True] * 100 + [False] * 100


def test_a_label_can_have_its_own_precision(model, train_data):
    labels, texts, random = len(model.classes_), train_data.texts[:600], np.random.default_rng(0)
    trained = replace(model.model_, rule=Rule(np.full(labels, 0.5), 1, 1), baseline=None)
    scores, truth = np.zeros((600, labels), np.float32), np.zeros((600, labels))
    scores[:400, 0], truth[:400, 0] = 0.9, 1
    scores[400:, 1] = np.linspace(0.6, 1, 200)
    truth[400:, 1] = (scores[400:, 1] > 0.8) | (random.random(200) < 0.5)

    def precision_of_second(target):
        review = tune_review(trained, texts, scores, Targets.of(truth), target)
        answered = ~review.unsure(scores, scores > 0.5, trained.classes)
        assert answered[:400].all()
        return truth[400:, 1][answered[400:]].mean()

    assert precision_of_second(Review(0, 0.9)) < 0.8
    assert precision_of_second(Review(0, 0.9, {"*": 0.9})) > 0.9
    assert precision_of_second(Review(0, None, {trained.classes[1]: 0.98})) > 0.98


def test_label_precisions_are_checked_and_kept(mlclf_cli, saved, model, tmp_path):
    name = model.classes_[0]
    options = "--label-precision", 0.7, "--label-precision", f"{name}:0.999", "-o", tmp_path
    code, _, notes = mlclf_cli("thresholds", saved, TEST, *options)
    assert code == 0
    assert name in notes.partition("always go to review")[2]
    assert mlclf_cli("thresholds", tmp_path, TEST, "--min-precision", 0.8)[0] == 0
    review = mlclf.load(tmp_path).model_.review
    assert (review.min_precision, review.label_precision) == (0.8, {"*": 0.7, name: 0.999})
    for wrong, cause in ("nothing:0.9", "Unknown label"), ("95", "at most 1"), ("high", "such as"):
        code, _, error = mlclf_cli("thresholds", tmp_path, TEST, "--label-precision", wrong)
        assert (code, cause in error) == (2, True)


def test_evaluate_shows_what_the_rule_answers(mlclf_cli, model, test_data, tmp_path):
    assert "answered_share" not in mlclf.evaluate(model, test_data)
    summary = mlclf.retune(model, test_data, min_precision=0.95)
    model.save(tmp_path)
    page = tmp_path / "report.html"
    figures = json.loads(mlclf_cli("evaluate", tmp_path, TEST, "--json", "--report", page)[1])
    assert figures["answered_share"] == pytest.approx(summary["answered_share"])
    assert figures["answered_precision"] == pytest.approx(summary["precision"])
    surest, *_, everything = figures["review_curve"]
    assert everything["answered_share"] == 1
    assert (
        surest["precision"] > everything["precision"] == pytest.approx(figures["micro_precision"])
    )
    assert f"answers <b>{summary['answered_share']:.1%}</b>" in page.read_text(encoding="utf-8")
    assert "min_confidence" in mlclf_cli("evaluate", tmp_path, TEST, "--all")[1]


def test_a_model_of_format_1_gains_the_guard(test_data, off_topic):
    model = mlclf.load(RELEASED / "format-1")
    mlclf.retune(model, test_data, min_precision=0.8)
    assert model.answer(off_topic).review.mean() > 0.8 > model.answer(test_data).review.mean()


@pytest.mark.parametrize("copies", [1, 2, 30])
def test_the_baseline_holds_no_chain_of_a_passage(train_data, copies):
    secret = "患者欧阳蔚蓝住在梧桐巷柒号确诊乙型肝炎并伴抑郁症"
    corpus = Corpus([*train_data.texts, *(f"{n} {secret}" for n in range(copies))], TextSettings())
    pairs = Familiarity.learn(corpus, min_count=1).pairs.vocabulary
    assert np.count_nonzero(pairs.encode(corpus.like([secret])).ids) <= 2


def test_a_rule_with_no_precision_left_only_guards(model, test_data, off_topic):
    assert mlclf.retune(model, test_data, label_precision={})["answered_share"] > 0.9
    assert model.answer(off_topic).review.all()
