"""What updates have added to a model: one linear scorer, however many of them there were."""

import numpy as np
from scipy import sparse

from mlclf.inference.scorers.tfidf import Tfidf, TfidfScorer
from mlclf.kernels import tokens
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary


class TermFrequencies(Tfidf):
    """Scaled by the text's length, and not by the terms that are known.

    So a term has the same value in any vocabulary, and two updates' weights can be added.
    """

    def _weighed(
        self, vocabulary: Vocabulary, corpus: Corpus, idf: np.ndarray, length: float
    ) -> sparse.csr_array:
        ids, offsets = vocabulary.encode(corpus)
        counts, terms, starts = tokens.count_ids(ids, offsets, len(vocabulary))
        scales = (length / np.sqrt(np.diff(offsets).clip(1))).repeat(np.diff(starts))
        values = ((1 + np.log(counts)) * scales).astype(np.float32)
        return sparse.csr_array((values, terms, starts), (len(corpus), len(vocabulary)))


class AmendmentScorer(TfidfScorer):
    """Its logits are corrections for the first labels, and the whole logits of the later ones."""

    kind = "amendment"
    vectorizer = TermFrequencies
