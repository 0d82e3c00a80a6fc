"""Numbers for which arithmetic lets take wanted values.

Floats cannot be solved for, so rows are drawn and then moved along one feature to where a let
crosses its limit. Whatever is found has been computed as the evaluator computes it. Only interval
arithmetic says that there is nothing to find.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Model
from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Expression,
    Number,
    Read,
    Step,
    evaluate_expression,
    fold_expression,
    reads_of,
)
from treegen.ir.floats import Floats, floats_at, next_above, next_below, ordinals_of, round_nearest
from treegen.ir.intervals import Interval, between
from treegen.search.boxes import Span, round_number

_DRAWN_ROWS = 128
_MOVES = 24
_MOVES_TO_GET_NEARER = 6
_POINTS_ON_A_LINE = 256  # so eight rounds tell any two doubles apart
_PARTS_TO_BOUND = 200
_ROUND_NUMBERS = (1, 2, 10, 100, 1000, 0.5, 0.1, 0, -1, -10, 1e6, -1e6, 1e-6)


class Undecided(Exception):
    """Neither an input nor a proof that there is none was found."""


class Aim(NamedTuple):
    """Of the inputs that will do, prefer one that brings this let nearest to the threshold."""

    column: int
    threshold: float


class Puzzle:
    """`spans` limits some lets and every column that they read. The others are its unknowns."""

    def __init__(
        self, model: Model, lets: dict[int, Expression], spans: dict[int, Span], aim: Aim | None
    ) -> None:
        self._precision = model.precision
        self._lets, self._spans, self._aim = lets, spans, aim
        self._unknowns = sorted(spans.keys() - lets.keys())
        self._sources = {column: {column} for column in self._unknowns}
        for column, expression in lets.items():
            self._sources[column] = set().union(*(self._sources[n] for n in reads_of(expression)))
        self._random = np.random.default_rng(0)
        self.evaluations = 0

    def solve(self) -> dict[int, float] | None:
        """A value for each column, or None if there is provably none."""
        rows = self._completed(self._drawn())
        if self._misses(rows).any(axis=0).all() and self._is_impossible():
            return None
        for move in range(_MOVES + 1):
            misses = self._misses(rows)
            counts, distances = misses.sum(axis=0), self._distances(rows)
            best = np.lexsort((distances, counts))[0]
            if not counts[best] and (not distances[best] or move >= _MOVES_TO_GET_NEARER):
                return {column: float(values[best]) for column, values in rows.items()}
            start = self._random.choice(np.flatnonzero(counts <= counts[best] + move % 2))
            row = {column: values[start] for column, values in rows.items()}
            missed = list(compress(self._lets, misses[:, start]))
            if moved := self._moved(row, missed):
                rows = {column: np.append(rows[column], moved[column]) for column in rows}
        raise Undecided

    def _drawn(self) -> dict[int, Floats]:
        """The plainest rows first. With an aim the least plain, in which arithmetic rounds."""
        pools = [self._pool(self._spans[column]) for column in self._unknowns]
        sizes = np.array([len(pool) for pool in pools], np.intp)
        picks = self._random.integers(sizes, size=(_DRAWN_ROWS, len(pools)))
        picks[0] = 0
        if self._aim is None:
            picks = picks[np.argsort(picks.sum(axis=1), kind="stable")]
        else:
            picks = picks[::-1]
        drawn = zip(self._unknowns, pools, picks.T, strict=True)
        return {column: pool[pick] for column, pool, pick in drawn}

    def _pool(self, span: Span) -> Floats:
        if not span.has_numbers:
            return np.array([math.nan])
        low, high = self._ends(span)
        odd = self._random.normal(size=16) * 10.0 ** self._random.integers(-1, 3, 16)
        with np.errstate(all="ignore"):
            inner = low + (high - low) * self._random.random(8)
            numbers = [*odd, *inner, *(low + np.abs(odd[:4])), *(high - np.abs(odd[:4]))]
        if self._aim is None:
            numbers = [*_ROUND_NUMBERS, math.nan, *numbers, low, high]
        pool = round_nearest([round_number(span, self._precision), *numbers], self._precision)
        if self._aim is not None:
            pool = np.append(pool[:1], pool[np.isfinite(pool)])
        return np.asarray(pool[span.holds(pool)])

    def _ends(self, span: Span) -> tuple[float, float]:
        low = -math.inf if span.above is None else float(next_above(span.above, self._precision))
        return low, span.upto

    def _completed(self, unknowns: dict[int, Floats]) -> dict[int, Floats]:
        self.evaluations += len(self._lets)
        blank = np.zeros(len(next(iter(unknowns.values()), [0])))
        columns = [blank] * (max(self._spans) + 1)
        for column, values in unknowns.items():
            columns[column] = values
        for column, expression in self._lets.items():
            values = evaluate_expression(expression, columns)
            columns[column] = round_nearest(values, self._precision)
        return {column: columns[column] for column in self._spans}

    def _misses(self, rows: dict[int, Floats]) -> NDArray[np.bool_]:
        """[lets, rows]"""
        return ~np.array([self._spans[column].holds(rows[column]) for column in self._lets])

    def _distances(self, rows: dict[int, Floats]) -> Floats:
        if self._aim is None:
            return np.zeros(len(rows[max(rows)]))
        values, threshold = rows[self._aim.column], self._aim.threshold
        is_there = (values == threshold) | (values == next_above(threshold, self._precision))
        with np.errstate(all="ignore"):
            return np.where(is_there, 0.0, np.nan_to_num(np.abs(values - threshold), nan=np.inf))

    def _moved(self, row: dict[int, float], missed: Sequence[int]) -> dict[int, Floats] | None:
        """Rows that differ from this one in one unknown, up to where a let crosses its limit."""
        if self._aim is not None and (not missed or self._aim.column in missed):
            column, limit = self._aim
        else:
            column = int(self._random.choice(missed))
            above, upto, _ = self._spans[column]
            limit = upto if above is None or row[column] > upto else above
        spans = ((source, self._spans[source]) for source in sorted(self._sources[column]))
        lines = [(source, *self._ends(span)) for source, span in spans if span.has_numbers]
        lines = [(source, low, high) for source, low, high in lines if low < high]
        if not lines:
            return None
        source, low, high = lines[self._random.integers(len(lines))]
        rounds = []
        while True:
            points = round_nearest(spread(low, high), self._precision)
            unknowns = {each: np.full(len(points), row[each]) for each in self._unknowns}
            rounds.append(line := self._completed({**unknowns, source: points}))
            present = np.flatnonzero(~np.isnan(line[column]))
            crossings = np.flatnonzero(np.diff(line[column][present] <= limit))
            if not len(crossings):
                break
            at = self._random.choice(crossings)
            nearer = points[present[at]], points[present[at + 1]]
            if nearer == (low, high):
                break
            low, high = nearer
        return {each: np.concatenate([line[each] for line in rounds]) for each in self._spans}

    def _is_impossible(self) -> bool:
        """By intervals, with the unknowns split by sign and finiteness where that is not enough."""
        waiting = [self._spans]
        for _ in range(_PARTS_TO_BOUND):
            spans = waiting.pop()
            if self._may_hold(spans):
                splits = ((column, self._parts(spans[column])) for column in self._unknowns)
                column, parts = next((each for each in splits if len(each[1]) > 1), (0, []))
                if not parts:
                    return False
                waiting += ({**spans, column: part} for part in parts)
            if not waiting:
                return True
        return False

    def _parts(self, span: Span) -> list[Span]:
        """Within each, arithmetic keeps its sign, and gives a number always or never."""
        negative, largest = next_below([0.0, math.inf], self._precision).tolist()
        parts = []
        ends = [-math.inf, negative, 0.0, largest, math.inf]
        for above, upto in zip([None, *ends], ends, strict=False):
            floors = [each for each in (above, span.above) if each is not None]
            parts.append(Span(max(floors, default=None), min(upto, span.upto), False))
        missing = [Span.of(math.nan, self._precision)] if span.missing else []
        return [part for part in parts if part.has_numbers] + missing

    def _may_hold(self, spans: dict[int, Span]) -> bool:
        self.evaluations += 3 * len(self._lets)
        # None stands for a value that is always missing.
        known: dict[int, Interval | None] = {
            column: between(*self._ends(span), span.missing) if span.has_numbers else None
            for column, span in spans.items()
        }

        def of_step(step: Step, operands: list[Interval | None]) -> Interval | None:
            if isinstance(step, Number):
                return between(step.value, step.value)
            if isinstance(step, Read):
                return known[step.index]
            assert isinstance(step, Apply)
            present = [each for each in operands if each is not None]
            if len(present) < len(operands) or (step == Apply("divide") and not present[1].size):
                return None
            found = OPERATIONS[step.operation].bound(*present)
            if found.missing and all(each.low == each.high for each in present):
                alone: Expression = (*(Number(float(each.low)) for each in present), step)
                if np.isnan(evaluate_expression(alone, [np.zeros(1)])).all():  # as inf / inf
                    return None
            return found

        for column, expression in self._lets.items():
            found, wanted = fold_expression(expression, of_step), known[column]
            missing = spans[column].missing and (found is None or bool(found.missing))
            known[column] = None
            if found is not None and wanted is not None:
                low, high = round_nearest([found.low, found.high], self._precision)
                low, high = max(low, float(wanted.low)), min(high, float(wanted.high))
                known[column] = between(low, high, missing) if low <= high else None
            if known[column] is None and not missing:
                return False
        return True


def spread(low: float, high: float) -> Floats:
    """From one to the other, with equally many doubles between any two neighbours."""
    first, last = ordinals_of(np.array([low, high], np.float64)).tolist()
    step = (last - first) // _POINTS_ON_A_LINE + 1
    return floats_at(np.array([*range(first, last, step), last], np.uint64))
