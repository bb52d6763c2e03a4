"""How many of the rows that `audit` ranks first are those whose labels were spoilt on purpose."""

import argparse
import time

import numpy as np

from experiments.harness import load, markdown, present, spread
from mlclf.audit.suspects import find_suspects
from mlclf.data import Dataset

SHARE = 0.05
FAULTS = "replaced", "added", "dropped"
SETS = "duee_events", "crosswoz_user_acts", "cail2019_divorce", "reuters21578"


def spoil(data: Dataset, fault: str, seed: int) -> tuple[Dataset, set[int]]:
    """The data with one label of some rows spoilt, and those rows."""
    random, labels, classes = np.random.default_rng(seed), list(data.labels), data.classes
    rows = [
        row for row in random.permutation(len(data)).tolist() if labels[row] or fault == "added"
    ]
    rows = rows[: round(SHARE * len(data))]
    for row in rows:
        own = random.permutation(labels[row]).tolist()
        wrong = str(random.choice([name for name in classes if name not in own]))
        kept = own if fault == "added" else own[1:]
        labels[row] = tuple(kept if fault == "dropped" else [*kept, wrong])
    return Dataset(data.texts, labels), set(rows)


def found(data: Dataset, fault: str, seed: int) -> float:
    noisy, spoilt = spoil(data, fault, seed)
    flagged = {suspect.row for suspect in find_suspects(noisy, seed=seed)[: len(spoilt)]}
    return 100 * len(flagged & spoilt) / len(spoilt)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=SETS)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds, rows = range(arguments.seeds), []
    for name in present(arguments.data):
        data, start = load(name).train, time.process_time()
        shares = [[found(data, fault, seed) for seed in seeds] for fault in arguments.faults]
        seconds = (time.process_time() - start) / np.size(shares)
        rows.append([name, *map(spread, shares), f"{seconds:.1f}"])
    print(markdown(["spoilt rows among the top 5%", *arguments.faults, "CPU seconds"], rows))


if __name__ == "__main__":
    main()
