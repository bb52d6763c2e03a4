"""Labels that are given as ids, and the file that names them."""

import json
import re
from pathlib import Path
from typing import Any

from mlclf.data.dataset import Labels
from mlclf.data.files import read_lines
from mlclf.data.labels import clean_label, clean_labels
from mlclf.errors import InputError


def name_ids(labels: dict[Any, Labels], path: Path | str) -> dict[Any, Labels]:
    """Each cell's labels, with the names that the file gives in place of ids."""
    names = read_label_names(path)
    names = {name: name for name in names.values()} | names
    used: set[str] = set().union(*labels.values())
    if missing := sorted(label for label in used if label.removesuffix(".0") not in names):
        raise InputError(
            f"the label {missing[0]!r} is not in {path}, "
            "whose lines are counted from 0 unless each gives its own id"
        )
    return {
        cell: clean_labels(names[label.removesuffix(".0")] for label in ids)
        for cell, ids in labels.items()
    }


def read_label_names(path: Path | str) -> dict[str, str]:
    """Names by id, from one name a line, an id and a name a line, or a JSON list or object."""
    lines = read_lines(path)
    entries: Any = lines
    if Path(path).suffix.lower() == ".json":
        try:
            entries = json.loads("".join(lines))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error
        if not isinstance(entries, dict | list):
            raise InputError(f"{path} must hold a list or an object")
    else:
        for pattern in r"(?P<id>\d+)[\s,:]+(?P<name>.+)", r"(?P<name>.+?)[\t,:]\s*(?P<id>\d+)":
            if all(matches := [re.fullmatch(pattern, line) for line in lines]):
                entries = {match["id"]: match["name"] for match in matches if match}
    pairs = list(entries.items() if isinstance(entries, dict) else enumerate(entries))
    if isinstance(entries, dict) and all(isinstance(value, int) for value in entries.values()):
        pairs = [(number, name) for name, number in pairs]
    return {str(number): clean_label(name) for number, name in pairs}
