"""Labelling many files, here or on the workers of a Dask scheduler.

A part is one input file. Its output appears in one step, under a name that is fixed beforehand. So
a part that runs twice still answers each row once, and a part whose output exists is finished.
"""

import hashlib
import logging
import secrets
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from os.path import commonpath
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock, Timeout

from mlclf.data import ReadOptions, atomic_write, check_output
from mlclf.data.read import open_texts
from mlclf.data.writers import ROW_SUFFIXES, check_rows_output
from mlclf.errors import InputError, import_extra
from mlclf.inference import storage
from mlclf.inference.predictions import write_predictions
from mlclf.progress import progress

log = logging.getLogger(__name__)

# Readers of a folder of parts pass over names that start with a dot.
_RECORD, _LOCK, _DRAFTS = ".mlclf-parts", ".mlclf-lock", ".mlclf-drafts"
_LOADING = threading.Lock()


class Part(NamedTuple):
    source: Path
    output: Path


class Outcome(NamedTuple):
    """Of a run. A part that an earlier run finished is skipped."""

    labelled: int
    skipped: int
    rows: int


@dataclass
class _Record:
    """What the outputs in a folder were made from."""

    job: str
    names: dict[str, str]  # each input's output
    stamps: dict[str, tuple[int, int]]  # each input's size and time


@dataclass(frozen=True)
class _Job:
    model: Path
    version: str  # of the model
    device: str
    options: ReadOptions
    top: int | None
    drafts: Path

    def label(self, part: Part) -> int:
        """Write a part's output, and return its number of rows."""
        if not self.drafts.is_dir():
            raise InputError(f"A worker cannot see {self.drafts.parent}. It must be shared.")
        with _LOADING:  # a worker's threads share one model
            model = _load(self.model, self.version, self.device)
        options = replace(self.options, remembered=model.layout)
        table, columns = open_texts(part.source, options)
        draft = self.drafts / f"{secrets.token_hex(6)}-{part.output.name}"
        rows = write_predictions(model, table, columns, draft, self.top)
        part.output.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(part.output)
        return rows


def predict_files(
    model: Path | str,
    files: Sequence[Path | str],
    folder: Path | str,
    cluster: Any = None,
    options: ReadOptions | None = None,
    top: int | None = None,
    file_format: str | None = None,
    device: str = "auto",
) -> Outcome:
    """Write one file of answers in `folder` for each of `files`, or of the tables in a folder.

    `cluster` is a scheduler's address or a `distributed.Client`. Its workers must see the model,
    the files and the folder at the same paths. One bad file does not stop the others.
    """
    model, folder, options = Path(model).resolve(), Path(folder).resolve(), options or ReadOptions()
    sources = _sources(files, folder)
    job = _Job(model, _version(model), device, options, top, folder / _DRAFTS)
    check_output(folder / _RECORD)
    with ExitStack() as stack:
        client = None if cluster is None else _connect(cluster, stack)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
        except Timeout:
            raise InputError(f"Another run is writing to {folder}.") from None
        parts = _plan(job, sources, folder, file_format)
        job.drafts.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, job.drafts, ignore_errors=True)  # with a dead worker's
        advance = stack.enter_context(progress("Labelling", len(parts)))
        rows, failures = 0, []
        for part, result in _here(job, parts) if client is None else _on(client, job, parts):
            if isinstance(result, int):
                rows += result
            else:
                failures.append(f"{part.source}: {result}")
            advance()
    if failures:
        summary = f"{len(failures):,} of {len(sources):,} files failed; run again to retry them."
        raise InputError("\n".join([summary, *sorted(failures)[:10]]))
    return Outcome(len(parts), len(sources) - len(parts), rows)


def _sources(files: Sequence[Path | str], folder: Path) -> list[Path]:
    sources = []
    for given in map(Path, files):
        path = given.resolve()
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no file {given}.")
        if folder.is_relative_to(path) or path.is_relative_to(folder):
            raise InputError(f"{given} and the output {folder} overlap. Name another folder.")
        found = [path] if path.is_file() else sorted(_tables_in(path))
        if not found:
            raise InputError(f"{given} holds no CSV, TSV, JSON lines, xlsx or Parquet file.")
        sources += found
    if not sources:
        raise InputError("Give the files to label.")
    return list(dict.fromkeys(sources))


