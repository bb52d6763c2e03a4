"""How a peer is trained and scored on a few rows, where five folds choose its threshold."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from experiments.peers.deciding import Cut, best_cut, choose, micro_f1
from experiments.peers.linear import one_vs_rest, svm
from experiments.peers.rows import Rows, Scorer, flagged, read

PEERS = "logistic", "svm"
TEST_ROWS = 1000
_ENGLISH, _MULTILINGUAL = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
_MAX_TOKENS = 192
_COSTS = 3, 30


def measure(peer: str, folder: Path, rows: int) -> dict[str, float]:
    """Processor times. Training includes the folds, but not the loading of the encoder."""
    texts, labels = read(folder, "test", seed=0)
    whole, test = flagged(read(folder, "train", seed=0), (texts[:TEST_ROWS], labels[:TEST_ROWS]))
    train = whole[:rows]
    fit = partial(_logistic, _encoder(train.chinese)) if peer == "logistic" else _svm
    began = process_time()
    score, cut = fit(train)
    trained = process_time()
    scores = score(test.texts)
    speed = len(scores) / (process_time() - trained)
    found = micro_f1(test.flags, choose(scores, cut.threshold, train.flags))
    return {"micro_f1": found, "train_seconds": trained - began, "texts_per_second": speed}


def _svm(train: Rows) -> tuple[Scorer, Cut]:
    def held_out(taught: np.ndarray, asked: np.ndarray) -> np.ndarray:
        return svm(train[taught], rich=True)(train[asked].texts)

    return svm(train, rich=True), _cut_by_folds(held_out, train.flags)


def _encoder(chinese: bool) -> Scorer:
    from sentence_transformers import SentenceTransformer  # only the `bench` extra has it

    name = _MULTILINGUAL if chinese else _ENGLISH
    model = SentenceTransformer(f"sentence-transformers/{name}", device="cpu")
    model.max_seq_length = min(_MAX_TOKENS, model.max_seq_length)
    return partial(model.encode, normalize_embeddings=True)


def _logistic(encode: Scorer, train: Rows) -> tuple[Scorer, Cut]:
    """A logistic regression for each label, on the vectors of a frozen encoder."""
    vectors = encode(train.texts)

    def head(cost: float, taught: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        solver = LogisticRegression(C=cost, dual=True, intercept_scaling=3, solver="liblinear")
        return one_vs_rest(solver, vectors[taught], train.flags[taught])

    def held_out(cost: float, taught: np.ndarray, asked: np.ndarray) -> np.ndarray:
        weights, biases = head(cost, taught)
        return vectors[asked] @ weights + biases

    cut, cost = max((_cut_by_folds(partial(held_out, own), train.flags), own) for own in _COSTS)
    weights, biases = head(cost, slice(None))
    return lambda texts: encode(texts) @ weights + biases, cut


def _cut_by_folds(held_out: Callable[[np.ndarray, np.ndarray], np.ndarray], y: np.ndarray) -> Cut:
    # Unshuffled folds are runs of rows, so their scores stack in the rows' order.
    return best_cut(np.vstack([held_out(*fold) for fold in KFold(5).split(y)]), y, y)
