"""Reading a file into texts and labels."""

import json
from typing import Any

from mlclf.data.dataset import Dataset
from mlclf.data.files import read_lines
from mlclf.data.labels import clean_labels
from mlclf.data.options import ReadOptions


def read_dataset(source: Any, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    rows = [json.loads(line) for line in read_lines(source)]
    return Dataset([row["text"] for row in rows], [clean_labels(row["labels"]) for row in rows])


def read_texts(source: Any, options: ReadOptions = ReadOptions()) -> list[str]:  # noqa: B008
    return [json.loads(line)["text"] for line in read_lines(source)]
