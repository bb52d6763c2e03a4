"""Seconds for each feature, through Python and the command line, on small and large made-up data.

`bench_models` times every model's training and prediction.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mlclf
from experiments.harness import markdown, timed
from experiments.synthetic import make_dataset
from mlclf.data import Dataset, read_dataset
from mlclf.data.examples import Examples
from mlclf.data.targets import read_targets
from mlclf.data.writers import write_rows
from mlclf.fitting import pipeline
from mlclf.reports import write_report
from mlclf.selection.terms import SelectionSettings, rank_terms
from mlclf.text.corpus import Corpus, TextSettings
from mlclf.text.vectors import VectorSettings, first_vectors
from mlclf.text.vocabulary import Vocabulary

Actions = dict[str, Callable[[], Any]]


def through_python(data: Dataset, file: Path, folder: Path) -> Actions:
    texts, labels = data.texts, data.labels
    new = [f"{text} 好" for text in texts]  # thresholds skip the training texts
    corpus, model = Corpus(texts, TextSettings()), mlclf.TextClassifier(pretrained="none")
    words = Vocabulary.learn(corpus, "words", min_count=2)
    return {
        "read": lambda: read_dataset(file),
        "segment": lambda: Corpus(texts, TextSettings()).terms("words"),
        "split": lambda: pipeline.prepare("linear", {}, Examples.of(data)),
        "vote": lambda: rank_terms(
            corpus, read_targets(data, len(data)), "words", SelectionSettings(), 0, top=15
        ),
        "Word2vec": lambda: first_vectors(corpus, words, VectorSettings(), seed=0),
        "train, fast preset": lambda: mlclf.TextClassifier(preset="fast").fit(texts, labels),
        "train": lambda: model.fit(texts, labels),
        "save": lambda: model.save(folder),
        "load": lambda: mlclf.load(folder),
        "predict": lambda: model.predict(texts),
        "predict 100 texts, one by one": lambda: [model.predict([text]) for text in texts[:100]],
        "evaluate": lambda: mlclf.evaluate(model, texts, labels),
        "thresholds": lambda: mlclf.retune(model, new, labels, 0.9),
        "explain 100 texts": lambda: mlclf.explain(model, texts[:100]),
        "suggest": lambda: mlclf.suggest(model, new),
        "drift": lambda: mlclf.drift(model, new),
        "report": lambda: write_report(folder.with_suffix(".html"), {"model": model}, new, labels),
    }


def through_commands(data: Dataset, file: Path, folder: Path) -> Actions:
    new, beside, offline = file.with_name("new.csv"), folder.with_name, ["--set", "pretrained=none"]
    commands: dict[str, list[Any]] = {
        "start": ["--help"],
        "read": ["inspect", file],
        "split": ["split", file, "-o", folder / "split", "--overwrite"],
        "vote": ["features", file],
        "train, fast preset": ["train", file, "-o", folder, "--set", "preset=fast"],
        "train": ["train", file, "-o", folder, *offline],
        "load": ["predict", folder, "--text", data.texts[0]],
        "predict": ["predict", folder, file],
        "evaluate": ["evaluate", folder, file],
        "thresholds": ["thresholds", folder, new, "--min-precision", 0.9],
        "explain one text": ["explain", folder, "--text", data.texts[0]],
        "suggest": ["suggest", folder, new, "-o", beside("next.csv")],
        "drift": ["drift", folder, new],
        "report": ["evaluate", folder, new, "--report", beside("report.html")],
        "audit": ["audit", file, "-o", beside("audit.csv"), *offline],
        "update": ["train", new, "--from", folder, "-o", beside("updated")],
        "export": ["export", folder, file, "-o", beside("exported")],
        "predict with the export": ["predict", beside("exported"), file],
    }
    run = partial(subprocess.run, capture_output=True, check=True)
    program = sys.executable, "-m", "mlclf"
    return {name: partial(run, [*program, *map(str, words)]) for name, words in commands.items()}


def time_all(interface: Callable[..., Actions], rows: int, skip: list[str]) -> dict[str, float]:
    data = make_dataset(rows, labels=30, chinese=True)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.csv")
        for path, end in (file, ""), (file.with_name("new.csv"), " 好"):
            pairs = zip(data.texts, data.labels, strict=True)
            write_rows(path, [{"text": text + end, "labels": names} for text, names in pairs])
        actions = interface(data, file, Path(folder, "model"))
        return {name: timed(action)[0] for name, action in actions.items() if name not in skip}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 20_000])
    parser.add_argument("--skip", nargs="+", default=[], metavar="FEATURE")
    options = parser.parse_args()
    time_all(through_python, 300, options.skip)  # a warm-up
    interfaces = {"Python": through_python, "command": through_commands}
    columns = {
        f"{name}, {rows:,} texts": time_all(interface, rows, options.skip)
        for name, interface in interfaces.items()
        for rows in options.rows
    }
    features = dict.fromkeys(name for column in columns.values() for name in column)
    cells = (
        [name, *(f"{column[name]:.3g}" if name in column else "" for column in columns.values())]
        for name in features
    )
    print(markdown(["seconds", *columns], cells))


if __name__ == "__main__":
    main()
