"""Frames, arrays and lists -> numeric rows, in which a category is its code and missing is NaN."""

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.errors import TreegenError, did_you_mean
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.ir.floats import Floats

Rows = NDArray[np.float64] | NDArray[np.float32]

_NUMERIC_KINDS = "biuf"
_TRUTH = {"false": 0.0, "true": 1.0}


def encode_rows(features: Sequence[Feature], data: Any) -> Rows:
    """Read a frame or a list of mappings by name, and an array or a list of lists by position."""
    if hasattr(data, "to_pandas"):  # Arrow and Polars
        data = data.to_pandas()
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _encode_frame(features, data)
    if hasattr(data, "toarray"):
        raise TreegenError(
            "an absent entry of a sparse matrix may mean zero or missing: pass a dense array"
        )
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data = [_cells_by_name(features, row) for row in data]
    # Left to itself, numpy would turn the numbers of a mixed list into text.
    table = np.array(data, object) if isinstance(data, list | tuple) else np.asarray(data)
    if table.shape == (0,):
        return np.empty((0, len(features)))
    if table.ndim != 2 or table.shape[1] != len(features):
        raise TreegenError(
            f"expected rows of {len(features)} features, but the input's shape is {table.shape}"
        )
    if table.dtype.kind in _NUMERIC_KINDS:
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
    rows = np.empty(table.shape)
    for column, feature in enumerate(features):
        rows[:, column] = [encode_cell(feature, cell) for cell in table[:, column]]
    return rows


def find_columns(features: Sequence[Feature], names: Sequence[str]) -> list[int]:
    """Where each feature stands among a table's columns."""
    counts = Counter(names)
    for feature in features:
        if feature.name not in counts:
            hint = did_you_mean(feature.name, set(names) - {each.name for each in features})
            raise TreegenError(f"the data has no column {feature.name!r}.{hint}")
        if counts[feature.name] > 1:
            raise TreegenError(f"the data has more than one column named {feature.name!r}")
    position = {name: index for index, name in enumerate(names)}
    return [position[feature.name] for feature in features]


def encode_cell(feature: Feature, cell: Any) -> float:
    if isinstance(cell, str):
        return _encode_text(feature, cell)
    if cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None):
        return math.nan
    if isinstance(cell, bool | np.bool_) and feature.kind == "text":
        return _encode_truth_as_text(feature, bool(cell))
    if isinstance(cell, Number | np.bool_) and not isinstance(cell, complex):
        return float(cell)  # type: ignore[arg-type]
    raise TreegenError(f"column {feature.name!r}: {cell!r} is neither a number nor text")


def _encode_text(feature: Feature, text: str) -> float:
    if not text:
        return math.nan
    if feature.kind == "text":
        return feature.position_of.get(text, UNSEEN_CODE)
    if feature.kind == "boolean" and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    number = _number_in(text)
    if number is None and feature.kind == "number":
        raise TreegenError(f"column {feature.name!r}: {text!r} is not a number")
    return UNSEEN_CODE if number is None else number


def _number_in(text: str) -> float | None:
    try:
        return float(text) if text.isascii() and "_" not in text else None
    except ValueError:
        return None


def _encode_truth_as_text(feature: Feature, truth: bool) -> float:
    """pandas reads the text TRUE as a boolean; it must not be taken for a position."""
    words = [str(category).lower() for category in feature.categories or ()]
    if not set(words) <= set(_TRUTH) or len(set(words)) != len(words):
        raise TreegenError(f"column {feature.name!r} holds booleans, but the model expects text")
    word = str(truth).lower()
    return words.index(word) if word in words else UNSEEN_CODE


def _cells_by_name(features: Sequence[Feature], row: Mapping[str, Any]) -> list[Any]:
    cells = list(row.values())
    return [cells[index] for index in find_columns(features, [str(name) for name in row])]


def _encode_frame(features: Sequence[Feature], frame: Any) -> Rows:
    names = [str(name) for name in frame.columns]
    unnamed = list(frame.columns) == list(range(len(features)))
    if not (unnamed and set(names).isdisjoint(feature.name for feature in features)):
        frame = frame.iloc[:, find_columns(features, names)]
    if all(feature.categories is None for feature in features) and all(
        isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes
    ):
        table: Rows = frame.to_numpy()
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
    rows = np.empty(frame.shape, order="F")
    for column, feature in enumerate(features):
        rows[:, column] = _encode_series(feature, frame.iloc[:, column])
    return rows


def _encode_series(feature: Feature, series: Any) -> Floats:
    if series.dtype.kind in _NUMERIC_KINDS and feature.kind != "text":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    codes, distinct = series.factorize()
    cells = distinct.tolist()
    if feature.kind == "text" and any(type(cell) in (int, float) for cell in cells):
        _refuse_if_numbers_could_be_names(feature)
    values = np.array([*(encode_cell(feature, cell) for cell in cells), math.nan], np.float64)
    return np.asarray(values[codes])  # pandas codes a missing cell as -1


def _refuse_if_numbers_could_be_names(feature: Feature) -> None:
    for category in feature.categories or ():
        if _number_in(str(category)) is not None:
            raise TreegenError(
                f"column {feature.name!r} holds numbers, but its categories are text such as "
                f"{category!r}: read the column as text"
            )
