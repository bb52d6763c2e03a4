"""What mlclf itself writes: a model's suggestions and answers are not true labels."""

import re

from mlclf.data import names
from mlclf.data.options import ReadOptions
from mlclf.data.table import Hints, Table

SCORES = re.compile(r"scores|score:.+|top_\d+(_score)?", re.S)
ANSWERS = frozenset(["labels", "no_known_token", "review"])


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    columns = set(table.columns)
    scores = frozenset(filter(SCORES.fullmatch, columns))
    if {"labels", "suggested", "accept", "key"} <= columns:
        table.hints = Hints(
            labels=["labels"], ignored=frozenset(["suggested"]), blank_labels="none"
        )
        return "mlclf audit"
    if "suggested" in columns:
        # The pool's own columns may include an earlier, or empty, column of labels.
        earlier = options.remembered.label_columns if options.remembered else ()
        ignored = frozenset(["suggested", *scores, *earlier]) - {"labels"}
        if not (labels := names.locate("labels", table.columns)):
            table.hints = Hints(ignored=frozenset(["suggested"]))
            return None
        table.hints = Hints(labels=[labels], ignored=ignored, blank_labels="unlabelled")
        return "mlclf suggest"
    if "labels" in columns and _has_scores(table, scores):
        # Only a model with a review rule writes "review". Otherwise it is the input's own.
        texts = {"review"} if any(len(str(row.get("review"))) > 5 for row in table.head) else set()
        table.hints = Hints(labels=["labels"], ignored=ANSWERS - texts | scores, separator="|")
        return "mlclf predict"
    return None


def _has_scores(table: Table, scores: frozenset[str]) -> bool:
    return bool(scores - {"scores"}) or any(isinstance(r.get("scores"), dict) for r in table.head)
