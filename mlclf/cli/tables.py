"""Printing results to standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

FEW = 5  # the rows of a long table that are shown without --all


def print_json(value: Any) -> None:
    from mlclf.data import printable

    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=1)
    print("\n".join(map(printable, text.split("\n"))))  # its escapes are JSON's own


def print_line(text: str) -> None:
    """Safe for a line that quotes a label, a text or a path."""
    from mlclf.data import printable

    print(printable(text))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)
) -> None:
    """Aligned columns, never wrapped or cut. The columns numbered in `left` are flush left."""
    from rich.cells import cell_len

    from mlclf.data import printable

    lines = [[printable(_cell(value)) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for column, (cell, width) in enumerate(zip(line, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            cells.append(cell + gap if column in left else gap + cell)
        print("  ".join(cells).rstrip())


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.5f}" if 0 < abs(value) < 0.01 else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
