"""The `optimizers` package beside its peers. Run `python -m experiments.swarms --help`."""
