"""A random data set, in any shape and encoding, reads back equal or is refused with a message."""

import csv
import gzip
import io
import json
import random

import openpyxl
import pytest

from mlclf.data import read_dataset
from mlclf.errors import InputError

# Words and label names by language, and the encodings that can hold them.
LANGUAGES = [
    (
        'the parcel late isn’t café no yes text label 007 NA, "odd" a|b; #1 =2 [x]',
        ["billing", "delivery", "question", "credit card", "A/B", "C++", "no_reply", "x##y"],
        ["utf-8", "utf-8-sig", "utf-16", "cp1252"],
    ),
    (
        "快递 太慢了， 还没有到 问题 客服 不理人。 是 否 标签 OK 退款、 屏幕碎了！",
        ["物流", "质量", "问题", "售后/退款", "服务-态度", "其他"],
        ["utf-8", "utf-8-sig", "utf-16", "gbk"],
    ),
    (
        "快遞 太慢了， 還沒有到 問題 客服 不理人。 螢幕碎了！ 請退款",
        ["物流", "品質", "問題", "售後"],
        ["utf-8", "big5"],
    ),
]
JOINS = [
    *(mark.join for mark in ["|", ",", ", ", ";", "#"]),
    lambda own: json.dumps(own),
    lambda own: repr(own),
    lambda own: repr(tuple(own)),
    lambda own: "{" + ",".join(f'"{name}"' if " " in name else name for name in own) + "}",
]
MARKS = [("1", "0"), ("yes", "no"), ("TRUE", "FALSE"), ("x", ""), ("1.0", "0.0")]


def random_rows(rng, words, names):
    texts = (" ".join(rng.choices(words.split(), k=rng.randint(5, 14))) for _ in range(60))
    texts = list(dict.fromkeys(texts))[: rng.choice([3, 10, 25, 60])]
    return [(text, rng.sample(names, rng.choice([0, *[1] * 8, *[2] * 5, 3]))) for text in texts]


def random_grid(rng, rows, names):
    """A header and rows, with the labels joined, in numbered columns or in 0/1 columns."""
    columns = {rng.choice(["text", "Content", "body", "post"]): [text for text, _ in rows]}
    shape = rng.choice(["joined", "joined", "numbered", "flags"])
    if shape == "joined":
        join = rng.choice(JOINS)
        columns[rng.choice(["labels", "Tags", "kind"])] = [join(own) for _, own in rows]
    elif shape == "numbered":
        columns |= {f"label{n + 1}": ["".join(own[n : n + 1]) for _, own in rows] for n in range(3)}
    else:
        yes, no = rng.choice(MARKS)
        columns |= {name: [yes if name in own else no for _, own in rows] for name in names}
    if rng.random() < 0.5:
        columns["id"] = [f"user_{n}" for n in range(len(rows))]
    order = rng.sample(list(columns), len(columns))
    grid = [order, *map(list, zip(*map(columns.get, order), strict=True))]
    return grid, shape == "joined" and rng.random() < 0.3


def random_file(rng, rows, names, encodings):
    grid, headerless = random_grid(rng, rows, names)
    suffix = rng.choice(["csv", "csv", "tsv", "jsonl", "json", "xlsx"])
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in grid[headerless:]:
            book.active.append(row)
            for cell in book.active[book.active.max_row]:
                cell.data_type = "s"
        book.save(packed := io.BytesIO())
        return suffix, packed.getvalue()
    if suffix in ("json", "jsonl"):
        records = [dict(zip(grid[0], row, strict=True)) for row in grid[1:]]
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
        content = "\n".join(lines) if suffix == "jsonl" else f"[{','.join(lines)}]"
    else:
        delimiter = "\t" if suffix == "tsv" else rng.choice(",;")
        csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(grid[headerless:])
        content = file.getvalue()
    content = content.encode(rng.choice(encodings))
    return suffix, gzip.compress(content) if rng.random() < 0.1 else content


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_a_random_data_set_reads_back_or_is_refused(save, first_seed):
    refused = 0
    for seed in range(first_seed, first_seed + 100):
        rng = random.Random(seed)
        words, names, encodings = rng.choice(LANGUAGES)
        rows = random_rows(rng, words, names)
        suffix, content = random_file(rng, rows, names, encodings)
        try:
            data = read_dataset(save(content, f"data.{suffix}"))
        except InputError as error:
            assert "--" in str(error), seed  # it names an option
            refused += 1
            continue
        read = list(zip(data.texts, map(set, data.labels), strict=True))
        assert read == [(text, set(own)) for text, own in rows], seed
    assert refused <= 15
