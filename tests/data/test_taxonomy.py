import numpy as np
import pytest

from mlclf import InputError, TextClassifier, evaluate, load
from mlclf.data.targets import Targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.data.taxonomy_file import read_taxonomy

SUBJECTS = Taxonomy(
    ["science", "arts", "physics", "optics", "poetry", "hard"],
    parents={"physics": "science", "optics": "physics", "poetry": "arts"},
    groups={"science": "subject", "arts": "subject"},
)


def names(chosen):
    return [{SUBJECTS.names[column] for column in np.flatnonzero(row)} for row in chosen]


def test_a_child_brings_its_ancestors_and_a_group_keeps_its_likeliest_branch():
    scores = np.array([[0.4, 0.1, 0.3, 0.8, 0.1, 0.9], [0.6, 0.7, 0.9, 0.1, 0.6, 0.9], [0.1] * 6])
    assert names(SUBJECTS.enforce(scores > 0.5, scores)) == [
        {"science", "physics", "optics", "hard"},
        {"arts", "poetry", "hard"},
        set(),
    ]


def test_no_random_answer_breaks_a_rule():
    scores = np.random.default_rng(0).random((500, 6))
    for before, answer in zip(
        scores > 0.5, names(SUBJECTS.enforce(scores > 0.5, scores)), strict=True
    ):
        assert not {"science", "arts"} <= answer
        assert {SUBJECTS.parents[name] for name in answer & SUBJECTS.parents.keys()} <= answer
        assert bool(answer) == before.any()


def test_a_row_that_breaks_a_group_is_named():
    truth = np.array([[0, 0, 0, 1, 0, 0], [0, 0, 1, 0, 1, 0]])
    with pytest.raises(InputError, match=r"Row 2 .*'science', 'arts'.*'subject'"):
        SUBJECTS.complete(Targets.of(truth, SUBJECTS.names))


def test_a_path_names_its_parents():
    taxonomy = Taxonomy([]).including(["a##b##c", "d"])
    assert taxonomy.parents == {"a##b##c": "a##b", "a##b": "a"}
    assert dict(zip(taxonomy.names, taxonomy.levels, strict=True))["a##b##c"] == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "late, lost\n \n退款\n"),
        ("a.csv", 'Labels\n"late, lost"\n退款\n'),
        ("a.csv", 'name\n"late, lost"\n退款\n'),
        ("a.csv", '"late, lost"\n退款\n'),
    ],
)
def test_a_file_of_names(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_taxonomy(tmp_path / name).names == ["late, lost", "退款"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,,\nb,a,,", "line 2: The parents of 'a' form a cycle"),
        ("a,,,\nb,c,,", "line 3: The parent of 'b', 'c', is not a label"),
        ('"a\n",,,\n\nb,c,,', "line 5: The parent of 'b', 'c', is not a label"),
        ("a,,,\na,,,", "line 3: 'a' is already on line 2"),
        ("a,,g,\nb,a,g,", "line 3: 'b' brings two labels of one group"),
        ("a,,,x\nb,,,x", "line 3: 'x' is an alias of 'a' too"),
        ("a,,,b\nb,,,", "line 2: 'b' is both a label and an alias"),
    ],
)
def test_a_bad_taxonomy_is_refused_with_its_line(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(f"name,parent,group,aliases\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_taxonomy(tmp_path / "t.csv")


def test_a_model_keeps_its_taxonomy(tmp_path):
    (tmp_path / "t.csv").write_text(
        "name,parent,aliases\nfruit,,\napple,fruit,Apples\nboat,,ship\n"
    )
    texts = [f"{word} number {n}" for n in range(15) for word in ("apple", "boat")]
    labels = [["apple"], ["ship"], ["Apples"], ["boat"]] * 7 + [["apple"], ["boat"]]
    TextClassifier("linear", taxonomy=tmp_path / "t.csv").fit(texts, labels).save(tmp_path / "m")
    (tmp_path / "t.csv").unlink()
    model = load(tmp_path / "m")
    assert [sorted(own) for own in model.predict(["apple", "boat"])] == [
        ["apple", "fruit"],
        ["boat"],
    ]
    assert evaluate(model, texts, labels)["micro_f1"] == 1
    assert model.fit(texts, labels).classes_.tolist() == ["fruit", "apple", "boat"]
