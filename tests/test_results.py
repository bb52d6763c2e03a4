"""Commands under default settings give the right result, lose nothing and leak nothing."""

import itertools
import json

import pytest

import mlclf
from mlclf.audit.corrected import write_corrected
from mlclf.data import read_dataset, read_records, write_rows
from mlclf.data.sample import TEST, TRAIN


@pytest.fixture
def model(mlclf_cli, tmp_path):
    assert mlclf_cli("train", TRAIN, "-o", tmp_path / "model", "--model", "linear")[0] == 0
    return tmp_path / "model"


def test_new_files_are_read_as_the_training_file_was(mlclf_cli, tmp_path):
    rows = [
        {
            "first": f"note number {n} here",
            "second": f"about {word} today",
            "kind": f"{word}+x",
            "tag": "t",
        }
        for n in range(15)
        for word in ("apple", "boat")
    ]
    write_rows(file := tmp_path / "rows.csv", rows)
    columns = "--text-column", "first", "--text-column", "second", "--label-column", "kind"
    options = "--label-separator", "+", "--model", "linear"
    assert mlclf_cli("train", file, "-o", tmp_path / "m", *columns, *options)[0] == 0
    assert json.loads(mlclf_cli("evaluate", tmp_path / "m", file, "--json")[1])["micro_f1"] == 1
    answers = map(json.loads, mlclf_cli("predict", tmp_path / "m", file)[1].splitlines())
    assert [sorted(row["labels"]) for row in answers] == [["apple", "x"], ["boat", "x"]] * 15


def test_thresholds_keep_a_rule_for_review_unless_told(mlclf_cli, model):
    assert mlclf_cli("thresholds", model, TEST, "--min-precision", 0.9)[0] == 0
    summary = json.loads(mlclf_cli("thresholds", model, TEST, "--metric", "jaccard", "--json")[1])
    assert summary["precision"] > 0.9 > summary["answered_share"]
    assert mlclf.load(model).model_.review.min_precision == 0.9
    assert mlclf_cli("thresholds", model, TEST, "--no-review")[0] == 0
    assert mlclf.load(model).answer(["退款"]).review is None


def test_thresholds_skip_the_training_rows(mlclf_cli, model, train_data, test_data):
    saved = (model / "model.json").read_bytes()
    code, _, error = mlclf_cli("thresholds", model, TRAIN, "--min-precision", 0.97)
    assert (code, (model / "model.json").read_bytes()) == (2, saved)
    assert "trained on 633 of these 633" in error
    texts = [text.upper() for text in train_data.texts] + test_data.texts
    mixed = mlclf.retune(mlclf.load(model), texts, train_data.labels + test_data.labels, 0.9)
    assert mixed == mlclf.retune(mlclf.load(model), test_data, None, 0.9) | {
        "training_texts_skipped": 633
    }


def test_no_output_replaces_a_file_of_another_kind(mlclf_cli, model, tmp_path):
    (data := tmp_path / "data.csv").write_text("mine")
    before = [path.read_bytes() for path in (data, model / "model.json")]
    for command in (
        ["predict", model, TEST, "-o", model / "model.json"],
        ["predict", model, TEST, "-o", data],
        ["evaluate", model, TEST, "--report", data],
        ["explain", model, TEST, "--report", data],
        ["compare", TEST, "--models", model, "--report", data],
        ["compare", TEST, "--models", model, "--latex", data],
    ):
        assert mlclf_cli(*command)[0] == 2
    assert [path.read_bytes() for path in (data, model / "model.json")] == before


def test_predict_replaces_its_own_earlier_answers(mlclf_cli, model, tmp_path):
    for name, options in itertools.product(["a.csv", "a.xlsx", "a.jsonl"], [["--top", 1], [], []]):
        assert (
            mlclf_cli("predict", model, "--text", "退款", "-o", tmp_path / name, *options)[0] == 0
        )


def test_a_file_with_none_of_the_models_labels_is_not_scored(mlclf_cli, model, tmp_path):
    write_rows(file := tmp_path / "a.csv", [{"text": "我要退款", "labels": "email"}])
    code, _, error = mlclf_cli("evaluate", model, file)
    assert (code, "--label-column" in error) == (2, True)


@pytest.mark.parametrize("cells", [["labels"], ["a", "b"]])
def test_a_corrected_file_keeps_what_was_not_labelled_or_not_judged(tmp_path, cells):
    given = [["a"], ["b"]] if len(cells) == 1 else [[1, 0], ["?", 1], [0, 1]]
    given = given * 20 + [[""] * len(cells)] * 60
    rows = [
        {"text": f"this is text {n}"} | dict(zip(cells, own, strict=True))
        for n, own in enumerate(given)
    ]
    write_rows(tmp_path / "in.csv", rows)
    records = read_records(tmp_path / "in.csv")
    write_corrected(tmp_path / "out.csv", records, {0: ("b",)})
    before, after = records.dataset, read_dataset(tmp_path / "out.csv")
    assert len(after.unlabelled) == 60
    assert (after.labels, after.unjudged) == ([("b",), *before.labels[1:]], before.unjudged)


def test_escape_codes_never_reach_the_terminal(mlclf_cli, tmp_path):
    texts = [f"{word} number {n}" for n in range(15) for word in ("apple", "boat")]
    rows = [{"text": t, "labels": [f"\x1b[2J\x9b{t[0]}"]} for t in texts]
    write_rows(file := tmp_path / "rows.jsonl", rows)
    write_rows(other := tmp_path / "other.jsonl", [{"text": "a b", "labels": ["\x1b[31mnew"]}])
    for command in (
        ["train", file, "-o", tmp_path / "m", "--model", "linear"],
        ["evaluate", tmp_path / "m", other],
        ["evaluate", tmp_path / "m", file, "--json"],
        ["explain", tmp_path / "m", "--text", "apple"],
        ["explain", tmp_path / "m", "--text", "apple", "--label", "nothing"],
        ["predict", tmp_path / "m", "--text", "apple"],
        ["features", file],
    ):
        _, *printed = mlclf_cli(*command)
        assert any(printed)
        assert not set("".join(printed)) & {"\x1b", "\x9b"}, command


def test_a_word_that_training_lacks_keeps_its_vector(tmp_path, small):
    lines = ["apple 1 0 0 1", "pear 1 0 0 1", "boat 0 1 1 0", "ship 0 1 1 0"]
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    texts = [f"{word} number {n}" for n in range(30) for word in ("apple", "boat")]
    settings = {"vectors": tmp_path / "vectors.txt", "wide": False, "tokens": "words", "folds": 1}
    model = mlclf.TextClassifier(**settings).fit(texts, ["fruit", "vessel"] * 30)
    assert model.predict(["pear number", "ship number"]).tolist() == ["fruit", "vessel"]
