"""A folder with one subfolder per class and one file per text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mlclf.data.files import read_text
from mlclf.data.table import Row
from mlclf.errors import InputError

CLUTTER = re.compile(r"(^|/)(\.|__MACOSX|Thumbs\.db|desktop\.ini)")


def folder_rows(folder: Path, encoding: str | None) -> Iterator[Row]:
    """Each file is a text, and the folder that holds it is its label."""
    paths = (
        (Path(parent) / file).relative_to(folder)
        for parent, _, files in os.walk(folder, followlinks=True)
        for file in files
    )
    files = sorted(path.as_posix() for path in paths if not CLUTTER.search(path.as_posix()))
    # Loose files beside the class folders are notes, such as a README.
    for file in [file for file in files if "/" in file] or files:
        try:
            name = os.fsencode(file).decode()  # the same under any locale
        except UnicodeError:
            raise InputError(f"The name {file!a} in {folder} is not UTF-8. Rename it.") from None
        row: Row = {"file": name, "text": read_text(folder / file, encoding)}
        yield row | {"labels": [name.rpartition("/")[0]]} if "/" in name else row
