"""Turning a model of an earlier format into today's, with the same scores.

Nothing else knows of earlier formats.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mlclf.inference.scorers.base import Arrays, Scorer
from mlclf.inference.scorers.combinations import ChainScorer, PowersetScorer
from mlclf.inference.scorers.convolution import ConvolutionScorer
from mlclf.inference.scorers.tfidf import Tfidf, TfidfScorer
from mlclf.inference.stored import prefixed, unprefixed
from mlclf.text.folding import Folding
from mlclf.text.vocabulary import Vocabulary

_ON_TFIDF: dict[str, type[TfidfScorer]] = {
    "linear": TfidfScorer,
    "centroid": TfidfScorer,
    "binary-relevance": TfidfScorer,
    "classifier-chain": ChainScorer,
    "label-powerset": PowersetScorer,
    "rakel": PowersetScorer,
}
_CONVOLUTIONS = "text-cnnm", "cnn", "textcnn"


def from_format_1(old: dict[str, Any], old_arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    arrays = {name: array for name, array in old_arrays.items() if "/own/" not in name}
    arrays |= prefixed("folding/", Folding.of_format_1().arrays())
    arrays["training_rows"] = np.empty(0, np.uint32)
    scorers = []
    for index, member in enumerate(old["members"]):
        views = [Vocabulary(view, arrays[f"{index}/keys/{view}"]) for view in member["views"]]
        settings, own = (
            old["settings"] | member["settings"],
            unprefixed(f"{index}/own/", old_arrays),
        )
        kind, config, own = _scorer(settings, views, own)
        arrays |= prefixed(f"{index}/own/", own)
        scorers.append({"kind": kind, "config": config, "views": member["views"]})
    rule = old["rule"]
    review = {"below": rule["review_below"], "min_precision": None}
    description = {
        "taxonomy": {"names": old["classes"]},
        "form": old["form"],
        "label_counts": old["label_counts"],
        "answer_counts": [rule["least"], rule["most"]],
        "review": None if rule["review_below"] is None else review,
        "normalization": old["calibration"]["rivalry"],
        "validation_score": old["merit"],
        "estimate": None,
        "layout": None,
        "given": list(old["given"]),
        "settings": old["settings"],
        "scorers": scorers,
    }
    return description, arrays


def _scorer(
    settings: dict[str, Any], views: list[Vocabulary], own: Arrays
) -> tuple[str, dict[str, Any], Arrays]:
    model = settings["model"]
    scorer: Scorer
    if model in _ON_TFIDF:
        parts = own["weights"], own["labels"], own["offsets"]
        weights, extras = sparse.csr_array(parts, tuple(own["shape"])), unprefixed("extra/", own)
        scorer = _ON_TFIDF[model].of(Tfidf(views, own["idf"]), weights, 32, **extras)
    elif model in _CONVOLUTIONS:
        scorer = ConvolutionScorer.of(
            settings["kernel_sizes"], settings["slope"], views[0], own, 32
        )
    else:
        config = {"model": model, "settings": {"batch_norm": False} | settings}
        if model == "encoder-bilstm-attention":  # it learnt from texts with nothing hidden
            return "transformer", config | {"hide_personal": False}, own
        return "network", config | {"dim": settings["dim"]}, own
    return scorer.kind, scorer.config, scorer.arrays
