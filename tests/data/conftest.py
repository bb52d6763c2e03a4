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
