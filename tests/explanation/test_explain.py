import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import mlclf
from mlclf.cli.main import app
from mlclf.data.sample import NEW_TEXTS, TEST
from mlclf.explanation import Keywords
from mlclf.explanation.terminal import print_explanation
from mlclf.inference.scorers.base import Scorer
from mlclf.reports import write_explanations

SMALL = {"dim": 16, "filters": 8, "epochs": 2, "refit": False}
AWKWARD = [
    "",
    "好",
    "   ",
    "退款退款，退款！",
    "  Ｒｅｆｕｎｄ  Wörld…退貨 ﬁne\n发票 ",
    "😀 电话 138-1234-5678 要退款 a.b@example.com",
]
ENGLISH = ["the parcel arrived late", "refund my payment please", "late parcel and no refund"]


@pytest.fixture(scope="module")
def model(train_data):
    classifier = mlclf.TextClassifier(ensemble=2, kernel_sizes=(1, 2, 4), **SMALL)
    return classifier.fit(train_data.texts, train_data.labels)


def with_members(model, members):
    calibration = replace(model.model_.calibration, weights=np.ones(len(members)))
    changed = replace(model.model_, scorers=members, calibration=calibration)
    return mlclf.TextClassifier().adopt(changed)


def intercepts(member):
    if member.kind == "tfidf":
        return member.arrays["intercepts"]
    return member.arrays["head_bias"].mean(axis=(0, 1))


def assert_adds_up(classifier, texts):
    """The spans and the biases alone, with no remainder, give every label's mixed logit."""
    model = classifier.model_
    logits = model.calibration.mix([member.logits(model.read(texts)) for member in model.scorers])
    biases = model.calibration.mix([intercepts(member)[None] for member in model.scorers])[0]
    explanations = mlclf.explain(classifier, texts, [model.classes] * len(texts))
    sums = [[sum(span.weight for span in r.spans) for r in e.reasons] for e in explanations]
    np.testing.assert_allclose(sums + biases, logits, atol=1e-3)
    np.testing.assert_allclose([r.base for r in explanations[0].reasons], biases, atol=1e-3)
    assert explanations[0].method == "contributions"


def test_contributions_add_up_to_the_mixed_logit(model):
    even = with_members(model, model.model_.scorers)  # calibration may have muted a member
    for classifier in model, even:
        assert_adds_up(classifier, [*NEW_TEXTS, *(text for text in AWKWARD if text.strip())])


@pytest.mark.parametrize("name", ["text-cnnm", "centroid"])
def test_they_add_up_in_english_with_stop_words_and_a_cut(name):
    texts = [f"{text} {number}" for number in range(12) for text in ENGLISH]
    labels = [["delivery"], ["refund"], ["delivery", "refund"]] * 12
    settings = SMALL if name == "text-cnnm" else {}
    classifier = mlclf.TextClassifier(name, stop_words=["my"], max_tokens=4, **settings)
    assert_adds_up(classifier.fit(texts, labels), [*ENGLISH, "unrefunded parcels"])


def test_it_explains_what_predict_gives(model):
    texts = [*NEW_TEXTS, *AWKWARD] * 13  # more than one chunk
    for explanation, labels in zip(mlclf.explain(model, texts), model.predict(texts), strict=True):
        assert [reason.label for reason in explanation.reasons if reason.predicted] == labels
    assert mlclf.explain(model, []) == []


def test_spans_are_pieces_of_the_original_text(model):
    for explanation in mlclf.explain(model, AWKWARD):
        text, spans = explanation.text, sorted(explanation.reasons[0].spans)
        assert [span.text for span in spans] == [text[span.start : span.end] for span in spans]
        assert "".join(span.text for span in spans) == "".join(text.split())


def test_the_telling_word_comes_first(model):
    (explanation,) = mlclf.explain(model, ["你好，麻煩給我一張發票"], [["开具发票"]])
    assert explanation.reasons[0].top(1)[0][:3] == (9, 11, "發票")


def test_wrong_labels_are_refused(model):
    with pytest.raises(mlclf.InputError, match="Did you mean '开具发票'"):
        mlclf.explain(model, ["发票"], [["开发票"]])
    with pytest.raises(mlclf.InputError, match="2 texts but labels for 1"):
        mlclf.explain(model, ["a", "b"], [[]])


