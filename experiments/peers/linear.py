"""scikit-learn's linear models, one for each label, and the SVM on tf-idf."""

import os
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import spmatrix
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion
from sklearn.svm import LinearSVC

from experiments.peers.rows import Rows, Scorer, words

_CERTAIN = 20.0  # the bias of a label that every row has, or none


def one_vs_rest(
    estimator: BaseEstimator, features: np.ndarray | spmatrix, flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases. One matrix scores far faster than `OneVsRestClassifier` does."""
    weights = np.zeros((features.shape[1], flags.shape[1]), np.float32)
    biases = np.where(flags[0], _CERTAIN, -_CERTAIN).astype(np.float32)

    def learn(label: int) -> None:
        fitted = clone(estimator).fit(features, flags[:, label])
        weights[:, label], biases[label] = fitted.coef_[0], fitted.intercept_[0]

    varied = np.flatnonzero(flags.any(axis=0) & ~flags.all(axis=0))
    threads = int(os.environ.get("OMP_NUM_THREADS", -1))
    Parallel(threads, require="sharedmem")(map(delayed(learn), varied))
    return weights, biases


def svm(train: Rows, rich: bool = False) -> Scorer:
    """On words. `rich` adds pairs of words, and runs of characters."""
    tfidf = partial(TfidfVectorizer, min_df=2, sublinear_tf=True)
    pairs = (1, 2) if rich else (1, 1)
    kinds = {"words": tfidf(tokenizer=words, token_pattern=None, ngram_range=pairs)}
    if rich and train.chinese:
        kinds["characters"] = tfidf(analyzer="char", ngram_range=(1, 2))
    elif rich:
        kinds["characters"] = tfidf(analyzer="char_wb", ngram_range=(3, 4))
    terms = FeatureUnion(list(kinds.items()))
    solver = LinearSVC(C=0.5, tol=0.1, dual=True, random_state=0)
    weights, biases = one_vs_rest(solver, terms.fit_transform(train.texts), train.flags)
    return lambda texts: terms.transform(texts) @ weights + biases
