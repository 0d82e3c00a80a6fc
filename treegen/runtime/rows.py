"""Frames, arrays, lists and mappings -> numeric rows: a category is its code, and NaN missing."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.ir.floats import Floats, Rows
from treegen.runtime.cells import CellReader, warn_of_unseen
from treegen.runtime.columns import find_columns, name_by_position
from treegen.runtime.messages import shown, warn

_NUMERIC_KINDS = "biuf"
_MISSING_TO_PANDAS = ("None", "NA", "N/A", "n/a", "null", "NULL")


def encode_rows(features: Sequence[Feature], data: Any) -> Rows:
    return RowReader(features, range(len(features))).read(data)


def is_one_row(data: Any) -> bool:
    """A mapping is one row, unless it is a table: a sequence of cells for every name."""
    return isinstance(data, Mapping) and not (data and all(map(_is_column, data.values())))


class RowReader:
    """Reads the `needed` features. The others may be absent by name, and may hold anything."""

    def __init__(
        self, features: Sequence[Feature], needed: Sequence[int], na: Sequence[str] | None = None
    ) -> None:
        self._features, self._needed = features, needed
        self._cells = {number: CellReader(features[number], na or ()) for number in needed}
        self._by_cell = [number for number in needed if features[number].categories or na]
        self._names = [features[number].name for number in needed]

    def read(self, data: Any) -> Rows:
        """What has names is read by name, and an array or a list of lists by position."""
        if type(data) is np.ndarray and data.dtype.names is None:
            return self._read_array(data)
        if isinstance(data, list | tuple):
            return self._read_list(data)
        if is_one_row(data):
            return self._read_list([data])
        if isinstance(data, Mapping):
            return self._read_columns(list(data), list(data.values()))
        if hasattr(data, "to_pandas"):  # Arrow and Polars
            data = data.to_pandas()
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            return self._read_frame(data)
        if hasattr(data, "toarray"):
            raise TreegenError(
                "a sparse matrix is not taken, because an absent entry is missing to XGBoost and "
                "zero to the other libraries. Pass a dense array that holds NaN in those places "
                "if XGBoost trained the model, and 0 if not"
            )
        if isinstance(data, np.ndarray) and data.dtype.names:
            return self._read_columns(data.dtype.names, [data[name] for name in data.dtype.names])
        if isinstance(data, np.ma.MaskedArray):
            blank: Any = np.nan if data.dtype.kind == "f" else None
            data = np.where(np.ma.getmaskarray(data), blank, data.data)
        return self._read_array(np.asarray(data))

    def _read_list(self, rows: Sequence[Any]) -> Rows:
        if all(isinstance(row, Mapping) for row in rows):
            return self._read_cells(self._cells_by_name(rows), by_name=True)
        if all(isinstance(row, np.ndarray) and row.dtype.kind == "f" for row in rows) and all(
            row.shape == rows[0].shape for row in rows
        ):
            return self._read_array(np.array(rows))
        # Left to itself, numpy would turn the numbers of a mixed list into text.
        return self._read_array(np.array(rows, object))

    def _read_array(self, table: NDArray[Any]) -> Rows:
        width = len(self._features)
        if table.shape == (0,):
            return np.empty((0, width))
        if table.ndim != 2 or table.shape[1] != width:
            raise TreegenError(
                f"expected rows of {width} features, but the input's shape is {table.shape}"
            )
        if table.dtype.kind == "f":  # these are numeric rows already
            return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
        if table.dtype.kind not in _NUMERIC_KINDS:
            cells = table.take(self._needed, axis=1)
            return self._read_cells(_as_list(cells), by_name=False)
        rows = table.astype(np.float64)
        for number in self._by_cell:
            distinct, of_row = np.unique(table[:, number], return_inverse=True)
            codes = [self._cells[number].read(cell, by_name=False) for cell in distinct.tolist()]
            rows[:, number] = np.array(codes)[of_row]
            if self._features[number].categories:
                self._warn_of_unseen(number, rows[:, number], table[:, number])
        return rows

    def _cells_by_name(self, rows: Sequence[Mapping[Any, Any]]) -> list[list[Any]]:
        keys_among: dict[tuple[Any, ...], list[Any]] = {}
        cells = []
        for row in rows:
            keys = self._names
            if not all(map(row.__contains__, keys)):
                if (given := tuple(row)) not in keys_among:
                    found = self._find(given, "the row")
                    keys_among[given] = [given[found[number]] for number in self._needed]
                keys = keys_among[given]
            cells.append([row[key] for key in keys])
        return cells

    def _read_cells(self, cells: Sequence[Sequence[Any]], *, by_name: bool) -> Floats:
        """From each row's cells of the needed features."""
        rows = np.empty((len(cells), len(self._features)))
        readers = self._cells.items()
        unseen: dict[int, list[Any]] = {}
        for at, row in enumerate(cells):
            values = [math.nan] * len(self._features)
            for (number, reader), cell in zip(readers, row, strict=True):
                values[number] = value = reader.read(cell, by_name=by_name)
                if reader.feature.categories and reader.is_unseen(value):
                    unseen.setdefault(number, []).append(cell)
            rows[at] = values
        for number, found in unseen.items():
            warn_of_unseen(self._features[number].name, len(found), _example(found[0]))
        return rows

    def _read_columns(self, labels: Sequence[Any], columns: Sequence[Any]) -> Floats:
        if len(lengths := sorted(set(map(len, columns)))) > 1:
            raise TreegenError(f"the columns have from {lengths[0]:,} to {lengths[-1]:,} cells")
        found = self._find(labels, "the data")
        needed = [_as_list(columns[found[number]]) for number in self._needed]
        cells = list(zip(*needed, strict=True)) if needed else [()] * lengths[0]
        return self._read_cells(cells, by_name=True)

    def _read_frame(self, frame: Any) -> Rows:
        labels, width = list(frame.columns), len(self._features)
        in_order = {number: number for number in range(width)}
        found = in_order if self._is_unnamed(labels) else self._find(labels, "the frame")
        if len(found) == width and not self._by_cell:
            is_whole = found == in_order and len(labels) == width
            own = frame if is_whole else frame.iloc[:, list(found.values())]
            if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in own.dtypes):
                return self._read_array(own.to_numpy())
        rows = np.full((len(frame), width), np.nan, order="F")
        for number, reader in self._cells.items():
            series = frame.iloc[:, found[number]]
            rows[:, number] = encode_series(reader, series, lambda row: f"the frame, row {row + 1}")
            if reader.feature.categories:
                self._warn_of_unseen(number, rows[:, number], series.iloc)
        return rows

    def _is_unnamed(self, labels: list[Any]) -> bool:
        """pandas numbers columns from 0, and scikit-learn takes no integer for a name."""
        names = [feature.name for feature in self._features]
        if len(labels) != len(names) or not all(isinstance(each, Integral) for each in labels):
            return False
        if labels == list(range(len(names))):
            return set(map(str, labels)).isdisjoint(names)
        return names == list(map(name_by_position, range(len(names))))

    def _find(self, labels: Sequence[Any], place: str) -> dict[int, int]:
        return find_columns(self._features, self._needed, list(map(str, labels)), place)

    def _warn_of_unseen(self, number: int, codes: Floats, cells: Any) -> None:
        feature = self._features[number]
        if len(found := unseen_rows(feature, codes)):
            warn_of_unseen(feature.name, len(found), _example(cells[found[0]]))


