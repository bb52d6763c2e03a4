"""Which rows of a labelled file are examples: not totals, work still to do, or repeats.

Each step adds what it did to `notes`, for the line that says how the file was read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, compress, islice
from typing import Any

from mlclf.data.blanks import placeholder_rows, unlabelled_rows, untouched_rows
from mlclf.data.dataset import Dataset
from mlclf.data.flags import Judgements, flag, holds_flags
from mlclf.data.labels import as_text, clean_label
from mlclf.data.options import BlankLabels
from mlclf.data.table import FEW, HEAD, Formula, Row, Table
from mlclf.errors import InputError

TOTAL = re.compile(r"((grand |sub)?totals?|sum|average|[合总小總共] ?[计計]|总数|汇总)[:：]?", re.I)
FIGURE = re.compile(r"[\d.,%\s]*|共?\s?[\d,]+\s?([条个项行]|rows|records)")
FOOTNOTE = re.compile(
    r"(notes?|source|[备附]?注|说明|数据来源|(制表|填表|审核|导出)\w{0,2}) ?[:：]"
    r"|(report )?(generated|exported|prepared) (on|by|at)|copyright|©|\(\d+ rows\)",
    re.I,
)
FOOTER_ROWS = 10
WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+)?")


def drop_totals(rows: list[Row]) -> list[str]:
    """Remove a first row of totals, and the totals and notes under the table."""
    count = len(rows)
    for index in range(max(count - FOOTER_ROWS, 1), count):
        if _is_footer(rows[index:], rows[max(index - HEAD, 0) : index]):
            del rows[index:]
            break
    if rows and _is_total(rows[0]) and not _shares_values(rows[:1], rows[1:HEAD]):
        del rows[0]
    return [f"rows of totals or notes skipped: {count - len(rows)}"] if len(rows) < count else []


def _is_footer(last: list[Row], above: list[Row]) -> bool:
    """It starts as one, and has none of the table's values, as an example's label would be."""
    if _is_total(last[0]):
        return not _shares_values([row for row in last if not _is_total(row)], above)
    first = next(iter(_words(last[0])), "")
    return len(above) >= FEW and bool(FOOTNOTE.match(first)) and not _shares_values(last, above)


def _words(row: Row) -> list[str]:
    cells = (clean_label(cell) for cell in row.values() if type(cell) is not Formula)
    return [cell for cell in cells if not FIGURE.fullmatch(cell)]


def _is_total(row: Row) -> bool:
    return bool(words := _words(row)) and all(map(TOTAL.fullmatch, words))


def _shares_values(rows: list[Row], others: list[Row]) -> bool:
    cells = {(key, text) for row in rows for key, cell in row.items() if (text := as_text(cell))}
    return any((key, as_text(cell)) in cells for row in others for key, cell in row.items())


def clear_footnotes(flags: dict[str, list[Any]], texts: list[str]) -> None:
    """Empty the 0/1 cells of a row that has no text and holds sums or units instead."""
    for row in (row for row, text in enumerate(texts) if not text):
        if any(flag(cells[row]) is None for cells in flags.values()):
            for cells in flags.values():
                cells[row] = ""


def sort_rows(
    table: Table,
    rows: list[Row],
    data: Dataset,
    found: Judgements,
    meaning: BlankLabels | None,
    notes: list[str],
) -> tuple[Sequence[int], list[int]]:
    """The numbers of the rows to learn from, and of those that are not labelled yet."""
    texts = data.texts
    _continue_texts(rows, data)
    kept = _with_text(data, notes)
    pending = [row for row in [*found.pending, *_clear_placeholders(data, notes)] if texts[row]]
    silent = {*found.blank, *pending}
    bare = [row for row in kept if not data.labels[row] and row not in silent]
    pending += _untouched(data, bare, found, meaning or table.hints.blank_labels, notes)
    if blank := [row for row in found.blank if texts[row]]:
        meaning, finished = meaning or table.hints.blank_labels, table.hints.finished
        if meaning:
            waiting, why = blank * (meaning == "unlabelled"), ""
        elif finished:
            waiting = [row for row in blank if not as_text(rows[row].get(finished))]
            why = f"by {finished!r}"
        else:
            waiting, why = unlabelled_rows(texts, data.labels, blank, explicit=len(bare))
        if len(waiting) < len(blank):
            notes.append(f"blank rows taken to have no label: {len(blank) - len(waiting):,}")
        if waiting:
            notes.append(f"blank rows taken as not labelled yet: {len(waiting):,}")
        notes[-1] += f" ({why}; --blank-labels decides otherwise)" if why else ""
    else:
        waiting = []
    if pending:
        notes.append(f"rows not labelled yet: {len(pending):,}")
    if skipped := {*pending, *waiting}:
        kept = [row for row in kept if row not in skipped]
    if data.unjudged and (cells := sum(len(data.unjudged[row]) for row in kept)):
        notes.append(f"cells not judged: {cells:,}")
    else:
        data.unjudged = None
    return kept, sorted(skipped)


def _clear_placeholders(data: Dataset, notes: list[str]) -> list[int]:
    rows = placeholder_rows(data.texts, data.labels)
    for mark in sorted({data.labels[row][0] for row in rows}):
        notes.append(f"{mark!r} taken as not labelled yet (if it is a label, rename it)")
    for row in rows:
        data.labels[row] = ()
    return rows


def _continue_texts(rows: list[Row], data: Dataset) -> None:
    """Where a text's further labels each have a row below it, give those rows the text."""
    texts, labels = data.texts, data.labels
    further = [row for row, text in enumerate(texts) if row and not text and labels[row]]
    if len(further) < max(5, len(texts) / 10) or max(map(len, labels)) > 1:
        return
    # A row with an id of its own, or with the label of the row above, has just lost its text.
    for row in further:
        own = [c for key, c in rows[row].items() if as_text(c) and c != rows[row - 1].get(key)]
        if len(own) != 1 or labels[row] == labels[row - 1]:
            return
    for row in further:
        texts[row] = texts[row - 1]
        rows[row].update({key: c for key, c in rows[row - 1].items() if rows[row].get(key) == ""})


