"""Finding the text and the labels, and reading the label cells."""

import json
import re

import pytest

from mlclf.data import Dataset, label_matrix, read_texts
from mlclf.errors import InputError


@pytest.fixture
def cells(read, sheet):
    """The labels that these cells of a label column become."""

    def cells(*values, **options):
        rows = [["text", "labels"], *([f"text {n}", value] for n, value in enumerate(values))]
        return [labels for _, labels in read(sheet(*rows), **options)]

    return cells


JOINED = ["a,b", "a，b", "a|b", "a; b", "a、b", "a\nb", "['a', 'b']", '["a","b"]', "['a' 'b']"]
BRACKETED = [
    "{a,b}",
    'c("a", "b")',
    '{"a",b,NULL}',
    "(a, b)",
    "{'a', 'b'}",
    '{"a": 1, "b": true, "c": 0}',
]


@pytest.mark.parametrize("cell", [*JOINED, "[a, b]", "('a', 'b')", "a,b,", "a,b,a", *BRACKETED])
def test_joined_labels_are_split(cells, cell):
    assert cells(cell, "c", "", "[]") == [("a", "b"), ("c",), (), ()]


def test_each_row_may_join_its_labels_its_own_way(cells):
    assert set(cells(*JOINED)) == {("a", "b")}


def test_labels_that_look_alike_are_one(cells):
    assert set(cells("财经", "财经 ", "财经\u3000", "\u200b财经")) == {("财经",)}
    assert set(cells("café1", "cafe\u03011", "ｃafé１")) == {("café1",)}


def test_a_rare_spelling_is_a_slip_and_a_common_one_a_label(cells):
    assert set(cells(*["billing"] * 5, "Billing", "billing.")) == {("billing",)}
    assert cells("US", "us") == [("US",), ("us",)]


def test_an_id_is_one_label_with_or_without_a_decimal_point(cells):
    assert cells("1", "1.0", "2.0", "10") == [("1",), ("1",), ("2",), ("10",)]
    assert cells("1", "1.0", "1.1") == [("1",), ("1.0",), ("1.1",)]


def test_values_are_kept_as_typed(read):
    values = ["NA", "null", "007", "1.10", "nan", "None"]
    content = "text,label\n" + "".join(f"{value},{value}\n" for value in values)
    assert read(content) == [(value, (value,)) for value in values]


@pytest.mark.parametrize("name", ["credit card", "A/B", "A+B"])
def test_a_space_or_slash_is_split_only_on_evidence(cells, notes, name):
    first, second = re.split("[ /+]", name)
    assert cells(name, "loan") == [(name,), ("loan",)]
    assert "--label-separator" in notes.text
    assert cells(f"{name}|loan", first) == [(name, "loan"), (first,)]
    with pytest.raises(InputError, match="--label-separator"):
        cells(name, first)
    assert cells(name, first, label_separator="none")[0] == (name,)
    assert cells(name, first, label_separator=name[len(first)])[0] == (first, second)


def test_spaces_split_labels_that_also_stand_alone(cells):
    assert cells("a b", "b c", "a c", "c a", "a b c", "a", "b", "c")[4] == ("a", "b", "c")


def test_two_marks_in_one_cell_are_in_doubt(cells):
    with pytest.raises(InputError, match=r"'Arts, Crafts\|Toys'.*--label-separator"):
        cells("Arts, Crafts|Toys")
    assert cells("Arts, Crafts|Toys", label_separator="|") == [("Arts, Crafts", "Toys")]


def test_one_hash_joins_labels_and_two_make_a_path(cells):
    assert cells("a#b", "a", "C#", "x##y#a") == [("a", "b"), ("a",), ("C#",), ("x##y", "a")]
    assert cells("a##b,a##c", "a", "C#,a") == [("a##b", "a##c"), ("a",), ("C#", "a")]
    assert cells("room#1", "hall#2") == [("room#1",), ("hall#2",)]


