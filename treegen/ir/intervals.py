"""Interval arithmetic on arrays, for the table of operations.

The bounds hold for the evaluator's own floats, not only for real numbers. Rounding never reverses
an order, so an IEEE operation that is monotone is bounded by its results at the ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treegen.ir.floats import Bools, Floats

_LIBRARY_ERROR = 2.0**-48  # relative: sixteen times what `exp` and `log` are known to be off by
_TINY = float(np.finfo(np.float64).tiny)


class Interval(NamedTuple):
    """The numbers from `low` to `high`, both included, and NaN where `missing` is set."""

    low: Floats
    high: Floats
    missing: Bools

    @property
    def size(self) -> Floats:
        """None of its numbers is further from zero."""
        return np.maximum(np.abs(self.low), np.abs(self.high))

    @property
    def least_size(self) -> Floats:
        return np.maximum(0, np.maximum(self.low, -self.high))


def between(low: ArrayLike, high: ArrayLike, missing: ArrayLike = False) -> Interval:
    """An end that is not a number may be anywhere, and so may be missing."""
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    return Interval(
        np.where(np.isnan(low), -np.inf, low),
        np.where(np.isnan(high), np.inf, high),
        np.isnan(low) | np.isnan(high) | np.asarray(missing, np.bool_),
    )


def at_corners(function: Callable[..., Floats], *operands: Interval) -> Interval:
    """For a function that is monotone in each operand while the other stays put."""
    if len(operands) == 1:
        (z,) = operands
        ends = [function(z.low), function(z.high)]
        return between(np.min(ends, axis=0), np.max(ends, axis=0), z.missing)
    a, b = operands
    corners = [function(x, y) for x in a[:2] for y in b[:2]]
    # Beside a corner such as inf / inf, the values lie between those at the other corners.
    missing = a.missing | b.missing | np.isnan(corners).any(axis=0)
    return between(np.fmin.reduce(corners), np.fmax.reduce(corners), missing)


def loosened(interval: Interval) -> Interval:
    """With room for a mathematical library, whose last digits need not be monotone."""
    low, high, missing = interval
    shrunk, grown = 1 - _LIBRARY_ERROR, 1 + _LIBRARY_ERROR
    low = np.minimum(low, np.finfo(np.float64).max)
    return Interval(
        np.minimum(low * shrunk, low * grown) - _TINY * (low != 0),
        np.maximum(high * shrunk, high * grown) + _TINY,
        missing,
    )


def product(a: Interval, b: Interval) -> Interval:
    low, high, missing = at_corners(np.multiply, a, b)
    for zero, infinite in ((a, b), (b, a)):
        missing = missing | (zero.least_size == 0) & (infinite.size == np.inf)
    return Interval(low, high, missing)


def quotient(a: Interval, b: Interval) -> Interval:
    low, high, missing = at_corners(np.divide, a, b)
    by_zero = b.least_size == 0
    return between(np.where(by_zero, np.nan, low), np.where(by_zero, np.nan, high), missing)


def magnitude(z: Interval) -> Interval:
    return Interval(z.least_size, z.size, z.missing)


def stepped(z: Interval) -> Interval:
    """A missing value is not above zero."""
    return between((z.low > 0) & ~z.missing, z.high > 0)


def interpolated(z: Interval, xs: ArrayLike, ys: ArrayLike) -> Interval:
    """The extremes are at the ends, or at a point between them."""
    xs, ys = np.asarray(xs), np.asarray(ys)
    ends = np.interp([z.low, z.high], xs, ys)
    inside = (z.low[..., None] <= xs) & (xs <= z.high[..., None])
    room = _LIBRARY_ERROR * np.abs(ys).max()
    low = np.minimum(ends.min(axis=0), np.where(inside, ys, np.inf).min(axis=-1))
    high = np.maximum(ends.max(axis=0), np.where(inside, ys, -np.inf).max(axis=-1))
    return between(low - room, high + room, z.missing)
