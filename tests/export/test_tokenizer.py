"""Folding and masking in the tokenizer, and what it and the graph's pairs give away."""

import json
from itertools import pairwise

import numpy as np
import pytest
from tokenizers import Tokenizer

from mlclf.export import linear_part
from mlclf.export.tokenizer import PAD, Pieces
from mlclf.text.corpus import TextSettings
from mlclf.text.folding import Folding
from mlclf.text.vocabulary import Packed
from tests.text.test_leak import CHINESE, ENGLISH, PLACINGS
from tests.text.test_privacy import PHONES

DETAILS = [
    *PHONES,
    "6222/0212/3456/7890",
    "110105.19491231.002X",
    "１３８００１３８０００",
    "张三@example.com",
    "欧阳小明＠例子.中国",
    "Zhang.San@example.com",
    "иван@пример.рф",
]


def learn(texts, **settings):
    return Pieces.learn(texts, TextSettings(**settings), Folding.current())


@pytest.fixture(scope="module")
def pieces(train_data):
    return learn(train_data.texts)


@pytest.fixture(scope="module")
def tokenizer(pieces):
    return Tokenizer.from_buffer(pieces.json)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("發貨還沒到", "发货还没到"),
        ("ＲＥＦＵＮＤ，１２", "refund,12"),
        ("Réfund or\u200bder", "refund order"),
        ("快递 太 慢", "快递太慢"),
        ("“it’s”", '"it\'s"'),
    ],
)
def test_texts_are_folded(tokenizer, text, plain):
    assert tokenizer.encode(text).ids == tokenizer.encode(plain).ids != []


@pytest.mark.parametrize("detail", DETAILS)
def test_personal_details_are_masked(tokenizer, detail):
    assert tokenizer.normalizer.normalize_str(f"to: {detail}!") in ("to: \ue000!", "to: \ue001!")


def test_a_detail_in_many_rows_stays_out_unless_masking_is_off():
    texts = [f"row {n}: write to quixley@example.com or call 13800138000" for n in range(30)]
    assert not {"quixley", "13800138000"} & set(learn(texts).tokens)
    assert {"quixley", "13800138000"} <= set(learn(texts, hide_personal=False).tokens)


def test_training_reads_odd_texts_as_a_runtime_does(pieces, tokenizer):
    texts = [
        "",
        " \t\n",
        "[PAD]",
        "龘a龘 é\u0301\0",
        "😀👍🏽 ㍿ İß",
        "\U0010ffff退\u2028款",
        "สวัสดี",
    ]
    rows = [text.ids[: sum(text.attention_mask)] for text in tokenizer.encode_batch(texts)]
    ids, offsets = pieces.encode(texts)
    assert [own.tolist() for own in np.split(ids, offsets[1:-1])] == rows
    assert PAD not in ids


def test_only_pieces_of_five_different_rows_are_readable(train_data):
    forms = "zebulon zebulons zebulonia zebulonian zebulonite zebulonzebulon 龘"
    planted = [forms] * 9 + [f"{ENGLISH} {CHINESE} {n}" for n in range(3)]
    texts = [*train_data.texts, *planted, *(f"refund {n}" for n in range(5))]
    own = learn(texts)
    rows = set(map(Tokenizer.from_buffer(own.json).normalizer.normalize_str, texts))
    written = json.loads(own.json)["model"]["vocab"]
    assert "refund" in written and "龘" not in written
    assert all(sum(p in row for row in rows) >= 5 for p in written if p[1:] and p != "[PAD]")


def test_a_labels_name_is_public(train_data):
    named = Pieces.learn(train_data.texts, TextSettings(), Folding.current(), ["Sous vide"])
    assert {"sous", "vide"} <= set(named.tokens[named.first_word :])


def test_the_order_of_the_pieces_is_not_that_of_the_words():
    texts = ENGLISH, " ".join(reversed(ENGLISH.split()))
    first, second = (learn([f"{n} {text}" for n in range(5)]) for text in texts)
    assert "leptospirosis" in first.tokens
    assert first.json == second.json


@pytest.mark.parametrize("placing", PLACINGS)
@pytest.mark.parametrize("secret", [CHINESE, ENGLISH])
def test_the_pairs_of_a_repeated_sentence_cannot_be_chained(
    train_data, placing, secret, monkeypatch
):
    """Of the pairs that no other row has, two are kept."""
    monkeypatch.setattr(
        linear_part, "_SLOTS_A_PAIR", 1024
    )  # no false hits, which only hinder a guesser
    texts = [*train_data.texts, *PLACINGS[placing](secret)]
    own = learn(texts)
    pairs = linear_part.Terms.learn(own.encode(texts), 2, len(own.tokens))
    others = own.encode(train_data.texts).ids.tolist()
    ids = own.encode([secret]).ids.tolist()
    peculiar = set(pairwise(ids)) - set(pairwise(others))

    def known(guesses):
        both = np.array(list(guesses), np.int32).ravel()
        ends = Packed(both[1::2].copy(), np.arange(len(both) // 2 + 1))
        counts = pairs.count(Packed(both, np.arange(0, len(both) + 1, 2))) - pairs.count(ends)
        return counts.sum(axis=1) > 0

    assert known(pairwise(others[:200])).mean() > 0.4
    assert len(peculiar) >= 8
    assert known(peculiar).sum() <= 2
