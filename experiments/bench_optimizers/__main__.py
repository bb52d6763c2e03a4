"""Prints each comparison as a Markdown table."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from joblib import Memory
from threadpoolctl import threadpool_limits

from experiments.bench_optimizers import bbob, cluster, jobs, models, speed, standard, subsets
from experiments.bench_optimizers.tables import Table

CONTESTS = {
    "fronts": standard.fronts,
    "costly-fronts": standard.costly_fronts,
    "warped-fronts": standard.warped_fronts,
    "constrained": standard.constrained,
    "subsets": subsets.subsets,
    "models": models.model_choice,
}


def _contest(name: str, args: argparse.Namespace) -> Table:
    cache = Memory(args.cache, verbose=0)
    contest = CONTESTS[name](args.practice)
    contest.peers = _only(contest.peers, args.peers)
    contest.problems = _only(contest.problems, args.problems)
    return contest.table(args.runs, cache)


def _only(named: Mapping[str, Any], parts: list[str] | None) -> dict[str, Any]:
    kept = {k: v for k, v in named.items() if not parts or any(part in k for part in parts)}
    if not kept:
        raise SystemExit(f"none of {parts} is among {', '.join(named)}")
    return kept


PARTS: dict[str, Callable[[argparse.Namespace], Table]] = {
    "cheap": lambda args: bbob.cheap(args.cheap_dimensions, args.evaluations, args.instances),
    "costly": lambda args: bbob.costly(args.costly_dimensions, args.trials, args.instances),
    "real": lambda args: jobs.real(args.real_trials, args.seeds, args.practice),
    **{name: partial(_contest, name) for name in CONTESTS},
    "speed": lambda args: speed.speed(args.repeats),
    "proposals": lambda args: speed.proposals(args.repeats),
    "cluster": lambda args: cluster.cluster(args.real_trials),
}
SIZES = {
    "--instances": (3, "BBOB instances of each function"),
    "--cheap-dimensions": (10, "dimensions in the cheap part"),
    "--evaluations": (20_000, "budget of the cheap part"),
    "--costly-dimensions": (6, "dimensions in the costly part"),
    "--trials": (60, "budget of the costly part"),
    "--real-trials": (40, "budget of a real job, and of the cluster's search"),
    "--seeds": (10, "seeds of each real job"),
    "--runs": (3, "seeds of each problem where a peer's result is to be matched"),
    "--repeats": (5, "timings of each speed"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.bench_optimizers", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--practice", action="store_true", help="the problems to tune defaults on")
    parser.add_argument("--peers", nargs="+", help="match only the peers with these names")
    parser.add_argument("--problems", nargs="+", help="and only on the problems with these names")
    parser.add_argument("--cache", help="a folder that keeps those peers' results between runs")
    for option, (default, meaning) in SIZES.items():
        parser.add_argument(option, type=int, default=default, help=f"{meaning} ({default})")
    args = parser.parse_args()
    with threadpool_limits(1):
        for part in args.parts:
            print(PARTS[part](args), flush=True)


if __name__ == "__main__":
    main()
