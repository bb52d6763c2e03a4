"""What each kind of member can say about its own logits.

Every function takes a traced corpus and one label for each of its texts.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from mlclf.baselines.tfidf import TfidfMember
from mlclf.member import Member
from mlclf.networks.base import Batch
from mlclf.networks.hierarchy import Hierarchy
from mlclf.networks.text_cnnm import TextCNNM
from mlclf.networks.window_max import compiled_window_max
from mlclf.text.corpus import Corpus
from mlclf.training.member import NetworkMember
from mlclf.training.trainer import device_of

# Each deletion reads the text again, so a long text loses several words at a time.
_WORDS_READ, _FEWEST_DELETIONS = 20_000, 20

Evidence = dict[str, np.ndarray]  # for some views, a weight for each of the corpus's terms


class Sentences(NamedTuple):
    """A text's sentences as spans of the corpus's code points, and the attention on each."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray


def weigh(member: Member, corpus: Corpus, labels: np.ndarray) -> tuple[str, Evidence]:
    """The most exact evidence that the member can give, and the name of its method."""
    if isinstance(member, TfidfMember):
        return "contributions", _linear_contributions(member, corpus, labels)
    if isinstance(member, NetworkMember) and member.vocabularies:
        if isinstance(member.network, TextCNNM):
            return "contributions", _window_contributions(member, member.network, corpus, labels)
        if evidence := _attention(member, corpus, labels):
            return "attention", evidence
    return "deletion", _deletions(member, corpus, labels)


@torch.no_grad()
def sentence_attention(members: list[Member], corpus: Corpus, text: int) -> Sentences | None:
    """That of the first member that reads sentence by sentence."""
    for member in members:
        if isinstance(member, NetworkMember) and isinstance(member.network, Hierarchy):
            terms = corpus.terms(member.vocabularies[0].view)
            first, stop = terms.offsets[text : text + 2]
            if first == stop:
                return None
            (batch,) = _batches(member, Corpus([corpus.texts[text]], corpus.settings))
            bounds, weights = (part.cpu().numpy() for part in member.network.sentence_focus(batch))
            bounds = bounds + first
            return Sentences(terms.starts[bounds[:-1]], terms.ends[bounds[1:] - 1], weights)
    return None


def _linear_contributions(member: TfidfMember, corpus: Corpus, labels: np.ndarray) -> Evidence:
    """A term's tf-idf times its weight, shared among the places where the text has it."""
    evidence = {}
    for vocabulary, (first, block) in zip(
        member.vocabularies, member.tfidf.blocks(corpus), strict=True
    ):
        ids, offsets = vocabulary.encode(corpus)
        weights = evidence[vocabulary.view] = np.zeros(len(ids))
        if len(known := np.flatnonzero(ids)):
            texts, terms = _owners(offsets)[known], ids[known] - 1
            each = _cells(block, texts, terms) / _cells(vocabulary.count(corpus), texts, terms)
            weights[known] = each * member.weights[first + terms, labels[texts]]
    return evidence


@torch.no_grad()
def _window_contributions(
    member: NetworkMember, network: TextCNNM, corpus: Corpus, labels: np.ndarray
) -> Evidence:
    """A feature is its winning window's taps and bias, times the slope that they met.

    So each token of the window gets its own tap and an even share of the bias, and only the
    head's bias is left over.
    """
    (batch,) = _batches(member, corpus)
    sizes, tokens, offsets = network.settings.kernel_sizes, batch.tokens.cpu(), batch.offsets.cpu()
    table = (network.vectors[0](batch.distinct) @ network.taps.mT).cpu()
    maxima, winners = compiled_window_max(table, tokens, offsets, sizes, find_winners=True)
    maxima = maxima.to(network.bias.device)
    slopes = (network.activate(maxima) / (maxima + network.bias)).nan_to_num()
    pulls = (slopes * network.head.weight[:, labels]).cpu().numpy().reshape(winners.shape)

    networks, _, _, filters = winners.shape
    biases = network.bias.cpu().numpy().reshape(networks, len(sizes), filters)
    starts, lengths = offsets.numpy()[:-1], np.diff(offsets.numpy())
    weights, column = np.zeros(len(tokens)), 0
    for kernel, size in enumerate(sizes):
        for tap in range(size):
            # A text shorter than the kernel has no token under the later taps.
            texts = np.flatnonzero(lengths > tap)
            own, text, f = np.ix_(np.arange(networks), texts, np.arange(filters))
            places = starts[text] + winners[:, texts, kernel] + tap
            values = table.numpy()[own, tokens.numpy()[places], column + f]
            values = values + biases[own, kernel, f] / np.minimum(lengths[text], size)
            values *= pulls[:, texts, kernel]
            weights += np.bincount(places.ravel(), values.ravel(), len(weights))
            column += filters
    return {member.vocabularies[0].view: weights / networks}


@torch.no_grad()
def _attention(member: NetworkMember, corpus: Corpus, labels: np.ndarray) -> Evidence | None:
    """The label's lead, shared out by where the network looks.

    Attention has no scale of its own. The lead is over the label's logit in an empty text, or
    over this text's mean logit if that is lower, so that the likeliest label always has one.
    """
    view, feed = member.vocabularies[0].view, member.feed(corpus)
    offsets = corpus.terms(view).offsets
    shares = np.zeros(offsets[-1])
    for text in np.flatnonzero(np.diff(offsets)):
        focus = member.network.focus(*feed.arguments(np.array([text]), device_of(member.network)))
        if focus is None:
            return None
        row = focus[labels[text] if len(focus) > 1 else 0]
        shares[offsets[text] : offsets[text + 1]] = row.cpu().numpy()
    logits, empty = member.logits(corpus), member.logits(Corpus([""], corpus.settings))
    leads = logits - np.minimum(empty, logits.mean(axis=1, keepdims=True))
    return {view: shares * leads[np.arange(len(corpus)), labels][_owners(offsets)]}


def _deletions(member: Member, corpus: Corpus, labels: np.ndarray) -> Evidence:
    """How far the logit falls when a word is deleted."""
    words = corpus.terms("words")
    starts, ends = corpus.raw_spans(words.starts, words.ends)
    weights = np.zeros(len(starts))
    for index, text in enumerate(corpus.texts):
        if not len(own := np.arange(*words.offsets[index : index + 2])):
            continue
        runs = np.array_split(own, min(len(own), max(_FEWEST_DELETIONS, _WORDS_READ // len(own))))
        without = [f"{text[: starts[run[0]]]} {text[ends[run[-1]] :]}" for run in runs]
        whole, *rest = member.logits(Corpus([text, *without], corpus.settings))[:, labels[index]]
        for run, logit in zip(runs, rest, strict=True):
            weights[run] = (whole - logit) / len(run)
    return {"words": weights}


def _batches(member: NetworkMember, corpus: Corpus) -> list[Batch]:
    return list(member.feed(corpus).arguments(np.arange(len(corpus)), device_of(member.network)))


def _owners(offsets: np.ndarray) -> np.ndarray:
    """The text of each term."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix.sort_indices()  # or each look-up would scan its whole row
    return matrix[rows, columns]
