"""What `suggest` gains over random rows, what the rule for review lets through, and when `drift`
raises its alarm. Models and results are kept in runs/labelling, so a stopped run goes on.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import mlclf
from experiments.harness import RUNS, Ledger, load, markdown, present
from mlclf.cli.options import parse_assignments
from mlclf.data import Dataset, write_rows
from mlclf.inference.answers import Answers
from mlclf.inference.decisions import Review
from mlclf.labelling.drift import DriftMonitor

CHINESE = "crosswoz_user_acts", "duee_events", "thucnews_titles", "cail2019_divorce", "baidu_exam"
ENGLISH = "goemotions", "reuters21578", "cooking_stackexchange"
FEW_ROWS = "thucnews_titles", "duee_events", "crosswoz_user_acts", "goemotions", ENGLISH[-1]
GUARDED = *CHINESE[:-1], *ENGLISH[:-1]
FOLDER = RUNS / "labelling"
TRAINING_ROWS, TUNING_ROWS, POOL_ROWS, TEST_ROWS = 10_000, 1_000, 10_000, 3_000
ROUND, FILE_ROWS, DRAWS = 100, 1_000, 20
Settings = dict[str, Any]


def shuffled(data: Dataset, rows: int, seed: int = 0) -> Dataset:
    return data.take(np.random.default_rng(seed).permutation(len(data))[:rows])


splits = cache(load)


def test_rows(name: str) -> Dataset:
    return shuffled(splits(name).test, TEST_ROWS)


def others(name: str) -> list[str]:
    """The other sets of its language. Those of another language are too easy to tell."""
    return [o for o in present(CHINESE if name in CHINESE else ENGLISH) if o != name]


def suggested_or_random(name: str, seed: int, settings: Settings) -> list[float]:
    """Micro-F1 with 500 random rows, with 100 and four rounds of suggestions, and with 1,000."""
    pool = shuffled(splits(name).train, POOL_ROWS, seed)

    def fit(rows: Any) -> mlclf.TextClassifier:
        return mlclf.make_classifier(**settings, seed=seed).fit(pool.take(rows))

    rows = list(range(ROUND))
    for _ in range(4):
        rows += [own.row for own in mlclf.suggest(fit(rows), pool.texts, ROUND)]
    return [100 * fit(own).score(test_rows(name)) for own in (range(500), rows, range(1000))]


def trained(name: str, settings: Settings) -> tuple[mlclf.TextClassifier, Dataset]:
    """A model, and other training rows that it never saw."""
    data = shuffled(splits(name).train, TUNING_ROWS + TRAINING_ROWS)
    folder = FOLDER / "-".join([name, *(f"{key}={value}" for key, value in settings.items())])
    if not folder.exists():
        training = data.take(range(TUNING_ROWS, len(data)))
        mlclf.make_classifier(**settings).fit(training).save(folder)
    return mlclf.load(folder), data.take(range(TUNING_ROWS))


def review(name: str, settings: Settings) -> list[float]:
    """In percent, for a whole 95% rule and then for confidence alone: the share of its own texts
    answered, their precision, and the mean and the least share of another set's sent to review.
    """
    classifier, dev = trained(name, settings)
    mlclf.retune(classifier, dev, min_precision=0.95)
    whole, figures = classifier.model_.review, []
    assert whole is not None
    for rule in whole, Review(whole.below, None):
        classifier.model_.review = rule
        own = mlclf.evaluate(classifier, test_rows(name))
        answers = (classifier.answer(test_rows(other).texts[:FILE_ROWS]) for other in others(name))
        sent = [float(np.mean(np.asarray(other.review))) for other in answers]
        figures += [own["answered_share"], own["answered_precision"], np.mean(sent), min(sent)]
    return [100 * figure for figure in figures]


def drift(name: str, settings: Settings) -> list[float]:
    """Alarms in 20 files: of its own texts; then with a fifth and a twentieth from another set,
    as the mean and the least over those sets. The model has no rule for review to help it.
    """
    model = trained(name, settings)[0].model_
    texts = {own: test_rows(own).texts for own in (name, *others(name))}
    answers = {own: model.answer(texts[own]) for own in texts}
    random = np.random.default_rng(0)

    def alarm(sizes: dict[str, int]) -> bool:
        monitor = DriftMonitor(model)
        for own, size in sizes.items():
            rows, whole = random.choice(len(texts[own]), size, replace=False), answers[own]
            flags = whole.unknown[rows], None, whole.cut[rows]
            part = Answers(model.classes, whole.scores[rows], whole.chosen[rows], *flags)
            monitor.add([texts[own][row] for row in rows], part)
        return monitor.report(terms=False).retrain

    figures: list[float] = [sum(alarm({name: FILE_ROWS}) for _ in range(DRAWS))]
    for size in FILE_ROWS // 5, FILE_ROWS // 20:
        mixes = ({name: FILE_ROWS - size, other: size} for other in others(name))
        alarms = [sum(alarm(mix) for _ in range(DRAWS)) for mix in mixes]
        figures += [float(np.mean(alarms)), min(alarms)]
    return figures


def speed(name: str, settings: Settings) -> list[float]:
    """CPU seconds of `predict` and `suggest` over 100,000 distinct texts, and their ratio."""
    texts = splits(name).train.texts
    with tempfile.TemporaryDirectory() as scratch:
        model, pool, output = (Path(scratch, file) for file in ("model", "pool.csv", "out.csv"))
        mlclf.make_classifier(**settings).fit(shuffled(splits(name).train, 500)).save(model)
        rows = (divmod(row, len(texts)) for row in range(100_000))
        write_rows(pool, [{"text": texts[row] + "." * lap} for lap, row in rows])

        def seconds(command: str) -> float:
            output.unlink(missing_ok=True)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            words = [sys.executable, "-m", "mlclf", command, model, pool, "-o", output]
            subprocess.run(list(map(str, words)), check=True, capture_output=True)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

        runs = [[seconds("predict"), seconds("suggest")] for _ in range(2)]
    predict, suggest = np.min(runs, axis=0).tolist()
    return [predict, suggest, suggest / predict]


_REVIEW = "answered", "precision", "others to review", "least"
PARTS: dict[str, tuple[Any, tuple[str, ...], list[str]]] = {
    "suggest": (
        suggested_or_random,
        FEW_ROWS,
        ["500 random", "100 + 400 suggested", "1,000 random"],
    ),
    "review": (review, GUARDED, [*_REVIEW, *(f"{own}, by confidence alone" for own in _REVIEW)]),
    "drift": (drift, GUARDED, ["own texts", "a fifth", "least", "a twentieth", "least"]),
    "speed": (speed, ("thucnews_titles", "duee_events"), ["predict", "suggest", "ratio"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--data", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    settings, ledger = parse_assignments(arguments.set), Ledger(FOLDER / "results.jsonl")
    for part in arguments.parts:
        measure, names, header = PARTS[part]
        table = {}
        for name in present(arguments.data or names):
            runs = (
                [(name, seed) for seed in range(arguments.seeds)]
                if part == "suggest"
                else [(name,)]
            )
            results = [
                ledger.get((part, *run, str(settings)), measure, *run, settings) for run in runs
            ]
            table[name] = np.mean(results, axis=0)
        table["mean"] = np.mean(list(table.values()), axis=0)
        rows = ([name, *(f"{figure:.1f}" for figure in row)] for name, row in table.items())
        print(markdown([part, *header], rows))


if __name__ == "__main__":
    main()
