"""Studies and benchmarks behind the make targets."""
