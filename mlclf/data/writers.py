"""Writing rows as JSON lines, CSV, TSV, xlsx or Parquet, so that they read back the same."""

import gzip
import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from mlclf.data.atomic import atomic_write, check_output
from mlclf.data.files import byte_blocks
from mlclf.data.formats.delimited import FORMULA
from mlclf.data.labels import as_text
from mlclf.data.score_text import ScorePrinter
from mlclf.data.separators import DOUBTFUL_MARKS, MARKS
from mlclf.data.table import Row
from mlclf.errors import InputError, import_extra

PLAIN_LABEL = re.compile(rf"[^\[({{?？{''.join(MARKS)}{DOUBTFUL_MARKS}]+")
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
JSON_ROW = re.compile(rb'\{"[^"\n]*":\S[^\n]*\}\n|\Z')
C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
XML_UNSAFE = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-F]{4})")


class RowWriter:
    """Takes rows a batch at a time. Scores, one for each of `classes`, may go with them."""

    tabular = True  # whether the columns are fixed

    def __init__(self, file: Any, columns: Sequence[str], classes: Sequence[str]) -> None:
        self.file, self.columns, self.classes = file, list(columns), list(classes)
        self.known = frozenset(columns)
        self.start([*columns, *(f"score:{name}" for name in classes)])

    def start(self, header: list[str]) -> None:
        """Write what comes before the rows."""

    def write(self, rows: Sequence[Row], scores: np.ndarray | None = None) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write what comes after the rows."""

    def close(self) -> None:
        """Let go of what was held, whether or not the writing ended well."""

    def cells(self, row: Row) -> list[Any]:
        if not self.known.issuperset(row):
            raise InputError(
                f"The column {min(row.keys() - self.known)!r} turns up too late to get a place in "
                "a table. Write JSON lines (.jsonl) instead."
            )
        return [row.get(column) for column in self.columns]


class JsonWriter(RowWriter):
    tabular = False

    def start(self, header: list[str]) -> None:
        keys = [orjson.dumps(name) + b":" for name in self.classes]
        prefixes = [(b"," if index else b',"scores":{') + key for index, key in enumerate(keys)]
        self.printer = ScorePrinter(prefixes, b"}}\n")

    def write(self, rows: Sequence[Row], scores: np.ndarray | None = None) -> None:
        ends = [b"}\n"] * len(rows) if scores is None else self.printer(scores)
        self.file.writelines(_json(row)[:-1] + end for row, end in zip(rows, ends, strict=True))


class CsvWriter(RowWriter):
    delimiter = ","
    needs_quotes = re.compile(r'[,;"\t\r\n]')

    def start(self, header: list[str]) -> None:
        self.printer = ScorePrinter([self.delimiter.encode()] * len(self.classes), b"\r\n")
        # Without the byte-order mark, Excel reads UTF-8 as the system's own code page.
        self.file.write("\ufeff".encode() + self.line(header) + b"\r\n")

    def write(self, rows: Sequence[Row], scores: np.ndarray | None = None) -> None:
        ends = [b"\r\n"] * len(rows) if scores is None else self.printer(scores)
        pairs = zip(rows, ends, strict=True)
        self.file.writelines(self.line(self.cells(row)) + end for row, end in pairs)

    def line(self, cells: list[Any]) -> bytes:
        return self.delimiter.join([self.quote(_cell_text(cell)) for cell in cells]).encode()

    def quote(self, text: str) -> str:
        if FORMULA.match(text) and not NUMBER.fullmatch(text):
            text = f"'{text}"
        if self.needs_quotes.search(text) or text[:1] == " ":
            return '"' + text.replace('"', '""') + '"'
        return text


class TsvWriter(CsvWriter):
    delimiter = "\t"
    needs_quotes = re.compile(r'["\t\r\n]')

    def quote(self, text: str) -> str:
        # With both tabs and line breaks, a cell cannot be told from rows with stray quotes.
        return super().quote(text.replace("\t", " ") if "\n" in text or "\r" in text else text)


class XlsxWriter(RowWriter):
    MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own

    def start(self, header: list[str]) -> None:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell

        self.check(len(header), self.MAX_COLUMNS, "columns")
        self.book, self.new_cell, self.count = Workbook(write_only=True), WriteOnlyCell, 1
        self.sheet = self.book.create_sheet("Sheet1")
        self.sheet.freeze_panes = "A2"
        self.sheet.append(list(map(self.cell, header)))

    def write(self, rows: Sequence[Row], scores: np.ndarray | None = None) -> None:
        self.count += len(rows)
        self.check(self.count, self.MAX_ROWS, "rows")
        numbers = [[]] * len(rows) if scores is None else scores.astype(float).round(6).tolist()
        for row, end in zip(rows, numbers, strict=True):
            self.sheet.append([*map(self.cell, self.cells(row)), *end])

    def finish(self) -> None:
        from openpyxl.writer.excel import ExcelWriter

        # Workbook.save leaves its archive open on a full disk, to fail again when it is collected.
        with zipfile.ZipFile(self.file, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(self.book, archive).write_data()

    def close(self) -> None:
        # openpyxl streams the rows to a temporary file, through generators that would do the same.
        for end in self.sheet._rows.close, self.sheet._writer.close, self.sheet._writer.cleanup:
            with suppress(Exception):
                end()

    def cell(self, value: Any) -> Any:
        # Excel keeps 15 digits of a number, and no time zone.
        if isinstance(value, int | float) and abs(value) < 1e15:
            return value
        if isinstance(value, date | time) and getattr(value, "tzinfo", None) is None:
            return value
        text = XML_UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", _cell_text(value))
        self.check(len(text), self.MAX_CHARACTERS, "characters in a cell")
        cell = self.new_cell(self.sheet, text or None)
        cell.data_type = "s"  # never a formula or an error
        return cell

    def check(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise InputError(f"Excel holds at most {limit:,} {what}. Write .csv or .jsonl instead.")


class ParquetWriter(RowWriter):
    """A column's type is known only after its last row, so batches wait in a temporary file."""

    def start(self, header: list[str]) -> None:
        self.arrow = import_extra("pyarrow", "parquet")
        self.header, self.sizes = header, list[int]()
        self.types = [{self.arrow.null(): None} for _ in header]
        self.waiting = tempfile.TemporaryFile()  # noqa: SIM115

    def write(self, rows: Sequence[Row], scores: np.ndarray | None = None) -> None:
        if not rows:
            return
        arrays = list(map(self.array, zip(*map(self.cells, rows), strict=True)))
        arrays += [] if scores is None else map(self.arrow.array, scores.astype(float).round(6).T)
        for types, array in zip(self.types, arrays, strict=True):
            types[array.type] = None
        batch, buffer = (
            self.arrow.record_batch(arrays, self.header),
            self.arrow.BufferOutputStream(),
        )
        with self.arrow.ipc.new_stream(buffer, batch.schema) as stream:
            stream.write(batch)
        self.sizes.append(self.waiting.write(buffer.getvalue()))

    def finish(self) -> None:
        types = list(map(self.common_type, self.types))
        schema = self.arrow.schema(zip(self.header, types, strict=True))
        self.waiting.seek(0)
        with import_extra("pyarrow.parquet", "parquet").ParquetWriter(self.file, schema) as output:
            for size in self.sizes:
                batch = self.arrow.ipc.open_stream(self.waiting.read(size)).read_next_batch()
                arrays = [
                    array if array.type == kind else self.array(array.to_pylist(), kind)
                    for array, kind in zip(batch.columns, types, strict=True)
                ]
                output.write_batch(self.arrow.record_batch(arrays, schema=schema))

    def close(self) -> None:
        with suppress(OSError):
            self.waiting.close()

    def array(self, values: Sequence[Any], kind: Any = None) -> Any:
        """The values in their own type, or as text where they share none that Parquet has."""
        with suppress(self.arrow.ArrowException, OverflowError, TypeError):
            array = self.arrow.array(values, kind)
            if "struct<>" not in str(array.type):
                return array
        return self.arrow.array([None if v is None else _cell_text(v) for v in values], "string")

    def common_type(self, types: Iterable[Any]) -> Any:
        schemas = [self.arrow.schema([("column", kind)]) for kind in types]
        try:
            return self.arrow.unify_schemas(schemas, promote_options="permissive").types[0]
        except self.arrow.ArrowException:
            return self.arrow.string()


