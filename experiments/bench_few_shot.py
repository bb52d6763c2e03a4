"""Accuracy and cost with few labelled rows, or none. It resumes from runs/few_shot.jsonl.

A sample is the first rows of the training file and 1,000 test rows, each shuffled. Sample 0 is the
peers' own. Times are processor time, so run it with OMP_NUM_THREADS=1.
"""

import argparse
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import mlclf
from experiments.harness import DATA, RUNS, Ledger, markdown, peer, present
from experiments.peers.few_rows import TEST_ROWS
from experiments.peers.rows import read
from mlclf.cli.options import parse_assignments
from mlclf.data import Dataset

SETS = "thucnews_titles", "duee_events", "crosswoz_user_acts", "goemotions", "cooking_stackexchange"
# Labelled rows, and unlabelled ones. With no labelled rows, the model has the labels' names.
CASES = {"0": (0, 2000), "100": (100, 0), "500": (500, 0), "2000": (2000, 0), "500+": (500, 15_000)}


@cache
def shuffled(name: str, split: str, seed: int) -> Dataset:
    return Dataset(*read(DATA / name, split, seed))


def measure(name: str, case: str, sample: int, settings: dict[str, Any]) -> dict[str, Any]:
    (rows, more), everything = CASES[case], shuffled(name, "train", sample)
    test = shuffled(name, "test", 0).take(range(TEST_ROWS))
    train = Dataset(
        everything.texts[:rows], everything.labels[:rows], everything.texts[rows:][:more]
    )
    names = {} if rows else {"taxonomy": sorted({*everything.classes, *test.classes})}
    start = time.process_time()
    classifier = mlclf.make_classifier(**settings, **names).fit(train)
    trained = time.process_time()
    classifier.predict(everything.texts[-50:])
    warm = time.process_time()
    answers = classifier.predict(test.texts)
    speed = len(test) / (time.process_time() - warm)
    hits = sum(len({*own} & {*true}) for own, true in zip(answers, test.labels, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(folder)
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
    depths = [own.config["depth"] for own in classifier.model_.scorers if own.kind == "pretrained"]
    return {
        "micro_f1": 200 * hits / sum(map(len, answers + test.labels)),
        "train_seconds": trained - start,
        "texts_per_second": speed,
        "megabytes": size / 1e6,
        "layers_kept": max(depths, default=np.nan),
    }


def by_peer(rival: str, name: str, case: str) -> dict[str, Any]:
    figures = peer(rival, DATA / name, CASES[case][0])
    return figures | {"micro_f1": 100 * figures["micro_f1"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--rows", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--samples", nargs="+", type=int, default=[0])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--peer", help="also run this on sample 0, such as logistic or svm")
    options = parser.parse_args()
    ledger, names = Ledger(RUNS / "few_shot.jsonl"), present(options.data)
    settings, label = parse_assignments(options.set), " ".join(options.set)
    few = shuffled(names[0], "train", 0).take(range(30))
    mlclf.make_classifier(pretrained="none", folds=1).fit(few)  # imports and kernels are not timed
    for case in options.rows:
        runs: dict[str, list[dict[str, Any]]] = {}
        for name in names:
            if len(shuffled(name, "train", 0)) < sum(CASES[case]) / 2:
                continue
            for sample in options.samples:
                key = name, case, sample, label
                runs.setdefault(name, []).append(ledger.get(key, measure, *key[:3], settings))
            if options.peer and CASES[case][0]:
                job = options.peer, name, case
                runs[f"{name}, {options.peer}"] = [ledger.get(job, by_peer, *job)]
        figures = list(next(iter(runs.values()))[0])
        table = {
            row: [np.mean([run.get(figure, np.nan) for run in own]) for figure in figures]
            for row, own in runs.items()
        }
        table["mean"] = list(np.mean([table[name] for name in names if name in table], axis=0))
        cells = ([row, *(f"{value:.1f}" for value in own)] for row, own in table.items())
        print(markdown([f"{case} rows", *figures], cells))


if __name__ == "__main__":
    main()
