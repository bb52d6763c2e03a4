"""Whether a blank label cell means "no label", or that nobody has labelled the row yet."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby

from mlclf.data.dataset import Labels
from mlclf.data.table import FEW, draw
from mlclf.errors import InputError

TERM = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\d\u3400-\u9fff]+)")  # Chinese pairs, or words
MAX_RUNS = 20  # one for each person who was given a part of the sheet
SAMPLE = 500  # texts of each kind
PLAINLY_APART = 0.75  # an AUC that texts do not reach by just drifting with time
PLACEHOLDER = re.compile(r"(to[ -]?do|tb[cd]|[?？]|待定|待标|待標)[.。?？]*", re.I)


def unlabelled_rows(
    texts: Sequence[str], labels: Sequence[Labels], blank: list[int], explicit: int
) -> tuple[list[int], str]:
    """Those of the blank rows that are not labelled yet, and the evidence in a few words.

    People label from the top, so a long run of blanks is work still to do. Scattered blanks are
    real if their texts differ from the labelled ones, and skipped rows if they read the same.
    `explicit` is the number of rows that say "no label" in another way.
    """
    labelled = [row for row, names in enumerate(labels) if names]
    if not labelled:
        return [], ""
    if explicit >= 5:
        return blank, "other rows have an empty list"
    if _label_heads_group(labels, labelled, blank):
        cause = "Each label is written once, as if for the rows below it: if so, fill it down"
        raise _doubt(len(blank), cause)
    if run := _long_runs(blank, len(labelled)):
        if len(run) == len(blank) and _looks_sorted(texts, labels, labelled, run):
            raise _doubt(len(run), "They come in a run, but their texts differ from the rest")
        return run, "they come in a run"
    share = len(blank) / (len(blank) + len(labelled))
    if len(blank) < 10 or share < 0.1:
        return [], "they are few"
    auc, error = _separability(texts, labelled, blank)
    if _differ(auc, error):
        return [], "their texts differ from the labelled ones"
    if max(auc, 0.5) + 2 * error < 0.62:
        return blank, "their texts read like the labelled ones"
    if share < 0.25:
        return [], "they are few"
    raise _doubt(len(blank), "Their texts do not show why")


def untouched_rows(texts: Sequence[str], labels: Sequence[Labels], bare: list[int]) -> list[int]:
    """Those of the rows that say "no label" which may just hold what every row started with."""
    labelled = [row for row, names in enumerate(labels) if names]
    run = _long_runs(bare, len(labelled)) if labelled else []
    return run if len(run) >= FEW and not _differ(*_separability(texts, labelled, run)) else []


def placeholder_rows(texts: Sequence[str], labels: Sequence[Labels]) -> list[int]:
    """The rows that say only "TODO" or the like, where that is not a label as the others are.

    It is one if it stands beside another label, or if its texts are plainly of their own kind.
    """
    cells = set(labels)
    joined = {name for own in cells if len(own) > 1 for name in own}
    marks = {own for own in cells if own and own[0] not in joined and PLACEHOLDER.fullmatch(own[0])}
    if not marks or not (
        labelled := [r for r, own in enumerate(labels) if own and own not in marks]
    ):
        return []
    rows = [row for row, own in enumerate(labels) if own in marks]
    auc, error = _separability(texts, labelled, rows)
    return [] if auc - 2 * error > PLAINLY_APART else rows


def _label_heads_group(labels: Sequence[Labels], labelled: list[int], blank: list[int]) -> bool:
    """Merged cells, saved as CSV, leave their value in the first of their rows."""
    if len(blank) < 10 or labelled[0] > blank[0] or len(labelled) < 2:
        return False
    followed = len({row + 1 for row in labelled}.intersection(blank))
    return len(set(labels) - {()}) == len(labelled) and followed > 0.7 * len(labelled)


def _differ(auc: float, error: float) -> bool:
    return auc > 0.5 + max(3 * error, 0.08)


def _long_runs(blank: list[int], labelled: int) -> list[int]:
    """The rows of the runs that are far longer than the rest, and than chance would make them."""
    offsets = groupby(enumerate(blank), lambda pair: pair[1] - pair[0])
    runs = sorted(([row for _, row in pairs] for _, pairs in offsets), key=len, reverse=True)
    lengths = [*map(len, runs), 0]
    for count in range(min(len(runs), MAX_RUNS), 0, -1):
        shortest, others = lengths[count - 1], sum(lengths[count:])
        rate = (others + 1) / (others + labelled + 2)
        if shortest >= max(5, 4 * lengths[count]) and rate**shortest < 1e-6:
            return sorted(chain(*runs[:count]))
    return []


def _looks_sorted(
    texts: Sequence[str], labels: Sequence[Labels], labelled: list[int], run: list[int]
) -> bool:
    """Sorting by label makes a run of real blanks. Unsorted texts may just drift with time."""
    grouped = len(list(groupby(labels[row] for row in labelled))) < len(set(labels))
    auc, error = _separability(texts, labelled, run)
    return auc - 2 * error > (0.55 if grouped else PLAINLY_APART)


def _separability(texts: Sequence[str], first: list[int], second: list[int]) -> tuple[float, float]:
    """How well their terms tell two groups of rows apart, as an AUC with its standard error.

    Each text is scored by naive Bayes on all the others.
    """
    groups = [[_terms(texts[row]) for row in draw(rows, SAMPLE)] for rows in (first, second)]
    counts = [Counter(chain.from_iterable(group)) for group in groups]
    sizes = list(map(len, groups))
    prior = 1 / min(sizes)

    def score(terms: list[str], own: int) -> float:
        def log_rate(group: int) -> float:
            left_out, size = group == own, max(sizes[group] - (group == own), 1)
            return sum(math.log((counts[group][t] - left_out) / size + prior) for t in terms)

        return round((log_rate(1) - log_rate(0)) / math.sqrt(len(terms) + 1), 9)

    low, high = (sorted(score(terms, own) for terms in groups[own]) for own in (0, 1))
    below = sum(bisect_left(low, value) + bisect_right(low, value) for value in high) / 2
    return below / math.prod(sizes), math.sqrt((1 / sizes[0] + 1 / sizes[1]) / 12)


def _terms(text: str) -> list[str]:
    return sorted({pair or word for pair, word in TERM.findall(text[:300].casefold())})


def _doubt(rows: int, cause: str) -> InputError:
    return InputError(
        f"{rows:,} rows have blank labels. {cause}. Pass --blank-labels none if they have no "
        "label, or --blank-labels unlabelled if they are still to be labelled"
    )
