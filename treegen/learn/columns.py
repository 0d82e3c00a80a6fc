"""Sorting each column once, into blocks of entries (see kernels/records.py)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Bools, Ints
from treegen.learn.kernels.levels import Levels
from treegen.learn.kernels.records import CASE_MASK, MISSING_KEY, Longs
from treegen.tables.dataset import Column, Dataset

_ENTRIES_IN_A_BLOCK = 1 << 17  # one thread's task; a long column is a block by itself
_MOST_LEVELS = 32  # each costs a step at each node, however small
_COLUMNS_OF_LEVELS = 16  # in a block


def group_features(dataset: Dataset, *, with_levels: bool) -> tuple[list[Ints], list[Levels]]:
    """The features of each block, which are of one kind; and the first blocks, if of levels."""
    is_number = np.array([feature.categories is None for feature in dataset.features])
    tried = np.flatnonzero(is_number & with_levels).tolist()
    levels = {n: each for n in tried if (each := _levels_of(dataset.columns[n])) is not None}
    has_levels = np.isin(np.arange(len(is_number)), list(levels))
    counted, size = _in_groups(has_levels, _COLUMNS_OF_LEVELS), _ENTRIES_IN_A_BLOCK // len(dataset)
    groups = [*counted, *_in_groups(is_number & ~has_levels, size), *_in_groups(~is_number, size)]
    return groups, [_cells_of([levels[n] for n in group.tolist()]) for group in counted]


def _in_groups(mask: Bools, size: int) -> list[Ints]:
    features, size = np.flatnonzero(mask).astype(np.int32), max(1, size)
    return [features[start : start + size] for start in range(0, len(features), size)]


def _cells_of(columns: Sequence[Levels]) -> Levels:
    return np.column_stack([levels * len(columns) + at for at, levels in enumerate(columns)])


def _levels_of(column: Column) -> Levels | None:
    """If the values lie a few whole steps above the least, and none is missing."""
    for part in (column[:64], column):
        least = part.min()
        if not float(part.max()) - float(least) < _MOST_LEVELS:
            return None
        levels: Levels = (part - least).astype(np.uint16)
        if not (levels + least == part).all():
            return None
    return levels


def sorted_block(columns: Sequence[Column]) -> Longs:
    """Equal values stay in the order of their rows, so that sums do not depend on the sort."""
    values: NDArray[Any] = np.stack(columns)
    if values.dtype.kind == "i":
        return _sorted_entries(np.where(values < 0, MISSING_KEY, values))
    with np.errstate(over="ignore", under="ignore"):
        narrow = values.astype(np.float32) + np.float32(0)  # adding zero turns -0.0 into 0.0
    bits = narrow.view(np.int32)
    keys = bits ^ (bits >> 31 & MISSING_KEY)  # a float's bits, made to order as it does
    missing = np.isnan(narrow)
    keys[missing] = MISSING_KEY
    entries = _sorted_entries(keys)
    if values.dtype != np.float32:
        for column in np.flatnonzero(((narrow != values) & ~missing).any(axis=1)):
            entries[column] = _refined(entries[column], values[column])
    return entries


def _sorted_entries(keys: Ints) -> Longs:
    entries = keys.astype(np.int64)
    entries <<= 32
    entries |= np.arange(keys.shape[1])
    entries.sort(axis=1)
    return entries


def _refined(entries: Longs, values: Column) -> Longs:
    """Part the values that float32 ran together. A stable sort of what is nearly sorted is fast."""
    rows = entries & CASE_MASK
    nearly_sorted = values[rows]
    order = np.argsort(nearly_sorted, kind="stable")
    ascending = nearly_sorted[order]
    ranks = np.zeros(len(rows), np.int64)
    np.cumsum(ascending[1:] != ascending[:-1], out=ranks[1:])
    ranks[np.isnan(ascending)] = MISSING_KEY
    return ranks << 32 | rows[order]
