"""Which parts of a text drove a model's answer."""

from mlclf.explanation.explaining import explain, stream_explanations
from mlclf.explanation.keywords import Keyword, Keywords
from mlclf.explanation.reasons import ColumnPart, Explanation, Reason, Span

__all__ = [
    "ColumnPart",
    "Explanation",
    "Keyword",
    "Keywords",
    "Reason",
    "Span",
    "explain",
    "stream_explanations",
]
