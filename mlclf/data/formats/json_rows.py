"""JSON lines and JSON arrays, one record at a time. Both are records with filler between."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mlclf.data import input_limits, names
from mlclf.data.table import Row, Table, numbered, peek
from mlclf.errors import InputError

START = re.compile(r'\s*(```\w*\s*|//.*\s*)*(\[\s*)?\{\s*"')
FILLER = re.compile(r"(?:[\s,\ufeff]+|(?://|```)[^\r\n]*(?=[\r\n]|\Z))*")
SURROGATE = re.compile("[\ud800-\udfff]")
ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

# Python writes a missing value as NaN.
decode = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode


def json_table(name: str, blocks: Iterable[str]) -> Table:
    head, rows = peek(_records(name, iter(blocks)))
    if len(head) == 1 and not any(names.key(key) in t for key in head[0] for t in names.TEXT):
        # One object around the records, as in {"data": [...]}.
        lists = [value for value in head[0].values() if _holds_records(value)]
        rows = iter(lists[0]) if len(lists) == 1 else rows
    return Table(name, "JSON", rows)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and {type(item) for item in value} == {dict}


def _records(name: str, blocks: Iterator[str]) -> Iterator[Row]:
    text, done, line = "", 0, 1  # `done` is the end of what has been understood, on this line
    brackets, suspect = 0, False  # inside an array after an odd number of brackets

    def line_at(position: int) -> int:
        return line + text.count("\n", done, position)

    def fault(position: int, cause: str) -> InputError:
        return InputError(f"{name}, line {line_at(position)}: {cause}.")

    while True:
        start = FILLER.match(text, done).end()  # type: ignore[union-attr]
        if text.startswith("]" if brackets % 2 else "[", start):
            brackets, line, done = brackets + 1, line_at(start), start + 1
            continue
        try:
            record, end = decode(text, start)
        except RecursionError:
            raise fault(start, _too_deep()) from None
        except ValueError as error:
            # The record may only be unfinished, so read as much again and retry.
            if len(text) - done > input_limits.MAX_LINE:
                cause = f"not valid JSON, or a record of over {input_limits.MAX_LINE:,} characters"
                raise fault(start, f"{cause}, the limit") from None
            if more := _read(blocks, len(text) - done):
                text, done = text[done:] + more, 0
                suspect = bool(ESCAPED_SURROGATE.search(text))
                continue
            if start < len(text):
                cause = getattr(error, "msg", str(error)).removesuffix(" at")
                raise fault(start, f"the record is not valid JSON: {cause}") from None
            if brackets % 2:
                raise fault(start, "the JSON array is not closed; is the file cut short?") from None
            return
        if end - start > input_limits.MAX_LINE:
            raise fault(start, f"a record of over {input_limits.MAX_LINE:,} characters, the limit")
        if end - start > 2 * input_limits.MAX_NESTING and _deeper(record, input_limits.MAX_NESTING):
            raise fault(start, _too_deep())
        # Half an emoji, left by a program that cut the text, is no character.
        if suspect and ESCAPED_SURROGATE.search(text, start, end):
            record = json.loads(SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
        if isinstance(record, dict):
            yield numbered(record, line_at(start))
        elif isinstance(record, str) and brackets < 2:
            yield {"text": record}
        elif isinstance(record, list) and list(map(type, record)) == [str, dict]:
            yield {"text": record[0], **record[1]}  # spaCy's pairs of a text and its annotations
        else:
            raise fault(start, 'expected an object such as {"text": "...", "labels": ["..."]}')
        line, done = line_at(end), end


def _read(blocks: Iterator[str], at_least: int) -> str:
    text = ""
    for block in blocks:
        text += block
        if len(text) > at_least:
            break
    return text


def _deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper(item, levels - 1) for item in items if type(item) is not str)


def _too_deep() -> str:
    return f"JSON nested more than {input_limits.MAX_NESTING} levels deep, the limit"
