import gzip
import sys

import numpy as np
import pytest

from mlclf import InputError, TextClassifier
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.vector_files import read_vectors, width_of
from mlclf.text.vectors import VectorSettings, extend_vocabulary, first_vectors, word2vec_or_random
from mlclf.text.vocabulary import Vocabulary


def vectors_by_word(texts, **settings):
    corpus = Corpus(texts, TextSettings())
    vocabulary = Vocabulary.learn(corpus, "words", 1)
    vectors = first_vectors(corpus, vocabulary, VectorSettings(**settings), seed=0)
    return dict(zip(vocabulary.spell(corpus), vectors[1:], strict=True))


def test_without_gensim_word2vec_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert word2vec_or_random() == "random"
    with pytest.raises(InputError, match=r"needs gensim.*vectors=random"):
        vectors_by_word(["a b", "a c"])


def test_word2vec_learns_from_unlabelled_texts(tmp_path):
    pytest.importorskip("gensim")
    groups = [[f"{letter}{n}" for n in range(30)] for letter in "ab"]
    random = np.random.default_rng(0)
    lines = [" ".join(random.choice(groups[n % 2], 8)) for n in range(600)]
    (tmp_path / "more.txt").write_text("\n".join(lines))
    found = vectors_by_word(groups[0] + groups[1], dim=8, unlabelled=str(tmp_path / "more.txt"))
    assert found["a1"] @ found["a2"] > 0 > found["a1"] @ found["b1"]


@pytest.mark.parametrize("name", ["text.vec", "binary.bin", "glove.txt"])
def test_vectors_come_from_a_file(tmp_path, name):
    table = pytest.importorskip("gensim.models").KeyedVectors(3)
    table.add_vectors(["Good", "電腦", "other"], np.float32([[1, 2, 4], [3, 2, 0], [9, 9, 9]]))
    path = str(tmp_path / name)
    table.save_word2vec_format(path, binary=name.endswith("bin"), write_header=name != "glove.txt")
    found = vectors_by_word(["good 电脑 new"], vectors=path, dim=3)
    assert found["good"] == pytest.approx(-found["电脑"])
    assert found["good"][2] > 0 > found["good"][0]
    assert not found["new"].any()


def test_a_file_sets_the_width(tmp_path, train_data):
    (tmp_path / "v.txt").write_text("2 3\n退款 1 2 3\n快递 0 1 0\n", encoding="utf-8")
    model = TextClassifier(vectors=tmp_path / "v.txt", epochs=1, refit=False)
    assert model.fit(train_data.texts, train_data.labels).model_.settings["dim"] == 3
    with pytest.raises(InputError, match="3 wide"):
        model.set_params(dim=5).fit(train_data.texts, train_data.labels)


def entries(path):
    return [
        pair
        for words, vectors in read_vectors(str(path))
        for pair in zip(words, vectors.tolist(), strict=True)
    ]


@pytest.mark.parametrize("header", ["", "6 2\n", "\ufeff6 2\r\n", "99 2\n"])
@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
def test_tokens_may_be_repeated_blank_or_two_words(tmp_path, header, name):
    lines = "new york 1 2\nok 3 4 \r\n 5 6\r\u3000 7 8\n\nok\t9\t0\nwindows 10 1 1\n \n"
    content = (header + lines).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert width_of(str(tmp_path / name)) == 2
    assert entries(tmp_path / name) == [
        ("new york", [1, 2]),
        ("ok", [3, 4]),
        ("", [5, 6]),
        ("\u3000", [7, 8]),
        ("ok", [9, 0]),
        ("windows 10", [1, 1]),
    ]


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_binary_file_may_repeat_a_token_but_not_stop_short(tmp_path, end):
    rows = [("ok", [1, 2]), ("", [3, 4]), ("ok", [5, 6]), ("好", [7, 8])]
    content = b"4 2\n" + b"".join(f"{w} ".encode() + np.float32(v).tobytes() + end for w, v in rows)
    (tmp_path / "v.bin").write_bytes(content)
    assert entries(tmp_path / "v.bin") == rows
    (tmp_path / "v.bin").write_bytes(content[:-3])
    with pytest.raises(InputError, match="ends at word 4 of 4"):
        entries(tmp_path / "v.bin")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no vectors"),
        ("3 2\n", "no vectors"),
        ("text,label\nhello,a\n", "no vectors"),
        ("2 3\na 1 2 3\nb 1 2\n", "line 3 is not a word and 3 numbers"),
        ("a 1 2\nb 1 2\nc 1 x\n", "line 3 is not a word and 2 numbers"),
        ("a 1 2\nb 1 nan\n", "vector of 'b' is not finite"),
        ("2 2\na 0.1 0.2 0.3\nb 0.1 0.2 0.3\n", "its header says 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        entries(tmp_path / "v.txt")


@pytest.mark.parametrize(
    ("view", "most", "added"),
    [("words", 9, "good 电脑 terrible 好"), ("words", 2, "good 电脑"), ("chars", 9, "good 好")],
)
def test_words_absent_from_training_keep_their_vectors(tmp_path, view, most, added):
    words = ["fine", "Good", "good", "new york", "電腦", "the", "terrible", "13812345678", "好"]
    path = tmp_path / "v.txt"
    path.write_text("".join(f"{w} {n} {n * n} 1\n" for n, w in enumerate(words)), encoding="utf-8")
    corpus = Corpus(["fine", "fine"], TextSettings(stop_words=("the",)))
    settings = VectorSettings(str(path), dim=3)
    known = extend_vocabulary(corpus, Vocabulary.learn(corpus, view, 2), settings, most)
    ids = known.encode(corpus.like([f"fine {added}"])).ids
    assert ids.tolist() == list(range(1, len(known) + 1))
    assert first_vectors(corpus, known, settings, seed=0)[ids].any(axis=1).all()


def test_the_first_spelling_in_a_file_gives_the_vector(tmp_path):
    (tmp_path / "v.txt").write_text("Good 1 0\nbad 0 1\ngood 0 9\n")
    found = vectors_by_word(["good bad"], vectors=str(tmp_path / "v.txt"), dim=2)
    assert found["good"].tolist() == [1, -1]
