"""`mlclf search`: spend time on finding a better model."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from mlclf.catalog import DEFAULT_MODEL
from mlclf.cli.app import command
from mlclf.cli.options import ModelName, Output, TrainFile, Training
from mlclf.cli.reading import Reading

log = logging.getLogger(__name__)


@command
def search(
    file: TrainFile,
    output: Output,
    training: Training,
    reading: Reading,
    model: ModelName = None,
    recipe: Annotated[str, Option(metavar="NAME", help="default, or paper.")] = "default",
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="The budget (300 for the default recipe).")
    ] = None,
    trials: Annotated[int | None, Option(min=1, help="A budget in trials, which repeats.")] = None,
    optimizer: Annotated[
        str, Option(metavar="NAME", help="swarm, textbook, random or tpe.")
    ] = "swarm",
    space: Annotated[Path | None, Option(metavar="FILE.toml", help="What to vary.")] = None,
    jobs: Annotated[int, Option(help="Trials at once; -1 for one per core.")] = 1,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Forget the trials in the folder.")] = False,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="The largest saved model, such as 1MB.")
    ] = None,
    min_speed: Annotated[
        float | None, Option(metavar="TEXTS", help="The fewest texts a second, on this machine.")
    ] = None,
    front: Annotated[
        bool, Option("--front", help="Keep every best trade of score, size and speed.")
    ] = False,
) -> None:
    """Search with particle swarms, and save the best model. Run it again to resume."""
    from mlclf.search import Options, run

    options = Options(
        recipe, time, trials, optimizer, space, jobs, cluster, fresh, max_size, min_speed, front
    )
    given = training.settings(model)
    name = given.pop("model", DEFAULT_MODEL)
    run.check_request(name, given, options, output)  # before a large file takes time to read
    data = reading.dataset(file)
    dev = training.validation(reading, data)
    run.search(data, None, output, options, dev=dev, model=name, **given)
    log.info(f"Saved the model, its records and report.html in {output}.")
