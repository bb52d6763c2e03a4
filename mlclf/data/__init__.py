"""Users' files: reading them as they come, splitting them, and writing results."""

from mlclf.data.atomic import atomic_write
from mlclf.data.dataset import Dataset
from mlclf.data.files import read_lines, read_text, read_toml
from mlclf.data.labels import check_label_count, clean_label, clean_labels, label_matrix
from mlclf.data.options import ReadOptions
from mlclf.data.read import read_dataset, read_texts
from mlclf.data.splits import stratified_folds, stratified_split

__all__ = [
    "Dataset",
    "ReadOptions",
    "atomic_write",
    "check_label_count",
    "clean_label",
    "clean_labels",
    "label_matrix",
    "read_dataset",
    "read_lines",
    "read_text",
    "read_texts",
    "read_toml",
    "stratified_folds",
    "stratified_split",
]
