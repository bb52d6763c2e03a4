"""`mlclf predict --text` as a whole command, with numba's cache filled and empty."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.harness import DATA, load, markdown

HERE = Path(__file__).parents[1]


def run(checkout: Path, *arguments: object, cache: str | None = None) -> tuple[float, float]:
    """The CPU seconds and the elapsed seconds of a checkout's command."""
    return run_python(checkout, "-m", "mlclf", *arguments, cache=cache)


def run_python(checkout: Path, *arguments: object, cache: str | None = None) -> tuple[float, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment |= {"NUMBA_CACHE_DIR": cache} if cache else {}
    command = [sys.executable, *map(str, arguments)]
    before, start = os.times(), time.perf_counter()
    subprocess.run(command, cwd=checkout, env=environment, check=True, stdout=subprocess.DEVNULL)
    after, elapsed = os.times(), time.perf_counter() - start
    return sum(after[2:4]) - sum(before[2:4]), elapsed


def measure(checkout: Path, model: Path, text: str, repeats: int) -> list[str]:
    predict = "predict", model, f"--text={text}"
    with tempfile.TemporaryDirectory() as cache:
        run(checkout, *predict)  # so that the disk's cache and Python's are filled
        empty = run(checkout, *predict, cache=cache)
        filled = [run(checkout, *predict, cache=cache) for _ in range(repeats)]
    medians = map(statistics.median, zip(*filled, strict=True))
    return [f"{seconds:.2f}" for seconds in (*medians, *empty)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="duee_events")
    parser.add_argument("--beside", type=Path, help="another checkout, which trains its own model")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models between runs")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    texts = sorted(load(arguments.data).train.texts, key=len)
    text, rows = texts[len(texts) // 2], []
    checkouts = {"this": HERE} | ({"other": arguments.beside.resolve()} if arguments.beside else {})
    with tempfile.TemporaryDirectory() as scratch:
        for name, checkout in checkouts.items():
            model = Path(arguments.models or scratch, f"{arguments.data}-{name}").resolve()
            if not model.exists():
                train = (DATA / arguments.data / "train.jsonl.gz").resolve()
                run(checkout, "train", train, "-o", model)
            rows.append([name, *measure(checkout, model, text, arguments.repeats)])
    print(f"The default model for {arguments.data}, on a text of {len(text)} characters.\n")
    print(
        markdown(["checkout", "CPU s", "elapsed s", "CPU s, no cache", "elapsed s, no cache"], rows)
    )


if __name__ == "__main__":
    main()
