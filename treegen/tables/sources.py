"""Opening a table of any kind."""

import bz2
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

from treegen.errors import TreegenError
from treegen.files import naming_the_file
from treegen.tables.delimited import DelimitedText
from treegen.tables.frames import FrameCells, FrameTable, as_frame
from treegen.tables.lines import Lines
from treegen.tables.options import Reading
from treegen.tables.text_cells import TextCells
from treegen.tables.text_table import TextTable

Table = TextTable | FrameTable
Cells = TextCells | FrameCells
Block = Callable[[int], Cells]  # from a column's position to its cells

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_READ = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".json", ".jsonl", ".feather", ".tree"}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


@contextmanager
def open_table(
    source: Any, reading: Reading, expected: Collection[str] = (), n_features: int = 0
) -> Iterator[Table]:
    """A path, "-" or a frame. A model of `n_features` will look for the `expected` names."""
    if not is_path(source):
        reading.allow_only(["na"], "a frame")
        frame = as_frame(source)
        yield FrameTable("the frame", frame.columns, lambda _: iter([frame]), reading.na)
        return
    path = Path(source)
    from_stdin = os.fspath(source) == "-"
    if from_stdin and sys.stdin is None:
        raise TreegenError("<stdin>: standard input is closed")
    origin = "<stdin>" if from_stdin else os.fspath(source)
    unpack = _UNPACKERS.get(path.suffix.lower())
    suffix = (path.with_suffix("") if unpack else path).suffix.lower()
    if suffix in _NOT_READ:
        raise TreegenError(
            f"{origin}: a table cannot be read from a {suffix} file. "
            "The formats are CSV and its kin, .xlsx, .parquet and .arff."
        )
    if suffix in (".parquet", ".pq") and path.is_dir():
        raise TreegenError(
            f"{origin}: this is a folder of Parquet files. Name one of them, or in Python pass "
            "the frame that pandas.read_parquet makes of the folder."
        )
    try:
        with (
            naming_the_file(origin),
            nullcontext(sys.stdin.buffer) if from_stdin else (unpack or open)(path, "rb") as stream,
        ):
            yield _table_in(stream, suffix, origin, reading, expected, n_features)
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise TreegenError(f"{origin}: the file is damaged: {error}") from None
    except MemoryError:
        raise TreegenError(f"{origin}: the table does not fit in memory") from None


def _table_in(
    stream: BinaryIO,
    suffix: str,
    origin: str,
    reading: Reading,
    expected: Collection[str],
    n_features: int,
) -> Table:
    if suffix in (".xlsx", ".xlsm"):
        reading.allow_only(["header", "skip_rows", "decimal", "na", "sheet"], "a workbook")
        _require("openpyxl", "openpyxl", origin)
        from treegen.tables.workbook import sheet_records

        return TextTable(
            sheet_records(stream, origin, reading), origin, reading, expected, n_features
        )
    if suffix in (".parquet", ".pq"):
        reading.allow_only(["na"], "a Parquet file")
        from treegen.tables.parquet import parquet_table

        return parquet_table(stream, origin, reading)
    lines = Lines(stream, origin, reading.encoding)
    if suffix == ".arff":
        reading.allow_only(["na", "encoding"], "an ARFF file")
        _require("arff", "liac-arff", origin)
        from treegen.tables.weka import arff_table

        return arff_table(lines, origin, reading)
    if reading.sheet is not None:
        raise TreegenError(f"--sheet applies to an .xlsx workbook, which {origin} is not")
    return TextTable(DelimitedText(lines, reading, expected), origin, reading, expected, n_features)


def _require(module: str, package: str, origin: str) -> None:
    if find_spec(module) is None:
        raise TreegenError(f"{origin}: reading this needs: pip install {package}")