WRITERS = {".jsonl": JsonWriter, ".csv": CsvWriter, ".tsv": TsvWriter, ".xlsx": XlsxWriter}
WRITERS |= {".parquet": ParquetWriter} | dict.fromkeys([".json", ".ndjson", ".txt", ""], JsonWriter)
# A .json or .txt that is already there is more likely a model's or a person's than earlier rows.
ROW_SUFFIXES = tuple(
    suffix + packed
    for packed in ("", ".gz")
    for suffix in (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet", ".ndjson")
)


class _StandardOutput:
    """Takes JSON lines. JSON leaves the C1 control codes bare, and a terminal would obey them."""

    def writelines(self, lines: Iterable[bytes]) -> None:
        sys.stdout.buffer.write(C1_CONTROL.sub(lambda m: b"\\u00%02x" % m[0][1], b"".join(lines)))

    def flush(self) -> None:
        sys.stdout.buffer.flush()


def writer_class(path: Path | str | None) -> type[RowWriter]:
    suffix = Path(str(path or "-").lower().removesuffix(".gz")).suffix
    if suffix not in WRITERS:
        raise InputError(f"Cannot write {suffix} files. Use .jsonl, .csv, .tsv, .xlsx or .parquet.")
    return WRITERS[suffix]


def check_rows_output(path: Path | str | None, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work, an output that `open_writer` would refuse."""
    if writer_class(path) is ParquetWriter:
        import_extra("pyarrow", "parquet")
    own = path is not None and _holds_json_lines(Path(path))
    check_output(path, () if own else ROW_SUFFIXES, inputs)


def _holds_json_lines(path: Path) -> bool:
    """Whether a file is empty, or starts with a row as `JsonWriter` writes it."""
    return path.is_file() and bool(JSON_ROW.match(next(byte_blocks(path), b"")))


@contextmanager
def open_writer(
    path: Path | str | None,
    columns: Sequence[str],
    inputs: Iterable[Path | str] = (),
    classes: Sequence[str] = (),
) -> Iterator[RowWriter]:
    """A writer chosen by the suffix; JSON lines on standard output for None or "-".

    The file appears only if the block ends well, and never replaces one of `inputs`, a
    read-only file or a file of another kind.
    """
    check_rows_output(path, inputs)
    with ExitStack() as stack:
        file: Any = _StandardOutput()
        if path is not None and str(path) != "-":
            file = stack.enter_context(atomic_write(path))
            if str(path).lower().endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        writer = stack.enter_context(closing(writer_class(path)(file, columns, classes)))
        yield writer
        writer.finish()
        file.flush()


def write_rows(path: Path | str, rows: Sequence[Row], inputs: Iterable[Path | str] = ()) -> None:
    """Write rows that are all at hand."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with open_writer(path, columns, inputs) as writer:
        writer.write(rows)


def _cell_text(value: Any) -> str:
    """A list of plain labels is joined by "|"; any other list or object is JSON."""
    if not isinstance(value, (list, tuple, dict)):
        return as_text(value)
    items = list(map(as_text, value))
    if not isinstance(value, dict) and all(map(PLAIN_LABEL.fullmatch, items)):
        return "|".join(items)
    return json.dumps(value, ensure_ascii=False, default=str)


def _json(row: Row) -> bytes:
    try:
        return orjson.dumps(row, default=str)
    except orjson.JSONEncodeError:  # an id too long for 64 bits
        return json.dumps(row, ensure_ascii=False, default=str).encode(errors="replace")
