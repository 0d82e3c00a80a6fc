"""`treegen.compile`."""

import os
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Model, TreegenError, evaluate
from treegen.ir.floats import Floats, Ints
from treegen.ir.model import check_is_model
from treegen.ir.rows import encode_rows
from treegen.native.library import Entry, cached_library, library_source

_PIECE_ROWS = 16_384  # at most; small enough that threads end together and Ctrl-C is prompt
_FEWEST_PIECE_ROWS = 512


class CompiledModel:
    """Gives the answers of `model`, bit for bit, from native code that releases the GIL.

    Each method's `n_jobs` is the number of threads, or -1 for one a core. It defaults to the value
    that was given to `compile`.
    """

    def __init__(self, model: Model, n_jobs: int) -> None:
        self.model = model
        self._n_jobs = n_jobs
        self._library = cached_library(library_source(model, "fast"))

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Ints:
        """The leaf that each row reaches in each tree: [rows, trees]."""
        return self._run("leaves", X, np.dtype((np.int32, (len(self.model.trees),))), n_jobs)

    def predict_raw(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """The scores before the scale and the link: [rows, scores]."""
        return self._run("scores", X, np.dtype((np.float64, (self.model.n_scores,))), n_jobs)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Each class's probability, in the order of `model.classes`: [rows, classes]."""
        if self.model.classes is None:
            raise TreegenError("a regression has no probabilities: call predict")
        return evaluate.outputs(self.model, self.predict_raw(X, n_jobs=n_jobs))

    def predict(self, X: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
        """Each row's label or value; [rows, targets] for a regression with several."""
        return evaluate.predictions(self.model, self.predict_raw(X, n_jobs=n_jobs))

    def _run(self, entry: Entry, X: Any, answer: np.dtype[Any], n_jobs: int | None) -> NDArray[Any]:
        threads = _thread_count(self._n_jobs if n_jobs is None else n_jobs)
        rows = encode_rows(self.model.features, X)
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
        return CompiledModel, (self.model, self._n_jobs)  # for whichever machine loads it

    def __repr__(self) -> str:
        return f"<compiled {repr(self.model)[1:]}"


def compile(model: Model, *, n_jobs: int = 1) -> CompiledModel:
    """Build the model's `fast` C++ with the local compiler, or take it from the user's cache."""
    check_is_model(model)
    _thread_count(n_jobs)
    return CompiledModel(model, n_jobs)


def _thread_count(n_jobs: int) -> int:
    if not isinstance(n_jobs, Integral) or not (n_jobs > 0 or n_jobs == -1):
        raise TreegenError(
            f"n_jobs must be a positive integer, or -1 for all cores, not {n_jobs!r}"
        )
    return (os.cpu_count() or 1) if n_jobs == -1 else int(n_jobs)
