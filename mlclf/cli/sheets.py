"""The options of the commands that write a sheet for a person to fill in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mlclf.errors import InputError


@dataclass
class Sheet:
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .xlsx, .tsv or .jsonl file; else standard output."),
    ] = None
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier output.")] = False

    def check(self, inputs: Sequence[Path | str]) -> None:
        """Refuse, before any work, an output that cannot or must not be written."""
        from mlclf.data import check_rows_output

        check_rows_output(self.output, inputs)
        if self.output and self.output.is_file() and not self.overwrite:  # it may be hours of work
            raise InputError(f"{self.output} exists. Name another file, or pass --overwrite.")
