"""`make bench`: run benchmarks one after another. `ONLY="speed scale"` names the ones to run."""

import pkgutil
import subprocess
import sys

import experiments

USUAL = "optimizers", "speed", "features"


def main() -> None:
    modules = [module.name for module in pkgutil.iter_modules(experiments.__path__)]
    known = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    for name in sys.argv[1:] or USUAL:
        if name not in known:
            sys.exit(f"Unknown benchmark {name!r}. Choose from: {', '.join(known)}.")
        print(f"## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"experiments.bench_{name}"], check=True)


if __name__ == "__main__":
    main()
