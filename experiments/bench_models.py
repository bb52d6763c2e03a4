"""Every model at its defaults: test score, training time and texts per second.

Times are the process's CPU seconds, so pin it to one core (`taskset -c 0`) to read them as wall
time. Results gather in runs/models.jsonl, and a second run measures only what is missing.
"""

import argparse
import time
from typing import Any, NamedTuple

import numpy as np

import mlclf
from experiments import harness
from experiments.harness import Ledger, Splits, markdown
from mlclf.catalog import DEFAULT_MODEL, MODELS

ENCODER = "encoder-bilstm-attention"


class Study(NamedTuple):
    data: str
    models: tuple[str, ...]
    rows: tuple[int, int] | None = None  # training and test rows drawn at random, if not all

    def splits(self) -> Splits:
        splits = harness.load(self.data)
        if self.rows is None:
            return splits
        drawn = np.random.default_rng(0).permutation(len(splits.test))[: self.rows[1]]
        return splits.shrunk(self.rows[0])._replace(test=splits.test.take(drawn))


_FROM_SCRATCH = tuple(name for name in MODELS if name != ENCODER)
_NETWORKS = tuple(n for n in _FROM_SCRATCH if MODELS[n].network_path and n != DEFAULT_MODEL)
STUDIES = {
    "titles": Study("thucnews_titles", _FROM_SCRATCH),
    "events": Study("duee_events", _FROM_SCRATCH),
    "articles": Study("zh_news_docs", ("text-cnnm", "han", "hcan")),
    "questions": Study("cooking_stackexchange", _NETWORKS),
    "newswire": Study("reuters21578", _NETWORKS),
    "exams": Study("baidu_exam", _NETWORKS),
    "cases": Study("cail2019_divorce", _NETWORKS),
    "few-titles": Study("thucnews_titles", (ENCODER, "linear"), (2_000, 1_000)),
    "few-comments": Study("goemotions", (ENCODER, "linear"), (2_000, 2_000)),
}


def measure(study: Study, model: str) -> dict[str, Any]:
    """From raw text. Micro-F1 is accuracy where each text has one label."""
    splits = study.splits()
    train, test = splits.train, splits.test
    if model != ENCODER:  # a warm-up, which loads the compiled loops and the segmenter
        few = splits.shrunk(40).train
        brief = {"epochs": 1} if MODELS[model].network_path else {}
        mlclf.make_classifier(model, **brief).fit(few.texts, few.labels).predict(few.texts)
    start = time.process_time()
    classifier = mlclf.make_classifier(model).fit(train.texts, train.labels, splits.validation)
    trained = time.process_time()
    score = classifier.score(test.texts, test.labels)
    return {
        "validation": classifier.model_.validation_score,
        "micro_f1": score,
        "train_seconds": trained - start,
        "texts_per_second": len(test) / (time.process_time() - trained),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments, ledger = parser.parse_args(), Ledger(harness.RUNS / "models.jsonl")
    for name in arguments.studies:
        study, rows = STUDIES[name], []
        if not harness.present([study.data]):
            print(f"{name}: skipped, since {harness.DATA / study.data} is missing.\n")
            continue
        for model in filter(study.models.__contains__, arguments.models):
            _, score, seconds, speed = ledger.get((name, model), measure, study, model).values()
            rows.append([f"`{model}`", f"{100 * score:.1f}", f"{seconds:.0f}", f"{speed:,.0f}"])
        print(markdown([f"{name} ({study.data})", "micro-F1", "training, s", "texts/s"], rows))


if __name__ == "__main__":
    main()
