"""The words that are far commoner in some texts than they were in training."""

from dataclasses import dataclass

import numpy as np

from mlclf.inference.baseline import Familiarity, Lexicon
from mlclf.inference.scorers.base import text_of_each_term
from mlclf.labelling.shares import effect, standard_error
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

_FEWEST_TEXTS = 3
_TIMES_COMMONER = 5
_ERRORS = 3.5  # standard errors; thousands of words get their chance


@dataclass(frozen=True)
class NewTerm:
    term: str
    share: float  # of the texts that hold it


def new_terms(familiarity: Familiarity, corpus: Corpus, count: int = 20) -> list[NewTerm]:
    """The most surprising first. A model holds only hashes, so the new texts spell them."""
    vocabulary = Vocabulary.learn(corpus, "words", _FEWEST_TEXTS)
    if not len(vocabulary):
        return []
    words = vocabulary.spell(corpus)
    now = vocabulary.holders(corpus) / len(corpus)
    lexicons, spelt = (familiarity.singles, familiarity.pairs), corpus.like(words)
    by_singles, by_pairs = (_most_holders(lexicon, spelt) for lexicon in lexicons)
    # A lexicon leaves out pairs that always come together, however common. Only a word of common
    # characters, as in Chinese, has nothing else to be known by.
    held = np.where(list(map(str.isascii, words)), by_singles, np.minimum(by_singles, by_pairs))
    usual = np.minimum(held / familiarity.texts, 1)
    surprise = effect(now, usual) / standard_error(len(corpus), familiarity.texts)
    new = (surprise > _ERRORS) & (now > _TIMES_COMMONER * usual)
    # Leaving out numbers, symbols and the placeholders of personal details.
    new &= [any(map(str.isalpha, word)) and "<" not in word for word in words]
    ranked = [word for word in np.argsort(-surprise, kind="stable") if new[word]]
    return [NewTerm(words[word], float(now[word])) for word in ranked[:count]]


def _most_holders(lexicon: Lexicon, words: Corpus) -> np.ndarray:
    """No more training texts held a word than held the rarest of its terms."""
    ids, offsets = lexicon.vocabulary.encode(words)
    most = np.full(len(words), np.inf)
    np.minimum.at(most, text_of_each_term(offsets), lexicon.counts[ids].clip(lexicon.least - 1))
    return most
