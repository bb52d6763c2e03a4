"""Test micro-F1 of a search under a limit on size. It resumes from runs/limits.jsonl."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from experiments.harness import RUNS, Ledger, Splits, load, markdown, present
from mlclf.inference import storage
from mlclf.search import Options, search

SETS = "duee_events", "goemotions", "reuters21578", "cooking_stackexchange"


def searched(splits: Splits, options: Options, **settings: Any) -> tuple[float, int]:
    """Its score, and the bytes of its saved model."""
    with tempfile.TemporaryDirectory() as folder:
        found = search(splits.train, None, folder, options, dev=splits.dev, **settings)
        size = sum(path.stat().st_size for path in storage.files(Path(folder)))
    return 100 * found.classifier.score(splits.test), size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--max-size", default="1MB")
    parser.add_argument("--trials", type=int, help="in place of five minutes")
    parser.add_argument("--rows", type=int, help="train on this many random rows")
    parser.add_argument("--optimizers", nargs="+", default=["swarm"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--pretrained", default="auto")
    given = parser.parse_args()
    ledger, rows = Ledger(RUNS / "limits.jsonl"), []
    for name in present(given.data):
        splits = load(name).shrunk(given.rows) if given.rows else load(name)
        for optimizer in given.optimizers:
            options = Options(trials=given.trials, optimizer=optimizer, max_size=given.max_size)
            key = name, given.rows, optimizer, given.trials, given.max_size, given.pretrained
            runs = [
                ledger.get(
                    (*key, seed), searched, splits, options, seed=seed, pretrained=given.pretrained
                )
                for seed in range(given.seeds)
            ]
            scores, sizes = np.transpose(runs)
            rows.append([name, optimizer, f"{scores.mean():.1f}", f"{sizes.max():,.0f}"])
    print(markdown(["data", "optimizer", "micro-F1", "most bytes"], rows))


if __name__ == "__main__":
    main()
