"""Thousands of labels: shortlists against napkinXC's label tree, and against scoring every label.

Each row is a process of its own on one thread. Times are the processor's, from raw text.
"""

import argparse
import logging
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from experiments.harness import load, markdown
from experiments.synthetic import make_tagged
from mlclf.data import Dataset

Ranker = Callable[[list[str]], list[list[str]]]  # gives each text's best labels, in order

REAL, PEER, DEPTHS = "cooking_stackexchange", "napkinXC", (1, 3, 5)
# Training rows, labels, and whether they are skewed.
MADE_UP = {
    "even": (60_000, 20_000, False),
    "skewed": (60_000, 20_000, True),
    "limit": (300_000, 100_000, False),
}
OURS: dict[str, dict[str, Any]] = {"preset=fast": {"preset": "fast"}, "default": {}}
OURS_ON_REAL: dict[str, dict[str, Any]] = {
    "preset=fast": {"preset": "fast"},
    "preset=fast shortlist=32": {"preset": "fast", "shortlist": 32},
    "ensemble=0": {"ensemble": 0},
    "ensemble=0 shortlist=64": {"ensemble": 0, "shortlist": 64},
    "default": {},
}
_TEST_ROWS, _WARM_UP_ROWS = 5_000, 300


def label_tree(train: Dataset, folder: str) -> Ranker:
    """Its PLT at the defaults, on the tf-idf of words."""
    from napkinxc.models import PLT
    from sklearn.feature_extraction.text import TfidfVectorizer

    tfidf, classes = TfidfVectorizer(sublinear_tf=True), train.classes
    columns = {name: column for column, name in enumerate(classes)}
    tree = PLT(folder, threads=1, seed=0)
    x = tfidf.fit_transform(train.texts).sorted_indices()
    tree.fit(x, [sorted(columns[name] for name in own) for own in train.labels])

    def rank(texts: list[str]) -> list[list[str]]:
        best = tree.predict(tfidf.transform(texts), top_k=max(DEPTHS))
        return [[classes[column] for column in own] for own in best]

    return rank


def ours(train: Dataset, settings: dict[str, Any]) -> Ranker:
    import mlclf

    model = mlclf.make_classifier(pretrained="none", **settings).fit(train).model_

    def rank(texts: list[str]) -> list[list[str]]:
        chunks = (answers.best(max(DEPTHS))[0].tolist() for answers in model.stream(texts))
        return [[model.classes[column] for column in own] for best in chunks for own in best]

    return rank


def measure(case: str, settings: dict[str, Any] | None) -> list[str]:
    """With no settings, the peer."""
    logging.disable()  # the warm-up has too few rows to learn from, and would say so
    if case == REAL:
        train, _, test = load(REAL)
    else:
        rows, labels, skewed = MADE_UP[case]
        data = make_tagged(rows + _TEST_ROWS, labels, skewed)
        train, test = data.take(range(rows)), data.take(range(rows, len(data)))
    with tempfile.TemporaryDirectory() as folder:
        few = train.take(range(_WARM_UP_ROWS))
        if settings is None:
            label_tree(few, f"{folder}/warm-up")
        else:
            ours(few, settings | ({} if case == REAL else {"shortlist": 8, "ensemble": 0}))
        start = time.process_time()
        rank = label_tree(train, f"{folder}/tree") if settings is None else ours(train, settings)
        training = time.process_time() - start
        rank(few.texts)
        start = time.process_time()
        ranked = rank(test.texts)
        speed = len(test) / (time.process_time() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    pairs = list(zip(ranked, test.labels, strict=True))
    hits = {k: sum(len({*best[:k]} & {*true}) for best, true in pairs) for k in DEPTHS}
    precisions = [f"{100 * hits[k] / k / len(test):.1f}" for k in DEPTHS]
    return [f"{training:.1f}", f"{megabytes:,.0f}", *precisions, f"{speed:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=[*MADE_UP, REAL], default=[*MADE_UP, REAL])
    parser.add_argument("--no-peer", action="store_true")
    given, rows = parser.parse_args(), []
    peer = {} if given.no_peer else {PEER: None}
    for library in "OMP", "MKL", "OPENBLAS", "NUMBA":
        os.environ[f"{library}_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in given.cases:
            for name, settings in {**peer, **(OURS_ON_REAL if case == REAL else OURS)}.items():
                rows.append([case, name, *pool.submit(measure, case, settings).result()])
                print(*rows[-1], file=sys.stderr)
    precisions = [f"P@{depth}" for depth in DEPTHS]
    print(markdown(["data", "model", "train s", "peak MB", *precisions, "texts/s"], rows))


if __name__ == "__main__":
    main()
