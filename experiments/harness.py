"""What the studies and benchmarks share: data sets, peers, a ledger of results, and tables."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mlclf
from mlclf.data import Dataset, read_dataset

DATA = Path(os.environ.get("MLCLF_DATA", "data"))
RUNS = Path("runs")
FIGURES = "micro_f1", "macro_f1", "jaccard", "hamming_loss", "precision_at_1"


class Splits(NamedTuple):
    train: Dataset
    dev: Dataset | None
    test: Dataset

    @property
    def validation(self) -> tuple[list[str], list[tuple[str, ...]]] | None:
        return None if self.dev is None else (self.dev.texts, self.dev.labels)

    def shrunk(self, rows: int, seed: int = 0) -> "Splits":
        """With only so many training rows, drawn at random, and no dev file."""
        drawn = np.random.default_rng(seed).permutation(len(self.train))[:rows]
        return Splits(self.train.take(drawn), None, self.test)


def load(name: str) -> Splits:
    files = [DATA / name / f"{part}.jsonl.gz" for part in Splits._fields]
    if not files[0].exists():
        sys.exit(f"{files[0]} is missing. Run `make data`, or point MLCLF_DATA at the data sets.")
    dev = read_dataset(files[1]) if files[1].exists() else None
    return Splits(read_dataset(files[0]), dev, read_dataset(files[2]))


def present(names: Iterable[str]) -> list[str]:
    """Those of the data sets that are at hand."""
    return [name for name in names if (DATA / name).is_dir()]


def peer(name: str, folder: Path, rows: int | None = None) -> dict[str, Any]:
    """A peer's figures, measured now in a process of its own, on all the rows or so many."""
    script = os.environ.get("MLCLF_FEW_SHOT_PEERS" if rows else "MLCLF_PEERS")
    program = [script] if script else ["-m", "experiments.peers"]
    command = [sys.executable, *program, name, str(folder), *([str(rows)] if rows else [])]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def measure(splits: Splits, model: str = "text-cnnm", **settings: Any) -> dict[str, Any]:
    """Test figures, and times from raw text, after a warm-up on 300 rows."""
    few = splits.shrunk(300).train
    mlclf.make_classifier(model, **settings).fit(few.texts, few.labels).predict(few.texts)
    classifier, train = mlclf.make_classifier(model, **settings), splits.train
    seconds, _ = timed(lambda: classifier.fit(train.texts, train.labels, splits.validation))
    return {"train_seconds": seconds} | judge(classifier, splits)


def judge(classifier: mlclf.TextClassifier, splits: Splits) -> dict[str, Any]:
    """Macro-F1 and Hamming loss count the labels of every split, as the peers' do."""
    test = splits.test
    seconds, _ = timed(lambda: classifier.predict(test.texts))
    figures = mlclf.evaluate(classifier, test.texts, test.labels)
    labels = {label for part in splits if part is not None for label in part.classes}
    for name in "macro_f1", "hamming_loss":
        figures[name] *= len(figures["per_label"]) / len(labels)
    return {name: figures[name] for name in FIGURES} | {"texts_per_second": len(test) / seconds}


class Ledger:
    """Results by key, in a file of JSON lines, so that a stopped run goes on where it was."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        *whole, torn = text.split("\n")
        if torn:
            path.write_text(text.removesuffix(torn), encoding="utf-8")
        self._results = {tuple(key): result for key, result in map(json.loads, whole)}

    def get(
        self, key: tuple[Any, ...], compute: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """The result recorded under this key, computed first if there is none."""
        if key not in self._results:
            self._results[key] = compute(*args, **kwargs)
            with self.path.open("a", encoding="utf-8") as file:
                print(json.dumps([key, self._results[key]], ensure_ascii=False), file=file)
            print("done:", *key, file=sys.stderr)
        return self._results[key]


def markdown(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def spread(values: Sequence[float], digits: int = 1) -> str:
    """Mean ± sample deviation."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else mean
