"""A counterexample with numbers that a person would have chosen."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from treegen.ir.floats import Bools, Floats

_ROUND = [digit * 10.0**power for power in range(10) for digit in (1, 2, 5)]
_SMALL = [0.5, 0.2, 0.1, 0.01, 0.001]
_PLAIN = [*_ROUND, 0.0, *_SMALL, *(-each for each in (*_ROUND, *_SMALL))]
_WHOLE = 1e15
_MOST_CELLS = 2_000_000  # that are tried, however wide the row is


def plainer(
    row: Floats,
    groups: Sequence[Sequence[int]],
    breaks: Callable[[Floats], Bools],
    markers: Collection[float],
) -> Floats:
    """A row that still `breaks` the claim, with a blank or an odd number only where it takes one.

    `groups` has the places of the numbers, with those together that one let reads: a ratio's
    two terms can often change only at once. `predict` would read the `markers` as missing.
    """
    moves = [[place] for place in sorted({place for group in groups for place in group})]
    moves += [[a, b] for group in groups for a in group for b in group if a < b]
    cells_left, is_changing = _MOST_CELLS, True
    while is_changing:
        is_changing = False
        for places in moves:
            if cells_left > 0 and len(tried := _plainer_at(row, places, markers)):
                cells_left -= tried.size
                if (broken := breaks(tried)).any():
                    row, is_changing = tried[broken.argmax()], True
    return row


def _plainer_at(row: Floats, places: list[int], markers: Collection[float]) -> Floats:
    """The rows that are plainer in these places, the plainest first."""
    own = row[places].tolist()
    if not (now := sum(_oddness(value, markers) for value in own)):
        return np.empty((0, len(row)))
    choices = [_choices(value) for value in own]
    grid = np.stack(np.meshgrid(*choices, indexing="ij"), axis=-1).reshape(-1, len(places))
    by_place = ([_oddness(value, markers) for value in each] for each in choices)
    oddness = np.sum(np.meshgrid(*by_place, indexing="ij"), axis=0)
    order = np.argsort(oddness, axis=None, kind="stable")[: np.count_nonzero(oddness < now)]
    rows = np.tile(row, (len(order), 1))
    rows[:, places] = grid[order]
    return rows


def _choices(value: float) -> list[float]:
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18) if math.isfinite(value))
    beside = (value + step for step in (1, -1, 0.5, -0.5, 2**-10, -(2**-10)))
    return list(dict.fromkeys([*rounded, *_PLAIN, *beside, value]))


def _oddness(value: float, markers: Collection[float]) -> int:
    """Zero for a whole number above 0."""
    if value in markers:
        return 1000
    if not math.isfinite(value):
        return 100 if math.isnan(value) else 200
    digits = len(f"{abs(value)!r}".partition("e")[0].replace(".", "").strip("0"))
    is_whole = value.is_integer() and abs(value) < _WHOLE
    return 20 * (value < 0) + (value == 0) + (0 if is_whole else 1 + digits)
