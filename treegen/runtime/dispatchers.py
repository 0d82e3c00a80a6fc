"""How numba compiles and caches the kernels."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event


def dispatcher_for(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    options = options | {"error_model": "numpy", "no_cfunc_wrapper": True}
    if options.get("cache"):
        # numba looks only at a kernel's own file, and would keep stale copies of the parts that it
        # inlines from the files beside it.
        function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        return numba.njit(**options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        options["cache"] = False
        return numba.njit(**options)(function)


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
