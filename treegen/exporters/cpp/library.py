"""`treegen.compile`, and the cache that keeps a library for each source, compiler and CPU."""

import hashlib
import platform
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from treegen.exporters.cpp.header import render
from treegen.exporters.rendering import render_template
from treegen.ir import Model
from treegen.ir.model import check_is_model
from treegen.ir.transforms import as_shipped
from treegen.runtime.native import (
    CompiledModel,
    Library,
)
from treegen.toolchain import find_compiler, run_program

_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden")
_DIGEST_BYTES = 32


def library_source(model: Model, style: str) -> bytes:
    header = render(as_shipped(model), style=style).content.decode()
    return render_template("fast/library.cpp.j2", header=header).encode()


def cached_library(source: bytes) -> Library:
    predefined_macros = _run_compiler(["-dM", "-E"], b"")  # they name the compiler and the CPU
    identity = [repr(_command()).encode(), predefined_macros, source]
    folder = platformdirs.user_cache_path("treegen")
    path = folder / f"{hashlib.sha256(b'/'.join(identity)).hexdigest()}.so"
    try:
        if not _is_intact(path):
            _build_into_cache(source, path)
    except OSError:  # a read-only home, for one
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return Library(build_library(source, Path(scratch)))
    return Library(path)


def _is_intact(path: Path) -> bool:
    """Loading a damaged library kills the process, so each ends in a digest of the rest."""
    content = path.read_bytes() if path.exists() else b""
    return content[-_DIGEST_BYTES:] == hashlib.sha256(content[:-_DIGEST_BYTES]).digest()


def _build_into_cache(source: bytes, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Another process may be building the same file, so each renames a finished one.
    with TemporaryDirectory(dir=path.parent) as scratch:
        built = build_library(source, Path(scratch))
        content = built.read_bytes()
        built.write_bytes(content + hashlib.sha256(content).digest())
        built.replace(path)


def build_library(source: bytes, folder: Path) -> Path:
    path = folder / "model.so"
    _run_compiler(["-shared", "-o", str(path)], source)
    return path


def _command() -> list[str]:
    compiler = find_compiler("CXX")
    # Elsewhere the default target has all that the kernels use, and the flag may not exist.
    return [*compiler, *_FLAGS, *["-march=native"] * (platform.machine() == "x86_64")]


def _run_compiler(arguments: Sequence[str], source: bytes) -> bytes:
    command = [*_command(), *arguments, "-x", "c++", "-"]
    return run_program(command, f"{command[0]} could not compile the model", source)


def compile(model: Model, *, n_jobs: int = 1) -> CompiledModel:
    """Build the model's `fast` C++ with the local compiler, or take it from the user's cache."""
    check_is_model(model)
    return CompiledModel(model, n_jobs, _library_of)


def _library_of(model: Model) -> Library:
    return cached_library(library_source(model, "fast"))
