"""Writing a file so that it is either the old one or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mlclf.errors import InputError


@contextmanager
def atomic_write(path: Path | str, inputs: Iterable[Path | str] = ()) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` once the block ends without an error.

    `inputs` are the files being read, which `path` must not be.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        with target.open("wb") as file:
            yield file
        return
    if target.exists() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise InputError(f"{path} is also the input. Name another file to write.")
    target = target.resolve()  # through a link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with draft.open("xb", buffering=2**18) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
