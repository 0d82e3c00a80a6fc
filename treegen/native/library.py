"""A model as a shared library, and the cache that keeps one for each source, compiler and CPU."""

import ctypes
import hashlib
import platform
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import platformdirs
from numpy.typing import NDArray

from treegen.exporters.cpp.header import render
from treegen.exporters.rendering import render_template
from treegen.files import naming_the_file
from treegen.ir import Model, TreegenError
from treegen.ir.rows import Rows
from treegen.verification.outcome import DidNotRun, NotChecked
from treegen.verification.programs import find_compiler, run_program

_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden")

Entry = Literal["scores", "scores_one_by_one", "leaves"]


class Library:
    def __init__(self, path: Path) -> None:
        try:
            self._functions = ctypes.CDLL(str(path))
        except OSError as error:
            raise TreegenError(f"{error}; delete the file to have it built again") from None

    def call(self, entry: Entry, rows: Rows, out: NDArray[Any]) -> None:
        """Fill `out`, which is contiguous, from numeric rows. The GIL is released meanwhile."""
        rows = np.require(rows, requirements=["C_CONTIGUOUS", "ALIGNED"])
        function = getattr(self._functions, f"{entry}_{rows.dtype.name}")
        function(rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)


def library_source(model: Model, style: str) -> bytes:
    header = render(model, style=style).content.decode()
    return render_template("fast/library.cpp.j2", header=header).encode()


def cached_library(source: bytes) -> Library:
    predefined_macros = _run_compiler(["-dM", "-E"], b"")  # they name the compiler and the CPU
    identity = [repr(_command()).encode(), predefined_macros, source]
    folder = platformdirs.user_cache_path("treegen")
    path = folder / f"{hashlib.sha256(b'/'.join(identity)).hexdigest()}.so"
    with naming_the_file(folder):
        if not path.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Another process may be building the same file, so each renames a finished one.
            with TemporaryDirectory(dir=folder) as scratch:
                build_library(source, Path(scratch)).replace(path)
    return Library(path)


def build_library(source: bytes, folder: Path) -> Path:
    path = folder / "model.so"
    _run_compiler(["-shared", "-o", str(path)], source)
    return path


def _command() -> list[str]:
    try:
        compiler = find_compiler("CXX")
    except NotChecked as error:
        raise TreegenError(str(error)) from None
    # Elsewhere the default target has all that the kernels use, and the flag may not exist.
    return [*compiler, *_FLAGS, *["-march=native"] * (platform.machine() == "x86_64")]


def _run_compiler(arguments: Sequence[str], source: bytes) -> bytes:
    command = [*_command(), *arguments, "-x", "c++", "-"]
    try:
        return run_program(command, f"{command[0]} could not compile the model", source)
    except DidNotRun as error:
        raise TreegenError(str(error)) from None
