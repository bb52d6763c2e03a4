"""Several files, labels that are not judged, and taxonomies, from the file to the figures."""

import json

import numpy as np
import pandas as pd
import pytest

from mlclf import InputError, TextClassifier, evaluate
from mlclf.data import ReadOptions, read_dataset, read_datasets
from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.inference.decisions import Rule

FRUIT = Taxonomy(
    ["fruit", "apple", "pear", "boat"],
    parents={"apple": "fruit", "pear": "fruit"},
    groups={"fruit": "kind", "boat": "kind"},
    aliases={"ship": "boat"},
)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def files(*contents, suffix=".csv"):
        names = [f"{number}{suffix}" for number in range(len(contents))]
        for name, content in zip(names, contents, strict=True):
            (tmp_path / name).write_text(content, encoding="utf-8")
        return names

    return files


def cells(data, taxonomy=None):
    """For each label, its rows as 1, 0 or ?."""
    taxonomy, targets = Examples.of(data).to_learn(taxonomy or Taxonomy([]))
    marks = np.where(
        targets.unjudged.toarray(), "?", targets.truth.toarray().astype(int).astype(str)
    )
    return dict(zip(taxonomy.names, map("".join, marks.T), strict=True))


def test_a_label_that_a_file_never_asks_about_is_not_judged_there(files):
    names = files(
        "text,a,b\none,1,0\ntwo,0,?\n",
        "text,c,b\nthree,1,1\nfour,0,0\n",
        "text,d\nfive,1\nsix,0\n",
        "text,labels\nseven,a\n",
    )
    assert cells(read_datasets(names)) == {
        "a": "10????1",
        "b": "0?10??0",
        "c": "??10??0",
        "d": "????100",
    }


def test_a_column_of_noes_is_judged(files):
    names = files("text,a,b\none,1,0\ntwo,0,0\n", "text,a,b\nthree,1,1\n")
    assert cells(read_datasets(names))["b"] == "001"


def test_a_yes_no_export_is_silent_on_other_labels(files):
    asked = '{"text": "%s", "label": "a", "answer": "%s"}\n'
    export = asked % ("one", "accept") + asked % ("two", "reject")
    names = files(export, '{"text": "three", "labels": ["b"]}', suffix=".jsonl")
    assert cells(read_datasets(names)) == {"a": "100", "b": "??1"}


@pytest.mark.parametrize(
    ("column", "expected"),
    [("spam", {"0": "0101", "1": "1010"}), ("rude", {"spam": "10??", "rude": "??10"})],
)
def test_lone_columns_are_two_classes_only_if_they_ask_the_same(files, column, expected):
    names = files("text,spam\none,1\ntwo,0\n", f"text,{column}\nthree,1\nfour,0\n")
    assert cells(read_datasets(names)) == expected


def test_a_named_column_need_be_in_only_one_file(files):
    names = files("text,labels,w,shop\none,a,3,web\n", "text,labels\ntwo,b\n")
    data = read_datasets(names, ReadOptions(weight_column="w", feature_columns=("shop",)))
    assert (data.weights, data.texts[1].columns) == ([3, 1], {"shop": ""})
    with pytest.raises(InputError, match="no column 'weight'"):
        read_datasets(names, ReadOptions(weight_column="weight"))


def test_relatives_and_aliases_settle_what_a_file_leaves_out(files):
    names = files(
        "text,fruit,ship\none,1,0\ntwo,0,1\n", "text,apple,pear\nthree,1,0\nfour,0,0\nfive,0,?\n"
    )
    assert cells(read_datasets(names), FRUIT) == {
        "fruit": "1010?",
        "apple": "?0100",
        "pear": "?000?",
        "boat": "01???",
    }


def test_aliases_merge_the_columns_of_a_dataframe():
    texts = [f"{word} number {n}" for n in range(10) for word in ("apple", "boat", "ship")]
    frame = pd.DataFrame(np.tile(np.eye(3), (10, 1)), columns=["apple", "boat", "ship"])
    model = TextClassifier("linear", taxonomy=FRUIT).fit(texts, frame)
    assert model.predict(["apple", "ship"]).tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]
    assert evaluate(model, texts, frame)["micro_f1"] == 1


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        ('text,labels\n"two\nlines",apple\n\nodd,apple|ship\n', ".csv"),
        (
            '[\n{"text": "a",\n"labels": ["pear"]},\n\n{"text": "b", "labels": ["pear", "boat"]}]',
            ".json",
        ),
        ("__label__pear a\n\n\n\n__label__pear __label__boat b\n", ".txt"),
    ],
)
def test_a_row_that_breaks_a_group_is_refused_with_its_line(files, content, suffix):
    data = read_dataset(*files(content, suffix=suffix))
    with pytest.raises(InputError, match=rf"0{suffix}, line 5: .*\['fruit', 'boat'\].*'kind'"):
        TextClassifier("linear", taxonomy=FRUIT).fit(data)


