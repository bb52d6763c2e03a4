"""Default training with no encoder, on all rows and on a few, beside another checkout's."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from experiments.bench_startup import HERE
from experiments.harness import DATA, markdown, present

# Every release has these three, and one that knows of encoders is told to use none.
_MEASURE = """
import json, sys
from pathlib import Path
from experiments.harness import load, measure
name, rows, seeds = json.loads(sys.argv[1])
settings = {"pretrained": "none"} if Path("docs/pretrained.md").exists() else {}
whole = load(name)
for seed in range(seeds):
    print(json.dumps(measure(whole.shrunk(rows, seed) if rows else whole, seed=seed, **settings)))
"""


def measure(checkout: Path, name: str, rows: int, seeds: int) -> np.ndarray:
    """The mean seconds and micro-F1."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "MLCLF_DATA": str(DATA.resolve())}
    command = [sys.executable, "-c", _MEASURE, json.dumps([name, rows, seeds])]
    printed = subprocess.check_output(command, cwd=checkout, env=environment)
    runs = map(json.loads, printed.splitlines())
    return np.mean([[run["train_seconds"], 100 * run["micro_f1"]] for run in runs], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["duee_events", "goemotions", "reuters21578"])
    parser.add_argument("--rows", nargs="+", type=int, default=[0, 1000], help="0 is all of them")
    parser.add_argument("--samples", type=int, default=3, help="of each number of rows")
    parser.add_argument("--beside", type=Path, help="another checkout")
    options = parser.parse_args()
    checkouts = {"this": HERE} | ({"other": options.beside.resolve()} if options.beside else {})
    header = [f"{figure}, {own}" for own in checkouts for figure in ("seconds", "micro-F1")]
    names = present(options.data)
    for rows in options.rows:
        seeds = options.samples if rows else 1
        table = [
            np.concatenate([measure(own, name, rows, seeds) for own in checkouts.values()])
            for name in names
        ]
        lines = zip([*names, "mean"], [*table, np.mean(table, axis=0)], strict=True)
        cells = ([name, *(f"{value:.2f}" for value in line)] for name, line in lines)
        print(markdown([f"{rows or 'all'} rows", *header], cells), flush=True)


if __name__ == "__main__":
    main()
