"""How many of the rows that `audit` ranks first are those whose labels were spoilt on purpose."""

import argparse
from functools import partial

import numpy as np

from experiments.harness import load, markdown, spread, timed
from mlclf.audit.suspects import find_suspects
from mlclf.data import Dataset

SHARE = 0.05
FAULTS = "replaced", "added", "dropped"


def spoil(data: Dataset, fault: str, seed: int) -> tuple[Dataset, set[int]]:
    """The data with one label of some rows spoilt, and those rows."""
    random, labels, classes = np.random.default_rng(seed), list(data.labels), data.classes
    rows = random.permutation(len(data))[: round(SHARE * len(data))].tolist()
    for row in rows:
        own = random.permutation(labels[row]).tolist()
        wrong = str(random.choice([name for name in classes if name not in own]))
        kept = own if fault == "added" else own[1:]
        labels[row] = tuple(kept if fault == "dropped" else [*kept, wrong])
    return Dataset(data.texts, labels), set(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="duee_events")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    data, rows = load(arguments.data).train, []
    for fault in arguments.faults:
        found, times = [], []
        for seed in range(arguments.seeds):
            noisy, spoilt = spoil(data, fault, seed)
            seconds, suspects = timed(partial(find_suspects, noisy, seed=seed))
            flagged = {suspect.row for suspect in suspects[: len(spoilt)]}
            found.append(100 * len(flagged & spoilt) / len(spoilt))
            times.append(seconds)
        rows.append([fault, spread(found), f"{np.median(times):.1f}"])
    print(markdown(["one label is", "spoilt rows among the top 5%, in percent", "seconds"], rows))


if __name__ == "__main__":
    main()
