"""Users' files: reading them as they come, splitting them, and writing results."""

from mlclf.data.atomic import atomic_write, check_output
from mlclf.data.dataset import Dataset
from mlclf.data.files import read_lines, read_text, read_toml
from mlclf.data.labels import check_label_count, clean_label, clean_labels, label_matrix, printable
from mlclf.data.options import Layout, ReadOptions
from mlclf.data.read import Records, read_dataset, read_records, read_texts
from mlclf.data.several import read_datasets
from mlclf.data.splits import stratified_folds, stratified_split
from mlclf.data.writers import check_rows_output, open_writer, write_rows

__all__ = [
    "Dataset",
    "Layout",
    "ReadOptions",
    "Records",
    "atomic_write",
    "check_label_count",
    "check_output",
    "check_rows_output",
    "clean_label",
    "clean_labels",
    "label_matrix",
    "open_writer",
    "printable",
    "read_dataset",
    "read_datasets",
    "read_lines",
    "read_records",
    "read_text",
    "read_texts",
    "read_toml",
    "stratified_folds",
    "stratified_split",
    "write_rows",
]
