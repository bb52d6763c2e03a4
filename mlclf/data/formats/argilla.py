"""Argilla's records, nested or flattened. Responses are labels, and suggestions never are."""

import re
from collections.abc import Iterator
from typing import Any

from mlclf.data.formats.votes import majority
from mlclf.data.nested import as_list, as_object, as_objects
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Row, Table

BOOKKEEPING = re.compile(
    r"_server_id|status|fields|metadata|vectors|responses|suggestions|inserted_at|updated_at"
    r"|.*\.(responses|suggestion)(\..*)?"
)


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    columns = set(table.columns)
    if {"annotation", "annotation_agent"} <= columns:  # version 1's text classification
        table.hints = Hints(labels=["annotation"], blank_labels="unlabelled")
        return "Argilla"
    nested = {"fields", "responses"} <= columns and any(
        as_object(r.get("fields")) for r in table.head
    )
    if not (nested or any(column.endswith(".responses") for column in columns)):
        return None
    rows = (as_object(row.get("fields")) | row for row in table.rows) if nested else table.rows
    questions: list[str] = []
    if labelled:
        records = list(rows)
        answers = [dict(_answers(record)) for record in records]
        questions = list({question: None for own in answers for question in own})
        pairs = zip(records, answers, strict=True)
        rows = (dict.fromkeys(questions, "?") | own | record for record, own in pairs)
    table.set_rows(rows)
    ignored = frozenset(filter(BOOKKEEPING.fullmatch, table.columns))
    table.hints = Hints(labels=questions, ignored=ignored, blank_labels="none")
    return "Argilla"


def _answers(record: Row) -> Iterator[tuple[str, Any]]:
    """Each question that was answered with labels, and what most responses say."""
    for question, responses in _responses(record):
        values = [r.get("value") for r in responses if r.get("status") in (None, "submitted")]
        answers: list[Any] = [[value] if isinstance(value, str) else value for value in values]
        if answers and all(isinstance(a, list) and set(map(type, a)) <= {str} for a in answers):
            yield question, majority(answers)


def _responses(record: Row) -> Iterator[tuple[str, list[Row]]]:
    for question, own in as_object(record.get("responses")).items():
        yield question, as_objects(own)
    for column in record:
        if column.endswith(".responses") and (values := as_list(record[column])):
            statuses = as_list(record.get(f"{column}.status")) or [None] * len(values)
            pairs = zip(values, statuses, strict=False)
            yield column.removesuffix(".responses"), [{"value": v, "status": s} for v, s in pairs]
