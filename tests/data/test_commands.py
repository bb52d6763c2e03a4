"""`inspect`, and the file side of `predict`."""

import json
import subprocess
import sys

import numpy as np
import pytest

from mlclf.data import ReadOptions, read_records, read_texts
from mlclf.data.table import Table
from mlclf.errors import InputError
from mlclf.inference import predictions, storage
from mlclf.inference.answers import Answers
from mlclf.inference.model import CHUNK_TEXTS, Model

LABELLED = "text,labels\n好,a|b\n好,a\n好,b|a\nlonger,b\nnothing,\n"


def test_inspect(run, save):
    other = save("text,labels\n好,a\nnew,c\n", "other.csv")
    summary = json.loads(run("inspect", save(LABELLED), other, "--json"))
    assert summary == {
        "rows": 5,
        "labels": 2,
        "assignments": 6,
        "unlabelled_rows": 1,
        "empty_texts": 0,
        "lengths": {"min": 1, "median": 1, "p95": 7, "max": 7},
        "repeated_rows": 2,
        "conflicting_texts": 1,
        "conflict_examples": [{"text": "好", "labels": [["a"], ["a", "b"]]}],
        "label_counts": {"a": 3, "b": 3},
        "overlap": {"rows": 2, "shared_rows": 1, "new_labels": ["c"], "missing_labels": ["b"]},
    }
    assert "'好': a / a, b" in run("inspect", save(LABELLED), other)


def test_escape_codes_do_not_reach_the_terminal(run, save, notes):
    name = "\x1b[2Ja\x9b"
    path = save(f"text,{name},b\none,1,0\none,0,1\n")
    shown = run("inspect", path) + (as_json := run("inspect", path, "--json"))
    with pytest.raises(InputError) as refusal:
        run("inspect", path, "--label-column", "absent")
    assert {"\x1b", "\x9b"}.isdisjoint(shown + "".join(notes.messages) + str(refusal.value))
    assert name in json.loads(as_json)["label_counts"]


def test_inspect_reads_a_pipe_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mlclf", "inspect", "-", "--json"]
    result = subprocess.run(command, input=LABELLED.encode(), capture_output=True, check=True)
    assert json.loads(result.stdout)["rows"] == 5
    assert b"Read standard input as CSV (UTF-8)" in result.stderr
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert imported.isdisjoint(["torch", "numba", "scipy", "openpyxl", "pandas", "sklearn"])


class LengthModel:
    """Scores a text by its length, so that an answer shows which text it belongs to."""

    classes = "=short", "长"

    layout, baseline, listed, chunks = None, None, None, Model.chunks

    def answer(self, texts):
        lengths = np.array(list(map(len, texts)))
        long = np.minimum(lengths / 8, 1).astype(np.float32)
        return Answers(
            self.classes,
            np.stack([1 - long, long], axis=1),
            np.stack([long <= 0.5, long > 0.5], axis=1),
            unknown=lengths == 0,
            review=long == 0.5,
            cut=(lengths > 8),
        )

    def answer_once(self, texts):
        return self.answer(texts)


@pytest.fixture
def predict(run, monkeypatch):
    monkeypatch.setattr(storage, "load", lambda *_: (LengthModel(), {}))
    monkeypatch.setattr("mlclf.inference.model.CHUNK_TEXTS", 2)

    def predict(*arguments, stdin=None):
        output = run("predict", "model", *arguments, stdin=stdin)
        return [json.loads(line) for line in output.split("\n")[:-1]]

    return predict


def test_one_answer_per_line_in_order(predict, notes):
    rows = predict("-", stdin="一\n\na\u2028b\nfour\nlong enough to cut")
    assert [row["text"] for row in rows] == ["一", "", "a\u2028b", "four", "long enough to cut"]
    assert [row["scores"]["长"] for row in rows] == [0.125, 0, 0.375, 0.5, 1]
    assert [row.get("no_known_token") for row in rows] == [None, True, None, None, None]
    assert [row["review"] for row in rows] == [False, False, False, True, False]
    assert notes.text.count("1 of 5 texts were longer") == 1


def test_texts_on_the_command_line_and_top(predict):
    rows = predict("--text", "a", "--text", "seven\n7", "--top", 1)
    assert [(row["labels"], row["scores"]) for row in rows] == [
        (["=short"], {"=short": 0.875}),
        (["长"], {"长": 0.875}),
    ]


def test_the_inputs_own_columns_are_kept(predict, save):
    record = {"id": 10**25, "text": "a", "labels": ["mine"], "input_labels": 1, "more": {"a": None}}
    [row] = predict(save(json.dumps(record), "in.jsonl"))
    assert (row["labels"], row["input_input_labels"]) == (["=short"], ["mine"])
    assert all(row[key] == record[key] for key in ("id", "input_labels", "more"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_tables(predict, save, tmp_path, suffix):
    source = save('id,text,labels\n007,"=两\n行",x\n008,,y\n009,a long text,z')
    predict(source, "-o", output := tmp_path / f"out.{suffix}")
    records = read_records(output, ReadOptions(label_columns=("labels",)))
    assert records.dataset.texts == read_texts(source, ReadOptions())
    assert records.dataset.labels == [("=short",), ("=short",), ("长",)]
    assert read_records(output).dataset.labels == [("x",), ("z",)]  # the truth, not the answers
    assert [(row["id"], row["input_labels"], float(row["score:长"])) for row in records.rows] == [
        ("007", "x", 0.5),
        ("008", "y", 0),
        ("009", "z", 1),
    ]
    predict(source, "-o", output, "--top", 1)
    last = read_records(output).rows[-1]
    assert (last["top_1"], float(last["top_1_score"]), "score:长" in last) == ("长", 1, False)


def test_a_failed_run_loses_nothing(predict, save):
    source = save('{"text": "fine"}\n' * 1500 + "{broken", "in.jsonl")
    earlier = save('{"text":"a","scores":{}}', "out.jsonl")
    with pytest.raises(InputError, match="line 1501"):
        predict(source, "-o", earlier)
    with pytest.raises(InputError, match="also the input"):
        predict(source, "-o", source)
    assert (earlier.read_text(), source.read_text()[-7:]) == ('{"text":"a","scores":{}}', "{broken")


def test_rows_are_answered_before_the_rest_are_read(tmp_path):
    model, behind = LengthModel(), []
    rows = iter([{"text": "a"} for _ in range(20_000)])
    model.answer = lambda texts: (
        behind.append(rows.__length_hint__()) or LengthModel().answer(texts)
    )
    predictions.write_predictions(model, Table("rows", "given", rows), ["text"], tmp_path / "out")
    assert behind[0] == 20_000 - CHUNK_TEXTS
