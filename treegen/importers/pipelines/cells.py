"""Columns out of what a step returns: an array, a frame or a sparse matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Bools


def by_column(table: Any) -> Any:
    """The table in a form that `column_of` reads quickly."""
    if hasattr(table, "tocsc"):
        return table.tocsc()
    if hasattr(table, "to_pandas"):
        return table.to_pandas()
    if hasattr(table, "iloc") and table.ndim == 2:
        return table
    array = np.asarray(table)
    return array[:, None] if array.ndim == 1 else array


def column_of(table: Any, column: int, absent: float = 0.0) -> NDArray[Any]:
    """Floats if all its cells are numbers or missing, and otherwise objects."""
    import pandas as pd

    if hasattr(table, "indptr"):
        stored = slice(*table.indptr[column : column + 2])
        dense = np.full(table.shape[0], absent)
        dense[table.indices[stored]] = table.data[stored]
        return dense
    cells = np.asarray(table.iloc[:, column] if hasattr(table, "iloc") else table[:, column])
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    cells = np.where(pd.isna(cells), np.nan, cells.astype(object))
    is_number = all(
        issubclass(kind, int | float | np.number | np.bool_) for kind in set(map(type, cells))
    )
    return cells.astype(np.float64) if is_number else cells


def are_same(first: NDArray[Any], second: NDArray[Any]) -> Bools:
    """Cell by cell, with NaN equal to NaN."""
    if first.dtype != second.dtype:
        first, second = first.astype(object), second.astype(object)
    return np.asarray((first == second) | (first != first) & (second != second))