class Counting(Scorer):
    """Every logit is twice the number of "refund" in the text."""

    def logits(self, corpus):
        return np.array([[2 * text.count("refund")] * 10 for text in corpus.texts], np.float32)


def test_any_other_member_is_explained_by_deletion(model):
    classifier = with_members(model, [Counting({}, [], {})])
    short, long, empty = mlclf.explain(classifier, ["a refund now", "so " * 599 + "refund", ""])
    assert short.method == "deletion"
    assert [span[2:] for span in short.reasons[0].spans] == [("refund", 2), ("a", 0), ("now", 0)]
    assert [span.start for span in long.reasons[0].top(99)] == list(range(1746, 1800, 3))
    assert empty.reasons[0].spans == []


def test_attention_shares_out_the_labels_lead(train_data):
    classifier = mlclf.TextClassifier("label-attention", dim=8, epochs=1, tokens="words")
    classifier.fit(train_data.texts[:150], train_data.labels[:150])
    (member,), text = classifier.model_.scorers, "我要退款"
    classifier = with_members(classifier, [member])
    corpus = classifier.model_.read([text, ""])
    with torch.no_grad():
        focus = member.network.focus(*member.feed(corpus).arguments(np.arange(1), "cpu"))
    logits = member.logits(corpus)
    explanation, _ = mlclf.explain(classifier, [text, ""], [classifier.model_.classes[3:4]] * 2)
    weights = [span.weight for span in sorted(explanation.reasons[0].spans)]
    assert explanation.method == "attention"
    lead = logits[0, 3] - min(logits[1, 3], logits[0].mean())
    np.testing.assert_allclose(weights, focus[3].numpy() * lead, atol=1e-4)


def test_han_shows_its_sentences(train_data, capsys, tmp_path):
    classifier = mlclf.TextClassifier("han", dim=8, epochs=1, tokens="words")
    classifier.fit(train_data.texts[:100], train_data.labels[:100])
    empty, explanation = mlclf.explain(classifier, ["", " 東西坏了。 我要退款！Ｏｋ"])
    assert [span.text for span in explanation.sentences] == ["東西坏了。", "我要退款！", "Ｏｋ"]
    assert sum(span.weight for span in explanation.sentences) == pytest.approx(1)
    assert empty.sentences == []
    print_explanation(explanation, 3)
    assert "%  我要退款！" in capsys.readouterr().out
    write_explanations(tmp_path / "page.html", [explanation])
    assert "<th>我要退款！</th>" in (tmp_path / "page.html").read_text("utf-8")


def test_keywords_are_telling_and_hold_no_personal_detail(model, test_data):
    keywords = Keywords()
    for explanation in mlclf.explain(model, [*test_data.texts, *["发票13812345678"] * 9]):
        keywords.add(explanation)
    assert keywords.top(1)["开具发票"][0].word == "发票"
    assert "138" not in str([word for found in keywords.top(999).values() for word, *_ in found])


def test_a_terminal_gets_colour_but_not_the_texts_escapes(model, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdout", screen := io.StringIO())
    print_explanation(mlclf.explain(model, ["发票 \x1b[2J [bold]"])[0], 3)
    assert "m发票\x1b[0m" in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()


def test_the_command(model, tmp_path):
    model.save(tmp_path / "model")

    def run(*arguments):
        command = ["explain", *map(str, [tmp_path / "model", *arguments])]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    assert "发票 +" in run("--text", "给我发票")
    assert "(not predicted)" in run("--text", "给我发票", "--label", "物流配送")
    (found,) = json.loads(run("--text", "给我发票", "--json", "--top", 1))["explanations"]
    assert [(span["start"], span["text"]) for span in found["reasons"][0]["spans"]] == [(2, "发票")]
    table = run(TEST, "--report", tmp_path / "page.html")
    assert any(line.split()[:3:2] == ["开具发票", "发票"] for line in table.splitlines())
    assert (tmp_path / "page.html").read_text("utf-8").count("<article>") == 150
    with pytest.raises(mlclf.InputError, match="either a file or --text"):
        run()
