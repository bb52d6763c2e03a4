"""spaCy's `cats`: an object with 1 or 0 for each label, where one left out is not judged."""

from mlclf.data.label_cells import structure
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Row, Table


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    first = table.head[0].get("paragraphs") if table.head else None
    if isinstance(first, list) and first and isinstance(first[0], dict) and "cats" in first[0]:
        # Version 2's training format has documents of paragraphs.
        table.set_rows(_row(part) for row in table.rows for part in row.get("paragraphs") or ())
    elif not any(isinstance(structure(row.get("cats")), dict | list) for row in table.head):
        return None
    table.hints = Hints(labels=["cats"])
    return "spaCy"


def _row(paragraph: Row) -> Row:
    cats = {cat.get("label"): cat.get("value") for cat in paragraph.get("cats") or ()}
    return {"text": paragraph.get("raw"), "cats": cats}
