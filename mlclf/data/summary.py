"""Figures that show what a data set holds, and what may be wrong with it."""

from collections import Counter
from itertools import chain
from typing import Any

from mlclf.data.dataset import Dataset

EXAMPLES = 5


def summarize(data: Dataset) -> dict[str, Any]:
    """Counts of rows and labels, text lengths in characters, repeats and conflicts."""
    counts = Counter(chain.from_iterable(data.labels))
    lengths = sorted(map(len, data.texts))
    places = {"min": 0, "median": 0.5, "p95": 0.95, "max": 1}
    repeats = Counter(data.texts)
    conflicts = _conflicts(data, {text for text, count in repeats.items() if count > 1})
    undone = {
        "not_labelled_yet": len(data.unlabelled),
        "unjudged_cells": sum(map(len, data.unjudged or ())),
    }
    return {
        "rows": len(data),
        "labels": len(counts),
        "assignments": counts.total(),
        "unlabelled_rows": data.labels.count(()),
        **{name: count for name, count in undone.items() if count},
        "empty_texts": repeats[""],
        "lengths": {name: lengths[round(at * (len(data) - 1))] for name, at in places.items()},
        "repeated_rows": len(data) - len(repeats),
        "conflicting_texts": len(conflicts),
        "conflict_examples": conflicts[:EXAMPLES],
        "label_counts": dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))),
    }


def overlap(data: Dataset, other: Dataset) -> dict[str, Any]:
    """What a second data set, such as the test file, shares with the first."""
    seen, ours, theirs = set(data.texts), set(data.classes), set(other.classes)
    return {
        "rows": len(other),
        "shared_rows": sum(text in seen for text in other.texts),
        "new_labels": sorted(theirs - ours),
        "missing_labels": sorted(ours - theirs),
    }


def _conflicts(data: Dataset, repeated: set[str]) -> list[dict[str, Any]]:
    """The texts whose repeats disagree on the labels."""
    versions: dict[str, set[tuple[str, ...]]] = {}
    for text, labels in zip(data.texts, data.labels, strict=True):
        if text in repeated:
            versions.setdefault(text, set()).add(tuple(sorted(labels)))
    return [{"text": text, "labels": sorted(v)} for text, v in versions.items() if len(v) > 1]