@pytest.mark.parametrize(("name", "own"), [("水利、环境业", "、"), ("Patio, Lawn & Garden", ",")])
def test_a_mark_whose_pieces_never_stand_alone(cells, name, own):
    with pytest.raises(InputError, match=r"never stand alone.*--label-separator"):
        cells(*[name, "Toys"] * 3)
    with pytest.raises(InputError, match="never stand alone"):
        cells(*[name, "Toys", "Art", f"Toys{own}Art", f"Art{own}{name}"] * 3)
    for mark in "|#;":
        assert cells(*[name, "Toys", f"{name}{mark}Toys"] * 3)[:3] == [
            (name,),
            ("Toys",),
            (name, "Toys"),
        ]


def test_a_full_width_comma_in_a_name_or_between_names(cells):
    assert cells(*["a,吃，住", "a", "吃，住"] * 3)[0] == ("a", "吃，住")
    assert cells(*["a,b，c", "a", "b", "c"] * 3)[0] == ("a", "b", "c")


def test_brackets_that_belong_to_a_name(cells):
    names = ["(other)", "size (cm)", "[old] stock"]
    assert cells(*names) == [(name,) for name in names]


@pytest.mark.parametrize(
    "vectors",
    [
        ["(0, 1, 1)", "(1, 0, 0)"],
        ["[False, True, True]", "[True, False, False]"],
        ["[0. 1. 1.]", "[1. 0. 0.]"],
        ["{f,t,t}", "{t,f,f}"],
        ["0 1 1", "1 0 0"],
    ],
)
def test_vectors(cells, vectors):
    assert cells(*vectors) == [("1", "2"), ("0",)]


@pytest.mark.parametrize("odd", ["[0, 1]", "[1]", "[0, 1, 0, 0]", "[0, 2, 0]"])
def test_an_odd_vector_is_an_error_with_its_row(cells, odd):
    with pytest.raises(InputError, match=r"row 4 has .* 3 values"):
        cells("[0, 1, 1]", "[1, 0, 0]", "[0, 0, 1]", odd, "[1, 0, 0]")


def test_lists_of_the_ids_0_and_1_are_no_vectors(cells):
    assert cells("[0]", "[0, 1]", "[1]") == [("0",), ("0", "1"), ("1",)]


@pytest.mark.parametrize("spans", [[[0, 3, "PER"]], [{"start_offset": 0, "label": "PER"}]])
def test_span_labels_get_a_message(cells, data, spans):
    with pytest.raises(InputError, match="mark spans"):
        data([{"text": "Ann is here", "label": spans}])
    with pytest.raises(InputError, match="mark spans"):
        cells(json.dumps(spans))


def test_a_failed_lookup_is_no_label(cells):
    with pytest.raises(InputError, match="spreadsheet error #N/A"):
        cells("a", "#N/A")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "zero\none\ntwo\n"),
        ("names.txt", "2\ttwo\n0\tzero\n"),
        ("names.txt", "two,2\nzero,0\n"),
        ("names.json", '{"two": 2, "zero": 0}'),
        ("names.json", '["zero", "one", "two"]'),
    ],
)
def test_ids_get_their_names(cells, save, name, content):
    names = save(content, name)
    assert cells("0 2", "2.0", "", label_names=names) == [("zero", "two"), ("two",), ()]
    assert cells("[1, 0, 1]", "[0, 0, 0]", label_names=names) == [("zero", "two"), ()]
    with pytest.raises(InputError, match="'3' is not in"):
        cells("0", "3", label_names=names)


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", ""), ("TRUE", "false"), ("是", "否"), ("✓", "-")]
)
def test_zero_one_columns(read, yes, no):
    content = f"id,text,价格,class,age\n0,one,{yes},{yes},31\n1,two,{no},{no},45\n"
    assert read(content) == [("one", ("价格", "class")), ("two", ())]


def test_ticks_and_crosses(read):
    assert read("text,a,b\none,√,✔️\ntwo,,x\n") == [("one", ("a", "b")), ("two", ("b",))]
    assert read("text,a,b\none,✓,x\ntwo,X,✓\n") == [("one", ("a",)), ("two", ("b",))]


@pytest.mark.parametrize("last", ["Total,2,1", "合计：,2,1", ",2,1", "Sum,2,1\nAverage,1,0.5"])
def test_totals_under_flags(read, last):
    content = "text,a,b\n" + "one,1,0\ntwo,1,1\n" * 2 + last
    assert read(content) == [("one", ("a",)), ("two", ("a", "b"))] * 2