def unseen_rows(feature: Feature, codes: Floats) -> NDArray[np.intp]:
    """Where the codes that a `CellReader` gave are no category's."""
    if feature.kind == "text":
        return np.flatnonzero(codes == UNSEEN_CODE)
    return np.flatnonzero(~(np.isin(codes, feature.codes) | np.isnan(codes)))


def encode_series(reader: CellReader, series: Any, place: Callable[[int], str]) -> Floats:
    """A frame's column, each distinct cell of which is read once."""
    feature = reader.feature
    if feature.lacks_names and series.dtype.name == "category":
        _require_own_codes(feature.name, series.cat.categories.tolist())
    if series.dtype.kind in _NUMERIC_KINDS and feature.kind != "text":
        numbers = np.asarray(series.to_numpy(np.float64, na_value=np.nan))
        markers = reader.missing_numbers
        return np.where(np.isin(numbers, markers), np.nan, numbers) if markers else numbers
    codes, cells = factorized(feature.name, series)
    known = feature.position_of
    lost = [word for word in _MISSING_TO_PANDAS if word in known and word not in cells]
    if lost and (codes < 0).any():
        warn(
            f"column {shown(feature.name)} has missing values and no {lost[0]!r}: "
            "was it read without keep_default_na=False?"
        )
    values = np.full(len(cells) + 1, np.nan)
    for code, cell in enumerate(cells):
        try:
            values[code] = reader.read(cell, by_name=True)
        except TreegenError as error:
            raise TreegenError(f"{place(int(np.argmax(codes == code)))}: {error}") from None
    return np.asarray(values[codes])


def _require_own_codes(name: str, categories: list[Any]) -> None:
    """The library would read such a column by its codes, and treegen by its values."""
    if categories != list(range(len(categories))):
        raise TreegenError(
            f"the model holds the categories of {shown(name)} only as codes from 0, and the column "
            f"has others, such as {shown(categories[-1])}: give it as pandas' .cat.codes, or pass "
            "the training frame as data= to treegen.load"
        )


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


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _as_list(cells: Any) -> list[Any]:
    # `tolist` would turn fine times into integers.
    is_plain_array = isinstance(cells, np.ndarray) and cells.dtype.kind not in "mM"
    return list(cells.tolist() if is_plain_array else cells)


def _example(cell: Any) -> str:
    return shown(cell.item() if isinstance(cell, np.generic) else cell)
