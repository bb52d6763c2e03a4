"""What an explanation holds."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

_FAINT = 0.1  # deleting a word with less of the top word's weight hardly moves the score


class Span(NamedTuple):
    """`text` is the original text's `[start:end]`, counted in code points."""

    start: int
    end: int
    text: str
    weight: float


class ColumnPart(NamedTuple):
    """What a feature's cell adds to a label's logit, beside a usual cell of that column."""

    column: str
    value: str
    weight: float


@dataclass(frozen=True)
class Reason:
    """Why a label scores as it does. `base` and all the weights add up to its mixed logit."""

    label: Any
    score: float
    predicted: bool
    base: float  # what no word or column accounts for
    spans: list[Span]  # a span for each word, from the most in favour to the most against
    columns: list[ColumnPart] = field(default_factory=list)  # in the same order

    def top(self, count: int) -> list[Span]:
        """The words that speak most for the label, less any that are faint beside the first."""
        best = self.spans[:count]
        return [span for span in best if span.weight > max(0, _FAINT * best[0].weight)]

    def shades(self) -> list[tuple[Span, float]]:
        """The spans worth colouring, in the text's order, each with a strength from -1 to 1."""
        # A logit of one is the least that earns full colour, so that faint evidence looks faint.
        scale = max([1.0, *(abs(span.weight) for span in self.spans)])
        shaded = ((span, span.weight / scale) for span in sorted(self.spans))
        return [(span, strength) for span, strength in shaded if abs(strength) >= 0.15]


@dataclass(frozen=True)
class Explanation:
    text: str
    reasons: list[Reason]
    method: str  # "contributions", "states", "attention" or "deletion"; several are joined by "+"
    sentences: list[Span]  # attention over the sentences, from a model that has it
    cut: bool = False  # whether the text runs past max_tokens, so that its end was not read

    def as_dict(self, top: int) -> dict[str, Any]:
        """The explanation as JSON takes it, with each label's `top` spans."""
        reasons = [
            {
                "label": reason.label,
                "score": round(reason.score, 6),
                "predicted": reason.predicted,
                "spans": _as_dicts(reason.top(top)),
            }
            | ({"columns": _as_dicts(reason.columns)} if reason.columns else {})
            for reason in self.reasons
        ]
        sentences = {"sentences": _as_dicts(self.sentences)} if self.sentences else {}
        cut = {"cut": True} if self.cut else {}
        return {"text": self.text, "method": self.method, "reasons": reasons, **sentences, **cut}


def _as_dicts(spans: list[Span] | list[ColumnPart]) -> list[dict[str, Any]]:
    return [span._asdict() | {"weight": round(span.weight, 4)} for span in spans]
