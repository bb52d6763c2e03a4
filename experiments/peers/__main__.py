"""Train one peer on a data set, and print its figures as a line of JSON."""

import argparse
import json
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from experiments.peers import all_rows, few_rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.peers", description=__doc__)
    parser.add_argument("peer")
    parser.add_argument("folder", type=Path, help="has train, test and perhaps dev.jsonl.gz")
    parser.add_argument("rows", type=int, nargs="?", help="learn from only so many")
    given = parser.parse_args()
    known = few_rows.PEERS if given.rows else all_rows.PEERS
    if given.peer not in known:
        parser.error(f"with {given.rows or 'all'} rows, the peers are {', '.join(known)}")
    warnings.simplefilter("ignore", ConvergenceWarning)  # or liblinear warns for each label
    if given.rows:
        found = few_rows.measure(given.peer, given.folder, given.rows)
    else:
        found = all_rows.measure(given.peer, given.folder)
    print(json.dumps({"peer": given.peer, "data": given.folder.name} | found))


if __name__ == "__main__":
    main()
