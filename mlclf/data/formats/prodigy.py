"""Prodigy's `db-out`: one answer a line, to a yes/no question or to a list of options."""

from collections import Counter

from mlclf.data.formats.votes import verdicts
from mlclf.data.labels import as_text, clean_label
from mlclf.data.nested import as_objects, structure
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Row, Table
from mlclf.errors import InputError

VOTES = {"accept": 1, "reject": -1, "ignore": 0}


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    if not ("answer" in table.columns and {"label", "accept"} & set(table.columns)):
        return None
    answers = list(filter(None, map(_answer, table.head)))
    if 2 * sum(answer in VOTES for answer in answers) <= len(answers):
        return None
    if labelled:
        table.set_rows(_by_text(table))
        table.hints = Hints(labels=["label"])
    return "Prodigy"


def _answer(task: Row) -> str:
    return clean_label(task.get("answer")).casefold().removesuffix(".")


def _by_text(table: Table) -> list[Row]:
    """One row for each text, whose `label` has a verdict on each label that was asked about."""
    texts: dict[str, tuple[Row, Counter[str]]] = {}
    for number, task in enumerate(table.rows, 1):
        if (answer := _answer(task)) and answer not in VOTES:
            raise InputError(
                f"{table.name}: row {number} has the answer {task['answer']!r}. "
                "Expected accept, reject or ignore."
            )
        if vote := VOTES.get(answer):
            key = clean_label(task.get("text") or task.get("_input_hash") or f"row {number}")
            texts.setdefault(key, (task, Counter()))[1].update(_votes(task, vote))
    rows = []
    for task, margins in texts.values():
        row = {key: value for key, value in task.items() if key != "answer"}
        answered = {"label": verdicts(margins)}
        if "accept" in row:
            answered["accept"] = answered["label"]
        rows.append(row | answered)
    return rows


def _votes(task: Row, vote: int) -> dict[str, int]:
    """An accepted choice says no to the other options. A rejected one says nothing of them."""
    if not isinstance(chosen := structure(task.get("accept")), list):
        return {clean_label(task["label"]): vote} if task.get("label") is not None else {}
    names = {
        as_text(option["id"]): as_text(
            option["id"] if isinstance(option["id"], str) else option.get("text", option["id"])
        )
        for option in as_objects(task.get("options"))
        if "id" in option
    }
    others = dict.fromkeys(names.values(), -1) if vote > 0 else {}
    return others | {names.get(key, key): vote for key in map(as_text, chosen)}
