"""The `optimizers` package beside its peers. Run `python -m experiments.bench_optimizers --help`."""
