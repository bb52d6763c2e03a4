"""Training and prediction speed from raw text with no encoder, beside each peer in one run."""

import argparse
from typing import Any

from experiments.harness import DATA, load, markdown, measure, peer, present

STOCK_SETTINGS = {
    "tokens": "words",
    "wide": False,
    "vectors": "random",
    "keep_features": 1.0,
    "ensemble": 1,
    "refit": False,
    "dim": 300,
    "filters": 256,
    "kernel_sizes": (2, 3, 4),
    "epochs": 3,
    "batch_size": 128,
    "max_tokens": 512,
}
RACES: dict[str, dict[str, Any]] = {
    "stock-cnn": STOCK_SETTINGS,
    "svm": {},
    "fasttext": {},
    "fasttext/fast": {"preset": "fast"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["duee_events", "goemotions", "reuters21578"])
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    options = parser.parse_args()
    header = ["data", "race", "training s", "times as fast", "texts/s", "times as fast", "micro-F1"]
    print(markdown(header, []), end="")
    for name in present(options.data):
        splits, theirs, ours = load(name), dict[str, Any](), dict[str, Any]()
        for race in options.races:
            rival, settings = race.partition("/")[0], RACES[race] | {"pretrained": "none"}
            theirs[rival] = theirs.get(rival) or peer(rival, DATA / name)
            ours[repr(settings)] = ours.get(repr(settings)) or measure(splits, **settings)
            cells = _cells(ours[repr(settings)], theirs[rival])
            print(f"| {name} | {race} | {' | '.join(cells)} |", flush=True)


def _cells(ours: dict[str, float], theirs: dict[str, float]) -> list[str]:
    """Each of our figures, with the peer's in brackets."""
    seconds, speed, f1 = (
        (ours[key], theirs[key]) for key in ("train_seconds", "texts_per_second", "micro_f1")
    )
    return [
        f"{seconds[0]:.1f} ({seconds[1]:.1f})",
        f"{seconds[1] / seconds[0]:.1f}",
        f"{speed[0]:,.0f} ({speed[1]:,.0f})",
        f"{speed[0] / speed[1]:.1f}",
        f"{100 * f1[0]:.1f} ({100 * f1[1]:.1f})",
    ]


if __name__ == "__main__":
    main()
