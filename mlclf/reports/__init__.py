"""Reports: each is one HTML file that needs no network."""

from mlclf.reports.writing import write_explanations, write_report

__all__ = ["write_explanations", "write_report"]
