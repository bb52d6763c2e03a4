"""Clients that ask `mlclf serve` for one text after another, on loopback, and check each answer."""

import argparse
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import orjson

import mlclf
from experiments.harness import load, markdown

HOST = "127.0.0.1"
TOLERANCE = 1e-5  # scores have six decimals, and a batch's size may reorder a float32 sum

Exchange = tuple[str, float, bytes | None]  # a text, the wait, and the answer unless it failed


@contextmanager
def server(model: Path) -> Iterator[int]:
    """Serve a model on a free port, and yield the port."""
    command = [sys.executable, "-m", "mlclf", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert process.stderr
            for line in process.stderr:
                print(line, end="", file=sys.stderr)
                if found := re.search(rf"http://{HOST}:(\d+)", line):
                    # A pipe that nobody reads would fill up and stop the server.
                    threading.Thread(target=sys.stderr.writelines, args=[process.stderr]).start()
                    yield int(found[1])
                    return
            sys.exit("The server did not start.")
        finally:
            process.terminate()
            process.wait()


def ask(port: int, texts: list[str], until: float) -> list[Exchange]:
    exchanges: list[Exchange] = []
    with closing(HTTPConnection(HOST, port, timeout=10)) as connection:
        for text in cycle(texts):
            if (start := time.perf_counter()) > until:
                break
            try:
                body, headers = (
                    orjson.dumps({"texts": [text]}),
                    {"Content-Type": "application/json"},
                )
                connection.request("POST", "/predict", body, headers)
                response = connection.getresponse()
                answer = response.read()
            except (OSError, HTTPException):
                return [*exchanges, (text, time.perf_counter() - start, None)]
            seconds = time.perf_counter() - start
            exchanges.append((text, seconds, answer if response.status == 200 else None))
    return exchanges


def agrees(answer: bytes, labels: list[Any], scores: np.ndarray) -> bool:
    (row,) = orjson.loads(answer)["predictions"]
    gap = np.abs(list(row["scores"].values()) - scores).max()
    return set(row["labels"]) == set(labels) and gap <= TOLERANCE


def measure(model: Path, texts: list[str], clients: int, seconds: float) -> dict[str, Any]:
    answers = mlclf.load(model).answer(texts)
    expected = dict(zip(texts, zip(answers.labels, answers.scores, strict=True), strict=True))
    with server(model) as port, ThreadPoolExecutor(clients) as pool:
        ask(port, texts, time.perf_counter() + 0.5)  # a warm-up
        start = time.perf_counter()
        runs = [pool.submit(ask, port, texts[n::clients], start + seconds) for n in range(clients)]
        exchanges = [exchange for run in runs for exchange in run.result()]
        elapsed = time.perf_counter() - start
    median, slow = 1000 * np.percentile([wait for _, wait, _ in exchanges], [50, 99])
    return {
        "clients": clients,
        "requests": f"{len(exchanges):,}",
        "requests a second": f"{len(exchanges) / elapsed:,.0f}",
        "median, ms": f"{median:.1f}",
        "p99, ms": f"{slow:.1f}",
        "errors": sum(answer is None for *_, answer in exchanges),
        "other answers": sum(not agrees(a, *expected[text]) for text, _, a in exchanges if a),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="duee_events")
    parser.add_argument("--model", type=Path, help="a saved model; else the default is trained")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    train, _, test = load(arguments.data)
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or Path(folder, "model")
        if not arguments.model:
            mlclf.TextClassifier().fit(train.texts, train.labels).save(model)
        figures = measure(model, test.texts, arguments.clients, arguments.seconds)
    print(markdown(list(figures), [list(figures.values())]))
    if figures["errors"] or figures["other answers"]:
        sys.exit("Some requests failed, or got other answers than predict gives.")


if __name__ == "__main__":
    main()