def _untouched(
    data: Dataset, bare: list[int], found: Judgements, meaning: BlankLabels | None, notes: list[str]
) -> list[int]:
    """Checkboxes start as noes, so a long run of noes may be work still to do."""
    if meaning == "none" or not bare or not (run := untouched_rows(data.texts, data.labels, bare)):
        return []
    seen = f"{len(run):,} rows in a run have no label, yet read like the labelled ones"
    if found.asked is None:  # an empty list is explicit
        notes.append(f"{seen} (write ? in those that are not labelled yet)")
        return []
    if not meaning:
        raise InputError(
            f"{seen}. Pass --blank-labels none if their noes are meant, "
            "or --blank-labels unlabelled if they are still to be labelled"
        )
    return run


def _with_text(data: Dataset, notes: list[str]) -> Sequence[int]:
    """All rows but those of sums or units: they have no text, and no label that a text has."""
    texts, labels = data.texts, data.labels
    if all(texts):
        return range(len(texts))
    real = set().union(*set(compress(labels, texts)))
    rows = [row for row, names in enumerate(labels) if texts[row] or real.intersection(names)]
    counts = {
        "rows skipped for having no text": len(texts) - len(rows),
        "rows with labels and an empty text": sum(not texts[row] for row in rows),
    }
    notes += [f"{what}: {count:,}" for what, count in counts.items() if count]
    return rows


def mend_slips(data: Dataset, notes: list[str]) -> None:
    """Take a rare "Billing" or "billing." for the usual "billing". Autocorrect makes these."""
    spellings = defaultdict(list)
    for name in data.classes:
        spellings[name.casefold().rstrip(".。")].append(name)
    groups = [names for names in spellings.values() if len(names) > 1]
    counts = Counter(chain.from_iterable(data.labels) if groups else ())
    slips = _ids_as_decimals(data.classes)
    for names in groups:
        usual = max(names, key=counts.__getitem__)
        slips |= {name: usual for name in names if 0 < 5 * counts[name] <= counts[usual]}
    if not slips:
        return

    data.labels = [tuple(dict.fromkeys(slips.get(n, n) for n in own)) for own in data.labels]
    if data.unjudged:
        pairs = zip(data.unjudged, data.labels, strict=True)
        data.unjudged = [tuple(n for n in own if n not in (*slips, *yes)) for own, yes in pairs]
    notes += [f"{slip!r} read as {usual!r}" for slip, usual in islice(slips.items(), 5)]


def _ids_as_decimals(names: Sequence[str]) -> dict[str, str]:
    """pandas writes the id 1 as "1.0" if its column has a blank, so joined files may have both."""
    ids = {name: found[1] for name in names if (found := WHOLE_NUMBER.fullmatch(name))}
    if len(ids) < len(names) or len(set(ids.values())) == len(ids):
        return {}
    return {name: plain for name, plain in ids.items() if name != plain}


def merge_rows(data: Dataset, merge: bool | None, notes: list[str]) -> list[int] | None:
    """If the file has one row per text and label: each text's first row, given all its labels."""
    texts, labels, unjudged = data.texts, data.labels, data.unjudged
    if not (_has_a_row_per_label(data, notes) if merge is None else merge):
        return None
    first: dict[str, int] = {}
    for row, text in enumerate(texts):
        if (target := first.setdefault(text, row)) != row:
            labels[target] = tuple(dict.fromkeys(labels[target] + labels[row]))
            if unjudged:
                unjudged[target] = tuple(n for n in unjudged[target] if n in unjudged[row])
    notes.append(
        f"merged from {len(texts):,} rows of one text and label (--no-merge-rows keeps them)"
    )
    return list(first.values())


def check_verdicts(table: Table, rows: list[Row], texts: list[str], labels: list[str]) -> None:
    """In a file with a row per text and label, a 0/1 column may say which of them apply."""
    for column in table.columns:
        if column not in labels and holds_flags(row.get(column) for row in table.head):
            cells = {
                (text, as_text(row.get(column))) for text, row in zip(texts, rows, strict=True)
            }
            if len(cells) > len(set(texts)):
                raise InputError(
                    f"{table.name} has a row for each text and label, and {column!r} may say "
                    "whether the label applies. If so, remove the rows where it does not. "
                    "Otherwise pass --merge-rows."
                )


def _has_a_row_per_label(data: Dataset, notes: list[str]) -> bool:
    texts, labels = data.texts, data.labels
    # With features, one text may rightly have other labels in another row.
    if data.features or max(map(len, labels)) > 1 or (distinct := len(set(texts))) == len(texts):
        return False
    pairs = set(zip(texts, labels, strict=True))
    several = sum(count > 1 for count in Counter(text for text, _ in pairs).values())
    # In a file with one label per text, disagreement is rare, and rarer than plain repeats.
    if several >= max(2, 0.05 * distinct, len(texts) - len(pairs)):
        return True
    if several:
        notes.append(f"texts repeated with another label: {several:,} (--merge-rows joins them)")
    return False
