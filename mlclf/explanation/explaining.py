"""From the members' evidence to weighted words of the original texts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mlclf.classifier import TextClassifier, trained
from mlclf.data.examples import Texts, as_texts
from mlclf.data.row_text import columns_of, with_columns
from mlclf.errors import InputError, unknown
from mlclf.explanation.reasons import ColumnPart, Explanation, Reason, Span
from mlclf.inference.model import CHUNK_CHARACTERS, Model
from mlclf.inference.scorers.base import Scorer
from mlclf.kernels import tokens
from mlclf.text.corpus import Corpus

# No text counts as shorter, so a chunk has at most 128, which bounds the table of projected tokens.
_LEAST_LENGTH = CHUNK_CHARACTERS // 128

Labels = Sequence[Sequence[Any]]


class _Member(NamedTuple):
    """A member's part in each text's label. It has none in a label that an update added later."""

    scorer: Scorer
    shares: np.ndarray  # [texts] its weight in the mix
    labels: np.ndarray  # [texts]


def explain(
    classifier: TextClassifier, texts: Texts, labels: Labels | None = None
) -> list[Explanation]:
    """For each text, the words that drove each predicted label, likeliest label first.

    A text that gets no label has its likeliest one explained. `labels`, a list of names for each
    text, asks about those instead.
    """
    return list(stream_explanations(classifier, texts, labels))


def stream_explanations(
    classifier: TextClassifier, texts: Texts, labels: Labels | None = None
) -> Iterator[Explanation]:
    """The same, a few texts at a time."""
    model = trained(classifier)
    texts = as_texts(texts, model.layout)
    if labels is not None and len(labels) != len(texts):
        raise InputError(f"There are {len(texts):,} texts but labels for {len(labels):,}.")
    for places in model.chunks(range(len(texts)), lambda at: max(len(texts[at]), _LEAST_LENGTH)):
        chunk = slice(places[0], places[-1] + 1)
        some, asked, found = texts[chunk], labels and labels[chunk], dict[int, Explanation]()
        for rows, own in model.routes(model.read(some)):
            if len(rows):
                lot = [some[row] for row in rows], asked and [asked[row] for row in rows]
                found.update(zip(rows, _explain(own, *lot), strict=True))
        yield from (found[row] for row in range(len(some)))


def _explain(model: Model, texts: list[str], labels: Labels | None) -> Iterator[Explanation]:
    answers = model.answer(texts)
    if labels is None:
        likeliest = answers.scores.argmax(axis=1)
        labels = [own or [model.classes[likeliest[row]]] for row, own in enumerate(answers.labels)]
    # A text is read once for each of its labels, so that a term has just one weight.
    rows = np.repeat(np.arange(len(texts)), [len(own) for own in labels])
    columns = _columns(model, labels)
    corpus = model.read([texts[row] for row in rows], trace=True)
    by_member = [scorer.logits(corpus) for scorer in model.scorers]
    members = [
        _Member(scorer, share * (columns < own.shape[1]), columns.clip(max=own.shape[1] - 1))
        for scorer, own, share in zip(
            model.scorers, by_member, model.calibration.weights, strict=True
        )
    ]
    method, weights = _word_weights(members, corpus)
    logits, by_column = model.calibration.mix(by_member), _column_weights(members, corpus)
    words = corpus.terms("words")

    def reason(index: int) -> Reason:
        own, cell = slice(*words.offsets[index : index + 2]), (rows[index], columns[index])
        spans = _spans(corpus, index, words.starts[own], words.ends[own], weights[own])
        cells = columns_of(corpus.texts[index])
        parts = [ColumnPart(c, cells[c], float(found[index])) for c, found in by_column.items()]
        explained = weights[own].sum() + sum(part.weight for part in parts)
        return Reason(
            label=model.classes[columns[index]],
            score=float(answers.scores[cell]),
            predicted=bool(answers.chosen[cell]),
            base=float(logits[index, columns[index]] - explained),
            spans=sorted(spans, key=lambda span: -span.weight),
            columns=sorted(parts, key=lambda part: -part.weight),
        )

    indices = iter(range(len(rows)))
    for text, names, cut in zip(texts, labels, answers.cut.tolist(), strict=True):
        own = list(islice(indices, len(names)))
        attention = (scorer.sentences(corpus, own[0]) for scorer in model.scorers if own)
        found = next(filter(None, attention), None)
        sentences = _spans(corpus, own[0], *found) if found else []
        yield Explanation(text, list(map(reason, own)), method, sentences, cut)


def _columns(model: Model, labels: Labels) -> np.ndarray:
    columns = {str(name): column for column, name in enumerate(model.classes)}
    try:
        return np.array([columns[str(name)] for own in labels for name in own], np.int64)
    except KeyError as error:
        raise unknown("label", error.args[0], columns) from None


def _word_weights(members: list[_Member], corpus: Corpus) -> tuple[str, np.ndarray]:
    """Each word's part in the mixed logit. A term's weight is spread evenly over its characters."""
    filled = corpus.codes != tokens.BLANK
    filled_before = np.concatenate([[0], filled.cumsum()])
    steps, methods = np.zeros(len(filled) + 1), set()
    for scorer, shares, labels in members:
        method, by_view = scorer.evidence(corpus, labels)
        methods.add(method)
        for view, weights in by_view.items():
            _, offsets, starts, ends = corpus.terms(view)
            share = shares.repeat(np.diff(offsets))
            density = share * weights / (filled_before[ends] - filled_before[starts])
            steps += np.bincount(starts, density, len(steps))
            steps -= np.bincount(ends, density, len(steps))
    weight_before = np.concatenate([[0], (steps.cumsum()[:-1] * filled).cumsum()])
    words = corpus.terms("words")
    # Rounding clears the running sums' noise from words that have no weight.
    weights = (weight_before[words.ends] - weight_before[words.starts]).round(7)
    return "+".join(sorted(methods)), weights


def _column_weights(members: list[_Member], corpus: Corpus) -> dict[str, np.ndarray]:
    """How far the mixed logit falls without each feature's cell, which then counts as usual."""
    found = dict[str, np.ndarray]()
    for scorer, shares, labels in members:
        for name in scorer.config.get("columns", ()):
            others = ({c: v for c, v in columns_of(t).items() if c != name} for t in corpus.texts)
            without = corpus.like(list(map(with_columns, corpus.texts, others)))
            whole, rest = (scorer.logits_at(own, labels[:, None]) for own in (corpus, without))
            found[name] = found.get(name, 0) + shares * (whole - rest)[:, 0]
    return found


def _spans(
    corpus: Corpus, index: int, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray
) -> list[Span]:
    """Spans of the corpus's code points as spans of one raw text. They never overlap."""
    text, spans = corpus.texts[index], list[Span]()
    raw = (array.tolist() for array in (*corpus.raw_spans(starts, ends), weights))
    for start, end, weight in zip(*raw, strict=True):
        if spans and start < spans[-1].end:  # one character, such as "…", folded into several
            earlier = spans.pop()
            start, weight = earlier.start, weight + earlier.weight
        piece = _trimmed(text[start:end])
        spans.append(Span(start, start + len(piece), piece, weight))
    return spans


def _trimmed(piece: str) -> str:
    """A raw span runs up to the next word, over any spaces and invisible characters."""
    end = len(piece)
    while end > 1 and (piece[end - 1] == " " or not piece[end - 1].isprintable()):
        end -= 1
    return piece[:end]
