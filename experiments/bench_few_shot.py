"""Accuracy and cost with few labelled rows, or none. It resumes from runs/few_shot.jsonl.

A sample is the first rows of the training file and 1,000 test rows, each shuffled. Sample 0 is the
peers' own. Times are processor time, so run it with OMP_NUM_THREADS=1.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import mlclf
from experiments.harness import DATA, PEERS, RUNS, Ledger, markdown, present
from mlclf.cli.options import parse_assignments
from mlclf.data import Dataset

SETS = "thucnews_titles", "duee_events", "crosswoz_user_acts", "goemotions", "cooking_stackexchange"
# Labelled rows, and unlabelled ones. With no labelled rows, the model has the labels' names.
CASES = {"0": (0, 2000), "100": (100, 0), "500": (500, 0), "2000": (2000, 0), "500+": (500, 15_000)}
TEST_ROWS = 1000
# A script that takes a peer's name, a data folder and a count of rows, and prints a JSON line.
FEW_SHOT_PEERS = Path(os.environ.get("MLCLF_FEW_SHOT_PEERS", PEERS.with_name("few_shot.py")))


@cache
def shuffled(name: str, split: str, seed: int) -> Dataset:
    with gzip.open(DATA / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    data = Dataset([row["text"] for row in rows], [tuple(row["labels"]) for row in rows])
    return data.take(np.random.default_rng(seed).permutation(len(rows)))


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


def by_peer(peer: str, name: str, case: str) -> dict[str, Any]:
    command = [sys.executable, str(FEW_SHOT_PEERS), peer, str(DATA / name), str(CASES[case][0])]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    figures = json.loads(printed.splitlines()[-1])
    return figures | {"micro_f1": 100 * figures["micro_f1"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--rows", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--samples", nargs="+", type=int, default=[0])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--peer", choices=["logistic", "setfit"], help="also run this, on sample 0")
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
            if options.peer:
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
