"""What is written reads back, stays text in a spreadsheet, and harms no other file."""

import csv
import gc
import sys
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
    check_output,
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


def test_no_output_replaces_another_kind_of_file(save, tmp_path):
    for name, content in ("model.json", '{\n "format": 1\n}\n'), ("notes.txt", "mine"), ("a", "b"):
        with pytest.raises(InputError, match="another kind of file"):
            write_rows(save(content, name), [{"text": "new"}])
        assert (tmp_path / name).read_text() == content
    with pytest.raises(InputError, match=r"another kind.*\.html"):
        check_output(save("text,labels"), [".html"])
    for text in "old", "new":
        write_rows(tmp_path / "answers.json", [{"text": text}])
    assert (tmp_path / "answers.json").read_text() == '{"text":"new"}\n'


def test_outputs_that_cannot_be_written(save, tmp_path):
    (locked := save("mine")).chmod(0o444)
    inside = save("{}", "model/notes.csv")
    for path, message in {
        locked: "read-only",
        locked / "a.csv": "not a folder",
        tmp_path: "is a folder",
        inside: "part of the input",
    }.items():
        with pytest.raises(InputError, match=message):
            check_output(path, [".csv"], inputs=[inside.parent])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv.gz"])
@pytest.mark.parametrize("count", [1, 500])
def test_a_full_disk_gives_one_error(tmp_path, suffix, count):
    import resource

    rows = [{"text": np.random.default_rng(row).bytes(300).hex()} for row in range(count)]
    write_rows(path := tmp_path / f"a{suffix}", [{"text": "earlier"}])
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000 if suffix == ".xlsx" else 300, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_rows(path, rows)
        gc.collect()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], earlier)


def test_a_parquet_columns_type_fits_all_its_batches(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    first = {"labels": [], "note": None, "size": 1, "id": 7}
    second = {"labels": ["a"], "note": True, "size": 0.5, "id": "x"}
    with open_writer(tmp_path / "a.parquet", list(first), classes=["a"]) as writer:
        writer.write([first], np.array([[0.25]], np.float32))
        writer.write([second], np.array([[0.1]], np.float32))
    assert parquet.read_table(tmp_path / "a.parquet").to_pylist() == [
        first | {"id": "7", "score:a": 0.25},
        second | {"score:a": 0.1},
    ]
