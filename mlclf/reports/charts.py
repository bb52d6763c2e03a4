"""Where the marks of each chart go. A template draws them as SVG, so that text stays text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from mlclf.reports.findings import Findings
from optimizers import Step
from optimizers.result import Trial

_MOST_DOTS = 400
_MOST_CAPTIONS = 14
_LETTER, _LINE = 5.6, 13.0  # a caption's width for each column of text, and its height


class Axis(NamedTuple):
    title: str
    ticks: list[float]  # the first and the last are its ends
    style: str  # how a tick is formatted

    @classmethod
    def over(cls, title: str, values: Iterable[float], style: str = "g") -> "Axis":
        low, high = min(values := list(values)), max(values)
        if low == high:
            low, high = low - 1, high + 1
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=style == ",.0f")
        return cls(title, np.round(locator.tick_values(low, high), 10).tolist(), style)

    @classmethod
    def of_shares(cls, title: str, values: Iterable[float]) -> "Axis":
        """From a round share below all the values, up to 100%."""
        lowest = min(values, default=0)
        step = 0.02 if lowest >= 0.9 else 0.05 if lowest >= 0.75 else 0.1 if lowest >= 0.5 else 0.2
        steps = max(2, math.ceil((1 - lowest) / step - 1e-9))
        return cls(title, [1 - step * back for back in range(steps, -1, -1)], "z.0%")

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    series: int | None  # None is grey
    tip: str


@dataclass
class Chart:
    x: Axis
    y: Axis
    lines: list[tuple[int | None, str]] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    captions: list[tuple[float, float, str]] = field(default_factory=list)

    WIDTH, HEIGHT = 460, 330
    LEFT, RIGHT, TOP, BOTTOM = 62, 440, 22, 284

    def across(self, x: float) -> float:
        return round(self.LEFT + self.x.share(x) * (self.RIGHT - self.LEFT), 1)

    def down(self, y: float) -> float:
        return round(self.BOTTOM - self.y.share(y) * (self.BOTTOM - self.TOP), 1)

    def add_line(self, points: Iterable[tuple[float, float]], series: int | None) -> None:
        places = dict.fromkeys(f"{self.across(x)},{self.down(y)}" for x, y in points)
        self.lines.append((series, " ".join(places)))

    def add_dot(self, x: float, y: float, radius: float, series: int | None, tip: str) -> None:
        self.dots.append(Dot(self.across(x), self.down(y), round(radius, 1), series, tip))

    def add_caption(self, dot: Dot, text: str) -> None:
        """Write beside a dot, if there is a side where it would cover nothing."""
        width, gap = cell_len(text) * _LETTER, dot.radius + 3
        taken = [(x, y, cell_len(other) * _LETTER, _LINE) for x, y, other in self.captions]
        taken += [(d.x - d.radius, d.y, 2 * d.radius, 2 * d.radius) for d in self.dots]
        sides = [(-gap - width, 0), (gap, 0), (-width / 2, gap + 6), (-width / 2, -gap - 6)]
        for x, y in ((dot.x + right, dot.y + down) for right, down in sides):
            covers = (-width < x - a < w and abs(y - b) < (_LINE + h) / 2 for a, b, w, h in taken)
            if self.LEFT <= x <= self.WIDTH - width and y < self.BOTTOM and not any(covers):
                self.captions.append((round(x, 1), round(y, 1), text))
                return


def precision_recall(models: Mapping[str, Findings]) -> Chart:
    """Each model's curve, and a dot where its own thresholds put it."""
    dots = {
        name: (findings.figures["micro_recall"] or 0, findings.figures["micro_precision"] or 0)
        for name, findings in models.items()
    }
    # Good models differ only near the corner, so the axes reach three times as far as the dots.
    reach = [max(0, 1 - 3 * max(0.03, 1 - min(map(min, dots.values()))))]
    chart = Chart(Axis.of_shares("Recall", reach), Axis.of_shares("Precision", reach))
    for series, (name, (recall, precision)) in enumerate(dots.items()):
        chart.add_line(models[name].curve(), series)
        chart.add_dot(recall, precision, 5, series, _tip(name, precision, recall))
    return chart


def label_map(labels: Iterable[Mapping[str, Any]]) -> Chart:
    """A dot for each label, as large as it is common. The weakest are named."""
    rows = sorted((row for row in labels if row["support"]), key=lambda row: -row["support"])
    rows = [{**row, "precision": row["precision"] or 0} for row in rows[:_MOST_DOTS]]
    x, y = (Axis.of_shares(f.title(), [row[f] for row in rows]) for f in ("recall", "precision"))
    chart = Chart(x, y)
    for row in rows:
        radius = 2.5 + 5 * math.sqrt(row["support"] / rows[0]["support"])
        tip = _tip(row["label"], row["precision"], row["recall"])
        chart.add_dot(row["recall"], row["precision"], radius, 0, tip)
    weakest = sorted(zip(rows, chart.dots, strict=True), key=lambda pair: pair[0]["f1"])
    for row, dot in weakest[:_MOST_CAPTIONS]:
        chart.add_caption(dot, row["label"])
    return chart


def convergence(history: Sequence[Step], trials: Sequence[Trial]) -> Chart | None:
    """The best value so far, with each trial's value, or else with the swarm's mean."""
    steps = [step for step in history if math.isfinite(step.best)]
    if not steps:
        return None
    scored = [(at, t) for at, t in enumerate(trials, 1) if math.isfinite(t.value)]
    others = [(at, trial.value) for at, trial in scored] or [
        (step.evaluations, step.mean) for step in steps if math.isfinite(step.mean)
    ]
    x = Axis.over("Trials" if trials else "Evaluations", [0, history[-1].evaluations], ",.0f")
    y = Axis.over("Loss", [step.best for step in steps] + [value for _, value in others])
    chart = Chart(x, y)
    for at, trial in scored[:: 1 + len(scored) // _MOST_DOTS]:
        chart.add_dot(at, trial.value, 4, None, f"Trial {trial.number}: {trial.value:.4g}")
    if not scored:
        chart.add_line(others, None)
    stairs = zip(steps, [*steps[1:], steps[-1]], strict=True)
    chart.add_line([(s.evaluations, pair[0].best) for pair in stairs for s in pair], 0)
    return chart


def _tip(name: str, precision: float, recall: float) -> str:
    return f"{name}: precision {precision:.1%}, recall {recall:.1%}"
