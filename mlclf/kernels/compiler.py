"""How every kernel is compiled, and how a small job does without.

numba is imported when a kernel is first compiled, so importing a kernel costs nothing.
"""

import functools
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from mlclf import threads
from mlclf.kernels import instructions

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"contract", "reassoc", "arcp"}
_POOL = threading.Lock()
_INTERPRETING = ContextVar("interpreting", default=False)


def serial(function: Function) -> Function:
    """Make a kernel that runs on the calling thread. Other kernels may call it."""
    return cast(Function, _Kernel(function, parallel=False))


def parallel(function: Function) -> Function:
    """Make a kernel whose `prange` loop uses every thread."""
    return cast(Function, _Kernel(function, parallel=True))


def exact(kernel: Function) -> Function:
    """Have a kernel round each operation as written, so that interpreting gives the same bits."""
    cast(_Kernel, kernel).fast_math = False
    return kernel


@contextmanager
def interpreted() -> Iterator[None]:
    """Run this thread's kernels as plain Python: hundreds of times slower, but with no start-up."""
    token = _INTERPRETING.set(True)
    try:
        with np.errstate(over="ignore"):  # hashes wrap around
            yield
    finally:
        _INTERPRETING.reset(token)


def is_interpreting() -> bool:
    return _INTERPRETING.get()


class _Kernel:
    def __init__(self, function: Any, parallel: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self.parallel = function, parallel
        self.fast_math: set[str] | bool = _FAST_MATH

    def __call__(self, *arguments: Any) -> Any:
        if _INTERPRETING.get():
            return self.function(*arguments)
        try:
            return self._run(*arguments)
        except SystemError as error:  # numba wraps a Ctrl-C that comes as it returns a tuple
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause if isinstance(cause, KeyboardInterrupt) else error from None

    def _run(self, *arguments: Any) -> Any:
        if not self.parallel:
            return self.compiled(*arguments)
        import numba

        threads.apply_to_this_thread()
        if threads.is_forked():
            return self._compiled_for_one_thread(*arguments)
        if numba.threading_layer() != "workqueue":
            return self.compiled(*arguments)
        # Without OpenMP or TBB, numba aborts on concurrent parallel calls.
        if threads.has_company():
            return self._compiled_for_one_thread(*arguments)
        with _POOL:
            return self.compiled(*arguments)

    @functools.cached_property
    def compiled(self) -> Callable[..., Any]:
        return self._compile(self.parallel)

    @functools.cached_property
    def _compiled_for_one_thread(self) -> Callable[..., Any]:
        return self._compile(parallel=False)

    def _compile(self, parallel: bool) -> Callable[..., Any]:
        import numba

        function = self.function
        names = {name: _for_numba(value) for name, value in function.__globals__.items()}
        copy = FunctionType(function.__code__, names, argdefs=function.__defaults__)
        # numba names a cached kernel by this, and notices no change outside the kernel's own file.
        copy.__qualname__ += f"_{_hash_of_sources()}_{parallel:d}"
        options = {"parallel": parallel, "fastmath": self.fast_math}
        compile_ = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)
        try:
            return compile_(copy, cache=True)
        except RuntimeError:  # no folder to cache in can be written
            return compile_(copy)

    @property
    def _numba_type_(self) -> Any:
        """What numba takes this for, when another kernel calls it."""
        import numba

        return numba.typeof(self.compiled)


def _for_numba(value: Any) -> Any:
    from mlclf.kernels import intrinsics

    if isinstance(value, FunctionType) and value.__module__ == instructions.__name__:
        return getattr(intrinsics, value.__name__)
    return value


@functools.cache
def _hash_of_sources() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
