"""Resuming from the journal in a search's folder, whichever release began it."""

import ast
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from mlclf.data import atomic_write, stratified_split
from mlclf.search.job import Job
from mlclf.search.spaces import Space
from optimizers import Choice, Integer, Real


class Journal(NamedTuple):
    path: Path
    fingerprint: str


def fingerprint(job: Job, data_hash: str) -> str:
    """Of what must stay the same for a journal's trials to count."""
    request = data_hash, job.model, job.seed, sorted(job.pinned.items())
    limits = (job.options.limits, job.options.front) * job.options.constrained
    return hashlib.sha256(repr(request + limits).encode()).hexdigest()


def space_in(journal: Path) -> Space | None:
    """The space that a search began in. It goes on there, whatever the model's space is now."""
    try:
        rows = _read(journal)[0]["space"]
        return {name: _dimension(*described) for name, *described in rows}
    except (OSError, ValueError, LookupError, TypeError, SyntaxError):
        return None  # there is none, or `optimizers` will say what is wrong with it


def migrate(journal: Path, job: Job, data_hash: str) -> None:
    """Give a journal of search format 1 today's fingerprint, if it is of this very search."""
    if space_in(journal) is None:
        return
    header, trials = _read(journal)
    if header.get("fingerprint") == fingerprint(job, _format_1_hash(job)):
        header["fingerprint"] = fingerprint(job, data_hash)
        with atomic_write(journal) as file:
            file.write(json.dumps(header).encode() + b"\n" + trials)


def _read(journal: Path) -> tuple[dict[str, Any], bytes]:
    header, _, trials = journal.read_bytes().partition(b"\n")
    return json.loads(header), trials


def _dimension(kind: str, *arguments: Any) -> Real | Choice:
    if kind in ("choice", "ordered"):
        return Choice(map(ast.literal_eval, arguments), ordered=kind == "ordered")
    return {"real": Real, "integer": Integer}[kind](*arguments)


def _format_1_hash(job: Job) -> str:
    """Format 1 hashed the rows on each side of its own split, which went by the raw texts."""
    parts = [job.task.train, job.validation.held_out]
    if job.validation.split_off:
        texts, truth = job.task.train.corpus.texts, job.task.train.targets.truth
        rows, labels = truth.shape
        wanted = min(max(rows / 10, 600), 10_000, max(4_000_000 / labels, 1000))
        sides = stratified_split(texts, truth, min(wanted / rows, 0.2), job.seed)
        parts = [job.task.train.take(side) for side in sides]
    digest = hashlib.sha256(repr(job.task.taxonomy.names).encode())
    for corpus, targets in parts:
        truth = targets.truth.sorted_indices()
        digest.update("\0".join(corpus.texts).encode(errors="surrogatepass"))
        digest.update(repr((truth.indptr.tolist(), truth.indices.tolist())).encode())
    return digest.hexdigest()
