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

from treegen.ir.floats import Ints

Texts = Any  # a pyarrow.ChunkedArray of strings, with no nulls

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

    def without_last(self) -> "TextRows":
        return TextRows(self.lines[:-1], [column[:-1] for column in self.columns])

    def has_row(self, cells: Sequence[str]) -> bool:
        """Whether a row starts with these cells, padding aside."""
        rows = None
        for column, cell in zip(self.columns, cells, strict=False):
            found = pc.utf8_trim_whitespace(column if rows is None else column.take(rows))
            equal = pc.indices_nonzero(is_among(found, [cell.strip()]))
            rows = equal if rows is None else rows.take(equal)
            if not len(rows):
                return False
        return True


def rows_of_cells(lines: Sequence[int], rows: Sequence[Sequence[str]]) -> TextRows:
    by_column = texts_of([cell for column in zip(*rows, strict=True) for cell in column])
    columns = [by_column.slice(start, len(rows)) for start in range(0, len(by_column), len(rows))]
    return TextRows(np.array(lines, np.int64), columns)


def joined(parts: Sequence[TextRows], width: int) -> TextRows:
    lines = np.concatenate([np.empty(0, np.int64), *(part.lines for part in parts)])
    chunks = ([c for part in parts for c in part.columns[at].chunks] for at in range(width))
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
    for chunk in column.chunks:
        _, offsets, data = chunk.buffers()
        start, end = np.frombuffer(offsets, np.int32)[[chunk.offset, chunk.offset + len(chunk)]]
        if end > start and character.encode() in data[int(start) : int(end)].to_pybytes():
            return True
    return False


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
    return distinct, as_numpy([chunk.indices for chunk in chunks], np.int32)


def as_numpy(chunks: Sequence[Any], dtype: DTypeLike) -> NDArray[Any]:
    views = (
        np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))[chunk.offset :]
        for chunk in chunks
        if len(chunk)
    )
    return np.concatenate([np.empty(0, dtype), *views])
