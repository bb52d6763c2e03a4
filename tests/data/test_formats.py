"""Every format and every way of saving it gives the same rows, or a message."""

import gzip
import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mlclf.data import (
    ReadOptions,
    files,
    input_limits,
    read_dataset,
    read_lines,
    read_records,
    read_texts,
    read_toml,
)
from mlclf.errors import InputError

ROWS = [("快递太慢了", ("物流", "服务")), ("The screen broke", ("质量",)), ("谢谢你们", ())]
CSV = "text,labels\n快递太慢了,物流|服务\nThe screen broke,质量\n谢谢你们,\n"
TSV = CSV.replace(",", "\t")
RECORDS = [{"text": text, "labels": list(labels)} for text, labels in ROWS]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
GRID = [line.split(",") for line in CSV.splitlines()]


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAME_ROWS = {
    "plain.csv": CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "no-final-newline.csv": CSV.rstrip(),
    "semicolons.csv": CSV.replace(",", ";"),
    "tabs.csv": TSV,
    "full-width-commas.csv": CSV.replace(",", "，"),
    "spaces.csv": CSV.replace(",", ", "),
    "hint.csv": "sep=;\n" + CSV.replace(",", ";"),
    "title.csv": "Complaints, March\n\n" + CSV,
    "padded-title.csv": "Complaints,\n" + CSV,
    "empty-rows.csv": CSV.replace("服务\n", "服务\n\n,\n  \n") + ",\n\n",
    "trailing-commas.csv": CSV.replace("\n", ",\n"),
    "header-spelling.csv": CSV.replace("text,labels", " Comment Text ,TAGS"),
    "chinese-header.csv": CSV.replace("text,labels", "内容,标签"),
    "repeated-header.csv": CSV.replace("The", "text,labels\nThe"),
    "total.csv": CSV + "合计,3\n",
    "fenced.csv": f"```csv\n{CSV}```\n",
    "UPPER.CSV": CSV,
    "no-suffix": CSV,
    "no-header.csv": CSV.partition("\n")[2],
    "no-header.txt": TSV.partition("\n")[2],
    "no-header-title.tsv": "# exported today\n" + TSV.partition("\n")[2],
    "trimmed.tsv": TSV.rstrip(),
    "label-first.txt": "物流,服务\t快递太慢了\n质量\tThe screen broke\n\t谢谢你们\n",
    "libmultilabel.txt": "1\t物流 服务\t快递太慢了\n2\t质量\tThe screen broke\n3\t\t谢谢你们\n",
    "fasttext.txt": (
        "__label__物流 __label__服务 快递太慢了\nThe screen broke\t__label__质量\n谢谢你们"
    ),
    "lines.jsonl": JSONL,
    "lines.json": JSONL.replace("\n", "\r\n\r\n"),
    "lines.txt": "// an export\n" + JSONL,
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "nan.jsonl": JSONL.replace("[]", "NaN"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "note.xlsx": workbook(data=[*GRID[:2], [*GRID[2], "ask Ann"], GRID[3]]),
    "book.xlsx": workbook(data=GRID),
    "offset.xlsx": workbook(notes=[["Read me"]], data=[["Title"], [], *([None, *r] for r in GRID)]),
}


@pytest.mark.parametrize("block", [files.BLOCK, 64])
@pytest.mark.parametrize("name", SAME_ROWS)
def test_the_same_rows_however_they_are_saved(read, monkeypatch, name, block):
    monkeypatch.setattr(files, "BLOCK", block)
    assert read(SAME_ROWS[name], name) == ROWS


@pytest.mark.parametrize(
    ("encoding", "reported", "text"),
    [
        ("utf-8", "UTF-8", "快递太慢了，等了一个星期还没有到"),
        ("utf-8-sig", "UTF-8", "快递太慢了，等了一个星期还没有到"),
        ("utf-16", "UTF-16", "上周买的东西，还没有到😀"),
        ("gbk", "GB18030", "快递太慢了，等了一个星期还没有到"),
        ("big5", "BIG5", "快遞太慢了，等了一個星期還沒有到"),
        ("cp1252", "CP1252", "The café’s crème brûlée was “fine”"),
    ],
)
@pytest.mark.parametrize("copies", [2, 15_000])
def test_encodings_are_found_and_reported(read, notes, encoding, reported, text, copies):
    content = ("text,label\n" + f"{text},a\n" * copies).encode(encoding)
    assert read(content) == [(text, ("a",))] * copies
    assert f"({reported})" in notes.text


def test_an_encoding_that_shows_late_is_found(read):
    content = (
        "text,label\n" + "only plain letters up here,a\n" * 20_000 + "快递太慢了还没有到,物流\n"
    )
    assert read(content.encode("gbk"))[-1] == ("快递太慢了还没有到", ("物流",))


@pytest.mark.parametrize("line", ["OK，好的，再见！", "it isn’t here", "na\ufffdve", "é"])
@pytest.mark.parametrize("before", [0, 40_000])
def test_valid_utf8_is_utf8(save, line, before):
    assert read_texts(save("plain letters\n" * before + line, "a.txt"))[-1] == line


@pytest.mark.parametrize("text", ["快递太慢了，还没有到", "it hasn’t come"])
@pytest.mark.parametrize("rows", [50, 30_000])
def test_a_bad_byte_is_reported_with_its_line(read, text, rows):
    content = ("text,label\n" + f"{text},a\n" * rows).encode() + b"caf\xe9,a\nlast,a\n"
    with pytest.raises(InputError, match=f"line {rows + 2}: a byte here is not text in UTF-8"):
        read(content)


def test_an_encoding_can_be_named(read):
    content = "text,label\nこんにちは,挨拶\n".encode("shift_jis")
    assert read(content, encoding="shift_jis") == [("こんにちは", ("挨拶",))]


def test_stray_quotes_in_a_tsv_fuse_no_rows(read):
    rows = read(
        'label\ttext\na\t"starts here\nb\tmiddle\nc\tends here"\nd\t"Hi" she said\n', "a.tsv"
    )
    assert [text for text, _ in rows] == ['"starts here', "middle", 'ends here"', '"Hi" she said']
    assert len(read('text\tlabel\n"starts\ta\nmiddle\tb\nends\tc"\n', "a.tsv")) == 3


@pytest.mark.parametrize("columns", [["text", "label"], ["label", "text"], ["id", "text", "label"]])
def test_a_spreadsheets_quotes_in_a_tsv_count(read, columns):
    frame = pd.DataFrame({"text": ["two\nlines", 'a "word"', "a\ttab"], "label": ["a", "b", "c"]})
    frame = frame.iloc[[0, 0, 0, 0, 1, 2]].assign(id=range(6))
    rows = read(frame[columns].to_csv(sep="\t", index=False), "a.tsv")
    assert [text for text, _ in rows] == list(frame.text)


def test_tabs_inside_texts_need_their_column_named(read):
    content = "快递太慢了\t1\t\t\n东西\t很好\t用\t0\n包装破了\t1\t\t\n"
    with pytest.raises(InputError, match=r"line 2: 4 cells where 2 .*--overflow-column"):
        read(content, "a.txt")
    assert read(content, "a.txt", overflow_column="1")[1] == ("东西\t很好\t用", ("0",))


def test_tabs_inside_texts_are_seen_where_the_labels_recur(read):
    rows = [(f"text\tnumber {n}" if n % 7 == 3 else f"text {n}", ("ab"[n % 2],)) for n in range(40)]
    assert read("".join(f"{text}\t{own[0]}\t\t\n" for text, own in rows), "a.txt") == rows


def test_merged_cells_count_in_every_row(read):
    grid = [["label", "text"], ["a", "one"], [None, "two"], [None, "three"]]
    rows = read(workbook(merge="A2:A3", data=grid), "a.xlsx")
    assert rows == [("one", ("a",)), ("two", ("a",)), ("three", ())]


def test_labels_may_run_on_into_nameless_columns(read):
    book = workbook(data=[["text", "labels"], ["one", "a", "b", "c"], ["two", "b"]])
    expected = [("one", ("a", "b", "c")), ("two", ("b",))]
    assert read(book, "a.xlsx") == read("text,labels,,\none,a,b,c\ntwo,b,,\n") == expected


def test_several_sheets_of_data_need_a_choice(read):
    book = workbook(train=GRID, test=GRID[:2])
    with pytest.raises(InputError, match=r"train, test.*--sheet"):
        read(book, "a.xlsx")
    assert read(book, "a.xlsx", sheet="test") == ROWS[:1]


def test_rows_that_go_on_in_another_sheet(read, tickets):
    rows = [[text, "|".join(own)] for text, own in tickets]
    first, legend = [GRID[0], *rows[:15]], [["Comes after its day", "late"], ["In bits", "broken"]]
    assert read(workbook(a=first, b=rows[15:], notes=[["Ask Ann"]]), "a.xlsx") == tickets
    with pytest.raises(InputError, match="--sheet 'a,b'"):
        read(workbook(a=first, b=legend), "a.xlsx")
    swapped = [row[::-1] for row in [GRID[0], *rows[15:]]]
    assert read(workbook(a=first, b=swapped), "a.xlsx", sheet="a,b") == tickets


def test_formulas_with_no_stored_value(read):
    grid = [["text", "labels", "size"], ["one", '="a|b"', "=LEN(A2)"]]
    assert read(workbook(data=grid), "a.xlsx") == [("one", ("a", "b"))]
    for grid in (
        [["text", "labels"], ["one", "a"], ["two", "=B2"]],
        [["text", "labels"], ["one", "a"], ["=A2", "b"]],
        [["text", "a", "b", "c"], ["one", 1, 0, "=1-B2"]],
    ):
        with pytest.raises(InputError, match="formulas with no stored value"):
            read(workbook(data=grid), "a.xlsx")


def test_parquet_times_finer_than_pythons(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    when = arrow.array([1_000_001_001], arrow.timestamp("ns"))
    table = arrow.table({"text": ["one"], "label": ["a"], "when": when})
    parquet.write_table(table, tmp_path / "a.parquet")
    value = read_records(tmp_path / "a.parquet").rows[0]["when"]
    assert (type(value), value) == (datetime, datetime(1970, 1, 1, 0, 0, 1, 1))


def test_a_folder_per_class(save, tmp_path):
    save("球队赢了这场比赛".encode("gbk"), "news/体育/1.txt")
    save("股市\r\n上涨", "news/财经/1.txt")
    save(b"\0\x81", "news/财经/.DS_Store")
    save("About this corpus", "news/README")
    data = read_dataset(tmp_path / "news")
    assert (data.texts, data.labels) == (["球队赢了这场比赛", "股市\n上涨"], [("体育",), ("财经",)])


def test_a_data_frame_and_parquet(read):
    frame = pd.DataFrame({"text": [t for t, _ in ROWS], "labels": [np.array(v) for _, v in ROWS]})
    frame.at[2, "labels"] = pd.NA
    data = read_dataset(frame)
    assert list(zip(data.texts, data.labels, strict=True)) == ROWS
    pytest.importorskip("pyarrow")
    assert read(pd.DataFrame(RECORDS).to_parquet(), "a.parquet") == ROWS


def test_half_an_emoji_becomes_a_replacement_character(read):
    assert read(r'{"text": "\ud83d\ude00 cut \ud83d", "labels": ["a"]}', "a.jsonl") == [
        ("😀 cut \ufffd", ("a",))
    ]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "a, b\n\nc\u2028d, e\nlast", ["a, b", "", "c\u2028d, e", "last"]),
        ("a.txt", 'question\n"quoted\n[图片] 你好\n', ["question", '"quoted', "[图片] 你好"]),
        ("a.txt", "你好，问题\n好的，谢谢你\n", ["你好，问题", "好的，谢谢你"]),
        ("a.csv", 'text\none, two\n\n"three\nfour"\n\n', ["one, two", "", "three\nfour"]),
        ("a.csv", "A title\n\n内容\n你好\n", ["你好"]),
        ("a.csv", "id,text\n1,one\n2,\n", ["one", ""]),
        (
            "a.tsv",
            "a1\tthe first text\na2\tthe second text\n",
            ["the first text", "the second text"],
        ),
        ("a.json", '["one", "two"]', ["one", "two"]),
    ],
)
def test_unlabelled_texts(save, name, content, texts):
    assert read_texts(save(content, name)) == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows. Expected"),
        ("a.csv", "text,labels\n", "no rows. Expected"),
        ("a.jsonl", "\n", "no rows. Expected"),
        ("a.csv", "text,labels\nhello,\n", "no row has both"),
        ("a.csv", 'text,labels\nfine,a\n"open,b\nnext,c\n', "line 3: a quote"),
        ("a.csv", "text,labels\nfine,a\none, two,b\n", "line 3: 3 cells"),
        ("a.txt", "just a line\nand another\n", "--label-column"),
        ("a.jsonl", JSONL + '{"text": "cut', "line 4: the record is not valid JSON"),
        ("a.json", json.dumps(RECORDS)[:-1], "not closed"),
        ("a.jsonl", '["one", "a"]\n["two", "b"]', "line 2: expected an object"),
        ("a.json", '[["text", "label"]]', "expected an object"),
        ("a.json", '{"text": ["a", "b"], "labels": ["x", "y"]}', "holds lists"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-12], "damaged gzip"),
        ("a.xlsx", workbook(data=GRID)[:-50], "not a whole xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as plain xlsx"),
        ("a.csv", bytes(range(256)), "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_bad_files_get_a_message(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_missing_file_and_bad_options(save, tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_dataset(tmp_path / "absent.csv")
    for options in {"encoding": "klingon"}, {"delimiter": "ab"}, {"overflow_column": "9"}:
        with pytest.raises(InputError, match=next(iter(options.values()))):
            read_dataset(save(CSV), ReadOptions(**options))


@pytest.mark.parametrize("size_limit", ["MAX_UNPACKED", "ALWAYS_UNPACKED"])
def test_limits(read, monkeypatch, size_limit):
    monkeypatch.setattr(input_limits, "MAX_LINE", 1000)
    monkeypatch.setattr(input_limits, size_limit, 10**6)
    monkeypatch.setattr(input_limits, "MAX_LABELS", 2)
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    for name, content in {
        "line.csv": "x" * 10**6,
        "record.jsonl": '{"text": "' + "x" * 10**6,
        "deep.jsonl": '{"text": "a", "more": ' + "[" * 101 + "]" * 101 + "}",
        "deeper.jsonl": '{"a":' * 10**5,
        "bomb.jsonl.gz": gzip.compress((b'{"text": "' + b"x" * 900 + b'"}\n') * 2000),
        "bomb.xlsx": bomb.getvalue(),
        "labels.csv": CSV,
    }.items():
        with pytest.raises(InputError, match="the limit"):
            read(content, name)


def test_word_lists_and_toml_as_windows_saves_them(save):
    assert read_lines(save("\ufeff的\r\n\r\n 了 \r\n")) == ["的", "了"]
    assert read_toml(save("# 训练的设置\r\nepochs = 3\r\n".encode("utf-16"))) == {"epochs": 3}
    with pytest.raises(InputError, match=r"line 2.*'dim\\xa0= 8'"):
        read_toml(save("epochs = 3\ndim\xa0= 8\n"))
