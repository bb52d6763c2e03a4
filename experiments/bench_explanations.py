"""Faithfulness: how far a label's score falls without its top spans, and without random ones."""

import argparse
from collections.abc import Callable

import numpy as np

import mlclf
from experiments.harness import load, markdown, present, timed
from mlclf.explanation.reasons import Explanation, Reason, Span

TEXTS, SPANS, DRAWS = 200, 3, 10

Spans = list[tuple[int, int]]
Picker = Callable[[Reason], list[Span]]


def without(text: str, spans: Spans) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def moved(text: str, spans: Spans, random: np.random.Generator) -> Spans:
    """Spans of the same lengths at random places. They may cover the originals, not each other."""
    lengths = random.permutation(np.array([end - start for start, end in spans], int))
    gaps = np.sort(random.integers(len(text) - lengths.sum() + 1, size=len(lengths)))
    ends = gaps + lengths.cumsum()
    return list(zip((ends - lengths).tolist(), ends.tolist(), strict=True))


def falls(
    classifier: mlclf.TextClassifier, explanations: list[Explanation], pick: Picker
) -> list[str]:
    """The mean fall without the picked spans, that without random ones, and their ratio."""
    random, each = np.random.default_rng(0), []
    for explanation in explanations:
        text, reason = explanation.text, explanation.reasons[0]
        top = [(span.start, span.end) for span in pick(reason)]
        cuts = [top, *(moved(text, top, random) for _ in range(DRAWS))]
        scores = classifier.predict_proba([without(text, spans) for spans in cuts])
        each.append(reason.score - scores[:, classifier.model_.classes.index(reason.label)])
    by_top, by_chance = np.mean(each, axis=0)[0], np.mean(each, axis=0)[1:].mean()
    return [f"{by_top:.3f}", f"{by_chance:.3f}", f"{by_top / by_chance:.1f}"]


def faithfulness(classifier: mlclf.TextClassifier, test: list[str]) -> list[str]:
    texts = [test[row] for row in np.random.default_rng(0).permutation(len(test))[:TEXTS]]
    mlclf.explain(classifier, texts[:2])  # a warm-up
    seconds, explanations = timed(lambda: mlclf.explain(classifier, texts))
    shown = falls(classifier, explanations, lambda reason: reason.top(SPANS))
    with_faint = falls(
        classifier, explanations, lambda reason: [s for s in reason.spans[:SPANS] if s.weight > 0]
    )
    return [explanations[0].method, *shown, with_faint[-1], f"{len(texts) / seconds:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", nargs="+", default=["duee_events", "thucnews_titles", "goemotions"]
    )
    parser.add_argument("--models", nargs="+", default=["text-cnnm"])
    parser.add_argument("--rows", type=int, help="train on so many random rows, and not on all")
    arguments, rows = parser.parse_args(), []
    for name in present(arguments.data):
        splits = load(name).shrunk(arguments.rows) if arguments.rows else load(name)
        train, _, test = splits
        for model in arguments.models:
            classifier = mlclf.make_classifier(model).fit(
                train.texts, train.labels, splits.validation
            )
            rows.append([name, model, *faithfulness(classifier, test.texts)])
    figures = "fall, top 3", "fall, random", "ratio", "with faint words too", "texts a second"
    print(markdown(["data", "model", "method", *figures], rows))


if __name__ == "__main__":
    main()
