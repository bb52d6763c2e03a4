"""The `optimizers` package beside its peers. Run it with `--help` for the parts and sizes."""
