"""Which parts of a text drove a model's answer."""

from mlclf.explanation.explaining import explain, stream_explanations
from mlclf.explanation.keywords import Keyword, Keywords
from mlclf.explanation.records import Explanation, Reason, Span

__all__ = ["Explanation", "Keyword", "Keywords", "Reason", "Span", "explain", "stream_explanations"]
