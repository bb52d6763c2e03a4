"""`mlclf export`: a model as three files that run anywhere."""

import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mlclf.cli.app import command
from mlclf.cli.options import AsJson, ModelFolder
from mlclf.cli.reading import Reading
from mlclf.cli.tables import print_json, print_table
from mlclf.errors import InputError

if TYPE_CHECKING:
    from mlclf.data import Dataset
    from mlclf.inference.model import Model

log = logging.getLogger(__name__)


@command
def export(
    model: ModelFolder,
    texts: Annotated[
        str, Argument(help="Texts to learn from, with or without labels; - for standard input.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    reading: Reading,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="A limit on the three files, such as 1MB.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds every random choice.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Distil a model into files that need only ONNX Runtime and tokenizers."""
    import mlclf
    from mlclf.data.files import byte_blocks
    from mlclf.export import run
    from mlclf.search.limits import describe_size, parse_size

    limit = None if max_size is None else parse_size(max_size)
    classifier = mlclf.load(model)
    run.check_request(classifier.model_, output)  # before a large file takes time to read
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "input") if texts == "-" else Path(texts)
        if texts == "-":  # it may be read twice
            file.write_bytes(b"".join(byte_blocks(texts)))
        data = _read(file, reading, classifier.model_)
    figures = run.export(classifier, data, folder=output, max_size=limit, seed=seed)
    log.info(f"Wrote {describe_size(figures['bytes'])} in {output}.")
    if as_json:
        print_json(figures)
    else:
        print_table(["figure", "value"], figures.items())
        log.info("agreement is the share of the texts that get exactly the source's labels.")
        if figures.get("seen_by_source") and figures.get("source_micro_f1") is None:
            log.info("The source trained on these texts, so evaluate both on others to compare.")


def _read(file: Path, reading: Reading, source: "Model") -> "Dataset | list[str]":
    """The texts, with their labels if those are the model's. Any column can pass for labels."""
    from mlclf.data import read_texts

    try:
        data = reading.dataset(file, source.layout)
        known = {*map(str, source.classes), *source.taxonomy.aliases}
        given = [label in known for labels in data.labels for label in labels]
        if 2 * sum(given) < len(given):
            raise InputError(f"Most of the labels in {file} are not the model's.")
    except InputError as error:
        if reading.label_column:
            raise
        texts = read_texts(file, reading.like(source.layout))
        log.info(f"Learning from the model's answers alone. {error}")
        return texts
    return data
