"""Rasa's NLU training data, in YAML or in the older JSON."""

import re
from collections.abc import Iterator
from typing import Any

from mlclf.data.labels import as_text
from mlclf.data.nested import as_objects
from mlclf.data.options import ReadOptions
from mlclf.data.separators import splitter
from mlclf.data.table import Hints, Row, Table
from mlclf.errors import InputError

YAML_START = re.compile(r"(?:(?:#|---|version:)[^\n]*+\n|\s)*+nlu:\s*\n\s*[-#]")
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
PLUS = splitter("+")  # joins the intents of a message


def recognise(table: Table, options: ReadOptions, labelled: bool) -> str | None:
    data = table.head[0].get("rasa_nlu_data") if len(table.head) == 1 else None
    if not isinstance(data, dict):
        return None
    examples = as_objects(data.get("common_examples"))
    table.set_rows(example | {"intent": _intents(example.get("intent"))} for example in examples)
    table.hints = Hints(texts=["text"], labels=["intent"], blank_labels="unlabelled")
    return "Rasa"


def yaml_table(name: str, text: str) -> Table:
    import yaml

    try:
        # The base loader leaves every value a string, so an intent called "no" stays one.
        data = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
    if not (isinstance(data, dict) and isinstance(data.get("nlu"), list)):
        raise InputError(f"{name} has no 'nlu' list. Of YAML, only Rasa's training data is read.")
    return Table(name, "Rasa's YAML", _yaml_rows(data["nlu"]))


def _yaml_rows(blocks: list[Any]) -> Iterator[Row]:
    for block in blocks:
        if not (isinstance(block, dict) and "intent" in block):  # synonyms, patterns and lookups
            continue
        examples = block.get("examples", "")
        if isinstance(examples, str):
            examples = re.findall(r"^[ \t]*-(.*)", examples, re.M)
        for example in examples:
            text = as_text(example.get("text") if isinstance(example, dict) else example)
            yield {"text": ENTITY.sub(r"\1", text).strip(), "intent": _intents(block["intent"])}


def _intents(intent: Any) -> list[str] | None:
    return PLUS.split(as_text(intent)) if intent else None
