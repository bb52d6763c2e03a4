"""The exports of labelling tools, and mlclf's own sheets, with no options."""

import json

import pandas as pd
import pytest

from mlclf.data import Layout, read_dataset, read_records, read_texts, write_rows
from mlclf.errors import InputError

TEXTS, LABELS = ["one", "two"], [("a", "b"), ("Arts, Crafts",)]


def annotation(*choices, question="about", **more):
    note = {"from_name": "why", "type": "textarea", "value": {"text": ["because"]}}
    result = {"from_name": question, "type": "choices", "value": {"choices": list(choices)}}
    return {"result": [note, result] if choices else [], **more}


def task(text, *annotations):
    guess = annotation("guess")
    return {"id": 1, "data": {"post": text}, "annotations": annotations, "predictions": [guess]}


def response(value, status="submitted"):
    return {"value": value, "user_id": "u", "status": status}


ARGILLA = [
    {
        "id": "r1",
        "fields": {"post": text},
        "suggestions": {"about": {"value": ["guess"]}},
        "responses": {"about": [response(list(own))], "stars": [response(3)]},
    }
    for text, own in zip(TEXTS, LABELS, strict=True)
]
FLAT_ARGILLA = [
    {
        "text": text,
        "about.responses": [list(own), ["draft"]],
        "about.responses.status": ["submitted", "draft"],
        "about.suggestion": ["guess"],
    }
    for text, own in zip(TEXTS, LABELS, strict=True)
]
MINIMAL = [
    {"text": "one", "about": {"choices": ["a", "b"]}, "annotator": 1, "lead_time": 1.5, "id": 1},
    {"text": "two", "about": "Arts, Crafts", "annotator": 1, "lead_time": 2.5, "id": 2},
]
CATS = [{"a": 1.0, "b": 1.0, "Arts, Crafts": 0.0}, {"a": False, "b": False, "Arts, Crafts": True}]
EXPORTS = {
    "label-studio.json": [task("one", annotation("a", "b")), task("two", annotation(*LABELS[1]))],
    "label-studio-min.json": MINIMAL,
    "label-studio.csv": "annotation_id,annotator,id,text,about\n"
    '1,1,1,one,"{""choices"":[""a"",""b""]}"\n2,1,2,two,"Arts, Crafts"\n',
    "argilla.json": ARGILLA,
    "argilla-flat.json": FLAT_ARGILLA,
    "argilla-flat.csv": pd.DataFrame(FLAT_ARGILLA).to_csv(index=False),
    "argilla-1.json": [
        {"text": text, "prediction": [{"label": "z"}], "annotation": own, "annotation_agent": "u"}
        for text, own in zip(TEXTS, LABELS, strict=True)
    ],
    "spacy.json": [{"text": text, "cats": cats} for text, cats in zip(TEXTS, CATS, strict=True)],
    "spacy-pairs.json": [[text, {"cats": cats}] for text, cats in zip(TEXTS, CATS, strict=True)],
    "spacy-2.json": [
        {"paragraphs": [{"raw": text, "cats": [{"label": k, "value": cats[k]} for k in cats]}]}
        for text, cats in zip(TEXTS, CATS, strict=True)
    ],
    "rasa.json": {
        "rasa_nlu_data": {
            "common_examples": [
                {"text": "one", "intent": "a+b", "entities": []},
                {"text": "two", "intent": "Arts, Crafts"},
            ],
            "lookup_tables": [{"name": "cities"}],
        }
    },
    "nlu.yml": 'version: "3.1"\nnlu:\n- intent: a+b\n  examples: |\n    - [one](number)\n'
    "- synonym: one\n  examples: |\n    - uno\n"
    '- intent: Arts, Crafts\n  examples:\n  - text: |\n      [two]{"entity": "number"}\n',
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(save, tmp_path, name):
    content = EXPORTS[name]
    path = save(content if isinstance(content, str) else json.dumps(content), name)
    records = read_records(path)
    assert (records.dataset.texts, records.dataset.labels) == (TEXTS, LABELS)
    assert (read_texts(path), records.dataset.unjudged) == (TEXTS, None)
    for copy in "copy.jsonl", "copy.csv", "copy.parquet":  # as split writes them
        write_rows(tmp_path / copy, records.rows)
        assert read_dataset(tmp_path / copy) == records.dataset


def test_label_studios_unfinished_and_disputed_tasks(data):
    read = data(
        [
            task("none", annotation()),
            task("waiting"),
            task("skipped", annotation("a", was_cancelled=True)),
            task("most", annotation("a"), annotation("a", "b"), annotation("a")),
            task("tied", annotation("a"), annotation("a", "b")),
            task("checked", annotation("a"), annotation("b", ground_truth=True)),
        ]
    )
    assert (read.labels, read.unlabelled) == ([(), ("a",), ("a",), ("b",)], ["waiting", "skipped"])
    assert read.unjudged == [(), (), ("b",), ()]
    read = data([*MINIMAL, {"text": "none", "annotator": 1}, {"text": "waiting"}])
    assert (read.labels[2:], read.unlabelled) == ([()], ["waiting"])


def test_label_studios_taxonomies_and_several_questions(data):
    path = {"from_name": "tree", "value": {"taxonomy": [["a", "b"], ["c"]]}}
    tasks = [
        task("one", {"result": [path, *annotation("glad")["result"]]}),
        task("two", annotation("sad")),
    ]
    with pytest.raises(InputError, match="could be tree or about"):
        data(tasks)
    assert data(tasks, label_columns=("tree",)).labels == [("a##b", "c"), ()]


def test_prodigys_yes_and_no(data):
    answers = ["one a accept", "one b reject", "two b Accept", "three a ignore", "four a reject"]
    read = data([dict(zip(["text", "label", "answer"], a.split(), strict=True)) for a in answers])
    assert (read.texts, read.labels) == (["one", "two", "four"], [("a",), ("b",), ()])
    assert (read.unjudged, read.unlabelled) == ([(), ("a",), ("b",)], [])


def test_prodigys_choices(data):
    options = [{"id": 0, "text": "a"}, {"id": "b", "text": "The second"}]
    answers = [([0], "accept"), ([], "accept"), (["b"], "reject"), (["b"], "ignore")]
    read = data(
        [
            {"text": f"text {n}", "options": options, "accept": chosen, "answer": answer}
            for n, (chosen, answer) in enumerate(answers)
        ]
    )
    assert (read.labels, read.unjudged) == ([("a",), (), ()], [(), (), ("a",)])


def test_an_argilla_record_with_only_a_suggestion_is_not_labelled(data):
    assert data([*ARGILLA, ARGILLA[0] | {"responses": {}}]).unlabelled == ["one"]


def test_a_cat_that_spacy_leaves_out_is_not_judged(data):
    rows = [{"text": "one", "cats": {"a": 1, "b": 0}}, {"text": "two", "cats": {"b": 1}}]
    assert data(rows).unjudged == [(), ("a",)]


def test_jira(read):
    content = "Summary,Issue key,Issue Type,Labels,Labels,Description,Comment,Comment\n"
    content += "Late,S-1,Bug,a,b,,seen,done\nBent,S-2,Task,b,,The leg,seen,\n"
    assert read(content) == [("Late", ("a", "b")), ("Bent\nThe leg", ("b",))]


def test_suggestions_are_not_labels(data):
    content = "text,tags,suggested,labels\none,,a,b\ntwo,,a,\nthree,,b,a|b\n"
    for layout in None, Layout(("text",), ("tags",)):
        read = data(content, remembered=layout)
        assert (read.labels, read.unlabelled) == ([("b",), ("a", "b")], ["two"])
    with pytest.raises(InputError, match="label column was not found"):
        data("text,suggested\none,a\n")


def test_a_blank_in_an_audit_sheet_is_no_label(data):
    content = (
        "row,text,labels,suggested,accept,doubt,key\n1,one,a,b,,1,k\n" + "2,two,,a,,1,k\n" * 30
    )
    assert len(data(content)) == 31


@pytest.mark.parametrize(
    ("own", "labels"),
    [
        ({"tags": "a"}, ("a",)),
        ({"input_labels": "a"}, ("a",)),
        ({"a": 1, "b": 0}, ("a",)),
        ({"input_labels": "", "shop": "web"}, ("answer",)),
    ],
)
@pytest.mark.parametrize("layout", [None, Layout(("text",), ("labels",))])
def test_a_models_answers_yield_to_true_labels(data, own, labels, layout):
    answer = {"labels": ["answer"], "no_known_token": True, "review": False, "scores": {"a": 0.5}}
    assert data([{"text": "one"} | own | answer], remembered=layout).labels == [labels]
