"""Reading a training sentence back from a vocabulary, by looking up n-grams and chaining them."""

import numpy as np
import pytest

from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.vocabulary import Vocabulary

CHINESE = "患者欧阳蔚蓝住在梧桐巷柒号确诊乙型肝炎并伴抑郁症"
ENGLISH = "patient Zebulon Quixley living near Marrowgate Crescent contracted leptospirosis abroad"
PLACINGS = {
    "equal rows": lambda secret: [secret, secret],
    "inside other rows": lambda secret: [f"快递太慢 {secret} please refund", f"hi, {secret}。谢谢"],
    "many rows": lambda secret: [f"{n} {secret} {n}" for n in range(30)],
}


def found(vocabulary, guesses):
    """The guesses that the vocabulary knows. Each is one term of its view."""
    ids = vocabulary.encode(Corpus(guesses, TextSettings())).ids
    return [guess for guess, known in zip(guesses, ids, strict=True) if known]


def longest_chain(vocabulary, secret):
    """The most neighbouring terms of the secret that the vocabulary knows.

    No attack that chains looked-up n-grams gets further, even if each of its guesses is right.
    """
    known = vocabulary.encode(Corpus([secret], TextSettings())).ids > 0
    return max(map(len, "".join("x" if k else " " for k in known).split()), default=0)


def chain_characters(corpus, min_count):
    """The attack itself: find every pair, extend each to triples, and follow their overlaps."""
    pairs, triples = (
        Vocabulary.learn(corpus, v, min_count) for v in ("char_pairs", "char_triples")
    )
    alphabet = sorted(set(CHINESE))
    known_pairs = found(pairs, [a + b for a in alphabet for b in alphabet])
    known = set(found(triples, [pair + c for pair in known_pairs for c in alphabet]))
    chains = known or set(known_pairs)
    while longer := {s + c for s in chains for c in alphabet if s[-2:] + c in known}:
        chains = longer
    return max(chains, key=len, default="")


@pytest.fixture(params=PLACINGS)
def corpus(request, train_data):
    planted = [row for secret in (CHINESE, ENGLISH) for row in PLACINGS[request.param](secret)]
    return Corpus([*train_data.texts, *planted], TextSettings())


def test_chaining_gives_the_sentence_back_only_if_every_term_is_kept(corpus):
    assert chain_characters(corpus, min_count=1) == CHINESE
    assert len(chain_characters(corpus, min_count=2)) <= 4


@pytest.mark.parametrize("secret", [CHINESE, ENGLISH])
@pytest.mark.parametrize("view", ["word_pairs", "char_pairs", "char_triples"])
def test_no_view_holds_a_chain_of_the_sentence(corpus, secret, view):
    assert longest_chain(Vocabulary.learn(corpus, view, 1), secret) >= 9
    assert longest_chain(Vocabulary.learn(corpus, view, 2), secret) <= 2


@pytest.mark.parametrize("word", ["Zebulon", "Quixley", "Marrowgate", "leptospirosis"])
def test_subwords_spell_no_rare_word(corpus, word):
    ids = Vocabulary.learn(corpus, "subwords", 2).encode(corpus.like([word])).ids
    assert np.count_nonzero(ids) <= len(ids) // 6


def test_the_rare_words_of_a_sentence_in_two_rows_cannot_be_gathered(train_data):
    corpus = Corpus([*train_data.texts, ENGLISH, f"hi, {ENGLISH}"], TextSettings())
    guesses = ["zebulon", "quixley", "marrowgate", "crescent", "leptospirosis"]
    assert len(found(Vocabulary.learn(corpus, "words", 2), guesses)) <= 2


def test_the_order_of_the_terms_is_not_that_of_the_words():
    texts = ENGLISH, " ".join(reversed(ENGLISH.split()))
    keys = [Vocabulary.learn(Corpus([t] * 5, TextSettings()), "words", 2).keys for t in texts]
    assert len(keys[0]) == len(ENGLISH.split())
    assert keys[0].tolist() == keys[1].tolist()


def test_keys_have_32_bits_and_those_of_format_1_keep_their_64():
    corpus = Corpus(["b a", "c"], TextSettings())
    keys = corpus.terms("words").keys
    assert Vocabulary.learn(corpus, "words", 1).keys.dtype == np.uint32
    other_top = keys ^ np.uint64(1 << 40)
    assert Vocabulary("words", keys).look_up(np.append(keys, other_top)).tolist() == [
        1,
        2,
        3,
        0,
        0,
        0,
    ]
    assert Vocabulary("words", keys.astype(np.uint32)).look_up(keys).tolist() == [1, 2, 3]
