import json
import os
import sys
import tempfile

# Each of pytest's workers keeps to one core.
if "PYTEST_XDIST_WORKER" in os.environ:
    for library in "OMP", "MKL", "OPENBLAS", "NUMBA":
        os.environ[f"{library}_NUM_THREADS"] = "1"

# No test sees the Hub or its cache, so `pretrained=auto` trains without an encoder. The one that
# runs a real encoder does so in a process with the user's own values, which workers inherit here.
_EMPTY = tempfile.TemporaryDirectory()
_NO_HUB = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": _EMPTY.name, "HF_ASSETS_CACHE": _EMPTY.name}
os.environ.setdefault("USER_HUB", json.dumps({name: os.environ.get(name) for name in _NO_HUB}))
os.environ.update(_NO_HUB)

import pytest  # noqa: E402

from mlclf.data import read_dataset, sample  # noqa: E402

# A network that trains on the sample in a fraction of a second.
SMALL = {"dim": 16, "filters": 16, "epochs": 3, "folds": 1}


@pytest.fixture(scope="session")
def small():
    return dict(SMALL)


@pytest.fixture(scope="session")
def train_data():
    return read_dataset(sample.TRAIN)


@pytest.fixture(scope="session")
def test_data():
    return read_dataset(sample.TEST)


@pytest.fixture(scope="session")
def fitted(train_data):
    """A small default model. Tests must leave it as it is."""
    from mlclf import TextClassifier

    return TextClassifier(**SMALL).fit(train_data.texts, train_data.labels)


@pytest.fixture(scope="session")
def prepare(train_data):
    """The sample's held-out split, and a model's resolved settings."""
    from mlclf.data.examples import Examples
    from mlclf.fitting import pipeline

    def prepare(model="text-cnnm", **given):
        return pipeline.prepare(model, {"folds": 1} | given, Examples.of(train_data))

    return prepare


@pytest.fixture
def mlclf_cli(monkeypatch, capsys):
    """Run the command line in this process: (exit code, standard output, standard error)."""
    import logging

    from mlclf.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mlclf", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    notes = logging.getLogger("mlclf")
    handlers, level = notes.handlers, notes.level
    yield run
    notes.handlers = handlers
    notes.setLevel(level)
