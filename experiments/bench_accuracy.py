"""Test figures of `train`, `search` and the baselines. It resumes from runs/accuracy.jsonl."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from experiments.harness import (
    RUNS,
    Ledger,
    Splits,
    judge,
    load,
    markdown,
    measure,
    peer,
    present,
    timed,
)
from mlclf.data import write_rows
from mlclf.search import Options, search

SETS = (
    "duee_events",
    "thucnews_titles",
    "baidu_exam",
    "cail2019_divorce",
    "reuters21578",
    "goemotions",
    "cooking_stackexchange",
    "crosswoz_user_acts",
)


def searched(splits: Splits, options: Options) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        data = splits.train.texts, splits.train.labels
        seconds, found = timed(lambda: search(*data, folder, options, dev=splits.validation))
    extras = {"train_seconds": seconds, "trials": found.trials and found.trials.nfev}
    return extras | judge(found.classifier, splits)


def by_peer(name: str, splits: Splits) -> dict[str, Any]:
    """A peer's figures on just these rows."""
    with tempfile.TemporaryDirectory() as folder:
        for part, data in splits._asdict().items():
            if data is not None:
                rows = [
                    {"text": t, "labels": n} for t, n in zip(data.texts, data.labels, strict=True)
                ]
                write_rows(Path(folder, f"{part}.jsonl.gz"), rows)
        return peer(name, Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--runs", nargs="+", default=["train", "network", "linear", "centroid"])
    parser.add_argument("--rows", type=int, help="train on this many random rows")
    parser.add_argument("--time", type=float, default=300, help="seconds for each search")
    options = parser.parse_args()
    runs: dict[str, Callable[[Splits], dict[str, Any]]] = {
        "train": measure,
        "accurate": partial(measure, preset="accurate"),
        "unpretrained": partial(measure, pretrained="none"),
        "network": partial(measure, wide=False, pretrained="none"),
        "svm": partial(by_peer, "svm"),
        "fasttext-peer": partial(by_peer, "fasttext"),
        "fast": partial(measure, preset="fast"),
        "search": partial(searched, options=Options(seconds=options.time)),
        "paper": partial(searched, options=Options(recipe="paper")),
    }
    ledger, names = Ledger(RUNS / "accuracy.jsonl"), present(options.data)
    results: dict[str, list[dict[str, Any]]] = {run: [] for run in options.runs}
    for name in names:
        splits = load(name).shrunk(options.rows) if options.rows else load(name)
        for run in options.runs:
            key = name, run, options.rows, options.time if run == "search" else None
            results[run].append(ledger.get(key, runs.get(run, partial(measure, model=run)), splits))
    costs = "train_seconds", "texts_per_second"
    for figure in "micro_f1", "macro_f1", "jaccard", "hamming_loss", *costs:
        scale, digits = (1, 1) if figure in costs else (100, 3 if "loss" in figure else 2)
        table = scale * np.array([[result[figure] for result in own] for own in results.values()])
        rows = zip([*names, "mean"], [*table.T, table.mean(axis=1)], strict=True)
        cells = ([name, *(f"{value:.{digits}f}" for value in row)] for name, row in rows)
        print(markdown([figure, *options.runs], cells))


if __name__ == "__main__":
    main()
