import pytest

from mlclf.text.word_lists import read_words


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            "云计算 5\n李小福 2 nr\neasy_install 3 eng\n台中\n凱特琳 nz\nEdu Trust认证 2000\n",
            ["云计算", "李小福", "easy_install", "台中", "凱特琳", "Edu Trust认证"],
        ),
        ("云计算 5\r\n\r\nvisual studio 300\r\n", ["云计算", "visual studio"]),
        ("苹果 10 brand\n", ["苹果"]),
        ("字符串 \t 395499\nWindows 10\t7\n", ["字符串", "Windows 10"]),
        ("Windows 10\niPhone 5 s\n", ["Windows 10", "iPhone 5 s"]),
        ("小米 14\n*ST康美\nvisual studio\n", ["小米 14", "*ST康美", "visual studio"]),
        ("\n", []),
    ],
)
def test_counts_and_tags_are_left_out_and_numbers_in_names_stay(tmp_path, content, words):
    (tmp_path / "words.txt").write_bytes(content.encode())
    assert read_words(tmp_path / "words.txt") == words
