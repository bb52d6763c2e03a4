"""Writing files so that they are either the old ones or the whole new ones."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from mlclf.errors import InputError


def check_output(
    path: Path | str | None, suffixes: Collection[str] = (), inputs: Iterable[Path | str] = ()
) -> None:
    """Refuse an output that cannot be written, or that would destroy a file. Call it before work.

    An existing file is replaced only if its name ends in one of `suffixes`, such as ".html" or
    ".csv.gz"; with none given, any name will do. `inputs` are the files and folders being read,
    and no file of theirs is replaced. None and "-" are standard output.
    """
    if path is None or str(path) == "-":
        return
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if target.exists() and not target.is_file():  # a pipe or a device
        return
    target = target.resolve()
    if target.exists():
        _check_replaceable(path, target, suffixes, inputs)
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {folder} is read-only.")


def _check_replaceable(
    path: Path | str, target: Path, suffixes: Collection[str], inputs: Iterable[Path | str]
) -> None:
    for source in filter(Path.exists, map(Path, inputs)):
        if target.samefile(source):
            raise InputError(f"{path} is also the input. Name another file to write.")
        if source.resolve() in target.parents:
            raise InputError(f"{path} is part of the input {source}. Name another file to write.")
    if suffixes and not target.name.lower().endswith(tuple(suffixes)):
        raise InputError(
            f"{path} exists and is another kind of file. "
            f"Name a new file, or one that ends in {' or '.join(list(suffixes)[:5])}."
        )
    # The mode is asked too, since access() lets the superuser write anything.
    if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"{path} is read-only. Name another file to write.")


@contextmanager
def atomic_write(path: Path | str, inputs: Iterable[Path | str] = ()) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` once the block ends without an error.

    `inputs` are the files being read, which `path` must not be.
    """
    target = Path(path)
    check_output(target, inputs=inputs)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        with target.open("wb") as file:
            yield file
        return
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
    except OSError as error:
        if error.errno and not error.filename:  # a failed write does not say which file
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(folder: Path, earlier: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files all move into `folder` once the block ends well.

    They take the place of their namesakes and of `earlier`. After an error, nothing has changed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", folder) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        new.mkdir()
        old.mkdir()
        yield new
        drafts = {folder / draft.name: draft for draft in new.iterdir()}
        # All the old files leave before a new one comes, so even a kill leaves no mixture.
        moves = [(path, old / path.name) for path in {*earlier, *drafts} if path.exists()]
        moves += [(draft, path) for path, draft in drafts.items()]
        for path in filter(Path.exists, drafts):
            shutil.copymode(path, drafts[path])
        with ExitStack() as undo:
            for source, target in moves:
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()
