"""spaCy's `cats`: an object with 1 or 0 for each label, where one left out is not judged."""

from mlclf.data.labels import as_text
from mlclf.data.nested import as_objects, structure
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Row, Table


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    if table.head and any("cats" in part for part in _paragraphs(table.head[0])):
        # Version 2's training format has documents of paragraphs.
        table.set_rows(_row(part) for row in table.rows for part in _paragraphs(row))
    elif not any(isinstance(structure(row.get("cats")), dict | list) for row in table.head):
        return None
    table.hints = Hints(labels=["cats"])
    return "spaCy"


def _paragraphs(document: Row) -> list[Row]:
    return as_objects(document.get("paragraphs"))


def _row(paragraph: Row) -> Row:
    cats = {
        as_text(cat.get("label")): cat.get("value") for cat in as_objects(paragraph.get("cats"))
    }
    return {"text": paragraph.get("raw"), "cats": cats}
