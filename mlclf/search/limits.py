"""Limits on a model's size and speed."""

import re

from mlclf.errors import InputError

_UNITS = {"": 1, "k": 1_000, "m": 1_000_000, "g": 1_000_000_000}


def parse_size(size: str | int) -> int:
    """Bytes, from a number of them or from such as `200kB` or `1.5MB`. 1MB is 1,000,000 bytes."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmg]?)b?\s*", str(size).lower())
    if not found or (count := round(float(found[1]) * _UNITS[found[2]])) < 1:
        raise InputError(f"Give a size such as 200kB or 1MB; got {size!r}.")
    return count


def describe_size(size: float) -> str:
    return f"{size / 1e6:.2f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
