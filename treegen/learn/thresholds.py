"""Where between two neighbouring values a cut goes, and whether float32 can hold it."""

from dataclasses import replace
from typing import SupportsFloat

import numpy as np

from treegen.ir.floats import Floats, Precision
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.kernels.records import Longs
from treegen.tables.dataset import Column, Dataset

_NEAR = 0.01  # of the gap between the two values
_LARGEST_EXACT_POWER = 22  # of ten, in a float64


def with_midpoints(growing: GrowingTree) -> GrowingTree:
    """CART's. A cut whose `high` is missing parts the missing values from all others."""
    low = np.where(np.isnan(growing.high), np.inf, growing.low)
    threshold = low.copy()
    for nodes in growing.splits_by_feature().values():
        threshold[nodes] = short_midpoints(low[nodes], growing.high[nodes])
    return replace(growing, low=low, threshold=threshold)


def with_training_values(growing: GrowingTree, dataset: Dataset) -> GrowingTree:
    """C4.5's: the largest value of the whole column that is at most the midpoint."""
    threshold, high = growing.low.copy(), growing.high.copy()
    for feature, nodes in growing.splits_by_feature().items():
        if dataset.features[feature].categories is None:
            threshold[nodes], high[nodes] = around_midpoints(
                growing.low[nodes], high[nodes], dataset.columns[feature]
            )
    return replace(growing, low=threshold, high=high, threshold=threshold)


def around_midpoints(low: Floats, high: Floats, column: Column) -> tuple[Floats, Floats]:
    """The column's values on either side of each midpoint."""
    values = np.sort(column.astype(np.float64))
    limits = _generous_midpoints(low, high, np.finfo(column.dtype.name).eps)
    above = np.searchsorted(values, limits, "right")
    return values[above - 1], values[above]


def short_midpoints(low: Floats, high: Floats) -> Floats:
    """The shortest decimal near each midpoint that is at least `low` and below `high`."""
    middle = _midpoints(low, high)
    with np.errstate(all="ignore"):
        reach = (high / 2 - low / 2) * (2 * _NEAR)
        # The window holds a multiple of 10^place, and at most one of the next power of ten.
        place = np.floor(np.log10(2 * reach))
    inner = np.flatnonzero(np.isfinite(place))
    chosen = middle.copy()
    for coarser in (0, 1):
        rounded = _round_to(middle[inner], place[inner].astype(np.int64) + coarser)
        near = np.abs(rounded - middle[inner]) <= reach[inner]
        fits = near & (low[inner] <= rounded) & (rounded < high[inner])
        chosen[inner[fits]] = rounded[fits]
    return chosen


def _midpoints(low: Floats, high: Floats) -> Floats:
    """Or `low`, where the midpoint is infinite or rounds to `high`."""
    with np.errstate(invalid="ignore", under="ignore"):
        middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def _generous_midpoints(low: Floats, high: Floats, epsilon: SupportsFloat) -> Floats:
    """Far enough up to take in a value that is the midpoint in decimal but not in binary."""
    middle = _midpoints(low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        generous = middle + 2 * float(epsilon) * np.maximum(np.abs(low), np.abs(high))
    return np.where(generous < high, generous, middle)


def _round_to(values: Floats, places: Longs) -> Floats:
    """The nearest multiples of 10^place, each as the float that its decimal would be read as."""
    exact = np.abs(places) <= _LARGEST_EXACT_POWER
    powers = np.array([float(10**n) for n in range(_LARGEST_EXACT_POWER + 1)])
    power = powers[np.abs(places) * exact]
    rounded: Floats = np.where(
        places < 0, np.rint(values * exact * power) / power, np.rint(values / power) * power
    )
    for index in np.flatnonzero(~exact).tolist():
        rounded[index] = round(float(values[index]), -int(places[index]))
    return rounded


def narrowed(low: Floats, threshold: Floats, high: Floats) -> tuple[Floats, Precision]:
    """The thresholds as float32 if each can still part its `low` from its `high`."""
    with np.errstate(over="ignore", under="ignore"):
        low32, threshold32, high32 = (each.astype(np.float32) for each in (low, threshold, high))
    overflows = np.isinf(threshold32) & np.isfinite(threshold)
    if (low32 >= high32).any() or overflows.any():
        return threshold, "float64"
    threshold32 = np.where(threshold32 >= high32, low32, threshold32)
    # A threshold is printed as its shortest decimal, and code that compares doubles with that
    # must still send `low` left. Where the decimal falls short, the next float32 serves.
    with np.errstate(over="ignore", under="ignore"):
        following = np.nextafter(threshold32, np.float32(np.inf))
    tight = np.flatnonzero((threshold32 == low32) & (following < high32))
    short = tight[threshold32[tight].astype(str).astype(np.float64) < low[tight]]
    threshold32[short] = following[short]
    return threshold32.astype(np.float64), "float32"
