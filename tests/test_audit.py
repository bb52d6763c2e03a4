import csv
import json

import openpyxl
import pytest
from typer.testing import CliRunner

from mlclf import InputError
from mlclf.audit.sheet import read_corrections, write_sheet
from mlclf.audit.suspects import Suspect, find_suspects
from mlclf.cli.main import app
from mlclf.data import Dataset, read_dataset, read_records, write_rows
from mlclf.data.sample import TRAIN

SMALL = Dataset(
    ["=1+1", "007", "这条留言有两行，\n这是第二行"], [("credit card",), ("a,b", "007"), ()]
)
SUSPECTS = [Suspect(2, 9.0, ["a,b"]), Suspect(0, 5.0, ["007", "a,b"]), Suspect(1, 1.0, [])]


def run(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)


def edit(path, change):
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    change(lines)
    with path.open("w", encoding="gb18030", newline="") as file:  # as Excel saves it in China
        writer = csv.DictWriter(file, list(lines[0]))
        writer.writeheader()
        writer.writerows(lines)


def test_dropped_labels_lead_too_and_are_suggested(train_data):
    spoilt = [row for row, own in enumerate(train_data.labels) if len(own) == 1][:30]
    labels = [() if row in spoilt else own for row, own in enumerate(train_data.labels)]
    suspects = find_suspects(Dataset(train_data.texts, labels), folds=3)[:30]
    restored = [
        s for s in suspects if s.row in spoilt and train_data.labels[s.row][0] in s.suggested
    ]
    assert len(restored) >= 15
    assert 1 >= suspects[0].doubt > suspects[-1].doubt > 0


def test_with_one_label_a_row_the_swapped_ones_lead():
    texts = [f"{word} number {n}" for n in range(30) for word in ("apple", "boat", "cat")]
    labels = [("c",), ("a",), *((text[0],) for text in texts[2:])]
    suspects = find_suspects(Dataset(texts, labels), folds=3)
    assert sorted((s.row, s.suggested) for s in suspects[:2]) == [(0, ["a"]), (1, ["b"])]


def test_wrong_labels_lead_the_sheet_and_their_review_restores_the_file(tmp_path):
    data = read_dataset(TRAIN)
    invoices = [row for row, own in enumerate(data.labels) if own == ("开具发票",)]
    spoilt = [row for row in invoices if "发票" in data.texts[row]][:3]
    rows = [
        {"id": f"n{row}", "text": text, "labels": ["物流配送"] if row in spoilt else list(own)}
        for row, (text, own) in enumerate(zip(data.texts, data.labels, strict=True))
    ]
    file, sheet, fixed = (tmp_path / name for name in ("in.csv", "review.xlsx", "fixed.csv"))
    write_rows(file, rows)
    run(file, "-o", sheet, "--top", 32)

    book = openpyxl.load_workbook(sheet)
    lines = {cells[0].value - 1: cells for cells in book.active.iter_rows(min_row=2)}
    assert len(lines) == 32
    assert lines.keys() >= set(spoilt)
    for row in spoilt:
        lines[row][2].value = "开具发票"
    book.save(sheet)
    with pytest.raises(InputError, match="--overwrite"):
        run(file, "-o", sheet)

    run(file, "--apply", sheet, "-o", fixed)
    assert read_dataset(fixed) == data
    assert [row["id"] for row in read_records(fixed).rows] == [row["id"] for row in rows]
    with pytest.raises(InputError, match="also the input"):
        run(file, "--apply", sheet, "-o", file, "--overwrite")


def test_a_missing_label_is_found_and_a_lone_label_is_not_blamed():
    texts = [f"{text} {n}" for n in range(20) for text in ("cat", "dog", "cat dog")]
    labels = [("cat",), ("dog",), ("cat", "dog")] * 20
    labels[2], labels[3] = ("cat",), ("cat", "rare")
    (suspect,) = find_suspects(Dataset(texts, labels), folds=3)
    assert (suspect.row, sorted(suspect.suggested)) == (2, ["cat", "dog"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
def test_an_untouched_sheet_changes_nothing(suffix, tmp_path):
    write_sheet(path := tmp_path / f"review.{suffix}", SMALL, SUSPECTS)
    assert read_corrections(path, SMALL) == {}


def test_a_sheet_may_be_edited_accepted_sorted_and_saved_in_another_encoding(tmp_path):
    def change(lines):
        lines[0]["labels"] = " 007，credit card "
        lines[1]["accept"] = "是"
        lines[2]["labels"] = ""
        lines.reverse()

    write_sheet(path := tmp_path / "review.csv", SMALL, SUSPECTS)
    edit(path, change)
    assert read_corrections(path, SMALL) == {0: ("007", "a,b"), 1: (), 2: ("007", "credit card")}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"labels": "credit crad"}, "row '3': .*Did you mean 'credit card'.*--new-labels"),
        ({"accept": "maybe"}, "accept is 'maybe'"),
        ({"accept": "x", "labels": "007"}, "Undo one"),
        ({"row": "1"}, "does not match"),
        ({"row": "99"}, "does not match"),
    ],
)
def test_a_doubtful_line_is_refused(cells, message, tmp_path):
    write_sheet(path := tmp_path / "review.csv", SMALL, SUSPECTS)
    edit(path, lambda lines: lines[0].update(cells))
    with pytest.raises(InputError, match=message):
        read_corrections(path, SMALL)


def test_another_file_or_another_sheet_is_refused(tmp_path):
    write_sheet(path := tmp_path / "review.csv", SMALL, SUSPECTS)
    with pytest.raises(InputError, match="does not match"):
        read_corrections(path, SMALL.take([1, 0, 2]))
    with pytest.raises(InputError, match="no column 'row'"):
        read_corrections(TRAIN, SMALL)


@pytest.mark.parametrize(
    ("name", "content", "first_row"),
    [
        ("in.csv", "text,a,b\nfirst,1,0\nsecond,0,1\n", {"a": 0, "b": 0, "new": 1}),
        ("in.csv", "text,label_1,label_2\nfirst,a,b\nsecond,b,\n", {"labels": ["new"]}),
        ("in.txt", "__label__a first\n__label__b second\n", {"labels": ["new"]}),
        ("in.csv", "text,tags,by\nfirst,a;b,me\nsecond,b,you\n", {"tags": ["new"], "by": "me"}),
    ],
)
def test_corrections_fit_the_files_layout(name, content, first_row, tmp_path):
    (file := tmp_path / name).write_text(content)
    write_sheet(sheet := tmp_path / "review.csv", read_dataset(file), [Suspect(0, 1.0, [])])
    edit(sheet, lambda lines: lines[0].update(labels="new"))
    run(file, "--apply", sheet, "--new-labels", "-o", fixed := tmp_path / "fixed.jsonl")
    assert json.loads(fixed.read_text().splitlines()[0]) == {"text": "first"} | first_row
    assert read_dataset(fixed).labels == [("new",), ("b",)]


def test_a_label_too_rare_to_judge_is_never_taken_away(train_data):
    labels = [(*own, f"rare {row // 2}") for row, own in enumerate(train_data.labels[:40])]
    data = type(train_data)(train_data.texts, [*labels, *train_data.labels[40:]])
    listed = [own for own in find_suspects(data) if own.row < 40]
    assert len(listed) < 30
    assert all(f"rare {own.row // 2}" in own.suggested for own in listed)
