"""fastText with a sigmoid for each label, whole or quantized."""

import tempfile
from pathlib import Path

import numpy as np

from experiments.peers.rows import Rows, Scorer, words

_PREFIX = "__label__"
_SETTINGS = {"loss": "ova", "dim": 64, "epoch": 25, "lr": 0.5, "bucket": 500_000}
# Each thread draws a tenth of the first weights, rounded down. Any left unset may be NaN.
_RUNNING = {"thread": 11, "verbose": 0}
_QUANTIZED_TERMS = 15_000  # keeps the file under 1 MB
_ANSWERS = 20


def fast_text(train: Rows, bigrams: bool = False, quantized: bool = False) -> Scorer:
    import fasttext  # only the `bench` extra has it

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        path.write_text("".join(map(_line, train.texts, train.flags)), encoding="utf-8")
        longest = 2 if bigrams else 1
        model = fasttext.train_supervised(str(path), wordNgrams=longest, **_SETTINGS, **_RUNNING)
        if quantized:
            model.quantize(str(path), cutoff=_QUANTIZED_TERMS, qnorm=True, retrain=True, **_RUNNING)
    columns = {name: int(name.removeprefix(_PREFIX)) for name in model.labels}

    def score(texts: list[str]) -> np.ndarray:
        names, chances = model.predict([" ".join(words(text)) for text in texts], k=_ANSWERS)
        table = np.zeros((len(texts), train.flags.shape[1]), np.float32)
        for row, own, values in zip(table, names, chances, strict=True):
            row[[columns[name] for name in own]] = values
        return table

    return score


def _line(text: str, flags: np.ndarray) -> str:
    return " ".join([f"{_PREFIX}{label}" for label in flags.nonzero()[0]] + words(text)) + "\n"
