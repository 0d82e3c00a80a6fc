"""How the package's numba functions are compiled and cached."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Called from Python. It may not allocate, and so pays for no reference counts."""
    return _cached(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Called from Python, and free to make arrays."""
    return _cached(function, _nrt=True)


def inlined(function: Function) -> Function:
    """A part of a kernel, which only kernels can call. It neither makes nor returns an array."""
    options: dict[str, Any] = _COMMON | {
        "forceinline": True,
        "no_cpython_wrapper": True,
        "_nrt": False,
    }
    return cast(Function, numba.njit(**options)(function))


def _cached(function: Function, **options: Any) -> Function:
    # numba looks only at a kernel's own file, and would keep stale copies of the parts that it
    # inlines from the files beside it.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        compiled = numba.njit(cache=True, nogil=True, **_COMMON, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        compiled = numba.njit(nogil=True, **_COMMON, **options)(function)
    return cast(Function, compiled)


@cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


class _Announcer(event.Listener):
    """Explains the pause when one of our kernels is not in the cache."""

    announced = False

    def on_start(self, started: Any) -> None:
        # numba tells of every function in the process, and one made by `exec` has no module.
        module = str(getattr(started.data["dispatcher"], "__module__", None))
        if not self.announced and module.startswith("treegen."):
            self.announced = True
            print("Compiling treegen's kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)
