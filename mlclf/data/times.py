"""Putting a column of dates and times in order."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from dateutil.parser import parse

from mlclf.data.labels import as_text
from mlclf.errors import InputError

NUMBER = re.compile(r"-?\d+(\.\d+)?")
CHINESE_DATE = re.compile(r"(\d+)\s*年\s*(\d+)\s*月\s*(\d+)\s*日")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")


def time_keys(values: Sequence[Any], column: str) -> list[float]:
    """A number for each cell that sorts it in time. The cells are all numbers, or all dates."""
    texts = [unicodedata.normalize("NFKC", as_text(value)).strip() for value in values]
    distinct = dict.fromkeys(texts)
    if all(map(NUMBER.fullmatch, distinct)):
        return list(map(float, texts))
    day_first = _day_first(list(distinct), column)
    keys = {}
    for text in distinct:
        try:
            keys[text] = _timestamp(text, day_first)
        except (ValueError, OverflowError):
            raise InputError(
                f"Row {texts.index(text) + 1} has {text!r} in {column!r}. "
                "Expected a date such as 2024-01-31, or a number in every row."
            ) from None
    return [keys[text] for text in texts]


def _day_first(texts: list[str], column: str) -> bool:
    """Whether 01/02/2024 is in February, going by the dates that can only be read one way."""
    dates = [match for match in map(YEAR_LAST.match, texts) if match]
    day_first, month_first = (any(int(date[n]) > 12 for date in dates) for n in (1, 2))
    if dates and day_first == month_first:
        raise InputError(
            f"In {column!r}, {dates[0].string!r} could have the day or the month first. "
            "Write the dates as 2024-01-31."
        )
    return day_first


def _timestamp(text: str, day_first: bool) -> float:
    text = CHINESE_DATE.sub(r"\1-\2-\3 ", text).strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if NUMBER.fullmatch(text):
            raise
        day_first = day_first and bool(YEAR_LAST.match(text))
        moment = parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
