"""A report's charts, drawn by matplotlib as SVG in which text stays text.

The page's style sheet colours them, so that they follow its light and dark themes.
"""

import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter
from matplotlib.transforms import Bbox
from rich.cells import cell_len

from mlclf.inference.model import LearningCurve
from mlclf.reports.findings import Findings
from optimizers import Step
from optimizers.result import Trial

_MOST_DOTS = 400
_MOST_CAPTIONS = 14
_SIZE = 460, 330  # pixels, which at 72 an inch are points too
_LETTER, _LINE = 5.6, 13.0  # a caption's width for each column of text, and its height
_STYLE = {
    "svg.fonttype": "none",  # the browser has the fonts for Chinese, and matplotlib may not
    "svg.hashsalt": "mlclf",  # the same data gives the same file
    "text.parse_math": False,
    "font.size": 11,
    "axes.grid": True,
    "axes.labelpad": 8,  # a phone shows the ticks larger
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.bottom": False,
    "ytick.left": False,
}


class FrontRow(NamedTuple):
    """A model that no other of its search beats in score, size and speed at once."""

    folder: str
    figure: float
    size: int
    speed: int


def precision_recall(models: Mapping[str, Findings]) -> Markup:
    """Each model's curve, and a dot where its own thresholds put it."""
    dots = {
        name: (findings.figures["micro_recall"] or 0, findings.figures["micro_precision"] or 0)
        for name, findings in models.items()
    }
    # Good models differ only near the corner, so the axes reach three times as far as the dots.
    reach = max(0, 1 - 3 * max(0.03, 1 - min(map(min, dots.values()))))
    with _chart("Recall", "Precision") as chart:
        chart.show_shares(reach, reach)
        for series, (name, (recall, precision)) in enumerate(dots.items()):
            chart.add_line(_within(models[name].curve(), chart.axes.get_xlim()[0]), series)
            chart.add_dot(recall, precision, 5, series, _tip(name, precision, recall))
        return chart.svg()


def automation(models: Mapping[str, Findings]) -> Markup | None:
    """Each model's precision as it answers more texts, and a dot where its review rule puts it."""
    curves = [
        [(point["answered_share"], point["precision"]) for point in own.tally.automation.curve(100)]
        for own in models.values()
    ]
    if not any(curves):
        return None
    dots = {
        name: (own.figures["answered_share"], own.figures["answered_precision"])
        for name, own in models.items()
        if own.figures.get("answered_precision") is not None
    }
    with _chart("Texts answered", "Precision") as chart:
        chart.show_shares(0, min(y for points in (*curves, dots.values()) for _, y in points))
        for series, curve in enumerate(curves):
            chart.add_line(curve, series)
        for name, (share, precision) in dots.items():
            series = list(models).index(name)
            tip = f"{name}: answers {share:.1%}, with precision {precision:.1%}"
            chart.add_dot(share, precision, 5, series, tip)
        return chart.svg()


def label_map(labels: Iterable[Mapping[str, Any]]) -> Markup:
    """A dot for each label, as large as it is common. The weakest are named."""
    common = sorted((row for row in labels if row["support"]), key=lambda row: -row["support"])
    rows = [{**row, "precision": row["precision"] or 0} for row in common[:_MOST_DOTS]]
    with _chart("Recall", "Precision") as chart:
        chart.show_shares(*(min((r[f] for r in rows), default=0) for f in ("recall", "precision")))
        for row in rows:
            row["radius"] = 2.5 + 5 * math.sqrt(row["support"] / rows[0]["support"])
            tip = _tip(row["label"], row["precision"], row["recall"])
            chart.add_dot(row["recall"], row["precision"], row["radius"], 0, tip)
        for row in sorted(rows, key=lambda row: row["f1"])[:_MOST_CAPTIONS]:
            chart.add_caption(row["recall"], row["precision"], row["radius"], str(row["label"]))
        return chart.svg()


def learning(curve: LearningCurve) -> Markup:
    with _chart("Labelled rows", "Micro-F1") as chart:
        chart.show_shares(0, min(score for _, score in curve))
        chart.axes.set_xlim(0, 1.05 * curve[-1][0])
        chart.show_counts()
        chart.add_line(curve, 0)
        for rows, score in curve:
            chart.add_dot(rows, score, 5, 0, f"{rows:,} rows: {score:.1%}")
        return chart.svg()


