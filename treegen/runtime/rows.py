"""Frames, arrays and lists -> numeric rows, in which a category is its code and missing is NaN."""

import datetime
import math
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError, TreegenWarning, did_you_mean
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.ir.floats import Floats, Rows

TRUTH = {"false": 0.0, "true": 1.0}

_NUMERIC_KINDS = "biuf"
_MISSING_TO_PANDAS = ("None", "NA", "N/A", "n/a", "null", "NULL")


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
    if hasattr(data, "mask") and hasattr(data, "filled"):  # numpy's masked array
        data = np.where(data.mask, None, data.data)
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
    truth_as_text = table.dtype.kind == "b" and any(each.kind == "text" for each in features)
    if table.dtype.kind in _NUMERIC_KINDS and not truth_as_text:
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
    rows = np.empty(table.shape)
    for column, feature in enumerate(features):
        rows[:, column] = [encode_cell(feature, cell) for cell in table[:, column]]
    return rows


def find_columns(features: Sequence[Feature], names: Sequence[str]) -> list[int]:
    """Where each feature stands among a table's columns."""
    # LightGBM saves a feature's name with underscores for its spaces.
    absent = {feature.name for feature in features}.difference(names)
    names = [joined if (joined := name.replace(" ", "_")) in absent else name for name in names]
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
    if isinstance(cell, bool | np.bool_):
        return _encode_truth_as_text(feature, bool(cell)) if feature.kind == "text" else float(cell)
    if is_number(cell):
        return _as_float(cell)
    pandas = sys.modules.get("pandas")
    if cell is None or (pandas and (cell is pandas.NA or cell is pandas.NaT)):
        return math.nan
    if feature.kind == "text" and is_named_by_its_text(cell):
        return _encode_text(feature, str(cell))
    raise TreegenError(f"column {feature.name!r}: {cell!r} is neither a number nor text")


def encode_series(feature: Feature, series: Any) -> Floats:
    if series.dtype.kind in _NUMERIC_KINDS and feature.kind != "text":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    codes, cells = factorized(feature.name, series)
    if feature.kind == "text":
        cells = _with_numbers_as_names(feature, cells)
        _warn_of_how_pandas_reads(feature, cells, has_missing=bool((codes < 0).any()))
    values = np.array([*(encode_cell(feature, cell) for cell in cells), math.nan], np.float64)
    return np.asarray(values[codes])


def factorized(name: str, series: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's position among the distinct cells, with -1 for missing, and those cells."""
    count = len(series)
    if series.dtype == object:  # pandas 2 compares only up to a NUL, if every cell is text
        series = series.reset_index(drop=True).reindex(range(count + 1))
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):
        raise TreegenError(f"column {name!r} holds cells that are not numbers or text") from None
    return codes[:count], distinct.tolist()


def number_in(text: str) -> float | None:
    try:
        return float(text) if text.isascii() and "_" not in text else None
    except ValueError:
        return None


def is_number(cell: Any) -> bool:
    return isinstance(cell, Number) and not isinstance(cell, bool | complex | np.timedelta64)


def is_named_by_its_text(cell: Any) -> bool:
    """Times, and the bins that pandas.cut makes, can be text categories."""
    is_time = isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
    return is_time or type(cell).__name__ in ("Interval", "Period")


def positions_of_truth(feature: Feature) -> dict[str, int]:
    """For "true" and "false", if the categories are those words in some case, and no others."""
    words = [str(category).lower() for category in feature.categories or ()]
    if len(set(words) & set(TRUTH)) < len(words):
        return {}
    return {word: position for position, word in enumerate(words)}


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _encode_text(feature: Feature, text: str) -> float:
    if not text:
        return math.nan
    if feature.kind == "text":
        return feature.position_of.get(text, UNSEEN_CODE)
    if feature.kind == "boolean" and text.lower() in TRUTH:
        return TRUTH[text.lower()]
    number = number_in(text)
    if number is None and feature.kind == "number":
        raise TreegenError(f"column {feature.name!r}: {text!r} is not a number")
    return UNSEEN_CODE if number is None else number


def _encode_truth_as_text(feature: Feature, truth: bool) -> float:
    """pandas reads the text TRUE as a boolean; it must not be taken for a position."""
    word = str(truth).lower()
    spellings = [each for each in feature.categories or () if str(each).lower() == word]
    if len(spellings) == 1:
        return feature.position_of[spellings[0]]
    if not spellings and positions_of_truth(feature):
        return UNSEEN_CODE
    raise TreegenError(
        f"column {feature.name!r} holds booleans, but the model expects text: read it as text"
    )


def _cells_by_name(features: Sequence[Feature], row: Mapping[str, Any]) -> list[Any]:
    cells = list(row.values())
    return [cells[index] for index in find_columns(features, [str(name) for name in row])]


def _encode_frame(features: Sequence[Feature], frame: Any) -> Rows:
    names = [str(name) for name in frame.columns]
    wanted = [feature.name for feature in features]
    unnamed = list(frame.columns) == list(range(len(features)))
    if names != wanted and not (unnamed and set(names).isdisjoint(wanted)):
        frame = frame.iloc[:, find_columns(features, names)]
    if all(feature.categories is None for feature in features) and all(
        isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes
    ):
        table: Rows = frame.to_numpy()
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
    rows = np.empty(frame.shape, order="F")
    for column, feature in enumerate(features):
        rows[:, column] = encode_series(feature, frame.iloc[:, column])
    return rows


def _with_numbers_as_names(feature: Feature, cells: list[Any]) -> list[Any]:
    """pandas reads the text 007 as 7. Where categories are numerals, a number names one of them."""
    if not any(map(is_number, cells)):
        return cells
    spellings: dict[Any, list[Any]] = defaultdict(list)
    for text in map(str, feature.categories or ()):
        if (number := number_in(text)) is not None and math.isfinite(number):
            spellings[int(text) if text.lstrip("-").isdecimal() else number].append(text)
    if not spellings:
        return cells
    numbers = list(filter(is_number, cells))
    named_once = all(len(spellings.get(number, ())) == 1 for number in numbers)
    named_twice = any(len(spellings.get(number, ())) > 1 for number in numbers)
    could_be_positions = set(numbers) <= set(feature.position_of.values())
    if named_twice or (could_be_positions and not named_once):
        raise TreegenError(
            f"column {feature.name!r} holds numbers, but its categories are text such as "
            f"{next(iter(spellings.values()))[0]!r}: read the column as text"
        )
    return [spellings.get(cell, [UNSEEN_CODE])[0] if is_number(cell) else cell for cell in cells]


def _warn_of_how_pandas_reads(feature: Feature, cells: list[Any], *, has_missing: bool) -> None:
    """Its defaults turn some categories into missing or unseen ones without a sign."""
    known = feature.position_of
    lost = [word for word in _MISSING_TO_PANDAS if word in known and word not in cells]
    padded = [c for c in cells if isinstance(c, str) and c not in known and c.strip() in known]
    if lost and has_missing:
        fault = f"has missing values and no {lost[0]!r}: was it read without keep_default_na=False?"
    elif padded:
        fault = f"has {padded[0]!r}, which is unseen because of its spaces"
    else:
        return
    warnings.warn(f"column {feature.name!r} {fault}", TreegenWarning, stacklevel=2)
