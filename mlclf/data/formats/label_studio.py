"""Label Studio's exports: whole tasks in JSON, and one row per annotation in JSON-MIN and CSV."""

from typing import Any

from mlclf.data.formats.votes import majority
from mlclf.data.labels import as_text
from mlclf.data.nested import as_object, as_objects, structure
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Row, Table
from mlclf.errors import InputError

CONTROLS = ("choices", "taxonomy")  # those that label a whole text
BOOKKEEPING = frozenset(
    ["id", "annotation_id", "annotator", "lead_time", "agreement", "created_at", "updated_at"]
)


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    first = table.head[0] if table.head else {}
    if _data(first) and not {"annotations", "completions"}.isdisjoint(first):
        _read_tasks(table, labelled)
    elif "annotator" in table.columns and not {"annotation_id", "lead_time"}.isdisjoint(
        table.columns
    ):
        _read_annotations(table, labelled)
    else:
        return None
    return "Label Studio"


def _read_tasks(table: Table, labelled: bool) -> None:
    """Add a column for each field of a task's data, and for each question."""
    fields = {field for task in table.head for field in _data(task)}
    ignored = frozenset(table.columns) - fields
    if not labelled:
        table.set_rows(_data(task) | task for task in table.rows)
        table.hints = Hints(ignored=ignored)
        return
    tasks = list(table.rows)
    answers = [list(map(_choices, _annotations(task))) for task in tasks]
    questions = list({question: None for own in answers for answer in own for question in answer})
    if not questions:
        raise InputError(f"{table.name}: no task has a Choices or Taxonomy annotation.")
    # A task's own key wins, so that a column which mlclf added and then corrected stays so.
    table.set_rows(
        _data(task)
        | {q: majority([answer.get(q, []) for answer in own]) if own else "?" for q in questions}
        | task
        for task, own in zip(tasks, answers, strict=True)
    )
    table.hints = Hints(labels=questions, ignored=ignored - set(questions), blank_labels="none")


def _data(task: Row) -> Row:
    return as_object(task.get("data"))


def _annotations(task: Row) -> list[Row]:
    """Those that were not skipped; or just the ground truth, if there is one."""
    given = as_objects(task.get("annotations") or task.get("completions"))
    done = [annotation for annotation in given if not annotation.get("was_cancelled")]
    return [annotation for annotation in done if annotation.get("ground_truth")] or done


def _choices(annotation: Row) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {}
    for result in as_objects(annotation.get("result")):
        if (labels := _labels(result.get("value"))) is not None:
            chosen.setdefault(as_text(result.get("from_name")) or "labels", []).extend(labels)
    return chosen


def _labels(value: Any) -> list[str] | None:
    """The labels in a control's value, or None if it is something else. Paths become a##b."""
    if isinstance(value, list) and value:
        parts = list(map(_labels, value))
        return None if None in parts else [label for part in parts for label in part or ()]
    if not isinstance(value, dict) or value.get("start") is not None:
        return None
    items = next((value[key] for key in CONTROLS if isinstance(value.get(key), list)), None)
    if items is None:
        return None
    return ["##".join(map(as_text, i)) if isinstance(i, list) else as_text(i) for i in items]


def _read_annotations(table: Table, labelled: bool) -> None:
    """One choice is written bare, and several as {"choices": [...]}."""
    table.hints = Hints(ignored=BOOKKEEPING)
    if not labelled:
        return
    rows = list(table.rows)
    questions: dict[str, None] = {}
    for row in rows:
        for column, cell in row.items():
            if (labels := _labels(structure(cell))) is not None:
                row[column], questions[column] = labels, None
    table.set_rows(rows, table.columns)
    table.hints = Hints(
        labels=list(questions), ignored=BOOKKEEPING, separator="|", finished="annotator"
    )
