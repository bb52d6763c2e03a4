"""The names that people give their columns, and how a user's word finds a column."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

from mlclf.data.labels import clean_label


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _compounds(owners: str, kinds: str) -> frozenset[str]:
    return frozenset(owner + kind for owner in owners.split() for kind in kinds.split())


OWNERS = "customer client user ticket case issue email message complaint feedback"
OWNERS_ZH = "用户 客户 顾客 买家 工单 诉求 投诉 反馈 问题 邮件 咨询"


# Within TEXT and LABELS, an earlier set wins over a later one.
TEXT = (
    _names("text texts 文本"),
    _names(
        "content contents sentence body document review comment message question query abstract"
        " utterance tweet commenttext reviewtext fulltext texta"
        " 内容 正文 句子 评论 评价 留言 消息 问题 摘要 题目 文本内容 评论内容 评价内容 留言内容"
        " 投诉内容 反馈内容 工单内容 问题描述 內容 評論"
    ),
    _names("description details summary feedback input 描述 详情 简介 反馈"),
    _compounds(OWNERS, "text body content description message comment comments feedback review")
    | _compounds(OWNERS_ZH, "内容 描述 详情 正文 留言 评论 评价 反馈 意见 问题 原话"),
)
TITLE = _names("title headline shortdescription 标题 標題") | _compounds(OWNERS_ZH, "标题")
SUBJECT = _names("subject subjectline 主题 主題 主旨 邮件主题")  # a title, or else a label
LABELS = (
    _names("labelname labelnames labeltext labeldesc 标签名称"),
    _names("label labels 标签 標籤 標簽"),
    _names(
        "tag tags category categories class classes topic topics intent intents genre genres"
        " target targets emotion emotions aspect aspects"
        " 类别 分类 类目 类型 主题 意图 類別 分類"
    ),
)
ID = _names("id idx index uid guid no unnamed:0 编号 序号")
KNOWN = frozenset().union(*TEXT, TITLE, *LABELS, ID)
# What is recorded about a text, and is no rival to 0/1 columns of labels.
METADATA = _names(
    "split set subset fold source channel platform site url lang language locale country region"
    " city date time created createdat updated updatedat user username userid author customer"
    " agent annotator reviewer status state priority note notes remark remarks file subreddit"
    " 来源 渠道 平台 语言 地区 城市 日期 时间 用户 客户 作者 标注人 标注员 状态 优先级 备注"
)
# 0/1 columns that track the work on a file.
BOOKKEEPING = _names(
    "istrain isdev isval isvalid istest reviewed isreviewed checked labelled labeled annotated"
    " status notes remark remarks 状态 备注 已标注 已审核 已核对 是否已标注 是否已审核"
)
# What was written back is often longer than the text itself.
REPLY = re.compile(r"answer|reply|response|solution|notes|答复|回复|答案|处理|办理")
# Such as "issue_type" or "问题类型", but not a program's "predicted_label".
LABEL_ENDING = re.compile(
    r"(?!pred|suggest|预测).*(labels?|tags?|category|categories|types?|标签|类别|分类|类型)"
)


def key(name: Any) -> str:
    """The form in which names are compared: "Comment Text" is "comment_text"."""
    return re.sub(r"[ _-]", "", unicodedata.normalize("NFKC", clean_label(name)).casefold())


def stem(name: str) -> str:
    """The key without its number: "label_2", "label[2]" and "标签二" are more of the same."""
    return key(name).rstrip("./[]0123456789一二三四五")


def names_labels(column: str) -> bool:
    """Whether a column is called "labels" or the like, and so is not named after one label."""
    return any(stem(column) in usual for usual in LABELS)


def unnamed(index: int) -> str:
    return f"column_{index + 1}"


def namesakes(column: str, columns: Sequence[str]) -> list[str]:
    """The column, and those that had its name in the header: "Labels.1" and so on, as in pandas."""
    repeats = (f"{column}.{number}" for number in count(1))
    return [column, *takewhile(set(columns).__contains__, repeats)]


def locate(wanted: str, columns: Sequence[str]) -> str | None:
    """The column that a user means by a name or by a number from 1."""
    if wanted in columns:
        return wanted
    by_number = {str(number): column for number, column in enumerate(columns, 1)}
    return (by_number | {key(column): column for column in columns}).get(key(wanted))
