"""Prints each comparison as a Markdown table."""

import argparse

from threadpoolctl import threadpool_limits

from experiments.swarms import bbob, cluster, jobs, speed


def main() -> None:
    parts = {
        "cheap": lambda: bbob.cheap(args.cheap_dimensions, args.evaluations, args.instances),
        "costly": lambda: bbob.costly(args.costly_dimensions, args.trials, args.instances),
        "real": lambda: jobs.real(args.real_trials, args.seeds),
        "speed": lambda: speed.speed(args.repeats),
        "cluster": lambda: cluster.cluster(args.real_trials),
    }
    sizes = {
        "--instances": (3, "BBOB instances of each function"),
        "--cheap-dimensions": (10, "dimensions in the cheap part"),
        "--evaluations": (20_000, "budget of the cheap part"),
        "--costly-dimensions": (6, "dimensions in the costly part"),
        "--trials": (60, "budget of the costly part"),
        "--real-trials": (40, "budget of a real job, and of the cluster's search"),
        "--seeds": (10, "seeds of each real job"),
        "--repeats": (5, "timings of each speed"),
    }
    parser = argparse.ArgumentParser("python -m experiments.swarms", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for option, (default, meaning) in sizes.items():
        parser.add_argument(option, type=int, default=default, help=f"{meaning} ({default})")
    args = parser.parse_args()
    with threadpool_limits(1):
        for part in args.parts:
            print(parts[part](), flush=True)


if __name__ == "__main__":
    main()
