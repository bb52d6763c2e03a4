"""What each part adds to test micro-F1, over three seeds. It resumes from runs/ablation.jsonl."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from experiments import weight_swarms
from experiments.harness import RUNS, Ledger, Splits, load, markdown, present, spread
from mlclf import TextClassifier
from mlclf.data.examples import Examples
from mlclf.fitting import pipeline
from mlclf.search import Options, search
from mlclf.search.mix_swarm import Mixer

SEEDS = range(3)


def trained(splits: Splits, seed: int, **settings: Any) -> float:
    model = TextClassifier(seed=seed, **settings).fit(splits.train.texts, splits.train.labels)
    return model.score(splits.test.texts, splits.test.labels)


def searched(splits: Splits, seed: int, optimizer: str, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = Options(seconds=seconds, optimizer=optimizer)
        found = search(splits.train.texts, splits.train.labels, folder, options, seed=seed)
    return found.classifier.score(splits.test.texts, splits.test.labels)


def mixed(splits: Splits, seed: int, sampler: str) -> float:
    """The default members with no refit, their mix searched with no guard."""
    given = {"seed": seed, "refit": False}
    held, settings = pipeline.prepare("text-cnnm", given, Examples.of(splits.train))
    model, (corpus, targets) = pipeline.fit(held, settings), held.held_out
    mixer = Mixer(model, [scorer.logits(corpus) for scorer in model.scorers], targets, seed)
    classifier = TextClassifier().adopt(mixer.apply(mixer.search(sampler)))
    return classifier.score(splits.test.texts, splits.test.labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["crosswoz_user_acts", "goemotions"])
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--time", type=float, default=12, help="seconds for each search")
    options = parser.parse_args()
    variants: dict[str, Callable[[Splits, int], float]] = {
        "`train`": trained,
        "voting keeps 30% of the terms": partial(trained, keep_features=0.3),
        "Word2vec first vectors": partial(trained, vectors="word2vec"),
        "words alone": partial(trained, tokens="words"),
        "no wide path": partial(trained, wide=False),
        "no networks": partial(trained, ensemble=0),
        "three times the networks": partial(trained, ensemble=3),
        "no label-aware weights": partial(trained, label_aware=False),
        "no refit": partial(trained, refit=False),
        "no refit, mix by swarm": partial(mixed, sampler="adaptive"),
        "no refit, mix by random search": partial(mixed, sampler="random"),
        "`search`": partial(searched, optimizer="swarm", seconds=options.time),
        "`search --optimizer random`": partial(searched, optimizer="random", seconds=options.time),
        **{
            f"one network: {name}": partial(weight_swarms.score, name)
            for name in weight_swarms.WAYS
        },
    }
    ledger, names = Ledger(RUNS / "ablation.jsonl"), present(options.data)
    sets, rows = [load(name).shrunk(options.rows) for name in names], []
    for variant, run in variants.items():
        cells = []
        for name, splits in zip(names, sets, strict=True):
            key = variant, name, options.rows, options.time
            cells.append(
                spread([100 * ledger.get((*key, seed), run, splits, seed) for seed in SEEDS])
            )
        rows.append([variant, *cells])
    print(markdown(["", *names], rows))


if __name__ == "__main__":
    main()
