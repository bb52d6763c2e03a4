"""A student and its rules as the three files of an export."""

import json
from pathlib import Path

import msgspec

from mlclf.data import check_output
from mlclf.data.atomic import replacing
from mlclf.errors import InputError
from mlclf.export.builder import Builder
from mlclf.export.graph import INPUTS, read
from mlclf.export.rules import Rules, answer
from mlclf.export.student import Student
from mlclf.inference import exported, storage
from mlclf.inference.exported import FILES, GRAPH, LABELS, METADATA, TOKENIZER, Description
from mlclf.inference.model import Model

Files = dict[str, bytes]


def serialize(source: Model, student: Student, rules: Rules) -> Files:
    labels = json.dumps(source.classes, ensure_ascii=False, separators=(",", ":"))
    files = {TOKENIZER: student.pieces.json, LABELS: labels.encode()}
    description = Description(
        model=source.settings["model"],
        metric=source.decisions.metric,
        form=source.form,
        layout=source.layout,
        parents=source.taxonomy.parents,
        aliases=source.taxonomy.aliases,
        first_word=student.pieces.first_word,
        checksum=exported.checksum(files),
        calibrated=source.calibrated,
    )
    graph = Builder()
    outputs = answer(graph, read(graph, student), rules, source.taxonomy)
    metadata = {METADATA: msgspec.json.encode(description).decode()}
    return files | {GRAPH: graph.serialize(INPUTS, outputs, metadata)}


def size_of(files: Files) -> int:
    return sum(map(len, files.values()))


def check_destination(folder: Path) -> None:
    """Only an earlier export is replaced. Other tools give their files the same names."""
    for name in FILES:
        check_output(folder / name)
    if (folder / storage.DESCRIPTION).exists():
        raise InputError(f"{folder} holds a model. It stays as it is: choose another folder.")
    if taken := [name for name in FILES if (folder / name).exists()]:
        try:
            exported.load(folder)
        except InputError:
            raise InputError(
                f"{folder / taken[0]} is no part of a whole export. "
                "It stays as it is: choose another folder."
            ) from None


def write(files: Files, folder: Path) -> None:
    check_destination(folder)
    with replacing(folder) as staging:
        for name, content in files.items():
            (staging / name).write_bytes(content)
