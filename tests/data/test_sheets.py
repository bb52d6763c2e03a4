"""Sheets as offices and survey tools leave them: extra headers, footers, fillers and habits."""

import json

import pytest

from mlclf.data import read_dataset, read_texts
from mlclf.errors import InputError
from tests.data.test_formats import workbook

NAMES = ["late", "broken", "refund"]


@pytest.fixture
def rows(tickets):
    return [[text, "|".join(own)] for text, own in tickets]


@pytest.fixture
def marked(tickets):
    """The tickets, with a column for each label."""

    def marked(yes=None, no=""):
        return [[t, *((yes or n) if n in own else no for n in NAMES)] for t, own in tickets]

    return marked


def test_utf8_after_a_long_stretch_of_ascii_in_the_same_line(save):
    texts = ["plain letters"] * 14_000 + ["café"]
    assert read_texts(save(json.dumps(texts, ensure_ascii=False), "a.json")) == texts


@pytest.mark.parametrize("title", [["March tickets"], ["March tickets", ""]])
def test_a_title_with_no_header_under_it(read, sheet, rows, tickets, title):
    assert read(sheet(title, *rows, delimiter="\t"), "a.tsv") == tickets
    assert len(read(sheet(title, *rows, ["thanks"], delimiter="\t"), "a.tsv")) == len(rows) + 2


@pytest.mark.parametrize("top", [["用户留言"], ["Customer feedback"], ["三月的留言", "内容"]])
def test_the_top_of_a_single_column(save, top):
    texts = ["快递太慢了", "没有问题", "no comment"]
    assert read_texts(save("\n".join(top + texts))) == texts


@pytest.mark.parametrize(
    "more",
    [
        [["文本", "标签"]],
        [[":---", "---"]],
        [["Tell us more", "Pick some"], ['{"ImportId":"QID1"}', '{"ImportId":"QID2"}']],
    ],
)
def test_a_header_of_several_rows(read, sheet, rows, tickets, more):
    assert read(sheet(["text", "labels"], *more, *rows)) == tickets


def test_a_heading_over_several_options(read, sheet, marked, tickets):
    grid = [["text", "Which apply?", None, None], [None, *NAMES], *marked("√", None)]
    assert read(sheet(*grid)) == read(workbook(merge="A1:A2", data=grid), "a.xlsx") == tickets
    assert read(sheet(grid[0], ["Open-Ended Response", *NAMES], *marked())) == tickets


def test_questions_as_column_names(read, save, sheet, rows, tickets):
    answers = [[f"2024/03/{n % 9 + 1} 10:00", *row] for n, row in enumerate(rows)]
    content = sheet(["Timestamp", "What happened?", "Which apply?"], *answers)
    assert read(content) == read(sheet(*answers)) == tickets
    assert len(read_texts(save(content))) == len(rows)


def test_joined_files_that_each_have_a_byte_order_mark(read, sheet, rows, tickets):
    parts = (sheet(["text", "labels"], *part) for part in (rows[:9], rows[9:]))
    assert read(b"".join(part.encode("utf-8-sig") for part in parts)) == tickets


@pytest.mark.parametrize(
    "footer",
    [
        [["合计", "30条"]],
        [["Total", 30], ["Checked by Ann", "3 April"]],
        [[], ["Report generated on 3 April"], ["Confidential"]],
        [["制表人：小王", "日期：四月三日"]],
    ],
)
def test_a_footer_is_no_example(read, sheet, rows, tickets, footer):
    assert read(sheet(["text", "labels"], *rows, *footer)) == tickets


def test_an_example_may_start_like_a_footer(read, sheet, rows):
    assert len(read(sheet(["text", "labels"], *rows, ["Note: it is late", "late"]))) == 31
    assert len(read("text,label\nAverage,1\ngood,2\ntotal,1\nbad,0\nfine,2\n")) == 5


def test_totals_above_the_rows(read, sheet, marked, tickets):
    assert read(sheet(["text", *NAMES], ["Total", 12, 12, 18], *marked("1", "0"))) == tickets


@pytest.mark.parametrize(
    ("yes", "no"),
    [("Checked", "Unchecked"), ("有", "无"), ("对", "错"), ("是", "/"), ("1", "NULL"), (None, "")],
)
def test_more_ways_to_mark_a_column(read, sheet, marked, tickets, yes, no):
    assert read(sheet(["text", *NAMES], *marked(yes, no))) == tickets


def test_a_column_that_tracks_the_work_is_no_label(read, sheet, marked, tickets):
    grid = [[*row, n % 5 == 0] for n, row in enumerate(marked("1", "0"))]
    assert read(sheet(["text", *NAMES, "is_valid"], *grid)) == tickets


@pytest.mark.parametrize("filler", ["-", "无", "N/A", "NULL", "nan", "\\N"])
@pytest.mark.parametrize("name", ["label{}", "tags/{}"])
def test_unused_label_columns_may_hold_a_filler(read, sheet, tickets, name, filler):
    grid = [[text, *[*own, filler][:2]] for text, own in tickets]
    assert read(sheet(["text", name.format(0), name.format(1)], *grid)) == tickets


