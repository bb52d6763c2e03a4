import csv
import io
import json
import logging

import pytest
from typer.testing import CliRunner

from mlclf.cli.main import app
from mlclf.data import ReadOptions, read_dataset


@pytest.fixture(autouse=True)
def notes(caplog):
    caplog.set_level(logging.INFO, "mlclf")
    return caplog


@pytest.fixture
def save(tmp_path):
    """Write text or bytes exactly as given, and return the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Read content as a labelled file, into (text, labels) pairs."""

    def read(content, name="data.csv", **options):
        data = read_dataset(save(content, name), ReadOptions(**options))
        return list(zip(data.texts, data.labels, strict=True))

    return read


@pytest.fixture
def run():
    """Run a command in this process, and return its standard output."""

    def run(*arguments, stdin=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
def data(save):
    """Read content as a labelled file. A list is written as JSON lines."""

    def data(content, name=None, **options):
        if isinstance(content, list):
            content, name = "".join(json.dumps(row) + "\n" for row in content), name or "data.jsonl"
        return read_dataset(save(content, name or "data.csv"), ReadOptions(**options))

    return data


@pytest.fixture
def sheet():
    """Rows as CSV."""

    def sheet(*rows, delimiter=","):
        csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
        return file.getvalue()

    return sheet


@pytest.fixture
def tickets():
    """Thirty distinct texts, each with one or two of three labels."""
    faults = {
        "late": "my order is late",
        "broken": "the lid is cracked",
        "refund": "I want it back",
    }
    sets = [("late",), ("broken",), ("late", "refund"), ("refund",), ("broken", "refund")] * 6
    return [(f"{' and '.join(map(faults.get, own))}, no. {n}", own) for n, own in enumerate(sets)]
