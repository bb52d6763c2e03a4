"""The sheet that a person reviews: writing it, and reading its corrections back."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mlclf.data import Dataset, ReadOptions, clean_labels, open_writer
from mlclf.data.formats import open_table
from mlclf.data.label_cells import MARKS, SEPARATOR, Labels, flag
from mlclf.data.labels import as_text
from mlclf.data.table import Row
from mlclf.errors import InputError, unknown

if TYPE_CHECKING:
    from mlclf.audit.suspects import Suspect

COLUMNS = ("row", "text", "labels", "suggested", "accept", "doubt", "key")
_NEEDED = ("row", "labels", "suggested", "accept", "key")
_SHOWN_CHARACTERS = 10_000  # well within what a spreadsheet's cell holds


def write_sheet(
    path: Path | str | None,
    data: Dataset,
    suspects: Sequence["Suspect"],
    inputs: Iterable[Path | str] = (),
) -> None:
    rows = [
        {
            "row": row + 1,
            "text": data.texts[row][:_SHOWN_CHARACTERS],
            "labels": "|".join(data.labels[row]),
            "suggested": "|".join(suggested),
            "accept": "",
            "doubt": round(doubt, 4),
            "key": _key(data, row),
        }
        for row, doubt, suggested in suspects
    ]
    with open_writer(path, COLUMNS, inputs) as writer:
        writer.write(rows)


def read_corrections(
    path: Path | str, data: Dataset, new_labels: bool = False, others: Iterable[str] = ()
) -> dict[int, Labels]:
    """The new labels of each row that the sheet changes. The sheet may be sorted or cut down.

    A name that the data and `others` lack is taken for a slip, unless `new_labels` is true.
    """
    table = open_table(path, ReadOptions(header=True))
    if missing := [column for column in _NEEDED if column not in table.columns]:
        raise InputError(f"{table.name} has no column {missing[0]!r}. Is it a sheet from audit?")
    known, corrections = {*data.classes, *others}, dict[int, Labels]()
    names = _name_pattern(known)
    for line in table.rows:
        if not any(as_text(line.get(column)).strip() for column in _NEEDED):
            continue
        try:
            row = _row(line, data)
            labels = _verdict(line, data.labels[row], names)
            if not new_labels and (new := [name for name in labels if name not in known]):
                raise InputError(f"{unknown('label', new[0], known)} --new-labels allows it.")
            if set(corrections.setdefault(row, labels)) != set(labels):
                raise InputError("It is there twice, with different labels.")
        except InputError as error:
            raise InputError(f"{table.name}, row {as_text(line.get('row'))!r}: {error}") from None
    return {row: new for row, new in corrections.items() if set(new) != set(data.labels[row])}


def _key(data: Dataset, row: int) -> str:
    """Ties a line to its row. The letter keeps a spreadsheet from taking it for a number."""
    content = json.dumps([row, data.texts[row], sorted(data.labels[row])])
    return "k" + hashlib.sha256(content.encode()).hexdigest()[:8]


def _row(line: Row, data: Dataset) -> int:
    number = as_text(line.get("row")).strip()
    row = int(number) - 1 if number.isdecimal() else -1
    if not 0 <= row < len(data) or as_text(line.get("key")).strip() != _key(data, row):
        raise InputError(
            "It does not match the data. Give the file that was audited, unchanged and with the "
            "same reading options, and leave the sheet's row and key as they were."
        )
    return row


def _verdict(line: Row, before: Labels, names: re.Pattern[str]) -> Labels:
    """The suggested labels if they are accepted, else whatever the labels cell now says."""
    typed, suggested = (
        clean_labels(names.findall(as_text(line.get(column)))) for column in ("labels", "suggested")
    )
    accepted = flag(line.get("accept"))
    if accepted is None:
        raise InputError(f"accept is {line['accept']!r}. Put x there, or leave it empty.")
    if accepted and set(typed) not in (set(before), set(suggested)):
        raise InputError("Its labels are edited, and the suggestion is accepted too. Undo one.")
    return suggested if accepted else typed


def _name_pattern(known: set[str]) -> re.Pattern[str]:
    """Finds the names between any usual separators. A known name may itself hold one."""
    marks = "".join(MARKS)
    whole = sorted(filter(SEPARATOR.search, known), key=len, reverse=True)
    choices = "|".join([*map(re.escape, whole), f"[^{marks}]+"])
    return re.compile(rf"\s*({choices})\s*(?:[{marks}]|$)")
