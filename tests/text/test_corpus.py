import numpy as np
import pytest

from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.privacy import hide_details, name_placeholders
from mlclf.text.vocabulary import Vocabulary

VIEWS = "words", "chars", "word_pairs", "char_pairs", "char_triples", "subwords"


def cut(text, view="words", **settings):
    corpus = Corpus([text], TextSettings(**settings))
    return corpus.spell(view, np.arange(len(corpus.terms(view).keys)))


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_mixed_text_keeps_english_words_whole(segmenter, capfd):
    words = cut("请把 email 发给 training 团队 ai", dictionary=("ai",), segmenter=segmenter)
    assert words == ["请", "把", "email", "发给", "training", "团队", "ai"]
    assert capfd.readouterr() == ("", "")


def test_dictionary_entries_are_one_token_each():
    words = cut("用Visual  Studio看*ST康美", dictionary=("*ST康美", "Visual Studio", "看"))
    assert words == ["用", "visual studio", "看", "*st康美"]


def test_an_entry_never_spans_two_texts():
    corpus = Corpus(["visual", "studio"], TextSettings(dictionary=("visual studio",)))
    assert corpus.spell("words", np.arange(2)) == ["visual", "studio"]


def test_chars_are_single_characters_and_pieces_of_words():
    assert cut("电脑cooking!", "chars") == ["电", "脑", "cooki", "ng", "!"]


def test_subwords_mark_the_ends_of_a_word():
    keys = [set(Corpus([t], TextSettings()).terms("subwords").keys) for t in ("cat", "scatter")]
    assert len(keys[0]) == 6
    assert len(keys[0] & keys[1]) == 1


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("ＡＢＣ１２３，好", "abc123,好"),
        ("電腦發貨很慢", "电脑发货很慢"),
        ("我 喜欢 这 个 产品 。", "我喜欢这个产品。"),
        ("Cafe\u0301 CAFÉ don’t", "cafe cafe don't"),
        ("\ufeff退\u200b款\r\n", "退款"),
    ],
)
@pytest.mark.parametrize("view", VIEWS)
def test_other_spellings_equal_the_plain_form(written, plain, view):
    keys = [Corpus([text], TextSettings()).terms(view).keys.tolist() for text in (written, plain)]
    assert keys[0] == keys[1]


def test_stop_words_leave_every_view_but_not_other_words():
    assert cut("我的目的 The end", stop_words=("的", "the")) == ["我", "目的", "end"]
    assert cut("我的目的", "chars", stop_words=("的",)) == ["我", "目", "的"]


@pytest.mark.parametrize(
    ("detail", "kind"),
    [
        ("13812345678", "phone"),
        ("138 1234 5678", "phone"),
        ("１３８１２３４５６７８", "phone"),
        ("010-12345678", "phone"),
        ("555.123.4567", "phone"),
        ("11010519491231002X", "id"),
        ("6222 0212 3456 7890", "id"),
        ("li.lei+x@example.com.cn", "email"),
        ("13812345678@example.com", "email"),
    ],
)
def test_personal_details_become_one_placeholder(detail, kind):
    assert cut(f"联系{detail}谢谢") == ["联系", f"<{kind}>", "谢谢"]
    assert name_placeholders(hide_details(f"联系{detail}谢谢")) == f"联系<{kind}>谢谢"


def test_dates_and_prices_are_no_personal_details():
    assert (
        name_placeholders(hide_details("2019-05-12 10:30 付了1999.50元"))
        == "2019-05-12 10:30 付了1999.50元"
    )


def test_spans_point_into_the_raw_text():
    text = "  ＡＩ 電腦…好"
    corpus = Corpus(["前一条", text], TextSettings(), trace=True)
    terms = corpus.terms("words")
    own = slice(terms.offsets[1], None)
    spans = zip(*corpus.raw_spans(terms.starts[own], terms.ends[own]), strict=True)
    assert [text[a:b].strip() for a, b in spans] == ["ＡＩ", "電腦", "…", "…", "…", "好"]


def test_only_texts_past_the_limit_count_as_cut():
    corpus = Corpus(["a b c", "a b c d", ""], TextSettings(max_tokens=3))
    assert np.diff(corpus.terms("words").offsets).tolist() == [3, 3, 0]
    assert corpus.count_cut() == 1


def test_a_vocabulary_counts_texts_and_puts_the_commonest_first():
    corpus = Corpus(["b a a a", "a b c", "b", "d d"], TextSettings())
    vocabulary = Vocabulary.learn(corpus, "words", min_count=2)
    assert vocabulary.spell(corpus) == ["b", "a"]
    assert vocabulary.count(corpus).toarray().tolist() == [[1, 3], [1, 1], [1, 0], [0, 0]]
    assert vocabulary.knows(corpus).tolist() == [True, True, True, False]


def test_a_vocabulary_outgrows_its_first_table():
    corpus = Corpus([f"w{n}x w{n // 2}x" for n in range(20_000)], TextSettings())
    assert len(Vocabulary.learn(corpus, "words", min_count=1)) == 20_000


@pytest.mark.parametrize("blanks", [0, 120_000])
def test_a_huge_text_is_folded_only_as_far_as_it_is_read(blanks):
    start = " " * blanks + "请打 13800138000 about invoices. " * 30
    huge, short = (
        Corpus([text, "退货"], TextSettings(max_tokens=50))
        for text in (start + "和 " * 10**6, start)
    )
    for view in VIEWS:
        assert np.array_equal(huge.terms(view).keys, short.terms(view).keys)
    assert huge.is_cut.tolist() == [True, False]
    assert len(huge.codes) < 300_000
