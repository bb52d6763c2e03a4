"""A text as a page shows it: in shaded pieces, without personal details, and not too long."""

from collections.abc import Iterator
from typing import NamedTuple

from mlclf.explanation import Reason, Span
from mlclf.text.privacy import MARGIN, hide_details, name_placeholders

_WHOLE = 400  # a longer text is shown around its strongest words only
_CONTEXT, _PASSAGES = 40, 5


class Piece(NamedTuple):
    text: str
    strength: float = 0  # from -1 to 1
    weight: float = 0


def pieces(text: str, reason: Reason | None = None) -> Iterator[Piece]:
    shades, done = reason.shades() if reason else [], 0
    passages = _passages(len(text), [span for span, _ in shades])
    hidden = _hidden(text, passages[-1][1])
    for start, end in passages:
        if start > done:
            yield Piece(" … ")
        for span, strength in shades:
            if start <= span.start and span.end <= end:
                yield Piece(name_placeholders(hidden[start : span.start]))
                yield Piece(name_placeholders(hidden[span.start : span.end]), strength, span.weight)
                start = span.end
        yield Piece(name_placeholders(hidden[start:end]))
        done = end
    if done < len(text):
        yield Piece(" …")


def cell(value: str) -> str:
    return name_placeholders(hide_details(value))[:_CONTEXT] or "(blank)"


def sentence_texts(text: str, sentences: list[Span]) -> list[tuple[str, float]]:
    hidden = _hidden(text, sentences[-1].end)
    return [(name_placeholders(hidden[span.start : span.end]), span.weight) for span in sentences]


def _hidden(text: str, end: int) -> str:
    """Details are hidden before pieces are cut: a part of a phone number would not be known."""
    return hide_details(text[: end + MARGIN])


def _passages(length: int, spans: list[Span]) -> list[tuple[int, int]]:
    if length <= _WHOLE or not spans:
        return [(0, min(length, _WHOLE))]
    passages: list[tuple[int, int]] = []
    for span in sorted(sorted(spans, key=lambda span: -abs(span.weight))[:_PASSAGES]):
        start = max(span.start - _CONTEXT, 0)
        if passages and start <= passages[-1][1]:
            start = passages.pop()[0]
        passages.append((start, min(span.end + _CONTEXT, length)))
    return passages
