"""Searching for a better model with particle swarms."""

from mlclf.search.job import Options
from mlclf.search.run import Found, search

__all__ = ["Found", "Options", "search"]
