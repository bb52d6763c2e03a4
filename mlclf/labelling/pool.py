"""A file of texts to choose from, and the sheet of those chosen, which `train` reads back."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mlclf.data import Layout, ReadOptions, names, open_writer
from mlclf.data.read import open_texts, report_reading, row_texts
from mlclf.data.separators import SPELLED
from mlclf.data.table import Row
from mlclf.inference.predictions import Renames
from mlclf.labelling.suggestions import Suggestion

log = logging.getLogger(__name__)

_SUGGESTED, _LABELS = "suggested", "labels"
_NOT_JUDGED = "", "?", "？"


class Pool:
    """Every row of a file, with its text. Some may be labelled already."""

    def __init__(self, source: Any, options: ReadOptions) -> None:
        self._layout = options.remembered or Layout()
        self._table, self._text_columns = table, columns = open_texts(source, options)
        self.rows = list(table.rows)
        self.texts = row_texts(self.rows, columns, table)
        report_reading(table, len(self.rows), columns)
        wanted = options.label_columns or (*self._layout.label_columns, _LABELS)
        # Without a header a column is known only by its place, which says nothing of a new file.
        known = table.columns if table.named or options.label_columns else []
        found = {names.locate(column, known) for column in wanted}
        self._label_columns = [c for c in table.columns if c in found and c not in columns]

    def labelled(self) -> list[str]:
        """The texts of the rows that have labels. If all do, those are not a person's work."""
        done = [t for t, row in zip(self.texts, self.rows, strict=True) if self._has_labels(row)]
        if len(done) == len(self.rows):
            log.info("Every row has labels already, so they are taken for guesses to be checked.")
            return []
        if done:
            log.info(f"Skipped {len(done):,} rows that have labels.")
        return done

    def write_sheet(
        self, path: Path | None, suggestions: Sequence[Suggestion], inputs: Iterable[Path | str]
    ) -> None:
        """The chosen rows, with the model's answer and one empty column for a person's."""
        rows = [self.rows[suggestion.row] for suggestion in suggestions]
        unused = [c for c in self._label_columns if all(_is_blank(row.get(c)) for row in rows)]
        late = (column for row in rows for column in row)
        own = [c for c in dict.fromkeys([*self._table.columns, *late]) if c not in unused]
        renames = Renames({_SUGGESTED, _LABELS}, own)
        if not self._table.named and len(self._text_columns) == 1:
            renames[self._text_columns[0]] = self._text_name()
        lines = [
            {renames[column]: row[column] for column in own if column in row}
            | {_SUGGESTED: self._cell(suggestion.labels), _LABELS: None}
            for row, suggestion in zip(rows, suggestions, strict=True)
        ]
        with open_writer(
            path, [*map(renames.__getitem__, own), _SUGGESTED, _LABELS], inputs
        ) as out:
            out.write(lines)

    def _has_labels(self, row: Row) -> bool:
        return not all(_is_blank(row.get(column)) for column in self._label_columns)

    def _text_name(self) -> str:
        """As in the training file, so that the same options read both."""
        columns = self._layout.text_columns
        return columns[0] if len(columns) == 1 else "text"

    def _cell(self, labels: list[Any]) -> Any:
        """Joined as in the training file, so that it can be copied as it is. `[]` is no label."""
        separator = self._layout.label_separator
        separator = separator and SPELLED.get(separator, separator)
        if not labels or not separator or any(separator in str(name) for name in labels):
            return labels or "[]"
        return separator.join(map(str, labels))


def _is_blank(cell: Any) -> bool:
    return cell is None or cell == [] or str(cell).strip() in _NOT_JUDGED
