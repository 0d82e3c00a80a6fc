"""treegen as a contestant in the scoring benchmark, and what all contestants share."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scoring_models import BUILD, Case

import treegen

ONE_BY_ONE_ROWS = 10_000
_ENTRY = """
#include "model.hpp"
extern "C" __attribute__((visibility("default")))
void score(const float* rows, std::size_t n, double* out) {
    model::predict_batch(rows, n, out);
}
"""


class Scorer(NamedTuple):
    """Each function gives class probabilities or values for the case's rows."""

    batch: Callable[[], np.ndarray]
    one_by_one: Callable[[], np.ndarray] | None = None  # for the first ONE_BY_ONE_ROWS
    build_seconds: float | None = None
    same_model: bool = True


def cpu_seconds() -> float:
    return sum(os.times()[:4])  # with the compilers that this process has run


def treegen_scorer(case: Case, model: treegen.Model, flags: str) -> Scorer:
    folder = case.path(flags.replace(" ", ""))
    folder.mkdir(exist_ok=True)
    (folder / "entry.cpp").write_text(_ENTRY)
    start = cpu_seconds()
    treegen.export(model, folder / "model.hpp", style="fast")
    # Hidden symbols keep the builds of one model, which share this process, apart.
    score = _shared_library(folder / "entry.cpp", folder, f"{flags} -fvisibility=hidden").score
    seconds = cpu_seconds() - start
    out = np.empty((len(case.rows), model.n_outputs))

    def batch() -> np.ndarray:
        score(case.rows.ctypes, ctypes.c_size_t(len(out)), out.ctypes)
        return out

    return Scorer(batch, row_by_row("treegen", score, case.rows, model.n_outputs), seconds)


def row_by_row(
    name: str, entry: Any, rows: np.ndarray, n_outputs: int, out_type: Any = np.float64
) -> Callable[[], np.ndarray]:
    """A loop of scoring_calls.cpp over a native entry point."""
    loop = getattr(_loops(), f"call_{name}")
    out = np.empty((ONE_BY_ONE_ROWS, n_outputs), out_type)
    n, width, outputs = map(ctypes.c_size_t, (len(out), rows.shape[1], n_outputs))

    def run() -> np.ndarray:
        loop(entry, rows.ctypes, n, width, out.ctypes, outputs)
        return out

    return run


@cache
def _loops() -> ctypes.CDLL:
    return _shared_library(Path(__file__).with_name("scoring_calls.cpp"), BUILD, "-O2")


def _shared_library(source: Path, folder: Path, flags: str) -> ctypes.CDLL:
    library = folder / f"{source.stem}.so"
    command = [os.environ.get("CXX", "g++"), "-std=c++17", *flags.split(), "-shared", "-fPIC"]
    subprocess.run([*command, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))
