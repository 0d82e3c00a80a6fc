"""Shared libraries: the target `.so`, and the cache behind `treegen.compile`."""

import hashlib
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import platformdirs

from treegen.errors import TreegenError
from treegen.exporters.c_syntax import string_literal
from treegen.exporters.cpp.header import render
from treegen.exporters.cpp.syntax import braced, namespace_of
from treegen.exporters.drivers import content_of
from treegen.exporters.rendering import render_template
from treegen.exporters.running import Outcome
from treegen.exporters.target import Rendered
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.ir.transforms import as_shipped
from treegen.lower.notation import bare_text
from treegen.runtime.native import Library, open_exported
from treegen.runtime.outline import Outline, outline_of
from treegen.toolchain import DidNotRun, ToolMissing, find_compiler, run_program

_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden")
# Elsewhere the default target has all that the kernels use, and the flag may not exist.
_FOR_THIS_CPU = ("-march=native",) if platform.machine() == "x86_64" else ()
_DIGEST_BYTES = 32
_BATCH_FUNCTION = re.compile(rb"\0(\w+)_predict_raw_batch\0")


def built_here(model: Model) -> tuple[Library, Outline]:
    return cached_library(library_source(model, "fast")), outline_of(model)


def render_library(model: Model, *, name: str = "model") -> Rendered:
    """It is built for the compiler's default CPU, and picks better kernels when it runs."""
    prefix = namespace_of(name)
    output_names = map(bare_text, model.classes or model.targets)
    source = render_template(
        "cpp/library.cpp.j2",
        name=prefix,
        header=render(model, name=prefix, style="fast").content.decode(),
        outline=string_literal(outline_of(model).as_text()),
        output_names=braced(list(map(string_literal, output_names))),
    )
    with TemporaryDirectory(prefix="treegen-") as folder:
        content = build_library(source.encode(), Path(folder), ()).read_bytes()
    return Rendered(content, () if prefix == name else (f"the prefix is {prefix}",))


def run_library(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    """Calls the C interface. The labels are those that `treegen.compile` would give."""
    content = content_of(path)
    try:
        library, outline = open_exported(content)
    except TreegenError as error:
        raise DidNotRun(str(error)) from None
    shape = len(outline.features), outline.n_trees, outline.n_scores
    n_outputs = len(outline.classes or outline.targets)
    prefix = _BATCH_FUNCTION.search(content)
    expected = len(model.features), len(model.trees), model.n_scores
    if prefix is None or (shape, n_outputs) != (expected, model.n_outputs):
        raise DidNotRun("it has other numbers of features, trees or outputs than the model")
    rows = np.ascontiguousarray(rows, np.float64)
    outputs, raw = np.empty((len(rows), n_outputs)), np.empty((len(rows), model.n_scores))
    leaves = np.empty((len(rows), len(model.trees)), np.int32)
    for call, out in (("predict", outputs), ("predict_raw", raw), ("apply", leaves)):
        library.call_by_name(f"{prefix[1].decode()}_{call}_batch", rows, out)
    labels = None if outline.classes is None else outline.predictions(raw).tolist()
    return [Outcome("predict_batch(double)", rows, leaves, raw, outputs, labels)]


def library_source(model: Model, style: str) -> bytes:
    header = render(as_shipped(model), style=style).content.decode()
    return render_template("cpp/library.cpp.j2", name="model", header=header, outline="").encode()


def cached_library(source: bytes) -> Library:
    """The cache has a library for each source, CPU and compiler. With no compiler, any will do."""
    folder, stem = platformdirs.user_cache_path("treegen"), _digest(_this_cpu(), source)
    try:
        macros = _run_compiler(["-dM", "-E", *_FOR_THIS_CPU], b"")  # they name the compiler
    except (ToolMissing, DidNotRun):
        for path in sorted(folder.glob(f"{stem}-*.so")):
            if _is_intact(path):
                return Library(path)
        raise
    path = folder / f"{stem}-{_digest(repr(_command()).encode(), macros)[:16]}.so"
    try:
        if not _is_intact(path):
            _build_into_cache(source, path)
    except OSError:  # a read-only home, for one
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return Library(build_library(source, Path(scratch)))
    return Library(path)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"/".join(parts)).hexdigest()


def _this_cpu() -> bytes:
    from llvmlite import binding  # numba's own

    return f"{binding.get_process_triple()} {binding.get_host_cpu_features().flatten()}".encode()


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


def build_library(source: bytes, folder: Path, flags: Sequence[str] = _FOR_THIS_CPU) -> Path:
    path = folder / "model.so"
    _run_compiler([*flags, "-shared", "-o", str(path)], source)
    return path


def _command() -> list[str]:
    return [*find_compiler("CXX"), *_FLAGS]


def _run_compiler(arguments: Sequence[str], source: bytes) -> bytes:
    command = [*_command(), *arguments, "-x", "c++", "-"]
    return run_program(command, f"{command[0]} could not compile the model", source)
