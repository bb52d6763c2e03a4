"""Settings that list words, given as such or as a file with one entry a line."""

import os
import re
from typing import Annotated, Any

from mlclf.settings import Parsed
from mlclf.text.scripts import HAN

# jieba's parts of speech
_TAG = (
    "(?:[a-z]|a[dgn]|d[fg]|eng|m[gq]|n[grstwz]|nrfg|nrt|r[grz]|tg|u[dgjlvz]|v[dginq]|xc|zg"
    "|PER|LOC|ORG|TIME)"
)
_JIEBA_ENTRY = rf"(.+?)(?:\s+\d+(?:\s+[A-Za-z_]+)?|\s+{_TAG})?"


def read_words(path: str | os.PathLike[str]) -> list[str]:
    """A file's entries. The counts and tags of a jieba dictionary are no part of them."""
    from mlclf.data import read_lines  # a stored model holds the words, and needs no reader

    lines = [line.partition("\t")[0].rstrip() for line in read_lines(os.fspath(path))]
    if not _is_jieba_dictionary(lines):
        return lines
    return [re.sub(f"^{_JIEBA_ENTRY}$", r"\1", line) for line in lines]


def _is_jieba_dictionary(lines: list[str]) -> bool:
    """One line cannot tell, since `Windows 10` and `维生素 c` are entries too."""
    if any(re.search(rf"\s\d+\s+(?=\w\w|n){_TAG}$", line) for line in lines):
        return True
    annotated = re.compile(rf"[{HAN}](?:\s+\d+(?:\s+[A-Za-z_]+)?|\s+{_TAG})$")
    return 2 * sum(bool(annotated.search(line)) for line in lines) >= len(lines)


def _words(value: Any) -> Any:
    return read_words(value) if isinstance(value, str | os.PathLike) else value


Words = Annotated[tuple[str, ...], Parsed(_words)]
