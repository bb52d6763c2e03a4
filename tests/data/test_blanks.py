"""Blank cells: no label, not labelled yet, or not judged."""

import random

import pandas as pd
import pytest

from mlclf.data import read_dataset
from mlclf.errors import InputError

FILLER = ["order", "today", "please", "shop", "again", "parcel", "week", "team", "sent", "item"]


@pytest.fixture
def messages(data, sheet):
    """Read a sheet of L (labelled), - (skipped, and like L) and . (small talk, with no label)."""

    def messages(pattern, **options):
        rng, rows = random.Random(0), [("text", "labels")]
        for kind in pattern:
            label = rng.choice(["late", "broken", "refund"])
            words = [*rng.sample(FILLER, 4), "thanks" if kind == "." else label]
            rows.append((" ".join(words), label * (kind == "L")))
        return data(sheet(*rows), merge_rows=False, **options)

    return messages


@pytest.mark.parametrize("mark", ["TODO", "tbd", "??", "待定"])
def test_a_placeholder_is_not_a_label(data, sheet, tickets, notes, mark):
    rows = [(text, "|".join(labels)) for text, labels in tickets]
    waiting = [(f"{text}00", mark) for text, _ in tickets]
    found = data(sheet(("text", "labels"), *rows, *waiting))
    assert (len(found), len(found.classes), len(found.unlabelled)) == (30, 3, 30)
    assert f"{mark!r} taken as not labelled yet" in notes.text


def test_todo_is_a_label_beside_another_or_with_texts_of_its_own(data, sheet, tickets):
    rows = [("text", "labels"), *((text, "|".join(labels)) for text, labels in tickets)]
    for more in (
        [("it is late", "todo"), ("late again", "late|todo")],
        [(f"remind me to call {n}", "todo") for n in range(20)],
    ):
        found = data(sheet(*rows, *more))
        assert "todo" in found.classes
        assert not found.unlabelled


def shuffled(pattern):
    return "".join(random.Random(1).sample(pattern, len(pattern)))


@pytest.mark.parametrize(
    "pattern",
    [
        "L" * 100 + "-" * 1900,
        "L" * 30 + "-" * 6,
        ("L" * 40 + "-" * 200) * 2,
        "-" * 50 + "L" * 50,
        shuffled("L" * 150 + "-" * 1000),
        shuffled("L" * 100 + "." * 100) + "-." * 400,
        shuffled("L" * 400 + "." * 600),
        shuffled("L" * 20 + "." * 180),
        shuffled("L" * 50 + "." * 3),
    ],
    ids=range(9),
)
def test_blanks_are_judged_by_their_place_and_their_texts(messages, notes, pattern):
    data = messages(pattern)
    real = pattern.partition("-")[0].count(".")
    assert (len(data), data.labels.count(())) == (pattern.count("L") + real, real)
    assert len(data.unlabelled) == len(pattern) - len(data)
    assert "--blank-labels" in notes.text


@pytest.mark.parametrize("pattern", ["L-" * 20, "L" * 100 + "." * 100], ids=["few", "sorted"])
def test_weak_evidence_stops(messages, pattern):
    with pytest.raises(InputError, match="--blank-labels none"):
        messages(pattern)
    assert len(messages(pattern, blank_labels="none")) == len(pattern)
    assert len(messages(pattern, blank_labels="unlabelled")) == pattern.count("L")


def test_an_empty_list_is_no_label_and_a_question_mark_no_answer(data):
    cells = [["a"]] * 20 + [[]] * 100 + [None, "?"]
    rows = [{"text": f"text {n}", "labels": cell} for n, cell in enumerate(cells)]
    for read in data(rows), data(rows, blank_labels="unlabelled"):
        assert (len(read), read.unlabelled) == (120, ["text 120", "text 121"])


def test_cells_that_are_not_judged(data):
    content = "text,a,b,c\none,1,,x\ntwo,0,1,\nthree,?,0,\nfour,NaN,0,x\nfive,,,\n"
    read = data(content)
    assert read.labels == [("a", "c"), ("b",), (), ("c",)]
    assert (read.unjudged, read.unlabelled) == ([("b",), (), ("a",), ("a",)], ["five"])
    assert data(content, blank_labels="none").unjudged == [(), (), ("a",), ("a",), ()]
    assert data("text,a,b\none,1,\ntwo,,1\n").unjudged is None


def test_nan_is_not_judged(data):
    frame = pd.DataFrame({"text": ["one", "two", "three"], "a": [1, None, 0], "b": [0, 1, 1]})
    assert read_dataset(frame).unjudged == [(), ("a",), ()]
    rows = [{"text": "one", "labels": [1, 0, float("nan")]}, {"text": "two", "labels": [0, 1, 1]}]
    assert data(rows).unjudged == [("2",), ()]


def test_a_half_ticked_sheet(data, sheet, tickets):
    names = ["late", "broken", "refund"]
    rows = [
        (t, *("x" * (name in own and n < 20) for name in names))
        for n, (t, own) in enumerate(tickets)
    ]
    read = data(sheet(["text", *names], *rows))
    assert (len(read), len(read.unlabelled), read.unjudged) == (20, 10, None)
