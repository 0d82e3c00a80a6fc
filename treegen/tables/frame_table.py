"""Frames, from the caller or from a file that declares its types -> a header and columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from treegen.ir import TreegenError
from treegen.ir.rows import number_in
from treegen.tables.frame_cells import FrameCells
from treegen.tables.header import Header

_BLOCK_ROWS, _BLOCK_CELLS = 65_536, 1_000_000

# From the most rows that a frame may have, or None for all in one, to the frames.
FrameReader = Callable[[int | None], Iterator[Any]]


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
