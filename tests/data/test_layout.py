"""Reading a new file as a model's training file was read."""

import json
from dataclasses import asdict

import pytest

from mlclf.data import Layout, ReadOptions, read_texts
from mlclf.data.read import open_texts
from mlclf.errors import InputError

LAYOUT = Layout(("ask", "reply"), ("kind",), "|", ("shop",))
LIKE = ReadOptions(remembered=LAYOUT)


def test_a_layout_has_names_and_survives_json(data):
    options = {
        "text_columns": ("1", "reply"),
        "label_columns": ("kind",),
        "feature_columns": ("4",),
    }
    layout = data("ask,reply,kind,shop\nwhy,because,a|b,web\n", **options).layout
    assert layout == LAYOUT == Layout(**json.loads(json.dumps(asdict(layout))))


def test_remembered_columns_beat_usual_names_and_yield_to_options(data):
    content = "text,Reply,labels,Ask,Kind,Shop\nnot me,because,no,why,a,web\n"
    read = data(content, remembered=LAYOUT)
    assert (read.texts, read.labels, read.features) == (
        ["why\nbecause"],
        [("a",)],
        {"shop": ["web"]},
    )
    own = data(content, remembered=LAYOUT, text_columns=("text",), label_columns=("labels",))
    assert (own.texts, own.labels) == (["not me"], [("no",)])


@pytest.mark.parametrize(("name", "content"), [("a.txt", "why\n"), ("a.csv", "id,text\n1,why\n")])
def test_a_file_with_one_evident_text_is_read_unless_it_lacks_a_feature(save, name, content):
    like = ReadOptions(remembered=Layout(LAYOUT.text_columns))
    assert open_texts(save(content, name), like)[1] == ["text"]
    with pytest.raises(InputError, match="lacks 'shop', which the model uses"):
        open_texts(save(content, name), LIKE)


def test_half_of_the_text_is_refused(save):
    with pytest.raises(InputError, match=r"lacks 'reply'.*--text-column"):
        read_texts(save("id,ask,shop\n1,why,web\n"), LIKE)


def test_a_place_is_not_trusted_without_a_header(data, sheet, tickets):
    rows = [("|".join(own), text) for text, own in tickets]
    first = data(sheet(*rows, delimiter="\t"), "a.tsv")
    swapped = sheet(*(row[::-1] for row in rows), delimiter="\t")
    assert data(swapped, "b.tsv", remembered=first.layout) == first


@pytest.mark.parametrize(
    ("separator", "cells", "labels"),
    [
        (" ", ["a b"], [("a", "b")]),
        ("|", ["Arts, Crafts", "Arts"], [("Arts, Crafts",), ("Arts",)]),
        ("|", ["credit card", "credit"], [("credit card",), ("credit",)]),
        ("none", ["a,b", "a", "b"], [("a,b",), ("a",), ("b",)]),
        (",", ["a|b"], [("a", "b")]),
        ("|", ["a,b"], [("a", "b")]),
        ("//", ["a//b"], [("a", "b")]),
    ],
)
def test_the_remembered_separator(data, sheet, separator, cells, labels):
    content = sheet(["text", "labels"], *((f"text {n}", cell) for n, cell in enumerate(cells)))
    assert data(content, remembered=Layout(label_separator=separator)).labels == labels


def test_a_new_file_may_have_more_or_fewer_numbered_columns(data):
    layout = data("text,tag1,tag2\none,a,b\n").layout
    assert data("text,tag1\none,a\n", remembered=layout).labels == [("a",)]
    assert data("text,tag1,tag2,tag3\none,a,b,c\n", remembered=layout).labels == [("a", "b", "c")]
