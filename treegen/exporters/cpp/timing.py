"""Times the C++ styles of one model on this machine."""

import timeit
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.cpp.library import build_library, library_source
from treegen.ir import Cut, Model
from treegen.ir.floats import Floats, Rows, next_above
from treegen.runtime.native import Entry, Library

_REPEATS = 3
_ONE_BY_ONE_ROWS = 5_000


class Timing(NamedTuple):
    source_bytes: int
    build_seconds: float  # to export and compile
    batch_ns: float  # for each row
    single_ns: float


def time_style(model: Model, style: str, rows: Rows, expected: Floats) -> Timing:
    """`expected` has the rows' raw scores, which the style must give."""
    with TemporaryDirectory(prefix="treegen-") as folder:
        start = perf_counter()
        source = library_source(model, style)
        library = Library(build_library(source, Path(folder)))
        build_seconds = perf_counter() - start

    def nanoseconds(entry: Entry, some: Rows) -> float:
        raw = np.empty((len(some), model.n_scores))
        times = timeit.repeat(lambda: library.call(entry, some, raw), number=1, repeat=_REPEATS)
        if not np.array_equal(raw, expected[: len(some)]):
            raise TreegenError(f"the {style} style disagrees with the model; please report this")
        return 1e9 * min(times) / len(some)

    rows = rows.copy(order="C")
    single_ns = nanoseconds("scores_one_by_one", rows[:_ONE_BY_ONE_ROWS])
    return Timing(len(source), build_seconds, nanoseconds("scores", rows), single_ns)


def made_up_rows(model: Model, count: int) -> Rows:
    """Each number falls on either side of one of its thresholds, and any category is as likely."""
    features = [tree.feature for tree in model.trees]
    thresholds = [tree.threshold for tree in model.trees]
    cuts = [test for tree in model.trees for test in tree.side_tests if isinstance(test, Cut)]
    feature_of = np.concatenate([*features, [cut.feature for cut in cuts]])
    threshold_of = np.concatenate([*thresholds, [cut.threshold for cut in cuts]])
    rng = np.random.default_rng(0)
    rows = np.zeros((count, len(model.features)), model.precision)
    for number in model.used_features:
        choices = model.features[number].codes
        if model.features[number].categories is None:
            own = threshold_of[feature_of == number]
            own = own if len(own) else rng.normal(size=count)  # only a let reads it
            choices = np.concatenate([own, next_above(own, model.precision)])
        rows[:, number] = rng.choice(choices, count)
    return rows
