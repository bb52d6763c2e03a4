"""Exports beside their sources and fastText: accuracy, size, speed, and time to a first answer."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mlclf
from experiments.bench_startup import run, run_python
from experiments.harness import DATA, RUNS, Ledger, Splits, load, markdown, present
from experiments.peers import all_rows
from experiments.peers.fast_text import fast_text
from mlclf.export import export

SETS = "duee_events", "goemotions", "reuters21578", "cooking_stackexchange"
_FASTTEXT_ROWS = 4000  # it is only timed, and a smaller vocabulary does not slow it
FIRST_ANSWER = """
import json, sys
import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Tokenizer
folder, text = sys.argv[1:]
ids = np.array([Tokenizer.from_file(f"{folder}/tokenizer.json").encode(text).ids], np.int64)
inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
chosen = InferenceSession(f"{folder}/model.onnx").run(["chosen"], inputs)[0][0]
print([name for name, on in zip(json.load(open(f"{folder}/labels.json", "rb")), chosen) if on])
"""


def cpu_seconds(action: Callable[[], Any]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def accuracy(source: Path, splits: Splits, folder: Path, limit: str | None) -> dict[str, float]:
    """The export learns from the training file alone."""
    model = mlclf.load(source)
    seconds = cpu_seconds(partial(export, model, splits.train, folder=folder, max_size=limit))
    return {
        "source": 100 * model.score(splits.test),
        "export": 100 * mlclf.load(folder).score(splits.test),
        "kB": sum(path.stat().st_size for path in folder.iterdir()) / 1000,
        "seconds": seconds,
    }


def speeds(name: str, texts: list[str], folders: list[Path]) -> list[float]:
    """Texts a CPU second from raw text, of fastText and each folder. They take turns."""
    train = all_rows.splits(DATA / name)[0][:_FASTTEXT_ROWS]
    scorers = [fast_text(train), *(mlclf.load(own).answer for own in folders)]
    rounds = [[cpu_seconds(partial(score, texts)) for score in scorers] for _ in range(4)]
    return (len(texts) / np.min(rounds, axis=0)).tolist()


def first_answers(folder: Path, text: str, beside: Path, model: Path) -> list[float]:
    """CPU seconds of a new process: with no mlclf, with this one, and with another on its model."""
    here, ask = Path(__file__).parents[1], f"--text={text}"
    commands = [
        partial(run_python, here, "-c", FIRST_ANSWER, folder.resolve(), text),
        partial(run, here, "predict", folder.resolve(), ask),
        partial(run, beside.resolve(), "predict", model.resolve(), ask),
    ]
    return [statistics.median(command()[0] for _ in range(3)) for command in commands]


def table(header: list[str], rows: dict[str, list[float]], styles: list[str]) -> str:
    rows = rows | {"**Mean**": np.mean(list(rows.values()), axis=0).tolist()}
    return markdown(header, ([name, *map(format, row, styles)] for name, row in rows.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--out", type=Path, default=RUNS / "export", help="resumes what is there")
    parser.add_argument("--sources", help="saved models, as a path with {} for a set")
    parser.add_argument("--beside", nargs=2, metavar=("CHECKOUT", "MODELS"), help="for start-up")
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    ledger = Ledger(arguments.out / "ledger.jsonl")
    scores, rates, starts = {}, {}, {}
    for name in present(arguments.data) or sys.exit("None of the data sets is at hand."):
        splits, whole, small = load(name), arguments.out / name, arguments.out / f"{name}-1MB"
        source = Path(arguments.sources.format(name) if arguments.sources else f"{whole}-source")
        if not source.exists():
            mlclf.TextClassifier(pretrained="none").fit(splits.train, dev=splits.dev).save(source)
        free = ledger.get((name, "free"), accuracy, source, splits, whole, None)
        held = ledger.get((name, "1MB"), accuracy, source, splits, small, "1MB")
        peer = ledger.get((name, "peer"), all_rows.measure, "fasttext-quantized", DATA / name)
        scores[name] = [*free.values(), *list(held.values())[1:], 100 * peer["micro_f1"]]
        timed = ledger.get((name, "speed"), speeds, name, splits.test.texts, [source, whole])
        rates[name] = [*timed, timed[2] / timed[0]]
        if arguments.beside:
            other = Path(arguments.beside[0]), Path(arguments.beside[1].format(name))
            text = sorted(splits.train.texts, key=len)[len(splits.train) // 2]
            starts[name] = ledger.get((name, "start"), first_answers, whole, text, *other)
    header = ["Micro-F1", "Source", "Export", "kB", "CPU s", "Under 1MB", "kB", "CPU s"]
    styles = [".1f", ".1f", ",.0f", ".0f", ".1f", ",.0f", ".0f", ".1f"]
    print(table([*header, "Quantized fastText"], scores, styles))
    header = ["Texts a CPU second", "fastText", "Source", "Export", "Export over fastText"]
    print(table(header, rates, [",.0f"] * 3 + [".2f"]))
    if starts:
        header = ["CPU s to a first answer", "No mlclf", "`mlclf predict`", "The other checkout"]
        print(table(header, starts, [".2f"] * 3))


if __name__ == "__main__":
    main()
