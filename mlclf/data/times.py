"""Putting a column of dates and times in order."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from dateutil.parser import parse

from mlclf.data.labels import as_text
from mlclf.errors import InputError

NUMBER = re.compile(r"-?\d+(\.\d+)?")
CHINESE_DATE = re.compile(r"(\d+)\s*年\s*(\d+)\s*月\s*(\d+)\s*日")
SHORT_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d?)")


def time_keys(values: Sequence[Any], column: str) -> list[float]:
    """A number for each cell that sorts it in time. The cells are all numbers, or all dates."""
    texts = [unicodedata.normalize("NFKC", as_text(value)).strip() for value in values]
    distinct = dict.fromkeys(texts)
    if all(map(NUMBER.fullmatch, distinct)):
        return list(map(float, texts))
    order = _field_order(list(distinct), column)
    keys = {}
    for text in distinct:
        try:
            keys[text] = _timestamp(text, order)
        except (ValueError, OverflowError):
            raise InputError(
                f"Row {texts.index(text) + 1} has {text!r} in {column!r}. "
                "Expected a date such as 2024-01-31, or a number in every row."
            ) from None
    return [keys[text] for text in texts]


def _field_order(texts: list[str], column: str) -> str:
    """Which of the numbers in 01/02/03 is the year, the month and the day."""
    dates = [match for match in map(SHORT_DATE.match, texts) if match]
    if not dates:
        return "ymd"
    spans = {}
    for order in "ymd", "dmy", "mdy":
        with suppress(ValueError):
            days = [_date(match, order).toordinal() for match in dates]
            spans[order] = max(days) - min(days)
    # Where days are taken for years, a few months spread over decades.
    if len({match[0] for match in dates}) >= 10 and "ymd" in spans:
        least = min(spans.values())
        spans = {order: span for order, span in spans.items() if span <= max(5 * least, 3650)}
    if len(spans) != 1:
        raise InputError(
            f"In {column!r}, the order of the day, month and year in {dates[0].string!r} is in "
            "doubt. Write the dates as 2024-01-31."
        )
    return next(iter(spans))


def _date(match: re.Match[str], order: str) -> date:
    year, month, day = (int(match[order.index(field) + 1]) for field in "ymd")
    return date(year if year > 99 else year + (1900 if year > 68 else 2000), month, day)


def _timestamp(text: str, order: str) -> float:
    if match := CHINESE_DATE.match(text):
        text = f"{_date(match, 'ymd')} {text[match.end() :]}".strip()
    elif match := SHORT_DATE.match(text):
        text = f"{_date(match, order)}{text[match.end() :]}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if NUMBER.fullmatch(text):
            raise
        moment = parse(text, default=datetime(2000, 1, 1))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