@pytest.mark.parametrize("form", ["<{}>", "【{}】", "[{}]"])
def test_labels_that_each_have_brackets(read, sheet, tickets, form):
    grid = [[text, "".join(map(form.format, own))] for text, own in tickets]
    assert read(sheet(["text", "tags"], *grid)) == tickets
    assert read("text,tags\none,<a>|<b>\ntwo,<a>\n")[1] == ("two", ("<a>",))


@pytest.mark.parametrize("cell", ["a┋b", "[np.str_('a'), np.str_('b')]"])
def test_more_ways_to_join_labels(read, sheet, cell):
    assert read(sheet(["text", "labels"], ["one", cell])) == [("one", ("a", "b"))]


@pytest.mark.parametrize("mark", " /")
def test_some_rows_join_their_labels_another_way(read, sheet, rows, tickets, mark):
    typed = [("late", "broken"), ("refund", "late"), ("broken", "refund")]
    more = [(f"text {n}", own) for n, own in enumerate(typed)]
    content = sheet(["text", "labels"], *rows, *([text, mark.join(own)] for text, own in more))
    assert read(content) == tickets + more
    with pytest.raises(InputError, match="--label-separator"):
        read(content + f"last,in{mark}out\n")


def test_a_reply_is_not_the_text(read, sheet, rows, tickets):
    grid = [[*row, f"We are sorry to read that {row[0]}, and will call you."] for row in rows]
    assert read(sheet(["诉求内容", "标签", "答复内容"], *grid)) == tickets
    with pytest.raises(InputError, match="could be story or agent reply"):
        read(sheet(["story", "labels", "agent reply"], *grid))


def test_a_text_written_only_beside_its_first_label(read, sheet, tickets):
    grid = [[text * (not n), name] for text, own in tickets for n, name in enumerate(own)]
    assert read(sheet(["text", "label"], *grid)) == tickets
    numbered = [[n, *row] for n, row in enumerate(grid)]
    assert len(read(sheet(["id", "text", "label"], *numbered))) == len(grid)


def test_a_row_per_text_and_label_with_a_verdict(read, sheet, tickets):
    grid = [[text, name, int(name in own)] for text, own in tickets for name in NAMES]
    with pytest.raises(InputError, match=r"'value' may say .*--merge-rows"):
        read(sheet(["text", "label", "value"], *grid))
    assert (
        read(sheet(["text", "label", "value"], *(row for row in grid if row[2])))[0] == tickets[0]
    )


def test_merged_cells_saved_as_csv(read, sheet, tickets):
    grid = [[NAMES[n // 10] * (n % 10 == 0), text] for n, (text, _) in enumerate(tickets)]
    with pytest.raises(InputError, match="fill it down"):
        read(sheet(["label", "text"], *grid))


def test_rows_marked_as_still_to_do(data):
    assert data("text,label\none,a\ntwo,待标注\nthree,Unlabeled\n").unlabelled == ["two", "three"]


def test_checkboxes_that_nobody_has_reached(read, sheet, marked, tickets):
    rest = [[f"{text}!", *["FALSE"] * 3] for text, _ in tickets]
    content = sheet(["text", *NAMES], *marked("TRUE", "FALSE"), *rest)
    with pytest.raises(InputError, match=r"30 rows in a run.*--blank-labels"):
        read(content)
    assert read(content, blank_labels="unlabelled") == tickets
    assert len(read(content, blank_labels="none")) == 60
    thanks = [[f"thank you, team {n}", 0, 0, 0] for n in range(30)]
    assert len(read(sheet(["text", *NAMES], *marked("1", "0"), *thanks))) == 60


def parts(run, path):
    run("split", path, "-o", folder := path.parent / "parts")
    sets = [read_dataset(folder / f"{name}.csv") for name in ("train", "dev", "test")]
    return [pair for data in sets for pair in zip(data.texts, data.labels, strict=True)]


def test_parts_read_as_the_whole_file_did(run, save, sheet, rows, tickets):
    typed = [["one", "late broken"], ["two", "late refund"], ["three", "broken refund"]]
    path = save(sheet(["text", "labels"], *rows, *typed, ["four", "Late"], ["five", ""]))
    more = [(text, tuple(cell.split())) for text, cell in typed] + [
        ("four", ("late",)),
        ("five", ()),
    ]
    assert sorted(parts(run, path)) == sorted(tickets + more)
    assert any("five,[]" in part.read_text() for part in path.parent.glob("parts/*.csv"))


def test_parts_repeat_a_text_that_was_written_once(run, save, sheet, tickets):
    grid = [[text * (not n), name] for text, own in tickets for n, name in enumerate(own)]
    assert set(dict(parts(run, save(sheet(["text", "label"], *grid))))) == set(dict(tickets))


def test_columns_of_options_under_an_unfamiliar_header(read, sheet, marked, tickets):
    assert read(sheet(["What happened?", *NAMES], *marked())) == tickets


def test_objects_spelled_out_in_a_cell(read, sheet, tickets):
    grid = [[text, json.dumps([{"id": 1, "name": n} for n in own])] for text, own in tickets]
    content = sheet(["text", "labels"], *grid)
    assert read(content) == read(content, label_columns=("labels.name",)) == tickets
