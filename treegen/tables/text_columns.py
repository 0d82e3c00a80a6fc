"""Columns of text as Arrow arrays, which spares a Python object for each cell.

`pyarrow.array`, `to_numpy` and Python scalars as operands all import pandas, which takes longer
than most commands. So values go in and out through buffers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from treegen.ir.floats import Floats, Ints

Texts = Any  # a pyarrow.ChunkedArray of strings, with no nulls

# The first bytes of an empty cell and of every white space in UTF-8.
_MAY_START_BLANK = np.isin(np.arange(256), [*range(33), 0xC2, 0xE1, 0xE2, 0xE3])
_SHORT_COLUMN = 4096  # to copy it costs less than to visit each of its chunks
_TO_FLOATS = pc.CastOptions(pa.float64())
FIRST_CELLS = 256  # what most questions about a column can be answered from


@dataclass(frozen=True, eq=False)
class TextRows:
    """Some rows of a table, by column."""

    lines: NDArray[np.int64]  # on which each row starts
    columns: Sequence[Texts]

    def __len__(self) -> int:
        return len(self.lines)

    def last(self) -> list[str]:
        return [column[-1].as_py() for column in self.columns]

    def __getitem__(self, rows: slice) -> "TextRows":
        return TextRows(self.lines[rows], [column[rows] for column in self.columns])

    def may_hold(self, header: Sequence[str]) -> bool:
        """False only if no row is blank and none is the header. It judges by first bytes."""
        is_blank = np.ones(len(self), np.bool_)
        is_header = np.full(len(self), len(header) == len(self.columns))
        for at, column in enumerate(self.columns):
            first = first_bytes(column)
            is_blank &= _MAY_START_BLANK[first]
            if is_header.any():
                name = header[at].encode()
                is_header &= (first == (name or b"\0")[0]) & (lengths(column) == len(name))
            if not (is_blank | is_header).any():
                return False
        return True


def rows_of_cells(lines: Sequence[int], rows: Sequence[Sequence[str]]) -> TextRows:
    by_column = texts_of([cell for column in zip(*rows, strict=True) for cell in column])
    columns = [by_column.slice(start, len(rows)) for start in range(0, len(by_column), len(rows))]
    return TextRows(np.array(lines, np.int64), columns)


def joined(parts: Sequence[TextRows], width: int) -> TextRows:
    lines = np.concatenate([np.empty(0, np.int64), *(part.lines for part in parts)])
    chunks = ([c for part in parts for c in part.columns[at].chunks] for at in range(width))
    if parts and len(lines) < _SHORT_COLUMN:
        return TextRows(lines, [pa.chunked_array([pa.concat_arrays(each)]) for each in chunks])
    return TextRows(lines, [pa.chunked_array(each, pa.string()) for each in chunks])


def texts_of(texts: Sequence[str]) -> Texts:
    whole = "".join(texts)
    sizes = map(len, texts if whole.isascii() else map(str.encode, texts))
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(sizes, np.int32, len(texts)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(whole.encode())]
    return pa.chunked_array([pa.Array.from_buffers(pa.string(), len(texts), buffers)])


def is_among(column: Texts, texts: Sequence[str]) -> Any:
    return pc.is_in(column, value_set=texts_of(texts))


def holds(column: Texts, character: str) -> bool:
    """Whether any cell has this ASCII character."""
    parts = map(_buffers, column.chunks)
    return any(character.encode() in data[ends[0] : ends[-1]].tobytes() for ends, data in parts)


def first_bytes(column: Texts) -> NDArray[np.uint8]:
    """0 for an empty cell. It is several times quicker than `starts_with`."""
    parts = map(_buffers, column.chunks)
    return np.concatenate(
        [data.take(ends[:-1], mode="clip") * (ends[:-1] < ends[1:]) for ends, data in parts]
    )


def rows_led_by_zero(column: Texts) -> NDArray[np.intp]:
    """Whose cell is a 0 with more after it."""
    found, first_row = [np.empty(0, np.intp)], 0
    for ends, data in map(_buffers, column.chunks):
        rows = np.flatnonzero(data.take(ends[:-1], mode="clip") == ord("0"))
        found.append(first_row + rows[ends[rows + 1] - ends[rows] > 1])
        first_row += len(ends) - 1
    return np.concatenate(found)


def as_floats(column: Texts) -> Floats | None:
    """With NaN for an empty cell; None if Arrow takes another for no number."""
    values, start = np.empty(len(column)), 0
    for chunk in filter(len, column.chunks):
        ends, data = _buffers(chunk)
        part, is_filled = values[start : start + len(chunk)], ends[:-1] < ends[1:]
        start += len(chunk)
        texts = chunk
        if has_gaps := not is_filled.all():
            buffers = map(pa.py_buffer, (np.packbits(is_filled, bitorder="little"), ends, data))
            texts = pa.Array.from_buffers(pa.string(), len(chunk), list(buffers))
        try:
            part[:] = _view(pc.call_function("cast", [texts], _TO_FLOATS), np.float64)
        except pa.ArrowInvalid:
            return None
        if has_gaps:
            part[np.flatnonzero(~is_filled)] = np.nan
    return values


def lengths(column: Texts) -> Ints:
    """In bytes."""
    return np.concatenate([ends[1:] - ends[:-1] for ends, _ in map(_buffers, column.chunks)])


def _buffers(chunk: Any) -> tuple[Ints, NDArray[np.uint8]]:
    """Where the cells start and end, and their bytes, of which there is at least one."""
    _, offsets, data = chunk.buffers()
    ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return ends, np.frombuffer(data or b"\0", np.uint8)


def first_true(mask: Any) -> int | None:
    rows = pc.indices_nonzero(mask)
    return int(rows[0].as_py()) if len(rows) else None


def all_match(column: Texts, pattern: str) -> bool:
    parts = (column[:FIRST_CELLS], column)
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in parts)


def factorize(column: Texts) -> tuple[list[str], Ints]:
    """The distinct texts in the order in which they first occur, and each cell's position there."""
    chunks = column.dictionary_encode().chunks
    distinct = chunks[-1].dictionary.to_pylist() if chunks else []
    codes = (_view(chunk.indices, np.int32) for chunk in chunks if len(chunk))
    return distinct, np.concatenate([np.empty(0, np.int32), *codes])


def _view(chunk: Any, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))[chunk.offset :]
