"""The `mlclf` entry point: notes go to standard error, and bad input exits with 2."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys

from mlclf import cli
from mlclf.cli.app import app
from mlclf.errors import InputError

# Importing a module registers its commands. Each defers its heavy imports until it runs.
for module in pkgutil.iter_modules(cli.__path__, "mlclf.cli."):
    importlib.import_module(module.name)


class _Printable(logging.Formatter):
    """Messages quote users' labels and columns, whose escape codes must not reach a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        from mlclf.data import printable

        return "\n".join(map(printable, super().format(record).split("\n")))


def main() -> None:
    # Else the collector walks torch's objects over and over: as they load, as rows pass, at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    notes = logging.getLogger("mlclf")
    notes.handlers = [logging.StreamHandler()]
    notes.handlers[0].setFormatter(_Printable())
    notes.setLevel(logging.INFO)
    try:
        app(prog_name="mlclf")
    except BrokenPipeError:
        # The reader has seen enough, as in `mlclf predict ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        notes.error(f"Error: {error}")
        sys.exit(2)