def convergence(history: Sequence[Step], trials: Sequence[Trial]) -> Markup | None:
    """The best value so far, with each trial's value, or else with the swarm's mean."""
    best = [(step.evaluations, step.best) for step in history if math.isfinite(step.best)]
    if not best:
        return None
    scored = [(at, t) for at, t in enumerate(trials, 1) if math.isfinite(t.value)]
    with _chart("Trials" if trials else "Evaluations", "Loss") as chart:
        for at, trial in scored[:: 1 + len(scored) // _MOST_DOTS]:
            chart.add_dot(at, trial.value, 4, None, f"Trial {trial.number}: {trial.value:.4g}")
        if not scored:
            chart.add_line([(step.evaluations, step.mean) for step in history], None)
        chart.add_line(best, 0, drawstyle="steps-post")
        chart.axes.set_xlim(left=0)
        chart.show_counts()
        return chart.svg()


def front(rows: Sequence[FrontRow], by: str, title: str) -> Markup:
    """The models' figures against their `size` or their `speed`."""
    with _chart(title, "Validation figure") as chart:
        chart.axes.set_xscale("log")
        chart.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        chart.axes.xaxis.set_minor_formatter(NullFormatter())
        chart.axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
        for row in rows:
            chart.add_dot(getattr(row, by), row.figure, 5, 0, f"{row.folder}: {row.figure:.4f}")
        return chart.svg()


class _Chart:
    """A figure whose marks carry a class for the style sheet, and may carry a tooltip."""

    def __init__(self, x_title: str, y_title: str) -> None:
        self.figure = Figure(figsize=(_SIZE[0] / 72, _SIZE[1] / 72), dpi=72, frameon=False)
        self.axes = self.figure.add_axes((0.15, 0.14, 0.8, 0.8), frameon=False)
        self.axes.set(xlabel=x_title, ylabel=y_title)
        self._marks: dict[str, tuple[str, str]] = {}  # by gid: its classes and its tooltip
        self._taken: list[Bbox] = []

    def show_shares(self, least_x: float, least_y: float) -> None:
        """Run each axis from a round share below the given one, up to 100%."""
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        x, y = (locator.tick_values(min(least, 0.95), 1) for least in (least_x, least_y))
        self.axes.set(xticks=x, yticks=y, xlim=(x[0], 1), ylim=(y[0], 1))
        for axis in self.axes.xaxis, self.axes.yaxis:
            axis.set_major_formatter(PercentFormatter(1, decimals=0))

    def show_counts(self) -> None:
        """Mark the horizontal axis with round whole numbers."""
        self.axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        self.axes.xaxis.set_major_formatter("{x:,.0f}")

    def add_line(self, points: Any, series: int | None, drawstyle: str = "default") -> None:
        gid = self._mark(f"line {_colour(series)}")
        self.axes.plot(*np.reshape(points, (-1, 2)).T, drawstyle=drawstyle, gid=gid, clip_on=False)

    def add_dot(self, x: float, y: float, radius: float, series: int | None, tip: str) -> None:
        gid = self._mark(f"dot {_colour(series)}", tip)
        self.axes.plot(x, y, "o", markersize=round(2 * radius, 1), gid=gid, clip_on=False, zorder=3)
        self._taken.append(self._box(x, y, 2 * radius, 2 * radius))

    def add_caption(self, x: float, y: float, radius: float, text: str) -> None:
        """Write beside a dot, if there is a side where it would cover nothing."""
        # matplotlib cannot measure a script that it has no font for.
        width = cell_len(text) * _LETTER
        beside, above = radius + 3 + width / 2, radius + 9
        for offset in (-beside, 0), (beside, 0), (0, -above), (0, above):
            box = self._box(x, y, width, _LINE).translated(*offset)
            left, bottom = self.axes.bbox.min
            inside = left <= box.x0 and box.x1 <= _SIZE[0] and bottom < box.y1 <= _SIZE[1]
            if inside and not box.count_overlaps(self._taken):
                place: Any = {"textcoords": "offset points", "ha": "center", "va": "center"}
                gid = self._mark("caption")
                self.axes.annotate(
                    _printable(text), (x, y), offset, gid=gid, annotation_clip=False, **place
                )
                self._taken.append(box)
                return

    def svg(self) -> Markup:
        """The figure as an element of a page, with classes in place of matplotlib's colours."""
        file = io.StringIO()
        self.figure.savefig(file, format="svg", transparent=True)
        root = ElementTree.fromstring(file.getvalue())
        # The metadata and the first definitions, a style for `*`, have no place in a page.
        root[:] = root.findall("{*}g")
        root.attrib = {"viewBox": root.attrib["viewBox"]}
        for element in list(root.iter()):
            self._restyle(element)
        return Markup(ElementTree.tostring(root, "unicode"))

    def _restyle(self, element: ElementTree.Element) -> None:
        # HTML knows SVG without its namespaces.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        element.attrib.pop("clip-path", None)
        element.text, element.tail = element.text if element.tag == "text" else None, None
        if anchor := re.search(r"text-anchor: (\w+)", element.attrib.pop("style", "")):
            element.set("text-anchor", anchor[1])
        # Groups' ids would repeat from chart to chart.
        if element.tag == "g" and (mark := self._marks.get(element.attrib.pop("id", ""))):
            element.set("class", mark[0])
            if mark[1]:
                ElementTree.SubElement(element, "title").text = _printable(mark[1])

    def _mark(self, classes: str, tip: str = "") -> str:
        self._marks[gid := f"mark-{len(self._marks)}"] = classes, tip
        return gid

    def _box(self, x: float, y: float, width: float, height: float) -> Bbox:
        """A box of this size in pixels, centred on a point of the data."""
        across, up = self.axes.transData.transform((x, y))
        return Bbox.from_bounds(across - width / 2, up - height / 2, width, height)


@contextmanager
def _chart(x_title: str, y_title: str) -> Iterator[_Chart]:
    """A chart that owes nothing to the user's own matplotlib settings."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield _Chart(x_title, y_title)


def _within(curve: Any, least: float) -> np.ndarray:
    """The curve in fine steps, broken off where it leaves the axes."""
    points = np.reshape(curve, (-1, 2))
    fine = np.linspace(points[:-1], points[1:], 50, axis=1).reshape(-1, 2)
    return np.where(fine >= least, fine, np.nan)


def _colour(series: int | None) -> str:
    return "grey" if series is None else f"series-{series % 8}"


def _printable(text: str) -> str:
    """XML has no place for control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def _tip(name: str, precision: float, recall: float) -> str:
    return f"{name}: precision {precision:.1%}, recall {recall:.1%}"
