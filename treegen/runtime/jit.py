"""Kernels: plain loops that numba compiles, or that Python runs as they are for a small job.

Both ways give the same bits. numba is imported only when a kernel has to be compiled or loaded.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_SECONDS_TO_LOAD = 0.5  # numba and its cache; a process with many small jobs is better off paying
_SECONDS_TO_COMPILE = 3.0  # a job that runs this long only looked small

_is_small_job = ContextVar("is_small_job", default=False)
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Called from Python. It may not allocate, and so pays for no reference counts."""
    return cast(Function, _Kernel(function, cache=True, nogil=True, _nrt=False))


def allocating_kernel(function: Function) -> Function:
    """Called from Python, and free to make arrays."""
    return cast(Function, _Kernel(function, cache=True, nogil=True, _nrt=True))


def inlined(function: Function) -> Function:
    """A part of a kernel, which only kernels can call. It neither makes nor returns an array."""
    return cast(Function, _Part(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


@contextmanager
def small_job() -> Iterator[None]:
    """Within it, this thread does not wait for kernels that are not loaded yet."""
    token = _is_small_job.set(_Kernel.seconds_uncompiled < _SECONDS_TO_LOAD)
    try:
        yield
    finally:
        _is_small_job.reset(token)


class _Part(partial[Any]):
    """Python calls it as the plain function, and compiled code as the compiled one."""

    options: dict[str, bool]
    dispatcher: Any = None

    def __new__(cls, function: Callable[..., Any], **options: bool) -> Any:
        part = super().__new__(cls, function)
        part.options = options
        return part

    def compiled(self) -> Any:
        with _lock:
            if self.dispatcher is None:
                from treegen.runtime.dispatchers import dispatcher_for

                self.dispatcher = dispatcher_for(self.func, self.options)
        return self.dispatcher

    @property
    def _numba_type_(self) -> Any:
        """numba asks this of a global that it does not know."""
        return self.compiled()._numba_type_


class _Kernel(_Part):
    seconds_uncompiled = 0.0  # of all kernels

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        if self.dispatcher is not None:
            return self.dispatcher(*arguments, **named)
        if not _is_small_job.get() or _Kernel.seconds_uncompiled > _SECONDS_TO_COMPILE:
            return self.compiled()(*arguments, **named)
        before, start = _Kernel.seconds_uncompiled, time.thread_time()
        with np.errstate(all="ignore"):
            result = self.func(*arguments, **named)
        _Kernel.seconds_uncompiled = before + time.thread_time() - start
        return result
