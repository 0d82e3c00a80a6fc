"""Calling a model that was compiled to a shared library."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats, Ints, Rows
from treegen.runtime.predictor import predictions_like, shaped_like
from treegen.runtime.rows import RowReader

Entry = Literal["scores", "scores_one_by_one", "leaves"]


_PIECE_ROWS = 16_384  # at most; small enough that threads end together and Ctrl-C is prompt
_FEWEST_PIECE_ROWS = 512


class Library:
    def __init__(self, path: Path) -> None:
        try:
            self._functions = ctypes.CDLL(str(path))
        except OSError as error:
            raise TreegenError(f"cannot load the compiled model: {error}") from None

    def call(self, entry: Entry, rows: Rows, out: NDArray[Any]) -> None:
        """Fill `out`, which is contiguous, from numeric rows. The GIL is released meanwhile."""
        rows = np.require(rows, requirements=["C_CONTIGUOUS", "ALIGNED"])
        function = getattr(self._functions, f"{entry}_{rows.dtype.name}")
        function(rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)


class CompiledModel:
    """Gives the answers of `model`, bit for bit, from native code that releases the GIL.

    Each method's `n_jobs` is the number of threads, or -1 for one a core. It defaults to the value
    that was given to `compile`.
    """

    def __init__(self, model: Model, n_jobs: int, build: Callable[[Model], Library]) -> None:
        _thread_count(n_jobs)
        self.model = model
        self._n_jobs, self._build = n_jobs, build
        self._library = build(model)
        self._reader = RowReader(model.features, model.used_features)

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Ints:
        """The leaf that each row reaches in each tree: [rows, trees]."""
        answer = np.dtype((np.int32, (len(self.model.trees),)))
        return shaped_like(X, self._run("leaves", X, answer, n_jobs))

    def predict_raw(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """The scores before the scale and the link: [rows, scores]."""
        return shaped_like(X, self._raw_scores(X, n_jobs))

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Each class's probability, in the order of `model.classes`: [rows, classes]."""
        if self.model.classes is None:
            raise TreegenError("a regression has no probabilities: call predict")
        return shaped_like(X, evaluate.outputs(self.model, self._raw_scores(X, n_jobs)))

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Any:
        """Each row's label or value; [rows, targets] for a regression with several."""
        return predictions_like(X, evaluate.predictions(self.model, self._raw_scores(X, n_jobs)))

    def _raw_scores(self, X: Any, n_jobs: int | None) -> Floats:
        return self._run("scores", X, np.dtype((np.float64, (self.model.n_scores,))), n_jobs)

    def _run(self, entry: Entry, X: Any, answer: np.dtype[Any], n_jobs: int | None) -> NDArray[Any]:
        threads = _thread_count(self._n_jobs if n_jobs is None else n_jobs)
        rows = self._reader.read(X)
        out = np.empty(len(rows), answer)
        size = min(max(-(-len(rows) // threads), _FEWEST_PIECE_ROWS), _PIECE_ROWS)
        firsts = range(0, len(rows), size)

        def fill(first: int) -> None:
            self._library.call(entry, rows[first : first + size], out[first : first + size])

        if threads == 1 or len(firsts) <= 1:
            for first in firsts:
                fill(first)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(fill, firsts))
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        # It is built anew on whichever machine loads it.
        return CompiledModel, (self.model, self._n_jobs, self._build)

    def __repr__(self) -> str:
        return f"<compiled {repr(self.model)[1:]}"


def _thread_count(n_jobs: int) -> int:
    if not isinstance(n_jobs, Integral) or not (n_jobs > 0 or n_jobs == -1):
        raise TreegenError(
            f"n_jobs must be a positive integer, or -1 for all cores, not {n_jobs!r}"
        )
    return usable_cores() if n_jobs == -1 else int(n_jobs)


def usable_cores() -> int:
    """Those that this process may run on, which in a container are often not all."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
