import math
from xml.etree import ElementTree

import matplotlib
import pytest

from mlclf.reports import charts
from optimizers import Step

LABELS = ["质量问题", "<b>a & b</b>", "$5 to $\\bad", "ขนส่ง", "_hidden"]


def label_map(labels):
    shares = [0.15 + 0.17 * n for n in range(len(labels))]
    return charts.label_map(
        {"label": label, "support": 5, "precision": share, "recall": 0.5, "f1": share}
        for label, share in zip(labels, shares, strict=True)
    )


def captions(svg):
    return [
        text.text for text in ElementTree.fromstring(svg).findall(".//*[@class='caption']/text")
    ]


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_any_script():
    svg = label_map(LABELS)
    assert captions(svg) == LABELS
    tips = [title.text for title in ElementTree.fromstring(svg).iter("title")]
    assert tips[1] == "<b>a & b</b>: precision 32.0%, recall 50.0%"
    assert captions(label_map(["a\x1b[0m\nb\ud800"])) == ["a [0m b "]


def test_a_chart_neither_reads_nor_changes_the_callers_matplotlib_settings():
    usual = label_map(LABELS)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert label_map(LABELS) == usual
        assert matplotlib.rcParams["font.size"] == 30


def test_convergence_leaves_out_what_failed():
    failed = Step(10, math.inf, math.inf, 1)
    assert charts.convergence([failed], []) is None
    svg = charts.convergence([failed, Step(20, 0.5, 0.9, 1), Step(30, 0.4, 0.6, 1)], [])
    mean = ElementTree.fromstring(svg).find(".//*[@class='line grey']/path")
    assert mean.get("d").split()[::3] == ["M", "L"]