def test_a_stray_value_in_a_zero_one_column_is_an_error(read):
    with pytest.raises(InputError, match="row 5 has '-1' in the 0/1 column 'b'"):
        read("text,a,b\n" + "one,1,0\n" * 4 + "two,0,-1\n")


def test_numbered_label_columns_are_joined(read):
    assert read("文本,标签1,标签2\n一,a,b\n二,b,\n") == [("一", ("a", "b")), ("二", ("b",))]


def test_text_columns_are_joined(read):
    content = "title,body,note,tags\nHi,there,again,a\n"
    assert read(content) == [("Hi\nthere", ("a",))]
    assert read(content, text_columns=("NOTE", "1")) == [("again\nHi", ("a",))]


def test_nested_json(read):
    record = json.dumps({"text": "one", "tags": [{"code": "a"}, {"code": "b"}, {"code": "a"}]})
    with pytest.raises(InputError, match="Keys: code"):
        read(record, "a.jsonl")
    expected = [("one", ("a", "b"))]
    assert read(record, "a.jsonl", label_columns=("tags.code",)) == expected
    assert read(record.replace("code", "name"), "a.jsonl") == expected
    assert read(record.replace("tags", "notes").replace("code", "topic"), "a.jsonl") == expected
    assert read('{"text": "one", "labels": {"a": 1, "b": 0}}', "a.jsonl") == [("one", ("a",))]


def test_one_row_per_text_and_label_is_merged(read):
    content = "text,label\none,a\ntwo,a\none,b\ntwo,c\nthree,b\n"
    assert read(content) == [("one", ("a", "b")), ("two", ("a", "c")), ("three", ("b",))]
    assert len(read(content, merge_rows=False)) == 5


def test_a_rare_disagreement_is_not_merged(read, notes):
    content = "text,label\n" + "".join(f"text {n},a\n" for n in range(60)) + "text 1,b\ntext 2,b\n"
    assert len(read(content)) == 62
    assert "--merge-rows" in notes.text
    assert len(read(content, merge_rows=True)) == 60


def test_a_label_that_is_also_a_column_name_makes_no_header(read):
    content = "question\twhere is it\nanswer\tover there\nquestion\twhat is it\n"
    assert len(read(content, "a.txt")) == 3


@pytest.mark.parametrize("header", ["text,a,b,c", "post,a,b,c"])
def test_yes_and_no_cells_make_no_header(read, save, header):
    content = header + "\n" + "".join(f"message number {n},no,yes,no\n" for n in range(40))
    assert read(content) == [(f"message number {n}", ("b",)) for n in range(40)]
    assert len(read_texts(save(content))) == 40


@pytest.mark.parametrize("first", ["thanks", "comment", "a short one"])
def test_numbered_rows_make_no_header(save, first):
    texts = [first, *(f"a far longer message than the first, a{'b' * n}" for n in range(30))]
    content = "".join(f"user_{n}\t{text}\n" for n, text in enumerate(texts))
    assert read_texts(save(content, "a.tsv")) == texts


@pytest.mark.parametrize(
    ("header", "beside", "joined"),
    [
        ("post,question,labels", lambda n: n % 2, False),
        ("post,text,labels", lambda n: f"t{n}.txt", False),
        ("post,review,labels", lambda n: ["pending", "done"][n % 2], False),
        ("description,comment,labels", lambda n: "" if n % 9 else "call them back", False),
        ("body,subject,labels", lambda n: "Help", True),
        ("post,subject,labels", lambda n: "Help", True),
        ("内容,主题,标签", lambda n: "求助", True),
        ("description,summary,labels", lambda n: "Need some help", True),
    ],
)
def test_a_text_column_must_hold_texts(read, sheet, tickets, header, beside, joined):
    rows = [(text, beside(n), "|".join(own)) for n, (text, own) in enumerate(tickets)]
    title = f"{beside(0)}\n" * joined
    assert read(sheet(header.split(","), *rows)) == [(title + t, own) for t, own in tickets]


def test_a_subject_may_be_the_label(read):
    assert read("question,subject\nwhat is a cell,biology\n") == [("what is a cell", ("biology",))]


