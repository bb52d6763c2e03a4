"""Which columns hold the text, and which the labels.

The user's word comes first, then a model's memory, then what the exporting tool is known to
write. Otherwise a usual name proposes a column, and its content has to agree.
"""

import logging
from collections.abc import Collection, Sequence
from itertools import takewhile

from mlclf.data import names
from mlclf.data.content import Content
from mlclf.data.flags import holds_flags
from mlclf.data.labels import as_text, clean_labels, printable
from mlclf.data.nested import as_objects
from mlclf.data.options import Layout, ReadOptions
from mlclf.data.table import FEW, Row, Table, column_values
from mlclf.errors import InputError

log = logging.getLogger(__name__)


class NoLabelsError(InputError):
    """No column of a table could hold labels."""


def asked_columns(table: Table, asked: Sequence[str]) -> list[str]:
    """The columns that a user names. A name that the header repeats means all of them."""
    found = []
    for wanted in asked:
        if column := names.locate(wanted, table.columns):
            found += [column] if wanted.isdigit() else names.namesakes(column, table.columns)
        elif _reaches(table, wanted):
            found.append(wanted)
        elif "," in wanted:
            found += asked_columns(table, wanted.split(","))
        else:
            raise InputError(f"{table.name} has no column {wanted!r}. {_listing(table)}")
    return list(dict.fromkeys(found))


def has_column(table: Table, wanted: str) -> bool:
    return bool(names.locate(wanted, table.columns)) or _reaches(table, wanted)


def feature_columns(table: Table, options: ReadOptions) -> dict[str, str]:
    """Each feature's column: those that a model remembers, and any others that are asked for."""
    remembered = options.remembered.feature_columns if options.remembered else ()
    found = {name: column for name in remembered if (column := _find(table, name))}
    if missing := [name for name in remembered if name not in found]:
        raise InputError(
            f"{table.name} lacks {quoted(missing)}, which the model uses beside the text. "
            f"Add it, with blank cells where it is not known. {_listing(table)}"
        )
    asked = asked_columns(table, options.feature_columns)
    return found | {column: column for column in asked if column not in found.values()}


def text_columns(table: Table, options: ReadOptions, taken: Collection[str | None]) -> list[str]:
    """The text's columns, none of them `taken`. A title is joined to its body."""
    if options.text_columns:
        return asked_columns(table, options.text_columns)
    free = _free(table, [*taken, *table.hints.labels])
    return (
        _remembered_texts(table, options.remembered or Layout(), free)
        or [column for column in table.hints.texts if column in free]
        or _named_texts(table, free)
        or _wordiest(table, free)
    )


def label_columns(
    table: Table, rows: Sequence[Row], options: ReadOptions, taken: Collection[str | None]
) -> list[str]:
    """The labels' columns, when the user has named none."""
    free = [column for column in _free(table, taken) if _key(table, column) not in names.ID]
    if table.named:
        free = [c for c in free if c != names.unnamed(table.columns.index(c))]
    if found := _remembered_labels(table, rows, options, free):
        return found
    if hinted := [column for column in table.hints.labels if column not in taken]:
        return _hinted_labels(table, rows, hinted, free)
    flags = flag_columns(rows, free) if options.flags_are_labels else []
    return _evident_labels(table, rows, free) or flags or _only_other_column(table, free)


def quoted(columns: Sequence[str]) -> str:
    return " + ".join(map(repr, columns[:8])) + (" + ..." if len(columns) > 8 else "")


def _free(table: Table, taken: Collection[str | None]) -> list[str]:
    return [c for c in table.columns if c not in taken and c not in table.hints.ignored]


def _key(table: Table, column: str) -> str:
    """`predict` keeps an input's "labels" as "input_labels", beside its own."""
    own = column.removeprefix("input_")
    return names.key(own if own in table.hints.ignored else column)


def _reaches(table: Table, path: str) -> bool:
    return any(value not in (None, []) for value in column_values(table.head, path))


def _find(table: Table, name: str) -> str | None:
    """The column that goes by a remembered name."""
    free = _free(table, ())
    if name in free or (name not in table.columns and "." in name and _reaches(table, name)):
        return name
    return next((column for column in free if _key(table, column) == names.key(name)), None)


def _remembered_texts(table: Table, layout: Layout, free: list[str]) -> list[str]:
    found = {name: _find(table, name) for name in layout.text_columns}
    columns = [column for column in found.values() if column]
    if not (columns and table.named):
        # Without a header a column is known only by its place, so the content must agree.
        whole = columns and len(columns) == len(found)
        wordiest = whole and max(free, key=lambda c: Content(table, c).wording, default=None)
        return columns if wordiest in columns else []
    if missing := [name for name, column in found.items() if not column]:
        raise InputError(
            f"{table.name} lacks {quoted(missing)}: the model's texts are "
            f"{quoted(layout.text_columns)}. Add what is missing, or choose with --text-column."
        )
    return columns


