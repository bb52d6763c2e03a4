"""Explanations in colour. The words are also listed, so that nothing is lost without it."""

import re

from rich.console import Console
from rich.text import Text

from mlclf.explanation.reasons import Explanation, Reason

_CONTROLS = re.compile(r"[\0-\x1f\x7f-\x9f]")  # a terminal would obey them
_FOR, _AGAINST = (64, 196, 160), (245, 150, 90)


def print_explanation(explanation: Explanation, top: int) -> None:
    console = Console(soft_wrap=True)
    for reason in explanation.reasons:
        note = "" if reason.predicted else "  (not predicted)"
        console.print(
            Text.assemble((_plain(str(reason.label)), "bold"), f"  {reason.score:.3f}{note}")
        )
        console.print(Text("  ") + _coloured(explanation.text, reason))
        words = "   ".join(f"{span.text} {span.weight:+.2f}" for span in reason.top(top))
        console.print(Text(f"  {_plain(words) or 'No word speaks for it.'}", "dim"))
        if reason.columns:
            cells = "   ".join(f"{p.column}={p.value} {p.weight:+z.2f}" for p in reason.columns)
            console.print(Text(f"  {_plain(cells)}", "dim"))
    if explanation.sentences:
        console.print(Text("Attention over the sentences", "bold"))
    for sentence in explanation.sentences:
        console.print(Text(f"  {sentence.weight:4.0%}  {_plain(sentence.text)}"))
    if explanation.cut:
        console.print(Text("The text is longer than max_tokens, so its end was not read.", "dim"))
    console.print()


def _coloured(text: str, reason: Reason) -> Text:
    line = Text(_plain(text))
    for span, strength in reason.shades():
        full = _FOR if strength > 0 else _AGAINST
        colour = ",".join(str(round(255 - (255 - part) * abs(strength))) for part in full)
        line.stylize(f"black on rgb({colour})", span.start, span.end)
    return line


def _plain(text: str) -> str:
    return _CONTROLS.sub(" ", text)
