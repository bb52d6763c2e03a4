"""Lists and objects in a cell, whether a format holds them as such or spells them out."""

import ast
import json
from typing import Any


def structure(cell: Any) -> Any:
    """The list or object that a table's cell spells out in JSON or Python; else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for parse in json.loads, ast.literal_eval:
            try:
                return parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def as_object(cell: Any) -> dict[str, Any]:
    return value if isinstance(value := structure(cell), dict) else {}


def as_list(cell: Any) -> list[Any]:
    return value if isinstance(value := structure(cell), list) else []


def as_objects(cell: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(cell) if isinstance(item, dict)]