def test_a_label_column_must_hold_names(read, sheet, tickets):
    rows = [(text, f"It is about {text}.", "|".join(own)) for text, own in tickets]
    assert read(sheet(["text", "topic", "issue type"], *rows)) == tickets
    for filler in "0", "T-{}":
        placeholders = [(text, filler.format(n), own) for n, (text, _, own) in enumerate(rows)]
        with pytest.raises(InputError, match=r"could be .*tags"):
            read(sheet(["text", "label", "tags"], *placeholders))
    with pytest.raises(InputError, match=r"could be kind.*--label-column"):
        read(sheet(["text", "label", "kind"], *rows))


def test_flags_beside_a_column_of_names_are_in_doubt(read, sheet, tickets):
    rows = [(text, own[0], n % 2, n % 3 % 2) for n, (text, own) in enumerate(tickets)]
    with pytest.raises(InputError, match=r"could be team or the 0/1 columns 'vip' \+ 'solved'"):
        read(sheet(["text", "team", "vip", "solved"], *rows))
    assert read(sheet(["text", "source", "a", "b"], *rows))[1][1] == ("a", "b")


def test_a_repeated_name_means_all_its_columns(read):
    content = "text,Area,Area,Area\none,a,b,c\n"
    assert read(content, label_columns=("area",)) == [("one", ("a", "b", "c"))]
    assert read(content, label_columns=("2",)) == [("one", ("a",))]


def test_labels_that_start_late_are_found(read):
    rows = [f"message {n},{'' if n < 1500 else 'ab'[n % 2]}\n" for n in range(1600)]
    assert len(read("text,kind\n" + "".join(rows), blank_labels="unlabelled")) == 100


def test_weights_and_features(data):
    content = "text,w,category,comment,tags\none,2,web,007,a\ntwo,0.5,app,,b\n"
    options = {"weight_column": "W", "feature_columns": ("category", "comment")}
    read = data(content, **options)
    assert (read.labels, read.weights) == ([("a",), ("b",)], [2, 0.5])
    assert read.features == {"category": ["web", "app"], "comment": ["007", ""]}
    for bad in "-1", "heavy", "", "inf":
        with pytest.raises(InputError, match=f"row 2 has '{bad}' in 'w'"):
            data(content.replace("0.5", bad), **options)


def test_an_unfamiliar_header(read):
    rows = [f"a longer message number {n},{'ab'[n % 2]}\n" for n in range(30)]
    assert read("msg,kind\n" + "".join(rows)) == read("".join(rows))
    with pytest.raises(InputError, match="--header or --no-header"):
        read("msg,kind\n" + "".join(rows[:3]))
    assert len(read("msg,kind\n" + "".join(rows[:3]), header=True)) == 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,topic,category\none,a,b\n", {}, "could be topic or category.*--label-column"),
        ("question,content,label\none,two,a\n", {}, "question or content.*--text-column"),
        ("text,user,date\none,ann,2024-01-01\n", {}, "label column was not found"),
        ("id,text\n1,one\n", {}, "label column was not found"),
        ("text,label\none,a\n", {"label_columns": ("tags",)}, "no column 'tags'.*text, label"),
    ],
)
def test_columns_in_doubt_get_a_message(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_label_matrix_and_fingerprint():
    data = Dataset(["one", "two"], [("c", "a", "unseen"), ()])
    y = label_matrix(data.labels, ["a", "b", "c"])
    assert (y.dtype, y.shape, y.indices.tolist()) == (bool, (2, 3), [0, 2])
    assert data.fingerprint() == Dataset(data.texts, [("a", "c", "unseen"), ()]).fingerprint()
    assert data.fingerprint() != data.take([1, 0]).fingerprint()


def test_take_and_concatenate_carry_every_field():
    full = Dataset(["x", "y"], [("a",), ()], ["z"], [(), ("b",)], [2.0, 3.0], {"shop": ["1", "2"]})
    both = Dataset.concatenate([full.take([1]), Dataset(["w"], [("a",)])])
    assert both == Dataset(
        ["y", "w"], [(), ("a",)], ["z"], [("b",), ()], [3.0, 1.0], {"shop": ["2", ""]}
    )
    assert both.classes == ["a", "b"]
    assert both.fingerprint() != Dataset(both.texts, both.labels).fingerprint()
