"""Progress bars, shown on a terminal when the `mlclf` logger passes notes."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SHOWN = threading.Lock()


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`. Inside another bar it shows nothing."""
    wanted = logging.getLogger("mlclf").isEnabledFor(logging.INFO) and sys.stderr.isatty()
    if not (wanted and _SHOWN.acquire(blocking=False)):
        yield lambda amount=1: None
        return
    from rich.console import Console
    from rich.progress import Progress

    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=total)
            yield lambda amount=1: bar.advance(task, amount)
    finally:
        _SHOWN.release()