def _named_texts(table: Table, free: list[str]) -> list[str]:
    """The best-named column whose content agrees, after its title."""
    tiers = [[c for c in free if _key(table, c) in usual] for usual in names.TEXT]
    titles = [column for column in free if _is_title(table, column, free)][:1]
    for tier in tiers:
        bodies = [column for column in tier if Content(table, column).could_be_text]
        if {names.key(column) for column in bodies} == {"summary", "description"}:
            return titles + sorted(bodies, key=names.key, reverse=True)
        if len(bodies) > 1:
            raise _in_doubt(table, "text", bodies)
        if bodies:
            return titles + bodies
    # A named column that is sparse or says little is still the text, if no other is.
    others = [c for c in free if _key(table, c) not in names.KNOWN and c not in titles]
    poor = next(filter(None, tiers), [])
    least = Content(table, titles[0]).wording if titles else 0
    contents = (Content(table, column) for column in others)
    if (poor or titles) and any(c.is_prose and c.wording > least for c in contents):
        return titles + _wordiest(table, others)
    if titles:
        return titles + [column for column in poor if Content(table, column).has_words][:1]
    if len(poor) > 1:
        raise _in_doubt(table, "text", poor)
    return poor


def _is_title(table: Table, column: str, free: list[str]) -> bool:
    key = _key(table, column)
    if key not in names.SUBJECT:
        return key in names.TITLE and not holds_flags(column_values(table.head, column))
    # A subject may be a school's or a library's, and then it is the label.
    content = Content(table, column)
    tiers = names.LABELS[:2] if key in names.KNOWN else names.LABELS
    labels_elsewhere = any(names.stem(other) in usual for other in free for usual in tiers)
    labels_elsewhere = labels_elsewhere or len(flag_columns(table.head, free)) > 1
    return content.has_words and (labels_elsewhere or content.is_prose or not content.is_names)


def _wordiest(table: Table, free: list[str]) -> list[str]:
    # With a header, a column named as labels or ids is not the text, whatever is missing.
    contents = {c: Content(table, c) for c in free if _key(table, c) not in names.KNOWN}
    if len(table.columns) > 2:
        contents = {column: content for column, content in contents.items() if not content.is_ids}
    most = max((content.wording for content in contents.values()), default=0)
    wordy = [column for column, content in contents.items() if 1.5 * content.wording > most]
    if len(wordy) == 1 and names.REPLY.search(names.key(wordy[0])):
        prose = [c for c, content in contents.items() if content.is_prose and not content.is_names]
        wordy = list(dict.fromkeys(prose + wordy))
    if len(wordy) == 1 or len(table.columns) == len(contents) == 1:
        return wordy or free
    raise _in_doubt(table, "text", wordy)


def _remembered_labels(
    table: Table, rows: Sequence[Row], options: ReadOptions, free: list[str]
) -> list[str]:
    layout = options.remembered or Layout()
    found = [column for name in layout.label_columns if (column := _find(table, name))]
    if not found or any(column in table.columns and column not in free for column in found):
        return []
    if table.hints.labels and set(found) <= set(table.columns) and not _filled(rows, found):
        return []
    if options.flags_are_labels and flag_columns(rows, found) == found:
        return flag_columns(rows, free)
    if len(layout.label_columns) > 1 and holds_flags(column_values(rows, found[0])):
        if unused := [c for c in flag_columns(rows, free) if c not in found]:
            log.info(f"The model has no label {quoted(unused)}. To read it, use --label-column.")
        return found
    if not table.named:
        return found if all(Content(table, column).is_names for column in found) else []
    if len({names.stem(name) for name in layout.label_columns}) > 1:
        return found if len(found) == len(layout.label_columns) else []
    # A file has as many of "label1", "label2" and so on as its rows need.
    repeats = names.namesakes(found[0], free)
    if len(layout.label_columns) > 1:
        repeats = [column for column in free if names.stem(column) == names.stem(found[0])]
    return repeats + _run_on(table, rows, repeats[-1])


def _hinted_labels(
    table: Table, rows: Sequence[Row], hinted: list[str], free: list[str]
) -> list[str]:
    """The one of a tool's questions that holds the labels."""
    if len(hinted) > 1:
        hinted = [column for column in hinted if _could_rival(table, column)]
    if hinted and table.hints.ignored.issuperset(hinted):  # a model's answers yield to the truth
        return _evident_labels(table, rows, _filled(rows, free)) or hinted
    if len(hinted) != 1:
        raise _in_doubt(table, "label", hinted)
    columns = names.namesakes(hinted[0], table.columns)
    return columns + _run_on(table, rows, columns[-1])


def _evident_labels(table: Table, rows: Sequence[Row], free: list[str]) -> list[str]:
    """Columns with a label's name, or 0/1 columns, where nothing else fits as well."""
    *sure, likely = ([c for c in free if names.stem(_key(table, c)) in s] for s in names.LABELS)
    for tier in sure:
        columns = _agreeing(table, tier)
        if tier and len({names.stem(column) for column in columns}) != 1:
            raise _in_doubt(table, "label", columns or _rivals(table, free))
        if tier and _filled(rows, likely) and _is_constant(table, columns):
            raise _in_doubt(table, "label", columns + likely)
        if tier:
            return _leaves(table, columns) + _run_on(table, rows, columns[-1])
    if len(options := [c for c in free if _repeats_its_name(table, c)]) > 1:
        return options
    flags = flag_columns(rows, free)
    similar = [column for column in free if names.LABEL_ENDING.fullmatch(names.stem(column))]
    likely = _agreeing(table, likely) or _agreeing(table, similar)
    if len(flags) > 1:
        others = [column for column in free if column not in flags]
        if rivals := [c for c in _filled(rows, others) if c in likely] or _rivals(table, others):
            raise _in_doubt(table, "label", [*rivals, f"the 0/1 columns {quoted(flags)}"])
        return flags
    likely = _filled(rows, likely) or likely
    if len({names.stem(column) for column in likely}) > 1:
        raise _in_doubt(table, "label", likely)
    if likely:
        return _leaves(table, likely) + _run_on(table, rows, likely[-1])
    nested = [key for column in free for key in _keys(table, column) if _names_labels(key)]
    return nested if len(nested) == 1 else []


def _only_other_column(table: Table, free: list[str]) -> list[str]:
    """An unfamiliar name is trusted only for the one column beside the text."""
    if table.hints.finished:  # a labelling tool's export surely has labels
        free = [column for column in free if _could_rival(table, column)] or free
    undated = [column for column in free if not Content(table, column).is_dates]
    if names.METADATA.isdisjoint(map(names.key, undated)):
        free = undated
    contents = {column: Content(table, column) for column in free}
    rest = [column for column, content in contents.items() if content.filled]
    if len(rest) > 1 or len(table.head) >= FEW:
        rest = [column for column in rest if not contents[column].is_ids]
    if len(rest) == 1 and (not table.named or len(free) == 1) and contents[rest[0]].is_names:
        return rest
    raise _in_doubt(table, "label", _rivals(table, free))


def _agreeing(table: Table, columns: list[str]) -> list[str]:
    return [column for column in columns if Content(table, column).could_be_labels]


def _is_constant(table: Table, columns: list[str]) -> bool:
    cells = [cell for column in columns for cell in Content(table, column).cells]
    return len(cells) >= FEW and len(set(cells)) == 1


def _filled(rows: Sequence[Row], columns: list[str]) -> list[str]:
    return [c for c in columns if any(as_text(row.get(c)).strip() for row in rows)]


def flag_columns(rows: Sequence[Row], columns: list[str]) -> list[str]:
    columns = [column for column in columns if names.key(column) not in names.BOOKKEEPING]
    return [column for column in columns if holds_flags(row.get(column) for row in rows)]


def _repeats_its_name(table: Table, column: str) -> bool:
    """Survey tools give each option a column, which holds the option where it was chosen."""
    return set(Content(table, column).filled) == {column}


def _could_rival(table: Table, column: str) -> bool:
    content = Content(table, column)
    if names.key(column) in names.METADATA | names.ID or len(set(content.filled)) < 2:
        return False
    return content.is_names and (content.nested or content.has_words)


def _rivals(table: Table, columns: list[str]) -> list[str]:
    """The columns that hold what could be labels, whatever they are called."""
    return [c for c in columns if len(table.head) >= FEW and _could_rival(table, c)]


def _keys(table: Table, column: str) -> list[str]:
    """The paths into a column of lists of objects, unless these mark spans of the text."""
    cells = column_values(table.head, column)
    keys = {key: None for cell in cells for item in as_objects(cell) for key in item}
    return [] if any(key.startswith("start") for key in keys) else [f"{column}.{k}" for k in keys]


def _names_labels(path: str) -> bool:
    return any(names.key(path.rpartition(".")[2]) in usual for usual in names.LABELS)


def _leaves(table: Table, columns: list[str]) -> list[str]:
    """The columns, or the name inside each object if they hold objects such as {"name": "a"}."""
    paths = [path for column in columns for path in _keys(table, column) if path.endswith(".name")]
    return paths if len(paths) == len(columns) else columns


def _run_on(table: Table, rows: Sequence[Row], column: str) -> list[str]:
    """The nameless columns after a label column, where people type a row's further labels."""
    if column not in table.columns:
        return []
    after = list(enumerate(table.columns))[table.columns.index(column) + 1 :]
    nameless = [c for _, c in takewhile(lambda pair: pair[1] == names.unnamed(pair[0]), after)]
    if not nameless:
        return []
    first, second = (set(clean_labels(column_values(rows, c))) for c in (column, nameless[0]))
    return nameless if first & second else []


def _listing(table: Table) -> str:
    shown = ", ".join(table.columns[:30]) + (", ..." if len(table.columns) > 30 else "")
    return f"Read as {table.form}, its columns are: {printable(shown)}."


def _in_doubt(table: Table, role: str, candidates: Sequence[str]) -> InputError:
    cause = f"could be {printable(' or '.join(candidates))}" if candidates else "was not found"
    return (InputError if candidates or role != "label" else NoLabelsError)(
        f"{table.name}: the {role} column {cause}. {_listing(table)} "
        f"Give its name or number with --{role}-column."
    )
