"""Training and scoring several models on the same splits."""

import logging
import time
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlclf.catalog import DEFAULT_MODEL, MODELS
from mlclf.classifier import TextClassifier, examples_for, load, make_classifier
from mlclf.data import Dataset, Layout
from mlclf.errors import InputError, unknown
from mlclf.fitting import configuration
from mlclf.fitting.configuration import Given
from mlclf.fitting.stages import GeneralSettings
from mlclf.fitting.validation import folds_of
from mlclf.reports.findings import Findings
from mlclf.settings import keys

log = logging.getLogger(__name__)

FIGURES = "micro_f1", "macro_f1", "jaccard", "hamming_loss", "subset_accuracy", "precision_at_1"


@dataclass
class Contender:
    """A saved classifier, or one to train, with its figures in each run."""

    name: str
    classifier: TextClassifier
    saved: bool
    runs: list[dict[str, Any]] = field(default_factory=list)
    findings: Findings = field(init=False, repr=False)  # of its last run

    def summary(self) -> dict[str, Any]:
        """The mean of each figure and, from two runs up, its sample deviation."""
        row: dict[str, Any] = {"model": self.name, "runs": len(self.runs)}
        for name in *FIGURES, "train_seconds", "texts_per_second":
            values = [run[name] for run in self.runs if run.get(name) is not None]
            row[name] = float(np.mean(values)) if values else None
            row[f"{name}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return row


def contenders(names: Sequence[str], given: Given) -> list[Contender]:
    """From models' names, config files and model folders. Each takes the settings that it has."""
    found = []
    known = set(keys(GeneralSettings))
    for name in dict.fromkeys(names):
        if name not in MODELS and Path(name).is_dir():
            found.append(Contender(name, load(name, given.get("device", "auto")), saved=True))
            continue
        own = configuration.read_config(Path(name)) if name.endswith(".toml") else {"model": name}
        model = own.pop("model", DEFAULT_MODEL)
        takes = {key for stage in configuration.stages_of(model) for key in keys(stage)}
        own |= {key: value for key, value in given.items() if key in takes}
        found.append(Contender(name, make_classifier(model, **own), saved=False))
        known |= takes
    if "taxonomy" in given and all(entrant.saved for entrant in found):
        known.remove("taxonomy")
    for key in given.keys() - known:
        if all(entrant.saved for entrant in found):
            raise InputError(f"Saved models are compared as they are, so {key} has no effect.")
        raise unknown("setting", key, known)
    return found


def layout_of(entrants: Sequence[Contender]) -> Layout | None:
    """How the saved models read a file: as the first does, with what the others use too."""
    layouts = [own for e in entrants if e.saved and (own := e.classifier.model_.layout)]
    if not layouts:
        return None
    features = dict.fromkeys(name for own in layouts for name in own.feature_columns)
    labels = [name for e in entrants if e.saved for name in e.classifier.model_.classes]
    aliases = [name for e in entrants if e.saved for name in e.classifier.model_.taxonomy.aliases]
    return replace(layouts[0], feature_columns=tuple(features)).knowing(labels + aliases)


def compare(
    entrants: list[Contender],
    data: Dataset,
    test: Dataset | None = None,
    dev: Dataset | None = None,
    seeds: int = 1,
    folds: int | None = None,
    seed: int = 0,
) -> Dataset:
    """Fill in each contender's runs. Returns the last test texts, which its classifier never saw.

    Without `test`, a fifth of the data is held out, or each of `folds` parts in turn.
    """
    if test is not None and folds:
        raise InputError("--folds splits one file. Leave out the test file, or --folds.")
    if test is None and any(entrant.saved for entrant in entrants):
        if folds or not all(entrant.saved for entrant in entrants):
            raise InputError("A saved model may have trained on these texts. Give a test file.")
        test = data
    _share_aliases([entrant.classifier for entrant in entrants if entrant.saved])
    for train, held_out in [(data, test)] if test is not None else splits(data, folds, seed):
        for entrant in entrants:
            for step in range(1 if entrant.saved else seeds):
                entrant.runs.append(_run(entrant, train, held_out, dev, step))
    return held_out


def verdict(entrants: Sequence[Contender]) -> str:
    """The best by micro-F1 against the runner-up, and whether the gap could be chance."""
    scores = {entrant.name: entrant.summary()["micro_f1"] or 0.0 for entrant in entrants}
    best, *others = sorted(entrants, key=lambda entrant: -scores[entrant.name])
    if not others:
        return f"{best.name} has a micro_f1 of {scores[best.name]:.4f}."
    second = others[0]
    gap = f"micro_f1 {scores[best.name]:.4f} against {scores[second.name]:.4f}"
    if len(best.runs) > 1 or len(second.runs) > 1:
        return f"{best.name} leads {second.name} on average: {gap}."
    test = best.findings.against(second.findings)["micro_f1"]
    opening = (
        f"{best.name} is better than {second.name}"
        if test.clear
        else f"No clear difference between {best.name} and {second.name}"
    )
    return f"{opening}: {gap} (p = {test.p_value:.3f})."


def _share_aliases(classifiers: list[TextClassifier]) -> None:
    """Where one model renames a label of another, each learns the other's name for it."""
    pairs = [pair for own in classifiers for pair in own.model_.taxonomy.aliases.items()]
    for own in classifiers:
        taxonomy = own.model_.taxonomy
        names = set(taxonomy.names)
        both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
        aliases = {other: name for other, name in both_ways if name in names and other not in names}
        own.model_ = copy(own.model_)  # an export too, which `replace` cannot make
        own.model_.taxonomy = replace(taxonomy, aliases=aliases | taxonomy.aliases)


def _run(
    entrant: Contender, train: Dataset, test: Dataset, dev: Dataset | None, step: int
) -> dict[str, Any]:
    classifier, times = entrant.classifier, {}
    if not entrant.saved:
        first_seed = int(classifier.get_params().get("seed", 0))
        log.info(f"Training {entrant.name} with seed {first_seed + step}.")
        start = time.perf_counter()
        classifier.set_params(seed=first_seed + step).fit(train, dev=dev)
        times["train_seconds"] = time.perf_counter() - start
        classifier.set_params(seed=first_seed)
    entrant.findings = Findings(classifier, examples_for(classifier.model_, test, None))
    figures = entrant.findings.figures
    timed, start = test.texts[:2000], time.perf_counter()
    classifier.answer(timed)
    return figures | times | {"texts_per_second": len(timed) / (time.perf_counter() - start)}


def splits(data: Dataset, folds: int | None, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    """Training and test texts: once with a fifth held out, or once for each fold."""
    parts = folds_of(data, folds, seed)
    if not folds:
        log.info(f"Held out {len(parts[0]):,} texts to test on.")
    for held in parts:
        yield data.take(np.setdiff1d(np.arange(len(data)), held)), data.take(held)
