import html
import json
import math
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve
from typer.testing import CliRunner

import mlclf
from mlclf.cli.main import app
from mlclf.data import label_matrix, read_dataset
from mlclf.data.examples import Examples
from mlclf.data.sample import TEST, TRAIN
from mlclf.explanation import Keywords
from mlclf.reports import write_explanations, write_report
from mlclf.reports.findings import Findings
from mlclf.reports.outlook import Outlook
from optimizers import Choice, Real, Step, minimize

MARKUP = "<script>document.title='run'</script>"
PERSONAL = "开发票，电话 138-1234-5678，邮箱 lin.wei@example.com，身份证 110101199003074518"
PARTS_OF_IT = ("1234", "5678", "lin.", "wei", "example", "199003")


@pytest.fixture(scope="module")
def models():
    data = read_dataset(TRAIN)
    # One model keeps personal details, so that its spans cut through them.
    linear = mlclf.TextClassifier("linear", hide_personal=False, refit=False)
    linear.fit([*data.texts, *[PERSONAL] * 4], [*data.labels, *[(MARKUP,)] * 4])
    centroid = mlclf.TextClassifier("centroid", refit=False)
    return {"linear": linear, "centroid": centroid.fit(data.texts[::9], data.labels[::9])}


@pytest.fixture(scope="module")
def test():
    return read_dataset(TEST)


@pytest.fixture(scope="module")
def page(models, test, tmp_path_factory):
    def objective(settings):
        return math.nan if settings["rate"] > 0.5 else settings["rate"]

    search = minimize(objective, {"rate": Real(0, 1), "idle": Choice([1, 2])}, budget=12, seed=0)
    history = [Step(10, math.inf, math.inf, 1), Step(20, 0.5, 0.9, 1), Step(30, 0.4, 0.6, 1)]
    texts = [*test.texts, PERSONAL, f"退款{MARKUP}"]
    labels = [*test.labels, ("物流配送",), ("从未见过", "支付问题")]
    path = tmp_path_factory.mktemp("reports") / "report.html"
    write_report(path, models, texts, labels, "对比", search, history, [MARKUP])
    return path


def test_the_opening_names_the_labels_to_fix_and_the_baseline(tmp_path):
    words = ["apple", "boat", "cat"] * 10
    model = mlclf.TextClassifier("linear").fit([f"{w} {n}" for n, w in enumerate(words)], words)
    texts = ["apple"] * 12 + ["boat"] * 5 + ["cat"] * 3
    labels = ["apple"] * 8 + ["boat"] * 9 + ["dog"] * 2 + ["cat"]
    found = Findings(model, Examples.of(texts, labels))
    assert found.commonest == (["boat"], pytest.approx(9 / 20))
    assert [(*row[:3], row.why.split(":")[0]) for row in found.to_fix(5)] == [
        ("apple", 0, 4, "given in place of boat"),
        ("boat", 4, 0, "taken for apple"),
        ("cat", 0, 2, "mostly given wrongly"),
        ("dog", 2, 0, "not in training"),
    ]
    write_report(tmp_path / "r.html", {"m": model}, texts, labels)
    assert "Fully right 70%" in section(tmp_path / "r.html", "opening")
    assert "taken for apple" in section(tmp_path / "r.html", "to-fix")
    assert "No learning curve" in section(tmp_path / "r.html", "opening")


def test_a_saved_model_brings_its_learning_curve_to_the_report(fitted, test, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = mlclf.load(tmp_path / "model")
    rows, scores = zip(*loaded.model_.learning_curve, strict=True)
    assert rows == (rows[2] // 16, rows[2] // 4, rows[2])
    assert scores[0] < scores[1] < scores[2]
    write_report(tmp_path / "r.html", {"m": loaded}, test.texts, test.labels, quote_texts=False)
    assert "More labelling Would help" in section(tmp_path / "r.html", "opening")
    assert f"{rows[2]} {100 * scores[2]:.1f}" in section(tmp_path / "r.html", "learning")


def test_the_fast_preset_spends_nothing_on_a_learning_curve(train_data):
    assert mlclf.TextClassifier(preset="fast", folds=1).fit(train_data).model_.learning_curve == ()


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ((0.4, 0.5, 0.6), "Would help"),
        ((0.7, 0.85, 0.89), "A little"),
        ((0.7, 0.9, 0.905), "Hardly"),
        ((0.9, 1.0, 1.0), "Hardly"),
        ((0.5, 0.5, 0.4), "Hardly"),
    ],
)
def test_the_outlook_follows_the_end_of_the_curve(scores, verdict):
    assert Outlook(tuple(zip((50, 200, 800), scores, strict=True))).verdict == verdict


def section(path, name):
    """The words of a section, as a reader sees them."""
    found = re.search(f'<section id="{name}".*?</section>', path.read_text("utf-8"), re.S)[0]
    return " ".join(html.unescape(re.sub("<.*?>", " ", re.sub("</?mark.*?>", "", found))).split())


