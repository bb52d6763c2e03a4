"""Jira's CSV export, which repeats the column `Labels` once for each label of an issue."""

from mlclf.data import names
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Table

# The key, the summary, the description and the labels, in each language.
FIELDS = (("Issue key", "Summary", "Description", "Labels"), ("问题关键字", "概要", "描述", "标签"))


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    for fields in FIELDS:
        key, summary, description, labels = (names.locate(f, table.columns) for f in fields)
        if key and summary:
            texts = [summary, description] if description else [summary]
            table.hints = Hints(texts=texts, labels=[labels] if labels else [], spaced=True)
            return "Jira"
    return None
