"""Time and peak memory of the default `train` and of `predict` as made-up data grows."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.harness import markdown

# Rows, tokens a text, and labels.
CASES = {
    "base": (5_000, 30, 30),
    "rows": (50_000, 30, 30),
    "length": (5_000, 300, 30),
    "labels": (5_000, 30, 300),
    "million": (1_000_000, 30, 1_000),
}
# The data is made in a child too, since a child's peak memory starts from its parent's.
_WRITE = """
import sys
from experiments.synthetic import make_dataset
from mlclf.data import open_writer
data = make_dataset(*map(int, sys.argv[2:]))
with open_writer(sys.argv[1], ["text", "labels"]) as writer:
    writer.write([{"text": text, "labels": own} for text, own in zip(data.texts, data.labels)])
"""


def run(*arguments: object) -> list[str]:
    """The seconds and the peak megabytes of a command."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return [f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file, model = Path(folder, "data.jsonl"), Path(folder, "model")
        for case in parser.parse_args().cases:
            run("-c", _WRITE, file, *CASES[case])
            training = run("-m", "mlclf", "train", file, "-o", model)
            predicting = run("-m", "mlclf", "predict", model, file, "--top", 5)
            rows.append([*(f"{size:,}" for size in CASES[case]), *training, *predicting])
    header = ["rows", "tokens", "labels", "train s", "train MB", "predict s", "predict MB"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
