"""`mlclf export`, and the commands that take its folder."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

import mlclf
from mlclf.data import Layout, write_rows
from mlclf.data.examples import Examples
from mlclf.data.sample import TEST, TRAIN
from mlclf.export import deciding, export, lessons

FILES = ["labels.json", "model.onnx", "tokenizer.json"]


def test_it_is_nearly_as_good_as_its_source(source, shipped, test_data):
    assert sorted(path.name for path in shipped.iterdir()) == FILES
    ours, theirs = mlclf.load(shipped), mlclf.load(source)
    assert json.loads((shipped / "labels.json").read_bytes()) == list(theirs.classes_)
    assert ours.score(test_data) > theirs.score(test_data) - 0.03


def test_unknown_and_off_topic_texts_go_to_review(shipped, test_data):
    model = mlclf.load(shipped)
    strange = model.answer(["", "?!", "\ud800", "春江潮水连海平，海上明月共潮生" * 8 + "的"])
    assert strange.unknown.tolist() == [True, True, True, False]
    assert strange.review.all()
    assert model.answer(test_data.texts).review.mean() < 0.25


def test_other_commands_take_the_folder(mlclf_cli, source, shipped, test_data, tmp_path):
    model = pickle.loads(pickle.dumps(mlclf.load(shipped)))
    assert model.predict_proba([]).shape == (0, len(model.classes_))
    lines = mlclf_cli("predict", shipped, TEST)[1].splitlines()
    assert [json.loads(line)["labels"] for line in lines] == model.predict(test_data.texts)
    figures = mlclf_cli("evaluate", shipped, TEST, "--json", "--report", tmp_path / "r.html")[1]
    assert json.loads(figures)["micro_f1"] == pytest.approx(model.score(test_data))
    rows = json.loads(mlclf_cli("compare", TEST, "--models", f"{source},{shipped}", "--json")[1])
    assert rows[1]["micro_f1"] == pytest.approx(model.score(test_data))
    out = "-o", tmp_path / "out.jsonl"
    for command in [
        ("explain", "--text", "退款"),
        ("thresholds", TEST, *out),
        ("export", TEST, *out),
        ("suggest", TEST, "-n", 5, *out),
        ("drift", TEST, "--reference", TRAIN),
    ]:
        code, _, notes = mlclf_cli(command[0], shipped, *command[1:])
        assert code == 2 and "made from" in notes


def test_it_can_be_served(shipped):
    from fastapi.testclient import TestClient

    from mlclf.serving import create_app

    model, query = mlclf.load(shipped), {"texts": ["下单五天了还没发货"]}
    client = TestClient(create_app(model, 10, 1000))
    (row,) = client.post("/predict", json=query).json()["predictions"]
    assert [row["labels"]] == model.predict(query["texts"])
    assert client.post("/explain", json=query).status_code == 422


def test_a_limit_on_size_holds_and_is_used(mlclf_cli, source, test_data, tmp_path):
    arguments = "export", source, TRAIN, "-o", tmp_path, "--json", "--max-size"
    figures = json.loads(mlclf_cli(*arguments, "40kB")[1])
    assert 34_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) == figures["bytes"]
    assert figures["bytes"] <= 40_000
    assert figures["seen_by_source"] == 0 and figures["source_micro_f1"] > 0.5
    assert mlclf.load(tmp_path).score(test_data) > mlclf.load(source).score(test_data) - 0.15
    code, _, notes = mlclf_cli(*arguments, "2kB")
    assert code == 2 and "The smallest takes" in notes


@pytest.mark.parametrize("other", [{}, {"channel": "web"}])
def test_texts_need_no_labels(mlclf_cli, source, train_data, tmp_path, other):
    write_rows(tmp_path / "texts.csv", [{"text": t} | other for t in train_data.texts[:150]])
    _, printed, notes = mlclf_cli(
        "export", source, tmp_path / "texts.csv", "-o", tmp_path, "--json"
    )
    assert "answers alone" in notes
    assert "micro_f1" not in json.loads(printed)
    assert json.loads(printed)["micro_f1_against_source"] > 0.3


def test_single_names_stay_single_and_a_seed_repeats(train_data, tmp_path):
    texts = train_data.texts[:120]
    names = [len(text) % 3 for text in texts]
    model = mlclf.TextClassifier("centroid").fit(texts, names)
    for name in "ab":
        export(model, texts, names, folder=tmp_path / name)
    assert all(
        (tmp_path / "a" / f).read_bytes() == (tmp_path / "b" / f).read_bytes() for f in FILES
    )
    ours = mlclf.load(tmp_path / "a")
    assert set(ours.predict(texts).tolist()) == {0, 1, 2}
    np.testing.assert_allclose(ours.predict_proba(texts).sum(axis=1), 1, atol=1e-5)


def test_repeats_stay_on_one_side_and_labels_outweigh_the_source(source, train_data):
    model, data = mlclf.load(source).model_, train_data.take([*range(400, 600)] * 2)
    data.labels[0], data.unlabelled = (), ["全新的一句话", " "]
    rows = lessons.read_rows(model, Examples.of(data))
    assert rows.labelled.tolist() == [True] * 400 + [False]
    assert (rows.targets.truth[:400] != rows.truth.truth[:400]).nnz == 0
    sides = [set(rows.take(side).texts) for side in lessons.split(model, rows, seed=0)]
    assert sum(map(len, sides)) == len(set(rows.texts))
    assert not model.trained_on(list(sides[1] | sides[2])).any()


def test_a_very_large_file_is_sampled(source, train_data, monkeypatch):
    monkeypatch.setattr(lessons, "_MOST_CHARACTERS", 2000)
    model = mlclf.load(source).model_
    rows = lessons.read_rows(model, Examples.of(train_data))
    assert 1900 < sum(map(len, rows.take(lessons.split(model, rows, 0).train).texts)) <= 2000


def test_the_rule_for_review_is_retuned(source, train_data, test_data, tmp_path, monkeypatch):
    monkeypatch.setattr(deciding, "_FEWEST_TO_REVIEW", 20)
    model = mlclf.load(source)
    model.model_.review = replace(model.model_.review, below=0.0, min_precision=1 - 1e-9)
    figures = export(model, train_data.take(range(300, 600)), folder=tmp_path)
    assert figures["answered_share"] < 0.5 < 1 - model.answer(test_data.texts).review.mean()


def test_what_cannot_be_exported_is_refused(source, train_data, tmp_path):
    model = mlclf.load(source)
    with pytest.raises(mlclf.InputError, match="at least 50 different"):
        export(model, train_data.texts[:10] * 10, folder=tmp_path)
    model.model_.layout = Layout(feature_columns=("channel",))
    with pytest.raises(mlclf.InputError, match="feature columns 'channel'"):
        export(model, train_data, folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_nothing_of_the_users_is_replaced(mlclf_cli, source, shipped, tmp_path):
    (tmp_path / "tokenizer.json").write_text("mine")
    for folder in tmp_path, source, tmp_path / "tokenizer.json":
        assert mlclf_cli("export", source, TRAIN, "-o", folder)[0] == 2
    assert (tmp_path / "tokenizer.json").read_text() == "mine"
    assert mlclf_cli("train", TRAIN, "-o", shipped)[0] == 2
    assert mlclf_cli("predict", shipped, TEST, "-o", shipped / "labels.json")[0] == 2


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_export_is_refused(shipped, tmp_path, name):
    shutil.copytree(shipped, tmp_path, dirs_exist_ok=True)
    content = (shipped / name).read_bytes()
    (tmp_path / name).write_bytes(b'["a"]' if name == "labels.json" else content[:-500])
    with pytest.raises(mlclf.InputError, match="damaged"):
        mlclf.load(tmp_path)