def test_files_with_other_columns_train_one_model(files, mlclf_cli, tmp_path):
    def sheet(*columns):
        words = ["apple", "pear", "boat"] * 10
        marks = [[int(word == c.replace("ship", "boat")) for c in columns] for word in words]
        rows = [
            f"a {w} no {n},{','.join(map(str, m))}"
            for n, (w, m) in enumerate(zip(words, marks, strict=True))
        ]
        return "\n".join([",".join(["text", *columns]), *rows])

    first, second, every, taxonomy = files(
        sheet("apple", "pear"),
        sheet("boat"),
        sheet("ship", "pear", "apple"),
        "name,parent,aliases\nfruit,,\napple,fruit,\npear,fruit,\nboat,,ship\n",
    )
    train = "train", first, second, "-o", "m", "--model", "linear", "--taxonomy", taxonomy
    assert mlclf_cli(*train, "--dev", every)[2].count("3 labels from the 0/1 columns") == 1
    compared = mlclf_cli("compare", every, second, "--models", "linear", *train[-2:], "--json")
    assert json.loads(compared[1])[0]["micro_f1"] == 1
    for file, support in (first, 40), (second, 10), (every, 50):
        figures = json.loads(mlclf_cli("evaluate", "m", file, "--json")[1])
        assert (figures["micro_f1"], sum(r["support"] for r in figures["per_label"])) == (
            1,
            support,
        )
    assert [(row["level"], row["support"]) for row in figures["per_level"]] == [(1, 30), (2, 20)]
    assert "level  labels" in mlclf_cli("evaluate", "m", every, "--all", "--report", "r.html")[1]
    assert "Levels of the taxonomy" in (tmp_path / "r.html").read_text()


def test_compare_lists_the_changed_answers(files, mlclf_cli):
    words, renamed = ["apple", "ship", "raft"] * 10, Taxonomy(["boat"], aliases={"ship": "boat"})
    texts = [f"a {word} no {n}" for n, word in enumerate(words)]
    TextClassifier("linear").fit(texts, ["apple", "ship", "apple"] * 10).save("old")
    TextClassifier("linear", taxonomy=renamed).fit(texts, ["apple", "ship", "ship"] * 10).save(
        "new"
    )
    labelled, bare = files(
        "text,label\nship,boat\n=raft\x1b,boat\napple,apple\n", "text\nship\nraft\n"
    )

    def compare(*arguments):
        return mlclf_cli("compare", "--models", "old,new", *arguments)[1]

    assert compare(labelled).splitlines()[-1].split() == [
        "2",
        "better",
        "apple",
        "boat",
        r"=raft\u001b",
    ]
    old, new = json.loads(compare(labelled, "--json"))
    assert old["micro_f1"] == pytest.approx(2 / 3) and new["changed"][0]["true"] == ["boat"]
    assert compare(bare).splitlines()[1].split() == ["2", "-", "apple", "boat", "raft"]
    compare(labelled, "--changes", "changes.csv")
    assert pd.read_csv("changes.csv").text.tolist() == ["'=raft\x1b"]


def test_audit_reads_aliases_and_keeps_cells_that_are_not_judged(files, mlclf_cli, tmp_path):
    rows = [f"a ship no {n},0,{n % 2},{1 - n % 2}\nan apple no {n},1,?,0" for n in range(15)]
    data, taxonomy = files(
        "\n".join(["text,apple,boat,ship", *rows, "a ship again,1,0,0"]),
        "name,aliases\napple,\nboat,ship\n",
    )
    mlclf_cli("audit", data, "--taxonomy", taxonomy, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert sheet[["text", "suggested"]].values.tolist() == [["a ship again", "boat"]]
    sheet.assign(accept="x").to_csv("sheet.csv", index=False)
    mlclf_cli("audit", data, "--taxonomy", taxonomy, "--apply", "sheet.csv", "-o", "mended.csv")
    assert cells(read_dataset("mended.csv"))["boat"] == "0?1?" * 7 + "0?1"


def test_a_parent_that_always_has_a_child_brings_its_likeliest():
    truth = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]] * 5)
    scores, rule = np.array([[0.95, 0.45, 0.05, 0.0]]), Rule(np.full(4, 0.5), 0, 4)
    for rows, answer in (truth, [1, 1, 0, 0]), (np.vstack([truth, [1, 0, 0, 0]]), [1, 0, 0, 0]):
        assert rule.choose(scores, FRUIT.learnt_from(Targets.of(rows))).tolist() == [answer]


TOPIC_TEXTS = [f"{words} {n}" for n in range(30) for words in ("tennis", "golf club", "bank loan")]


def test_a_single_name_is_the_most_specific_one():
    names = ["sport##tennis", "sport##golf", "money##bank"] * 30
    model = TextClassifier("linear").fit(TOPIC_TEXTS, names)
    assert model.predict(TOPIC_TEXTS).tolist() == names


def test_a_bare_matrix_has_the_taxonomys_labels_in_order():
    matrix, names = np.tile(np.eye(3, dtype=int), (30, 1)), ["tennis", "golf", "bank"]
    model = TextClassifier("linear", taxonomy=names).fit(TOPIC_TEXTS, matrix)
    assert model.classes_.tolist() == names
    assert np.array_equal(model.predict(TOPIC_TEXTS), matrix)
    with pytest.raises(InputError, match="2 labels, but the matrix has 3 columns"):
        TextClassifier("linear", taxonomy=names[:2]).fit(TOPIC_TEXTS, matrix)


def test_numbers_are_the_labels_that_a_taxonomy_spells_so():
    taxonomy = Taxonomy(["0", "1", "2"], descriptions={"2": "banks"})
    model = TextClassifier("linear", taxonomy=taxonomy).fit(TOPIC_TEXTS, [0, 1, 2] * 30)
    assert model.classes_.tolist() == model.predict(TOPIC_TEXTS[:3]).tolist() == [0, 1, 2]
