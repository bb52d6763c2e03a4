"""Kernels give the same results compiled and interpreted, and never come from a stale cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mlclf
from mlclf.kernels import tokens
from mlclf.kernels.compiler import interpreted
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.folding import code_points
from mlclf.text.vocabulary import Vocabulary

VIEWS = "words", "chars", "word_pairs", "char_pairs", "char_triples", "subwords"
SETTINGS = TextSettings(dictionary=("ab 电", "脑b"), stop_words=("的",), max_tokens=12)


def run(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return done.stdout.split()


@pytest.fixture(scope="module")
def vocabularies():
    corpus = Corpus(["ab 电脑 b,a", "电脑的 aba 13 ส่ง"], SETTINGS)
    wide = Vocabulary("chars", np.unique(corpus.terms("chars").keys))
    return [wide, *(Vocabulary.learn(corpus, view, 1) for view in VIEWS)]


@settings(deadline=None, max_examples=50)
@given(st.lists(st.text(st.sampled_from("ab 电腦的,13@.") | st.characters()), max_size=3))
@example(texts=["aba ＡＢ電腦的b ﬃ…ส่ง 138-0013-8000 a@b.cn", "", "abababab" * 3])
def test_interpreted_kernels_read_text_as_compiled_ones_do(vocabularies, texts):
    def read():
        corpus = Corpus(texts, SETTINGS, trace=True)
        arrays = [corpus.codes, corpus.fingerprints()]
        for vocabulary in vocabularies:
            terms = corpus.terms(vocabulary.view)
            arrays += [*terms, *corpus.raw_spans(terms.starts, terms.ends), corpus.is_cut]
            arrays += [vocabulary.count(corpus).toarray(), vocabulary.knows(corpus)]
        return [(array.dtype, array.tolist()) for array in arrays]

    with interpreted():
        plain = read()
    assert plain == read()


def test_a_change_to_a_called_kernel_reaches_its_cached_caller(tmp_path):
    package = tmp_path / "mlclf"
    shutil.copytree(Path(mlclf.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    header = "from mlclf.kernels.compiler import serial\n"
    (package / "kernels/caller.py").write_text(
        f"{header}from mlclf.kernels.called import inner\n@serial\ndef outer(): return inner()"
    )
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r});"
        "from mlclf.kernels.caller import outer;"
        "print(outer(), len(outer.compiled.stats.cache_hits))"
    )
    for value, cached in (1, 0), (1, 1), (22, 0):
        source = f"{header}@serial\ndef inner(): return {value}"
        if not cached:
            (package / "kernels/called.py").write_text(source)
        assert run(code) == [str(value), str(cached)]


@pytest.mark.parametrize(
    ("limit", "environment", "count"),
    [("", "", 3), ("", "2", 2), ("set_threads(1)", "2", 1)],
)
def test_a_thread_limit_reaches_kernels_on_other_threads(limit, environment, count):
    code = f"""
from concurrent.futures import ThreadPoolExecutor
import numba, numpy as np
from mlclf.kernels.linear import multiply
from mlclf.threads import set_threads

def predict():
    values, indices = np.zeros(1, np.float32), np.zeros(1, np.int32)
    multiply(values, indices, indices, values, indices, indices, np.zeros((0, 1), np.float32))
    return numba.get_num_threads()

with ThreadPoolExecutor(1) as thread:
    thread.submit(predict).result()
    {limit}
    print(thread.submit(predict).result())
"""
    assert run(code, NUMBA_NUM_THREADS="3", OMP_NUM_THREADS=environment) == [str(count)]


def test_a_tiny_job_gets_the_same_bits_without_the_compiler(fitted, test_data):
    for text in [*test_data.texts[:20], "", "退款 " * 9 + "refund refund"]:
        assert fitted.model_.read([text]).is_tiny
        plain, compiled = fitted.model_.answer_once([text]), fitted.model_.answer([text])
        assert plain.scores.tolist() == compiled.scores.tolist()


def test_long_texts_and_long_word_lists_are_no_tiny_job():
    assert not Corpus(["好" * 1000], SETTINGS).is_tiny
    assert not Corpus([""] * 1000, SETTINGS).is_tiny
    assert not Corpus(["好"], TextSettings(dictionary=("电脑",) * 100_000)).is_tiny


def test_predicting_one_text_imports_no_compiler(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    code = f"""
import atexit, sys
from mlclf.cli.main import main
atexit.register(lambda: print(*sys.modules))
sys.argv = ["mlclf", "predict", {str(tmp_path / "model")!r}, "--text=電話13812345678 refund"]
main()
"""
    imported = set(run(code))
    assert "mlclf.kernels.windows" in imported
    assert imported.isdisjoint(["numba", "llvmlite", "opencc"])


def test_letters_between_digits_rule_a_number_out():
    texts = ["w1234 W5678", "a1234 5678b", "１２３４-５６７８"]
    raw, offsets = code_points("".join(texts)), np.cumsum([0, *map(len, texts)])
    assert tokens.may_hold_details(raw, offsets).tolist() == [False, True, True]
