"""Choosing a torch device, and seeding it."""

import functools
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mlclf.errors import InputError

CPU = torch.device("cpu")
_SEEDING = threading.RLock()  # all threads draw from the same generators


def find_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU that can run a kernel, or else the CPU."""
    if name == "auto":
        return _best_device()
    try:
        return (torch.zeros(1, device=name) + 1).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot use the device {name!r}: {reason}") from None


@functools.cache
def _best_device() -> torch.device:
    with warnings.catch_warnings(action="ignore"):  # of a driver or a card that is too old
        try:
            return find_device("cuda") if torch.cuda.is_available() else CPU
        except InputError:
            return CPU


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the CPU and this device for a block, and then restore them. No other is touched."""
    gpus = [device] if device.type == "cuda" else []
    with _SEEDING, torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield
