"""Categories, numbers and titles beside the text."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import mlclf
from mlclf import InputError, TextClassifier
from mlclf.data import ReadOptions, read_dataset
from mlclf.data.row_text import RowText
from mlclf.inference.column_terms import Column
from mlclf.serving import create_app

FEATURES = ReadOptions(feature_columns=("channel", "amount", "product"))


def tickets(count, seed):
    """Each label follows from one column. "refund" means one thing in a title, another below."""
    random, rows = np.random.default_rng(seed), []
    words = ["please", "help", "order", "today", "thanks", "parcel", "again", "why", "hello"]
    for _ in range(count):
        title, body = (random.choice(words, size).tolist() for size in (2, 8))
        place, amount = random.integers(3), random.choice([1, 50]) * random.uniform(10, 99)
        [title, body, []][place].insert(1, "refund")
        channel = random.choice(["storefront", "telephone"])
        product = random.choice([62345671, 62345672, 62345673])
        labels = [["asks"], ["mentions"], []][place] + ["large"] * int(amount > 99)
        labels += ["call"] * int(channel == "telephone") + ["recall"] * int(product == 62345672)
        rows.append([" ".join(title), " ".join(body), channel, round(amount, 2), product, labels])
    return pd.DataFrame(rows, columns=["title", "body", "channel", "amount", "product", "labels"])


TRAIN, TEST = tickets(300, 0), tickets(60, 1)
ROW = {"title": "hello", "body": "why", "channel": "telephone", "amount": 20, "product": 62345671}


@pytest.fixture(scope="module")
def model():
    return TextClassifier("linear").fit(read_dataset(TRAIN, FEATURES))


@pytest.mark.parametrize(
    ("name", "settings", "labels"),
    [
        ("linear", {}, ["asks", "mentions", "large", "call", "recall"]),
        ("text-cnnm", {"epochs": 2, "folds": 1}, ["asks", "mentions", "large", "call", "recall"]),
        ("cnn", {"epochs": 2, "folds": 1}, ["large", "call", "recall"]),
    ],
)
def test_each_column_decides_its_label(name, settings, labels):
    fitted = TextClassifier(name, **settings).fit(TRAIN.drop(columns="labels"), TRAIN["labels"])
    f1s = {
        row["label"]: row["f1"] for row in mlclf.evaluate(fitted, TEST, TEST.labels)["per_label"]
    }
    assert min(f1s[label] for label in labels) > 0.9


def test_the_labels_cannot_be_among_the_inputs():
    with pytest.raises(InputError, match="'channel' is among the inputs and the labels"):
        TextClassifier("linear").fit(TRAIN.drop(columns="labels"), TRAIN["channel"])


def test_a_saved_model_answers_alike_and_spells_no_value(model, tmp_path):
    model.save(tmp_path)
    assert (mlclf.load(tmp_path).predict_proba(TEST) == model.predict_proba(TEST)).all()
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"telephone" not in stored and b"62345672" not in stored


def test_a_value_may_be_spelt_in_several_ways(model):
    other = ROW | {"channel": " Telephone", "amount": "¥20.00", "product": 62345671.0}
    assert (model.predict_proba([other]) == model.predict_proba([ROW])).all()


def test_an_unknown_value_counts_as_the_usual_row():
    texts = [RowText("", {"shop": shop}) for shop in "aaab" * 5]
    column = Column.learn("shop", texts, min_count=2)
    rows = column.encode([RowText("", {"shop": "b"}), RowText("", {"shop": "new"}), "bare"])
    np.testing.assert_allclose(rows.toarray(), [[0, 1], [0.75, 0.25], [0.75, 0.25]], atol=1e-6)


def test_explanations_have_the_columns_parts(model):
    (explanation,) = mlclf.explain(model, [ROW], [["call"]])
    (reason,) = explanation.reasons
    assert reason.columns[0][:2] == ("channel", "telephone") and reason.columns[0].weight > 1
    (other,) = mlclf.explain(model, [ROW | {"channel": "storefront"}], [["call"]])[0].reasons
    assert other.columns[-1].weight < -1 and other.base == pytest.approx(reason.base, abs=1e-4)


def test_a_plain_text_has_its_title_on_the_first_line():
    data = read_dataset(TRAIN[["title", "body", "labels"]])
    fitted = TextClassifier("linear").fit(data)
    plain = ["".join(text) for text in data.texts]
    assert not isinstance(plain[0], RowText)
    assert (fitted.predict_proba(plain) == fitted.predict_proba(data)).all()


def test_a_text_keeps_its_row_in_another_process():
    text = pickle.loads(pickle.dumps(read_dataset(TEST, FEATURES).texts[0]))
    assert text.columns["channel"] == TEST.channel[0] and text.ends[0] == len(TEST.title[0]) + 1


def test_the_server_takes_rows(model):
    client = TestClient(create_app(model, 10, 10_000))
    answer = client.post("/predict", json={"texts": [ROW, ROW | {"channel": "storefront"}]}).json()
    assert [own["labels"] for own in answer["predictions"]] == [["call"], []]
    explained = client.post("/explain", json={"texts": [ROW]}).json()["explanations"][0]
    assert explained["reasons"][0]["columns"][0]["column"] == "channel"
    for texts in ["hello"], [{"title": "a", "body": "b"}]:
        refusal = client.post("/predict", json={"texts": texts})
        assert refusal.status_code == 422 and "'channel'" in refusal.json()["detail"]


def test_the_commands_remember_the_columns(mlclf_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("train.csv", index=False)
    pd.DataFrame([ROW]).to_csv("new.csv", index=False)
    pd.DataFrame([ROW]).drop(columns="channel").to_csv("short.csv", index=False)
    mlclf_cli("train", "train.csv", "-o", "m", "--model", "linear", "--feature-column", "channel")
    assert "call" in json.loads(mlclf_cli("predict", "m", "new.csv")[1])["labels"]
    one = "--text", "hello", "--cell", "channel=telephone"
    assert "call" in json.loads(mlclf_cli("predict", "m", *one)[1])["labels"]
    assert "channel=telephone +" in mlclf_cli("explain", "m", *one, "--report", "why.html")[1]
    assert "channel = telephone" in (tmp_path / "why.html").read_text()
    for arguments, message in (["short.csv"], "lacks 'channel'"), (one[:2], "--cell channel="):
        code, _, error = mlclf_cli("predict", "m", *arguments)
        assert code == 2 and message in error


@pytest.mark.parametrize("size", [3000, 5000, 8000])
def test_the_wide_path_keeps_to_its_size_beside_a_column_of_many_values(train_data, size):
    ids = [f"c{row % 300}" for row in range(len(train_data))]
    frame = pd.DataFrame({"text": train_data.texts, "id": ids})
    model = TextClassifier("linear", wide_size=size, folds=1).fit(frame, train_data.labels)
    assert model.model_.scorers[0].size < size + 1500  # the column's mean row is extra
