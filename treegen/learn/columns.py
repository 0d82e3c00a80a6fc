"""Sorting each column once, into blocks of entries (see kernels/records.py)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Ints
from treegen.learn.kernels.records import CASE_MASK, MISSING_KEY, Longs
from treegen.tables.dataset import Column, Dataset

_ENTRIES_IN_A_BLOCK = 1 << 17  # one thread's task; a long column is a block by itself


def group_features(dataset: Dataset) -> list[Ints]:
    """The features of each block, which are all numbers or all categories."""
    size = max(1, _ENTRIES_IN_A_BLOCK // len(dataset))
    is_number = np.array([feature.categories is None for feature in dataset.features])
    kinds = [np.flatnonzero(mask).astype(np.int32) for mask in (is_number, ~is_number)]
    return [kind[start : start + size] for kind in kinds for start in range(0, len(kind), size)]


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
