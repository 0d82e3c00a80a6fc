"""Excel workbooks, through openpyxl -> records with the text that each cell stands for."""

import datetime
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO
from zipfile import ZipFile

import openpyxl

from treegen.errors import TreegenError
from treegen.limits import MAX_WORKBOOK_EXPANSION, check_limit
from treegen.tables.layout import Record
from treegen.tables.messages import listed, shown, warn
from treegen.tables.options import Reading


def sheet_records(stream: BinaryIO, origin: str, reading: Reading) -> Iterator[Record]:
    most = MAX_WORKBOOK_EXPANSION * max(stream.seek(0, os.SEEK_END), 100_000)
    with _naming_faults(origin):
        unpacked = sum(part.file_size for part in ZipFile(stream).infolist())
        check_limit(unpacked, most, f"{origin}: the unpacked size, for a file this small")
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        size = widest = 0
        rows = enumerate(_rows(_chosen_sheet(book, origin, reading.sheet)), 1)
        for number, row in islice(rows, reading.skip_rows, None):
            cells = [_text(value) for value in row]
            widest = max(widest, len(cells))
            size += widest + sum(map(len, cells)) if cells else 1
            check_limit(size, most, f"{origin}:{number}: the sheet's text, for a file this small")
            if any(cells):
                yield number, cells


def _chosen_sheet(book: Any, origin: str, wanted: str | int | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets.values(), 1)}
        if (sheet := (by_number | sheets).get(str(wanted))) is None:
            raise TreegenError(
                f"{origin}: there is no sheet {shown(wanted)}. The sheets are {listed([*sheets])}."
            )
        return sheet
    tables = [title for title, sheet in sheets.items() if _shows_a_table(sheet)] or [*sheets][:1]
    if len(tables) > 1:
        warn(f"{origin}: read the first of the sheets {listed(tables)}. Choose with --sheet.")
    return sheets[tables[0]]


def _shows_a_table(sheet: Any) -> bool:
    wide_rows = sum(len(row) - row.count(None) > 1 for row in islice(_rows(sheet), 60))
    return bool(sheet.sheet_state == "visible" and wide_rows > 1)


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    yield from sheet.iter_rows(values_only=True)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # Beside text with decimal commas, 1.234 would pass for a number in the thousands.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


@contextmanager
def _naming_faults(origin: str) -> Iterator[None]:
    try:
        yield
    except (TreegenError, MemoryError, Warning):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise TreegenError(f"{origin}: this is not a readable .xlsx workbook: {error}") from None
