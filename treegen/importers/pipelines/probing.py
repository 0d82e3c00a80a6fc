"""Running part of a pipeline on chosen raw values, and finding where its columns pass a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.importers.pipelines.axes import Axis
from treegen.importers.pipelines.cells import by_column, column_of
from treegen.importers.pipelines.layout import Layout, Route
from treegen.ir.floats import Bools, Floats, Ordinals, floats_at, ordinals_of

_CELLS_A_CALL = 4_000_000
_CELLS_A_ROUND = 60_000  # a call's fixed cost is about that of so many
_ONE = np.uint64(1)


class Probe(NamedTuple):
    """Asks what one column holds for some values of its root."""

    root: int
    column: int
    values: Floats
    absent: float = 0.0  # what to read where a sparse matrix has no entry


class Brackets(NamedTuple):
    """Spans of a root, in each of which `column <= threshold` changes its answer once.

    A threshold of NaN asks whether the column is missing.
    """

    root: int
    column: int
    thresholds: Floats
    lows: Floats
    highs: Floats
    starts: Bools  # the answer at the low end


@dataclass(frozen=True)
class Prober:
    layout: Layout
    axes: list[Axis]
    route: Route

    def table(self, columns: Sequence[Floats]) -> Any:
        """What the route makes of rows with these raw columns."""
        import pandas as pd

        pairs = zip(self.axes, columns, strict=True)
        cells = [axis.intake.cells(axis.feature, values) for axis, values in pairs]
        table: Any = pd.DataFrame(dict(zip(self.layout.names, cells, strict=True)))
        table = table if self.layout.has_names else table.to_numpy(copy=True)
        for transform in self.route:
            table = transform(table)
        return table

    def ordinary_table(self) -> Any:
        return self.table([np.full(2, axis.usual()) for axis in self.axes])

    def gives_sparse(self) -> bool:
        return hasattr(self.ordinary_table(), "tocsr")

    def run(self, probes: Sequence[Probe]) -> list[NDArray[Any]]:
        """Probes of different roots share rows, as do those with the very same array of values."""
        start_of: dict[tuple[int, int], int] = {}
        parts: list[list[Floats]] = [[] for _ in self.axes]
        heights = [0] * len(self.axes)
        for root, _, values, _ in probes:
            if (root, id(values)) not in start_of:
                start_of[root, id(values)] = heights[root]
                parts[root].append(values)
                heights[root] += len(values)
        whole = [np.concatenate([np.empty(0), *each]) for each in parts]
        found: list[list[NDArray[Any]]] = [[np.empty(0)] for _ in probes]
        step = max(64, _CELLS_A_CALL // self._width)
        for first in range(0, max(heights), step):
            count = min(step, max(heights) - first)
            columns = [np.full(count, axis.usual()) for axis in self.axes]
            for column, values in zip(columns, whole, strict=True):
                own = values[first : first + count]
                column[: len(own)] = own
            table = by_column(self.table(columns))
            for probe, answers in zip(probes, found, strict=True):
                start = start_of[probe.root, id(probe.values)] - first
                if start < count and (stop := start + len(probe.values)) > 0:
                    cells = column_of(table, probe.column, probe.absent)
                    answers.append(cells[max(start, 0) : stop])
        return [np.concatenate(each) for each in found]

    @property
    def _width(self) -> int:
        return max(len(self.axes), len(self.layout.columns))

    def last_before_change(self, brackets: Sequence[Brackets]) -> list[Floats]:
        """For each span, the last raw value with the answer of its low end."""
        searches = list(map(_Search, brackets))
        while waiting := [each for each in searches if len(each.open)]:
            roots = [each.brackets.root for each in waiting]
            tallest = np.bincount(roots, [len(each.open) for each in waiting]).max()
            n_points = int(np.clip(_CELLS_A_ROUND / self._width / tallest, 3, 255))
            tried = [each.points_to_try(n_points) for each in waiting]
            probes = [
                Probe(each.brackets.root, each.brackets.column, floats_at(points).ravel())
                for each, points in zip(waiting, tried, strict=True)
            ]
            for each, points, values in zip(waiting, tried, self.run(probes), strict=True):
                each.narrow(points, values.astype(np.float64).reshape(points.shape))
        return [floats_at(each.ends[:, 0]) for each in searches]

    def crossings(self, wanted: Sequence[tuple[int, int, Floats]]) -> list[Floats]:
        """For each root, column and thresholds: the raw values after which an answer changes."""
        ends = {root: self.axes[root].ends() for root, _, _ in wanted}
        found = self.run([Probe(root, column, ends[root]) for root, column, _ in wanted])
        brackets = []
        for (root, column, thresholds), values in zip(wanted, found, strict=True):
            axis, count = self.axes[root], len(self.axes[root].lows)
            starts = passes(values[:count, None], thresholds)
            piece, at = np.nonzero(starts != passes(values[count : 2 * count, None], thresholds))
            span = axis.lows[piece], axis.highs[piece]
            brackets.append(Brackets(root, column, thresholds[at], *span, starts[piece, at]))
        return self.last_before_change(brackets)


class _Search:
    """Narrows brackets to neighbouring floats. A guess only saves rounds, and may be wrong."""

    def __init__(self, brackets: Brackets) -> None:
        self.brackets = brackets
        self.ends = ordinals_of(np.c_[brackets.lows, brackets.highs])
        self.open = np.flatnonzero(np.diff(self.ends) > 1)
        self._guesses = brackets.thresholds[self.open]  # right for a column that no step changes

    def points_to_try(self, count: int) -> Ordinals:
        """For each open span, ascending: evenly spread points, and some about its guess."""
        low, high = np.hsplit(self.ends[self.open], 2)
        stride = np.maximum((high - low) // np.uint64(count + 1), _ONE)
        spread = low + stride * np.arange(1, count + 1, dtype=np.uint64)
        guess = ordinals_of(np.nan_to_num(self._guesses))[:, None]
        reach = ((high - low) >> np.uint64(20)) + np.uint64(3)
        points = np.hstack([spread, guess - reach, guess, guess + _ONE, guess + reach])
        return np.sort(points.clip(low + _ONE, high - _ONE), axis=1)

    def narrow(self, points: Ordinals, values: Floats) -> None:
        at, rows = self.open, np.arange(len(self.open))
        thresholds = self.brackets.thresholds[at]
        changed = passes(values, thresholds[:, None]) != self.brackets.starts[at, None]
        first = np.c_[changed, np.ones(len(at), np.bool_)].argmax(axis=1)
        points = np.c_[self.ends[at, 0], points, self.ends[at, 1]]
        self.ends[at] = np.c_[points[rows, first], points[rows, first + 1]]
        # The next guess lies on the line through the two points that are about the change.
        left = first.clip(1, values.shape[1] - 1)
        x0, x1 = floats_at(points[rows, left]), floats_at(points[rows, left + 1])
        y0, y1 = values[rows, left - 1], values[rows, left]
        is_open = np.diff(self.ends[at])[:, 0] > 1
        self._guesses = (x0 + (thresholds - y0) / (y1 - y0) * (x1 - x0))[is_open]
        self.open = at[is_open]


def passes(values: NDArray[Any], thresholds: Floats) -> Bools:
    numbers = values.astype(np.float64, copy=False)
    return np.where(np.isnan(thresholds), np.isnan(numbers), numbers <= thresholds)
