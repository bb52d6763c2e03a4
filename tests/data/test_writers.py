"""What is written reads back, stays text in a spreadsheet, and harms no other file."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mlclf.data import (
    ReadOptions,
    atomic_write,
    clean_labels,
    open_writer,
    read_records,
    write_rows,
)
from mlclf.data.score_text import ScorePrinter
from mlclf.errors import InputError

AWKWARD = [*"ab 好😀,;|/、\"'=-+@[]{}#\\\t\n\r\0\x1f\u2028", "_x000D_", "NA", "007", "__label__a"]
words = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)
labels = st.lists(words, max_size=3).map(clean_labels)
rows = st.lists(st.fixed_dictionaries({"note": words, "text": words, "labels": labels}), max_size=5)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv", ".xlsx", ".csv.gz", ".parquet"])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(rows=rows)
@example(rows=[{"note": "-1", "text": "'=1", "labels": ("credit card", "A/B", "a,b")}])
def test_what_is_written_reads_back(suffix, rows):
    rows = [{"note": "", "text": "快递太慢了，等了一周", "labels": ("物流",)}, *rows]
    rows = [row for row in rows if row["text"].strip()]
    with tempfile.TemporaryDirectory() as folder:
        write_rows(path := Path(folder) / f"rows{suffix}", rows)
        records = read_records(path, ReadOptions(merge_rows=False))
    assert records.dataset.labels == [row["labels"] for row in rows]
    for written, read in zip(rows, records.rows, strict=True):
        for column in "note", "text":
            expected = written[column]
            if suffix == ".tsv" and {"\r", "\n"} & set(expected):
                expected = expected.replace("\t", " ")
            assert read[column] == expected


def test_scores_print_to_six_decimals():
    scores = np.random.default_rng(0).random((500, 3), np.float32) ** 8
    scores[0] = 0, 1, 0.9999996
    printed = ScorePrinter([b"a=", b" ", b", long="], b"!")(scores)
    assert printed == [b"a=%.6f %.6f, long=%.6f!" % tuple(row) for row in scores.tolist()]


def test_formulas_stay_text(tmp_path):
    row = {"=name": "=1+1", "text": "@cmd", "labels": ["-a"], "number": -2, "id": 10**20}
    write_rows(tmp_path / "a.csv", [row])
    write_rows(tmp_path / "a.xlsx", [row])
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        header, cells = csv.reader(file)
    assert (header[0], cells) == ("'=name", ["'=1+1", "'@cmd", "'-a", "-2", str(10**20)])
    header, cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.value for cell in cells] == ["=1+1", "@cmd", "-a", -2, str(10**20)]
    assert "f" not in [cell.data_type for cell in header + cells]


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("a.xlsx", {"text": "x" * 40_000}, "Excel holds at most 32,767"),
        ("a.csv", {"late": 1}, "'late' turns up too late"),
        ("a.pdf", {}, "Cannot write .pdf"),
    ],
)
def test_a_failed_write_leaves_the_earlier_file(save, tmp_path, name, row, message):
    path = save("earlier", name)
    with pytest.raises(InputError, match=message), open_writer(path, ["text"]) as writer:
        writer.write([{"text": "fine"}])
        writer.write([row])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_the_input_is_never_overwritten(save, tmp_path):
    path = save("mine")
    (link := tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(InputError, match="also the input"):
        write_rows(link, [{"text": "new"}], inputs=[path])
    assert path.read_text() == "mine"


def test_a_replaced_file_stays_private(save):
    (path := save("old")).chmod(0o600)
    with atomic_write(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
