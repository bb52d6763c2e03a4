"""`drift` raises its alarm for a changed file, and for no other."""

import json
from pathlib import Path

import pytest

import mlclf
from mlclf.data import write_rows
from mlclf.data.sample import TEST, TRAIN

RELEASED = Path(__file__).parent.parent / "released"


@pytest.fixture
def mixed(test_data, off_topic, tmp_path):
    texts = [*test_data.texts, *(f"{text} 13800138000 \x1b[2J" for text in off_topic[:25])]
    write_rows(path := tmp_path / "mixed.csv", [{"text": text} for text in texts])
    return path


def test_the_exit_code_says_whether_to_retrain(mlclf_cli, saved, mixed):
    code, output, _ = mlclf_cli("drift", saved, TEST)
    assert (code, output.splitlines()[-1]) == (0, "No need to retrain.")
    code, output, _ = mlclf_cli("drift", saved, mixed)
    assert code == 1
    assert output.splitlines()[-1].startswith("Retrain: more texts are unfamiliar")
    assert "\x1b" not in output


def test_json_names_the_new_terms_and_no_personal_detail(mlclf_cli, saved, model, mixed, off_topic):
    found = json.loads(mlclf_cli("drift", saved, mixed, "--json")[1])
    assert found["unfamiliar"]["now"] == pytest.approx(25 / 175, abs=0.04)
    assert set(found["labels"]) == set(model.classes_)
    terms = {term["term"] for term in found["new_terms"]} - {"2j"}
    assert len(terms) > 10
    assert terms < set(" ".join(off_topic).split()) - {"退款"}


def test_one_label_taking_over_is_drift(model, test_data):
    name = model.classes_[0]
    own = [t for t, labels in zip(test_data.texts, test_data.labels, strict=True) if name in labels]
    found = mlclf.drift(model, test_data.texts + own * 6)
    assert next(iter(found.labels)) == name
    assert found.retrain and found.labels[name].alarm and name in found.verdict


def test_the_review_share_is_compared_with_the_rules_own(model, test_data, off_topic):
    answered = mlclf.retune(model, test_data, min_precision=0.9)["answered_share"]
    review = mlclf.drift(model, test_data).review
    assert review.now == pytest.approx(review.usual) == pytest.approx(1 - answered)
    assert mlclf.drift(model, test_data.texts + off_topic).review.alarm


def test_blank_and_few_texts_raise_no_alarm(model, test_data, off_topic):
    found = mlclf.drift(model, test_data.texts + ["", " "] * 100)
    assert (found.texts, found.retrain) == (150, False)
    assert "too few" in mlclf.drift(model, off_topic[:5]).verdict
    with pytest.raises(mlclf.InputError, match="no text"):
        mlclf.drift(model, [""])


def test_a_long_sorted_file_is_sampled_from_end_to_end(model, test_data, off_topic, monkeypatch):
    monkeypatch.setattr("mlclf.labelling.drift._SAMPLE", 200)
    monkeypatch.setattr("mlclf.inference.model.CHUNK_TEXTS", 100)
    found = mlclf.drift(model, test_data.texts * 4 + off_topic * 10)
    assert found.unfamiliar.now == pytest.approx(0.5, abs=0.1)


def test_predict_ends_with_a_line_of_the_same(mlclf_cli, saved, model, mixed):
    code, output, notes = mlclf_cli("predict", saved, mixed)
    texts = [json.loads(line)["text"] for line in output.splitlines()]
    assert (code, notes.splitlines()[-1]) == (0, str(mlclf.drift(model, texts)))
    assert "Retrain" in notes


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_model_with_no_baseline_takes_a_reference(mlclf_cli, folder, mixed):
    code, _, error = mlclf_cli("drift", RELEASED / folder, TEST)
    assert (code, "--reference" in error) == (2, True)
    codes = [
        mlclf_cli("drift", RELEASED / folder, f, "--reference", TRAIN)[0] for f in (TEST, mixed)
    ]
    assert codes == [0, 1]


def test_a_long_word_that_training_had_is_no_new_term():
    things = ["tracking unavailable", "invoice downloaded", "refund requested"]
    texts = [f"{things[n % 3]} item{n % 17} code{n % 13}" for n in range(120)]
    model = mlclf.TextClassifier("linear").fit(texts, ["a", "b", "c"] * 40)
    new = [f"{text} {'zebra' * (n % 2)}" for n, text in enumerate(texts)]
    assert [found.term for found in mlclf.drift(model, new).new_terms] == ["zebra"]
