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
        names = list(_frame(file.schema_arrow.empty_table()).columns)

    def read(most_rows: int | None) -> Iterator[Any]:
        with _naming_faults(origin):
            if most_rows is None:
                cells = file.metadata.num_rows * len(names)
                check_limit(cells, MAX_TABLE_CELLS, f"{origin}: the number of cells")
                yield _frame(file.read())
            else:
                yield from map(_frame, file.iter_batches(most_rows, use_threads=False))

    return FrameTable(origin, names, read, reading.na)


def _frame(arrow: Any) -> Any:
    """An index that pandas stored is a column only if it has a name."""
    frame = arrow.to_pandas(integer_object_nulls=True)
    named = [name for name in frame.index.names if name in arrow.schema.names]
    return frame.reset_index(named) if named else frame


@contextmanager
def _naming_faults(origin: str) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, ValueError, KeyError) as error:
        raise TreegenError(f"{origin}: this is not a readable Parquet file: {error}") from None
