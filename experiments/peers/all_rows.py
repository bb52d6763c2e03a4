"""How a peer is trained and scored on a whole data set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

from experiments.peers.deciding import best_cut, choose, figures
from experiments.peers.fast_text import fast_text
from experiments.peers.linear import svm
from experiments.peers.rows import Rows, Scorer, flagged, read

Trainer = Callable[[Rows], Scorer]


def _stock_cnn(train: Rows) -> Scorer:
    from experiments.peers.stock_cnn import stock_cnn  # the other peers need not wait for torch

    return stock_cnn(train)


# Each peer's variants, of which the one that validates best is reported.
PEERS: dict[str, list[Trainer]] = {
    "svm": [svm, partial(svm, rich=True)],
    "fasttext": [fast_text, partial(fast_text, bigrams=True)],
    "fasttext-quantized": [partial(fast_text, bigrams=True, quantized=True)],
    "stock-cnn": [_stock_cnn],
}
# With no dev file, these learn again from the rows that were held out too.
_REFITTED = "svm", "fasttext"
_WARM_UP_ROWS = 300


def splits(folder: Path) -> list[Rows]:
    """Train, dev and test. With no dev file, a tenth of the training rows stands in."""
    train, test = read(folder, "train", seed=0), read(folder, "test")
    if _has_dev(folder):
        return flagged(train, read(folder, "dev"), test)
    known, unseen = flagged(train, test)
    tenth = len(known.texts) // 10
    return [known[tenth:], known[:tenth], unseen]


def measure(peer: str, folder: Path) -> dict[str, float]:
    """Test figures. Times are from raw text, for one fit of the chosen variant."""
    train, dev, test = splits(folder)
    PEERS[peer][0](train[:_WARM_UP_ROWS])
    tried = []
    for fit in PEERS[peer]:
        began = perf_counter()
        score = fit(train)
        seconds = perf_counter() - began
        tried.append((best_cut(score(dev.texts), dev.flags, train.flags), seconds, fit, score))
    cut, seconds, fit, score = max(tried, key=lambda own: own[0].micro_f1)
    if peer in _REFITTED and not _has_dev(folder):
        score = fit(train + dev)
    began = perf_counter()
    scores = score(test.texts)
    speed = len(scores) / (perf_counter() - began)
    found = figures(test.flags, choose(scores, cut.threshold, train.flags), scores)
    costs = {"train_seconds": seconds, "texts_per_second": speed}
    return {"dev_micro_f1": cut.micro_f1} | found | costs


def _has_dev(folder: Path) -> bool:
    return (folder / "dev.jsonl.gz").exists()
