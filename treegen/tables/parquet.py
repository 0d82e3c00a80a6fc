"""Parquet files, through pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_CELLS, check_limit
from treegen.tables.frames import FrameTable
from treegen.tables.options import Reading


def parquet_table(stream: BinaryIO, origin: str, reading: Reading) -> FrameTable:
    with _naming_faults(origin):
        # Reading through a small buffer keeps a large row group out of memory.
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        names = list(_frame(file.schema_arrow.empty_table(), file, 0).columns)

    def read(most_rows: int | None) -> Iterator[Any]:
        with _naming_faults(origin):
            if most_rows is None:
                cells = file.metadata.num_rows * len(names)
                check_limit(cells, MAX_TABLE_CELLS, f"{origin}: the number of cells")
                yield _frame(file.read(), file, 0)
                return
            first_row = 0
            for batch in file.iter_batches(most_rows, use_threads=False):
                yield _frame(batch, file, first_row)
                first_row += len(batch)

    return FrameTable(origin, names, read, reading.na)


def _frame(arrow: Any, file: Any, first_row: int) -> Any:
    """An index that pandas stored is a column only if it has a name, and one of its own."""
    frame = arrow.to_pandas(integer_object_nulls=True)
    named = [name for name in frame.index.names if name in arrow.schema.names]
    if named := [name for name in named if name not in frame.columns]:
        return frame.reset_index(named)
    # Of an evenly spaced index, the file holds only the start, the stop and the step.
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *frame.columns):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == file.metadata.num_rows:
                frame.insert(0, index["name"], values[first_row : first_row + len(frame)])
    return frame


@contextmanager
def _naming_faults(origin: str) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, ValueError, KeyError) as error:
        raise TreegenError(f"{origin}: this is not a readable Parquet file: {error}") from None