def test_the_report_has_every_part(page):
    assert re.search(r"linear \d\d\.\d \d\d\.\d to \d\d\.\d", section(page, "figures"))
    assert re.search(r"centroid Micro-F1 −\S+ −\S+ to −\S+ < 0.001 worse", section(page, "tests"))
    assert re.search(
        r"12 trials, of which \d+ failed.* Share rate .* idle ", section(page, "search")
    )
    assert "swarm over the weights" in section(page, "search")
    assert "从未见过 not in training 1 0 – 0.0 0.0" in section(page, "labels")
    assert "Given instead" in section(page, "confusions")
    assert "wrongly given" in section(page, "mistakes")
    assert not re.search(r"\b(nan|inf)\b", page.read_text("utf-8"))


def test_it_is_self_contained_and_keeps_text_as_text(page):
    source = page.read_text("utf-8")
    assert not re.search(r"https?:|src=|url\(|@import", source)
    assert source.count("<script") == 1
    assert f"退款{MARKUP}" in section(page, "mistakes")


def test_personal_details_are_hidden(page, models, tmp_path):
    explanations, keywords = mlclf.explain(models["linear"], [PERSONAL], [[MARKUP]]), Keywords()
    keywords.add(explanations[0])
    write_explanations(other := tmp_path / "explanations.html", explanations, keywords)
    for shown in section(page, "mistakes"), section(other, "texts"):
        assert "电话 <phone>，邮箱 <email>，身份证 <id>" in shown
    shown = section(page, "mistakes") + section(other, "texts") + section(other, "keywords")
    assert [part for part in PARTS_OF_IT if part in shown] == []


def test_a_long_text_is_shown_around_its_strongest_words(models, tmp_path):
    explanations = mlclf.explain(
        models["linear"], ["嗯 " * 900 + "发票" + " 嗯" * 900], [["开具发票"]]
    )
    write_explanations(tmp_path / "page.html", explanations)
    assert re.search("… [嗯 ]{30,45}发票[嗯 ]{30,45} …$", section(tmp_path / "page.html", "texts"))


def test_findings_agree_with_counting_by_hand(models, test):
    model = models["linear"]
    findings = Findings(model, Examples.of(test))
    pairs = list(zip(map(set, test.labels), map(set, model.predict(test.texts)), strict=True))
    for missed, given, texts, _ in findings.confusions(5):
        assert texts == sum(missed in true - said and given in said - true for true, said in pairs)
    assert len(findings.mistakes(999)) == sum(true != said for true, said in pairs)
    truth = label_matrix(test.labels, model.classes_).toarray().ravel()
    precision, recall, _ = precision_recall_curve(truth, model.predict_proba(test.texts).ravel())
    exact = np.c_[recall, precision]
    assert len(findings.curve()) > 20
    assert all(np.abs(exact - point).sum(axis=1).min() < 1e-9 for point in findings.curve())


@pytest.mark.parametrize("labels", [["开具发票"], [[]], [["从未见过"]]])
def test_one_text_is_enough(models, labels, tmp_path):
    write_report(tmp_path / "report.html", models, ["开发票"], labels, history=[Step(1, 0, 0, 0)])
    assert "no clear difference" in section(tmp_path / "report.html", "tests")


def test_evaluate_prints_the_same_with_a_report_and_spares_its_input(models, tmp_path):
    models["linear"].save(tmp_path / "model")
    file = shutil.copy(TEST, tmp_path)

    def run(*arguments):
        command = ["evaluate", str(tmp_path / "model"), file, "--json", *arguments]
        return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)

    figures = run("--report", str(tmp_path / "report.html"))
    assert figures == run()
    assert f"Micro-F1 {100 * figures['micro_f1']:.1f}" in section(
        tmp_path / "report.html", "figures"
    )
    with pytest.raises(mlclf.InputError, match="also the input"):
        run("--report", file)


PROBE = """<script>
const rows = document.querySelector("#labels tbody").rows;
const column = n => [...rows].map(row => row.cells[n].innerText);
const sortedBy = n => (document.querySelectorAll("#labels button")[n].click(), column(n));
const inside = (a, b) => a.width > 0 && a.left >= b.left && a.right <= b.right;
const captions = [...document.querySelectorAll("svg .caption")].filter(
  text => inside(text.getBoundingClientRect(), text.ownerSVGElement.getBoundingClientRect()));
document.body.textContent = JSON.stringify({
  title: document.title,
  rising: sortedBy(3),
  falling: sortedBy(3),
  captions: captions.map(text => text.textContent),
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth > innerWidth,
});
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(page, tmp_path):
    probed = tmp_path / "probed.html"
    probed.write_text(page.read_text("utf-8").replace("</body>", f"{PROBE}</body>"), "utf-8")
    off = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in off.split())]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # it will not start as root otherwise
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run([*command, probed.as_uri()], capture_output=True, check=True, timeout=90)
    seen = json.loads(
        html.unescape(re.search("<body>(.*?)\\s*</body>", dom.stdout.decode(), re.S)[1])
    )
    assert (seen["title"], seen["requests"], seen["overflow"]) == ("对比", 0, False)
    assert "质量问题" in seen["captions"]
    numbers = sorted((cell for cell in seen["rising"] if cell != "–"), key=float)
    assert seen["rising"] == [*numbers, "–"]
    assert seen["falling"] == [*numbers[::-1], "–"]
