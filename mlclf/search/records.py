"""The files that a search leaves beside its model."""

import csv
import io
import json
import platform
from collections.abc import Iterable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from mlclf.data import atomic_write
from mlclf.errors import InputError
from mlclf.evaluation.metrics import turned
from mlclf.inference import storage
from mlclf.reports.charts import FrontRow
from optimizers import Result, Step

FORMAT = 2
RUN, JOURNAL, REPORT = "run.json", "journal.jsonl", "report.html"
TRIALS, FITNESS, BEST = "trials.csv", "fitness.csv", "best.toml"
FRONT, FRONT_TABLE = "front", "front.csv"
_PACKAGES = "mlclf", "numpy", "scipy", "numba", "torch", "gensim", "jieba", "rjieba", "opencc"


def claim(folder: Path) -> None:
    """Refuse a folder where a search would write over files that no search wrote."""
    if read_run(folder):
        return
    for name in RUN, JOURNAL, REPORT, TRIALS, FITNESS, BEST, FRONT, FRONT_TABLE:
        if (folder / name).exists():
            raise InputError(f"A search would replace {folder / name}. Choose another folder.")


def read_run(folder: Path) -> dict[str, Any]:
    """The record of the last search in the folder; empty if there was none."""
    try:
        record = json.loads((folder / RUN).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and "mlclf_search" in record else {}


def request(record: dict[str, Any]) -> str:
    """What makes two runs the same search."""
    asked = [record["options"].get(key) for key in ("recipe", "max_size", "min_speed", "front")]
    parts = record["data"], record["model"], record["given"], asked
    return json.dumps(parts, sort_keys=True, default=str)


def write_run(folder: Path, record: dict[str, Any]) -> None:
    installed = {name: metadata.version(name) for name in _PACKAGES if find_spec(name)}
    versions = {"python": platform.python_version()} | installed
    record = {"mlclf_search": FORMAT, **record, "versions": versions}
    _write(folder / RUN, json.dumps(record, ensure_ascii=False, indent=1, default=str))


def write_best(folder: Path, settings: dict[str, Any]) -> None:
    known = {key: value for key, value in settings.items() if value is not None}
    _write(folder / BEST, tomli_w.dumps(msgspec.to_builtins(known)))


def write_fitness(folder: Path, history: Sequence[Step]) -> None:
    rows = ((iteration, *step) for iteration, step in enumerate(history, 1))
    _write_csv(folder / FITNESS, ["iteration", *Step._fields], rows)


def write_trials(folder: Path, result: Result, metric: str) -> None:
    names = list(dict.fromkeys(name for trial in result.trials for name in trial.params))
    names += [name for name in ("size", "speed") if any(name in t.data for t in result.trials)]
    rows = [
        [
            trial.number,
            trial.state,
            "" if trial.state == "failed" else turned(metric, 1 - trial.value),
            round(trial.seconds, 2),
            *((trial.params | trial.data).get(name) for name in names),
        ]
        for trial in sorted(result.trials, key=lambda trial: trial.number)
    ]
    _write_csv(folder / TRIALS, ["trial", "state", metric, "seconds", *names], rows)


def write_front(folder: Path, rows: Sequence[FrontRow], metric: str) -> None:
    """List these models, and remove those of an earlier front. Other files stay."""
    listed = {folder / row.folder for row in rows}
    for stale in set(folder.glob(f"{FRONT}/trial-*")) - listed:
        storage.remove(stale)
    if rows:
        _write_csv(folder / FRONT_TABLE, ["folder", metric, "bytes", "texts_per_second"], rows)
    else:
        (folder / FRONT_TABLE).unlink(missing_ok=True)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    _write(path, text.getvalue())


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
