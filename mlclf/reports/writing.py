"""Filling the templates."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

import mlclf
from mlclf.classifier import TextClassifier, examples_for, trained
from mlclf.data import atomic_write, check_output
from mlclf.data.examples import Texts
from mlclf.errors import InputError
from mlclf.evaluation.uncertainty import RESAMPLES
from mlclf.explanation import Explanation, Keywords
from mlclf.reports import charts, highlights
from mlclf.reports.findings import Findings
from mlclf.reports.outlook import Outlook
from optimizers import Result, Step, importance

FIGURE_NAMES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "jaccard": "Jaccard",
    "subset_accuracy": "Subset accuracy",
    "hamming_loss": "Hamming loss",
}
MEANINGS = {
    "precision": "Of the labels given, the share that are right",
    "recall": "Of the true labels, the share that were given",
    "micro_f1": "Precision and recall in one figure; common labels count most",
    "macro_f1": "The mean of each label's F1; rare labels count as much",
    "jaccard": "How far a text's answer and its true labels overlap, on average",
    "subset_accuracy": "The share of the texts that are fully right",
    "hamming_loss": "The share of all yes-or-no decisions that are wrong",
}
SUFFIXES = ".html", ".htm"
Paths = Sequence[Path | str]


class Page(NamedTuple):
    """How a report is written, and what it shows besides the models' answers."""

    title: str = "Evaluation"
    search: Result | None = None  # adds its convergence, and which settings mattered
    history: Sequence[Step] | None = None  # adds the convergence of a swarm over weights
    notes: Sequence[str] = ()
    inputs: Paths = ()  # files that the report must not replace
    quote_texts: bool = True  # if not, it holds no text of any row
    front: Sequence[charts.FrontRow] = ()  # a search's non-dominated models


def write_report(
    path: Path | str,
    classifiers: Mapping[str, TextClassifier],
    texts: Texts,
    labels: Any = None,
    *options: Any,
    **named_options: Any,
) -> dict[str, dict[str, Any]]:
    """Judge named models on labelled texts. The first is shown in detail, the rest against it.

    The options are the fields of `Page`, such as `title`. Returns each model's figures, as
    `mlclf.evaluate` gives them.
    """
    page = Page(*options, **named_options)
    check_output(path, SUFFIXES, page.inputs)
    texts, labels = (list(own) if isinstance(own, Iterator) else own for own in (texts, labels))
    examples = {
        name: examples_for(trained(own), texts, labels) for name, own in classifiers.items()
    }
    if not any(own.texts for own in examples.values()):
        raise InputError("A report needs at least one model and one text.")
    models = {name: Findings(own, examples[name]) for name, own in classifiers.items()}
    write_findings(path, models, page)
    return {name: findings.figures for name, findings in models.items()}


def write_findings(path: Path | str, models: Mapping[str, Findings], page: Page) -> None:
    """`write_report`, for models that are judged already."""
    (first_name, first), *others = models.items()
    search = page.search
    learnt = {name: own.classifier.model_.learning_curve for name, own in models.items()}
    shown = {
        "models": models,
        "first_name": first_name,
        "first": first,
        "outlooks": {name: Outlook(curve) for name, curve in learnt.items() if curve},
        "learning_chart": charts.learning,
        "tests": {name: findings.against(first) for name, findings in others},
        "curves": charts.precision_recall(models),
        "automation": charts.automation(models),
        "label_map": charts.label_map(first.labels.values()),
        "front_chart": charts.front,
        "search_chart": search and charts.convergence(search.history, search.trials),
        "importance": importance(search) if search and search.best_trial else {},
        "swarm_chart": charts.convergence(page.history or [], []),
    }
    _write(path, "report.html", page._asdict() | shown, page.inputs)


def write_explanations(
    path: Path | str,
    explanations: Sequence[Explanation],
    keywords: Keywords | None = None,
    title: str = "Explanations",
    notes: Sequence[str] = (),
    inputs: Paths = (),
) -> None:
    """Show texts with the words that drove their labels, after any keywords."""
    check_output(path, SUFFIXES, inputs)
    page = {"title": title, "notes": notes, "explanations": explanations, "keywords": keywords}
    _write(path, "explanations.html", page, inputs)


def _write(path: Path | str, template: str, page: dict[str, Any], inputs: Paths) -> None:
    html = _templates().get_template(template).render(page)
    with atomic_write(path, inputs) as file:
        file.write(html.encode("utf-8", "replace"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"shown": _shown, "setting": _setting}
    templates.globals |= {
        "version": mlclf.__version__,
        "figure_names": FIGURE_NAMES,
        "meanings": MEANINGS,
        "resamples": RESAMPLES,
        "pieces": highlights.pieces,
        "cell": highlights.cell,
        "sentence_texts": highlights.sentence_texts,
    }
    return templates


def _shown(value: float | None, style: str = ",") -> str:
    """A number in a format of Python's. The style "points" is a share in percent."""
    if value is None:
        return "–"
    if style.endswith("points"):
        value, style = 100 * value, style.removesuffix("points") + "f"
    return format(value, style).replace("-", "−")


def _setting(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
