"""The names that people give their columns, and how a user's word finds a column."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from mlclf.data.labels import clean_label


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Within TEXT and LABELS, an earlier set wins over a later one.
TEXT = (
    _names("text texts 文本"),
    _names(
        "content contents sentence body document review comment message question query abstract"
        " utterance tweet commenttext reviewtext fulltext texta"
        " 内容 正文 句子 评论 评价 留言 消息 问题 摘要 题目 文本内容 评论内容 评价内容 留言内容"
        " 投诉内容 反馈内容 工单内容 问题描述 內容 評論"
    ),
    _names("description summary feedback input 描述 简介 反馈"),
)
TITLE = _names("title headline 标题 標題")
LABELS = (
    _names("labelname labelnames labeltext labeldesc 标签名称"),
    _names("label labels 标签 標籤 標簽"),
    _names(
        "tag tags category categories class classes topic topics intent intents genre genres"
        " target targets emotion emotions 类别 分类 类目 类型 主题 意图 類別 分類"
    ),
)
ID = _names("id idx index uid guid no unnamed:0 编号 序号")
KNOWN = frozenset().union(*TEXT, TITLE, *LABELS, ID)


def key(name: Any) -> str:
    """The form in which names are compared: "Comment Text" is "comment_text"."""
    return re.sub(r"[ _-]", "", unicodedata.normalize("NFKC", clean_label(name)).casefold())


def stem(name: str) -> str:
    """The key without its number: "label_2" and "标签二" are more of the same column."""
    return key(name).rstrip("0123456789一二三四五")


def unnamed(index: int) -> str:
    return f"column_{index + 1}"


def locate(wanted: str, columns: Sequence[str]) -> str | None:
    """The column that a user means by a name or by a number from 1."""
    if wanted in columns:
        return wanted
    by_number = {str(number): column for number, column in enumerate(columns, 1)}
    return (by_number | {key(column): column for column in columns}).get(key(wanted))
