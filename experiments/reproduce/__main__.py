"""Run the studies, and write their tables and charts. A stopped run goes on where it was."""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments.harness import RUNS, Ledger, load, markdown, spread
from experiments.reproduce.setup import SIZES, Case, Point
from experiments.reproduce.studies import STUDIES, Study
from mlclf import InputError
from mlclf.data import Dataset, read_dataset
from mlclf.reports import comparison

Table = dict[Any, dict[str, list[float]]]  # x, then series, then a value for each seed


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--rows", type=int, help="draw this many texts, whatever the size")
    parser.add_argument("--train", type=Path, help="your own texts, in place of THUCNews and DuEE")
    parser.add_argument("--test", type=Path, help="else a fifth is held out")
    parser.add_argument("--output", type=Path, default=RUNS / "reproduce")
    options = parser.parse_args(arguments)
    try:
        datasets = _datasets(options.train, options.test)
    except InputError as error:
        parser.exit(2, f"Error: {error}\n")
    folder, size, sections = options.output / options.size, SIZES[options.size], []
    if options.rows:
        folder = folder.with_name(f"{folder.name}-{options.rows}")
        size = size._replace(rows=options.rows)
    ledger = Ledger(folder / "results.jsonl")
    for name, parts in datasets.items():
        tables: dict[str, Table] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        data = "".join(part.fingerprint()[:6] for part in parts)
        for seed in range(size.seeds):
            random = np.random.default_rng(seed)
            train, test = (part.take(random.permutation(len(part))[: size.rows]) for part in parts)
            for study, variant in ((s, v) for s, variants in STUDIES.items() for v in variants):
                key, case = (
                    (name, data, study.__name__, variant, seed),
                    Case(train, test, size, seed),
                )
                for point in map(Point._make, ledger.get(key, _run, study, case, variant)):
                    tables[point.figure][point.x][point.series].append(point.value)
        for figure, table in tables.items():
            sections.append(f"### {name}: {figure}\n\n{_tabulate(table)}")
            file = re.sub(r"\W+", "-", f"{name} {figure}".lower()).strip("-")
            _chart(figure, table).savefig(folder / f"{file}.png", dpi=120)
    (folder / "results.md").write_text("\n".join(sections), encoding="utf-8")
    print(*sections, f"The tables and charts are in {folder}.", sep="\n")


def _datasets(train: Path | None, test: Path | None) -> dict[str, tuple[Dataset, Dataset]]:
    if train is None:
        return {name: load(name)[::2] for name in ("thucnews_titles", "duee_events")}
    data = read_dataset(train)
    return {
        train.stem: (data, read_dataset(test)) if test else next(comparison.splits(data, None, 0))
    }


def _run(study: Study, case: Case, variant: str) -> list[Point]:
    return [point._replace(value=float(point.value)) for point in study(case, variant)]


def _tabulate(table: Table) -> str:
    series = list(next(iter(table.values())))
    return markdown(
        ["", *series], ([x, *(spread(row[s]) for s in series)] for x, row in table.items())
    )


def _chart(title: str, table: Table) -> Figure:
    """Grouped bars, with the deviation over seeds as error bars."""
    figure = Figure(figsize=(8, 1.5 + 0.6 * len(table)), layout="constrained")
    axes, series = figure.subplots(), list(next(iter(table.values())))
    for index, name in enumerate(series):
        values = np.array([row[name] for row in table.values()])
        places = np.arange(len(table)) + (index - (len(series) - 1) / 2) * 0.8 / len(series)
        deviations = values.std(axis=1, ddof=values.shape[1] > 1)
        axes.barh(places, values.mean(axis=1), 0.8 / len(series), xerr=deviations, label=name)
    axes.set_yticks(range(len(table)), map(str, table))
    axes.set(title=title, xscale="log" if title == "Complexity" else "linear")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
    return figure


if __name__ == "__main__":
    main()
