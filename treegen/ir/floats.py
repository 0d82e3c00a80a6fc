"""Rounding, stepping and printing floats. A float32 is held in a float64 of the same value."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Precision = Literal["float32", "float64"]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]

Ordinals = NDArray[np.uint64]
Rows = NDArray[np.float64] | NDArray[np.float32]

_ORDINAL_OF_ZERO = np.uint64(1 << 63)


def round_nearest(values: ArrayLike, precision: Precision) -> Floats:
    """What an input, or a threshold written in text, is compared as."""
    if precision == "float64":
        return np.array(values, np.float64)
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(values, np.float64).astype(precision, copy=False).astype(np.float64)


def round_down(thresholds: ArrayLike, precision: Precision) -> Floats:
    """The thresholds of this precision for which `x <= t` holds for the same `x` of it."""
    wide = np.asarray(thresholds, np.float64)
    nearest = round_nearest(wide, precision)
    return np.where(nearest > wide, next_below(nearest, precision), nearest)


def next_above(values: ArrayLike, precision: Precision) -> Floats:
    return _step(values, math.inf, precision)


def next_below(values: ArrayLike, precision: Precision) -> Floats:
    return _step(values, -math.inf, precision)


def _step(values: ArrayLike, towards: float, precision: Precision) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        stepped = np.nextafter(np.asarray(values, precision), np.asarray(towards, precision))
    return np.asarray(stepped, np.float64) + 0.0  # adding zero turns -0.0 into 0.0


def ordinals_of(values: Floats) -> Ordinals:
    """Each float64's place among them all, with one place for both zeros."""
    size = np.abs(values).view(np.uint64)
    return np.where(values < 0, _ORDINAL_OF_ZERO - size, _ORDINAL_OF_ZERO + size)


def floats_at(ordinals: Ordinals) -> Floats:
    is_negative = ordinals < _ORDINAL_OF_ZERO
    size = np.where(is_negative, _ORDINAL_OF_ZERO - ordinals, ordinals - _ORDINAL_OF_ZERO)
    return np.where(is_negative, -size.view(np.float64), size.view(np.float64))


def widen(thresholds: ArrayLike, precision: Precision) -> Floats:
    """Float64 thresholds `w` such that `x <= w` exactly when `x`, once rounded, is `<= t`."""
    low = np.asarray(thresholds, np.float64)
    if precision == "float64":
        return low
    # Rounding treats an infinity as the power of two after the largest float32.
    edge = 2.0**128
    middle = (np.maximum(low, -edge) + np.minimum(next_above(low, precision), edge)) / 2
    return np.where(round_nearest(middle, precision) <= low, middle, next_below(middle, "float64"))


def format_number(value: float, precision: Precision = "float64") -> str:
    """The shortest decimal that gives `value` when read as a float64 and then rounded."""
    value = float(value)
    if precision == "float32":
        short = float(str(np.float32(value)))
        # Rounding twice lands on a neighbour for a very few values, such as 7.038531e-26.
        if float(np.float32(short)) == value:
            value = short
    return repr(value).removesuffix(".0")
