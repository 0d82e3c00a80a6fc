"""Frames, from the caller or from a file that declares its types -> a header and columns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Feature, Label
from treegen.ir.floats import Floats
from treegen.runtime.cells import CellReader, is_named_by_its_text, is_number, number_in
from treegen.runtime.messages import shown, warn
from treegen.runtime.rows import encode_series, factorized
from treegen.tables.categories import Categories, is_whole, relabelled
from treegen.tables.header import Header

Numbers = Floats | NDArray[np.float32]

_BLOCK_ROWS, _BLOCK_CELLS = 65_536, 1_000_000

# From the most rows that a frame may have, or None for all in one, to the frames.
FrameReader = Callable[[int | None], Iterator[Any]]


@dataclass(frozen=True, eq=False)
class FrameCells:
    name: str
    series: Any
    origin: str
    first_row: int

    def __len__(self) -> int:
        return len(self.series)

    def place(self, row: int) -> str:
        return f"{self.origin}, row {self.first_row + row + 1}"

    def text(self, row: int) -> str:
        return _texts_of(self.series.iloc[row : row + 1])[0]

    @property
    def texts(self) -> list[str]:
        return _texts_of(self.series)

    def infer(self, as_text: str) -> Numbers | Categories:
        """Numbers or categories, by the cells' type. `as_text` is the flag that forces text."""
        if self.series.dtype.kind in "iuf":
            return self.numbers()
        if self._is_declared or self.series.dtype.kind == "b":
            return self.categories()
        codes, cells = factorized(self.name, self.series)
        if any(map(is_number, cells)):
            return self._numbers_among(codes, cells, f" To read it as text, pass {as_text}.")
        numerals = sum(isinstance(cell, str) and number_in(cell) is not None for cell in cells)
        if numerals > max(10, len(cells) / 2):
            warn(
                f"{self.origin}: column {shown(self.name)} holds numbers as text, and is read as "
                f"categories. Convert it with pandas.to_numeric, or pass {as_text} to confirm it."
            )
        return self._categories_among(codes, cells)

    def numbers(self) -> Numbers:
        """A column of floats is not copied."""
        dtype = self.series.dtype
        if dtype in (np.float32, np.float64):
            return np.asarray(self.series.to_numpy())
        if dtype.kind in "biuf":
            narrow = getattr(dtype, "itemsize", 8) <= 2
            wanted = np.float32 if narrow else np.float64
            if isinstance(dtype, np.dtype):  # which has no missing value to look for
                return np.asarray(self.series.to_numpy().astype(wanted))
            return np.asarray(self.series.to_numpy(wanted, na_value=np.nan))
        return self._numbers_among(*factorized(self.name, self.series))

    def categories(self) -> Categories:
        if self._is_declared:
            labels = self._labels(self.series.cat.categories.tolist())
            return relabelled(labels, self.series.cat.codes.to_numpy(), declared=True)
        return self._categories_among(*factorized(self.name, self.series))

    def encode(self, feature: Feature) -> Floats:
        """The cells as the feature's numbers or codes."""
        return encode_series(CellReader(feature), self.series, self.place)

    @property
    def _is_declared(self) -> bool:
        return bool(self.series.dtype.name == "category")

    def _categories_among(self, codes: NDArray[np.intp], cells: Sequence[Any]) -> Categories:
        return relabelled(self._labels(cells), codes)

    def _numbers_among(
        self, codes: NDArray[np.intp], cells: Sequence[Any], more_advice: str = ""
    ) -> Floats:
        numbers = [_as_number(cell) for cell in cells]
        if None in numbers:
            code = numbers.index(None)
            raise TreegenError(
                f"{self.place(int(np.argmax(codes == code)))}: {shown(cells[code])} is not a "
                f"number, and column {shown(self.name)} holds numbers.{more_advice}"
            )
        return np.array([*numbers, math.nan], np.float64)[codes]

    def _labels(self, cells: Sequence[Any]) -> list[Label | None]:
        """All booleans, all integers or all text."""
        for cell in cells:
            plain = isinstance(cell, str | bool | np.bool_) or is_number(cell)
            if not (plain or is_named_by_its_text(cell)):
                raise TreegenError(
                    f"{self.origin}: column {shown(self.name)} holds {type(cell).__name__} "
                    "objects, which are neither numbers nor text. Convert it, or --ignore it."
                )
        present = [cell for cell in cells if cell != ""]
        convert: type[Label] = str
        if all(isinstance(cell, bool | np.bool_) for cell in present):
            convert = bool
        elif all(is_number(cell) and is_whole(cell) for cell in present):
            convert = int
        return [None if cell == "" else convert(cell) for cell in cells]


def _texts_of(series: Any) -> list[str]:
    pairs = zip(series.tolist(), series.isna().tolist(), strict=True)
    return ["" if missing else str(cell) for cell, missing in pairs]


def _as_number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return number_in(cell) if cell else math.nan
    return float(cell) if is_number(cell) or isinstance(cell, bool | np.bool_) else None


class FrameTable:
    """Read once, either in blocks or whole."""

    def __init__(
        self, origin: str, names: Sequence[Any], read: FrameReader, na: Sequence[str] | None
    ) -> None:
        self.origin = origin
        numbered = list(names) == list(range(len(names)))
        unnamed = frozenset(range(len(names)) if numbered else ())
        self.header = Header(origin, tuple(map(str, names)), unnamed)
        self._read = read
        self._na = [*(na or ()), *(n for n in map(number_in, na or ()) if n is not None)]

    def blocks(self) -> Iterator[Callable[[int], FrameCells]]:
        """Each block gives its cells of the column at a position."""
        first_row = 0
        for frame in self._read(min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // len(self.header.names))):
            if len(frame):
                yield partial(self._cells, frame, first_row)
            first_row += len(frame)

    def whole(self) -> Callable[[int], FrameCells]:
        return partial(self._cells, next(self._read(None)), 0)

    def _cells(self, frame: Any, first_row: int, position: int) -> FrameCells:
        series = frame.iloc[:, position]
        if self._na and series.dtype.name == "category":
            series = series.cat.remove_categories(series.cat.categories.intersection(self._na))
        elif self._na and series.dtype.kind != "b":
            series = series.mask(series.isin(self._na))
        return FrameCells(self.header.names[position], series, self.origin, first_row)


def as_frame(data: Any) -> Any:
    import pandas as pd

    frame = data.to_pandas() if hasattr(data, "to_pandas") else data  # Arrow and Polars
    if isinstance(frame, Mapping | list | tuple | np.ndarray):
        try:
            return pd.DataFrame(frame)
        except (ValueError, TypeError) as error:
            raise TreegenError(f"the data is not a table: {error}") from None
    if not isinstance(frame, pd.DataFrame):
        raise TreegenError(f"the data must be a frame or a path, not {type(data).__name__}")
    return frame
