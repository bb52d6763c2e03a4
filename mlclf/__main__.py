"""`python -m mlclf` runs the command line."""

from mlclf.cli.main import main

main()
