"""Each study takes a case and one of its variants, and yields its measurements."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mlclf
from experiments.harness import timed
from experiments.reproduce.setup import MODELS, Case, Point
from mlclf.data import Dataset
from mlclf.data.examples import Examples
from mlclf.fitting import pipeline
from mlclf.fitting.members.network import NetworkSpec
from mlclf.inference.scorers.convolution import ConvolutionScorer
from mlclf.inference.scorers.tfidf import TfidfScorer
from mlclf.search import paper, weights
from mlclf.text.corpus import Corpus, TextSettings
from optimizers import INERTIAS, Swarm

FACTORS = {"c = 1.5": "constant", "c = 2": 2.0, "time-varying c": "varying"}
SHARES = 0.1, 0.3


def classes(case: Case, model: str) -> Iterator[Point]:
    """Recall and error rate on subsets of the ten commonest labels."""
    counts = Counter(label for labels in case.train.labels for label in labels)
    commonest = [label for label, _ in counts.most_common(10)]
    order = np.random.default_rng(case.seed).permutation(commonest).tolist()
    for count in range(2, len(order) + 1, 2):
        train, test = (_with_only(order[:count], data) for data in (case.train, case.test))
        figures = mlclf.evaluate(case.fit(model, train), test.texts, test.labels)
        yield Point("Recall, %, by number of classes", model, count, 100 * figures["macro_recall"])
        error = 100 * (1 - figures["subset_accuracy"])
        yield Point("Error rate, %, by number of classes", model, count, error)


def faults_and_costs(case: Case, model: str) -> Iterator[Point]:
    """The share of its micro-F1 that a model keeps under noise, and what it costs."""
    seconds, classifier = timed(lambda: case.fit(model))
    test, random = case.test, np.random.default_rng(case.seed)
    clean = classifier.score(test.texts, test.labels)
    yield Point("Micro-F1, %", model, "clean", 100 * clean)
    for share in SHARES:
        flipped = case.fit(model, _flip_labels(case.train, share, random))
        scores = {
            "tokens dropped": classifier.score(
                _spoil(test.texts, _drop, share, random), test.labels
            ),
            "tokens swapped": classifier.score(
                _spoil(test.texts, _swap, share, random), test.labels
            ),
            "training labels flipped": flipped.score(test.texts, test.labels),
        }
        for fault, score in scores.items():
            yield Point("Micro-F1 kept, %", model, f"{share:.0%} of {fault}", 100 * score / clean)
    for cost, value in ({"training, s": seconds} | _costs(classifier, test.texts[:200])).items():
        yield Point("Complexity", model, cost, value)


def schedules(case: Case, inertia: str) -> Iterator[Point]:
    """How far each inertia schedule, with each kind of factor, lowers the loss of the weights."""
    given = paper.complete("text-cnnm", {"seed": case.seed, "vectors": "random", "filters": 16})
    held, settings = pipeline.prepare("text-cnnm", given, Examples.of(case.train))
    (spec,) = NetworkSpec.specs(settings)
    fitness = weights.Fitness(held.folds[0].task, spec, texts=128, at_once=20)
    for name, factor in FACTORS.items():
        flight: dict[str, Any] = {"inertia": inertia, "c1": factor, "c2": factor, "iterations": 30}
        swarm = Swarm(start=fitness.starts(20), preset="textbook", seed=case.seed, **flight)
        fall = 1 - swarm.run(fitness).best_value / swarm.history[0].best
        yield Point("Fall in loss, %, by inertia schedule", name, inertia, 100 * fall)


Study = Callable[[Case, str], Iterator[Point]]
STUDIES: dict[Study, Sequence[str]] = {
    classes: MODELS,
    faults_and_costs: MODELS,
    schedules: tuple(INERTIAS),
}


def _with_only(names: list[str], data: Dataset) -> Dataset:
    labels = [tuple(label for label in own if label in names) for own in data.labels]
    return Dataset(data.texts, labels).take(row for row, own in enumerate(labels) if own)


def _flip_labels(data: Dataset, share: float, random: np.random.Generator) -> Dataset:
    """Each label, with this chance, becomes another."""
    names = data.classes

    def flip(label: str) -> str:
        step = random.integers(1, len(names)) if random.random() < share else 0
        return names[(names.index(label) + step) % len(names)]

    return Dataset(data.texts, [tuple(dict.fromkeys(map(flip, own))) for own in data.labels])


def _spoil(
    texts: list[str], fault: Callable[..., list[str]], share: float, random: np.random.Generator
) -> list[str]:
    corpus = Corpus(texts, TextSettings(hide_personal=False))
    offsets = corpus.terms("words").offsets
    words = (corpus.spell("words", np.arange(*offsets[n : n + 2])) for n in range(len(texts)))
    return [" ".join(fault(own, random.random(len(own)) < share, random)) for own in words]


def _drop(words: list[str], hit: np.ndarray, random: np.random.Generator) -> list[str]:
    return [word for word, gone in zip(words, hit, strict=True) if not gone]


def _swap(words: list[str], hit: np.ndarray, random: np.random.Generator) -> list[str]:
    for here in np.flatnonzero(hit):
        there = random.integers(len(words))
        words[here], words[there] = words[there], words[here]
    return words


def _costs(classifier: mlclf.TextClassifier, texts: list[str]) -> dict[str, float]:
    (member,), corpus = classifier.model_.scorers, classifier.model_.read(texts)
    floats = [
        array.size
        for name, array in member.arrays.items()
        if array.dtype.kind in "fi" and name != "scales"
    ]
    latency, _ = timed(lambda: [classifier.predict([text]) for text in texts])
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(folder)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    return {
        "parameters, thousands": sum(floats) / 1e3,
        "multiply-adds a text, thousands": _operations(member, corpus) / len(texts) / 1e3,
        "latency of one text, ms": 1e3 * latency / len(texts),
        "size on disk, MB": size / 1e6,
    }


def _operations(member: Any, corpus: Corpus) -> float:
    """Multiply-adds to score the corpus, counted from the shapes of the weights."""
    if isinstance(member, TfidfScorer):
        terms = member.tfidf.transform(corpus)[:, :-1].indices
        return float(np.diff(member.weights.indptr)[terms].sum())
    tokens = len(member.vocabularies[0].encode(corpus).ids)
    if isinstance(member, ConvolutionScorer):  # from its table: one addition per tap and filter
        return tokens * member.arrays["taps"].shape[1] + len(corpus) * member.arrays["head"].size
    network = member.network
    # In label attention, every weight but the token vectors meets every token.
    return tokens * sum(p.numel() for n, p in network.named_parameters() if "vectors." not in n)