def _tables_in(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(name[0] in "._" for name in path.relative_to(folder).parts)
        if path.is_file() and path.name.lower().endswith(ROW_SUFFIXES) and not hidden:
            yield path


def _plan(job: _Job, sources: list[Path], folder: Path, file_format: str | None) -> list[Part]:
    """The parts that are not finished, put on record."""
    asked = hashlib.sha256(repr((job.version, job.options, job.top, file_format)).encode())
    record = _read_record(folder, asked.hexdigest())
    root, parts, stale = Path(commonpath([path.parent for path in sources])), [], []
    owners = {name: source for source, name in record.names.items()}
    for source in sources:
        key, status = str(source), source.stat()
        if key not in record.names:
            name = record.names[key] = _output_name(source.relative_to(root), file_format)
            if owners.setdefault(name, key) != key:
                raise InputError(f"{owners[name]} and {source} would both be written to {name}.")
            if (folder / name).exists():
                raise InputError(f"{folder / name} is not from this job. Name another folder.")
        part, stamp = Part(source, folder / record.names[key]), (status.st_size, status.st_mtime_ns)
        if record.stamps.get(key, stamp) != stamp:
            stale.append(part.output)
        elif part.output.exists():
            continue
        check_rows_output(part.output)
        record.stamps[key] = stamp
        parts.append(part)
    for output in stale:  # before the record changes, or they would pass for finished
        output.unlink(missing_ok=True)
    with atomic_write(folder / _RECORD) as file:
        file.write(msgspec.json.encode(record))
    return parts


def _read_record(folder: Path, job: str) -> _Record:
    if not (folder / _RECORD).exists():
        return _Record(job, {}, {})
    try:
        record = msgspec.json.decode((folder / _RECORD).read_bytes(), type=_Record)
    except msgspec.DecodeError:
        raise InputError(f"{folder / _RECORD} is damaged. Name another folder.") from None
    if record.job == job:
        return record
    if any((folder / name).exists() for name in record.names.values()):
        raise InputError(
            f"{folder} holds the answers of another model, or of other options. "
            "Name another folder."
        )
    return _Record(job, {}, {})


def _output_name(source: Path, file_format: str | None) -> str:
    suffix = next((s for s in ROW_SUFFIXES if source.name.lower().endswith(s)), None)
    if suffix is None:
        return f"{source.with_suffix('')}.{file_format or 'jsonl'}"
    return f"{str(source)[: -len(suffix)]}.{file_format}" if file_format else str(source)


def _version(model: Path) -> str:
    """A hash of the model's files."""
    digest = hashlib.sha256()
    for path in sorted(storage.files(model)):
        if not path.is_file():
            raise InputError(f"There is no model in {model}: {path.name} is missing.")
        digest.update(path.read_bytes())
    return digest.hexdigest()


@lru_cache(maxsize=1)
def _load(folder: Path, version: str, device: str) -> Any:
    model, _ = storage.load(folder, device)
    if _version(folder) != version:
        raise InputError(f"The model in {folder} has changed since the job began.")
    return model


def _connect(cluster: Any, stack: ExitStack) -> Any:
    distributed = import_extra("distributed", "dask")
    if isinstance(cluster, distributed.Client):
        return cluster
    try:
        return stack.enter_context(distributed.Client(cluster, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from error


def _here(job: _Job, parts: list[Part]) -> Iterator[tuple[Part, int | Exception]]:
    for part in parts:
        try:
            yield part, job.label(part)
        except (InputError, OSError) as error:
            yield part, error


def _on(client: Any, job: _Job, parts: list[Part]) -> Iterator[tuple[Part, int | Exception]]:
    """Dask runs a lost worker's parts again elsewhere."""
    from distributed import KilledWorker, as_completed

    if parts and not client.nthreads():
        log.info("The scheduler has no workers yet. Waiting for one.")
    largest_first = sorted(parts, key=lambda part: -part.source.stat().st_size)
    futures = dict(
        zip(client.map(job.label, largest_first, pure=False), largest_first, strict=True)
    )
    for future in as_completed(futures, loop=client.loop):
        part = futures.pop(future)  # a result that is still held is computed again if it is lost
        try:
            yield part, future.result()
        except (InputError, OSError, KilledWorker) as error:
            yield part, error
