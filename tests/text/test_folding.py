import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from mlclf import InputError
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.folding import Folding


def terms(text, folding, view="words", **settings):
    corpus = Corpus([text], TextSettings(**settings), folding=folding)
    return corpus.spell(view, np.arange(len(corpus.terms(view).keys)))


@pytest.mark.parametrize("folding", [Folding.current(), Folding.of_format_1(), Folding(2, "", "")])
def test_a_folding_is_stored_whole_and_small(folding):
    stored = safetensors.numpy.save(folding.arrays())
    assert Folding.restore(safetensors.numpy.load(stored)) == folding
    assert pickle.loads(pickle.dumps(folding)) == folding
    assert len(stored) < 16_000


def test_a_newer_or_damaged_folding_is_refused():
    with pytest.raises(InputError, match="newer mlclf"):
        Folding.restore(replace(Folding.current(), version=99).arrays())
    with pytest.raises(ValueError, match="folding table"):
        Folding.restore(Folding.current().arrays() | {"table": np.zeros(9, np.uint8)})


def test_the_recorded_table_folds_texts_and_word_lists():
    other = Folding(2, "電", "电")
    assert terms("電腦", other, "chars") == ["电", "腦"]
    assert terms("電腦", None, "chars") == ["电", "脑"]
    assert terms("腦 脑", other, stop_words=("腦",)) == ["脑"]


def test_a_recorded_folding_needs_no_opencc():
    code = (
        "import sys; from mlclf.text.corpus import *;"
        "settings = TextSettings(dictionary=('電腦',));"
        "Corpus(['電腦'], settings, folding=Folding(2, '電', '电')).terms('words');"
        "assert 'opencc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("text", ["ส่งของช้ามาก", "ສົ່ງຊ້າຫຼາຍ", "ដឹកជញ្ជូនយឺត", "ပို့ဆောင်မှု"])
def test_scripts_without_spaces_go_by_the_character(text):
    assert terms(f"{text} iPhone ๑๒", None) == [*text, "iphone", "๑๒"]
    assert Corpus([text], TextSettings()).chinese_share() == 1


def test_format_1_keeps_its_words_and_its_mask():
    text = "ส่งช้า 12345678, 138/0013"
    assert terms(text, Folding.of_format_1()) == ["ส่งช้า", "<phone>", ",", "138", "/", "0013"]


def test_corpora_made_from_another_read_as_it_does():
    corpus = Corpus(["a", "b", "c"], TextSettings(max_tokens=2), folding=Folding.of_format_1())
    assert corpus.take(np.array([2, 0])).texts == ["c", "a"]
    for other in corpus.take([1]), corpus.like(["d"]):
        assert (other.settings, other.folding) == (corpus.settings, corpus.folding)


@pytest.mark.parametrize("most_characters", [10, 1000])
def test_fingerprints_are_equal_where_the_folded_texts_are(monkeypatch, most_characters):
    monkeypatch.setattr("mlclf.text.corpus._MOST_CHARACTERS", most_characters)
    texts = ["電腦 OK 13812345678", "电脑ok 139-0000-1111", "电脑ok", "", " ", "a b", "ab"]
    prints = Corpus(texts, TextSettings(max_tokens=1)).fingerprints().tolist()
    assert [prints.index(value) for value in prints] == [0, 0, 2, 3, 3, 5, 6]
    assert len(set(Corpus(texts, TextSettings(hide_personal=False)).fingerprints())) == 6


def test_a_sample_of_a_periodic_file_has_every_class(monkeypatch):
    corpus = Corpus(["a", "b", "c", "d"] * 100, TextSettings())
    assert corpus.sample_rows(seed=0).tolist() == list(range(400))
    assert len(corpus.sample_rows(seed=0, most=7)) == 7
    monkeypatch.setattr("mlclf.text.corpus._MOST_CHARACTERS", 101)
    corpus = corpus.like(corpus.texts)
    rows = corpus.sample_rows(seed=0)
    assert len(set(rows)) == 100
    assert set(corpus.take(rows).texts) == set("abcd")
    assert rows.tolist() == corpus.sample_rows(seed=0).tolist() != corpus.sample_rows(1).tolist()
