"""Excel workbooks, through openpyxl -> records with the text that each cell stands for."""

import datetime
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO
from zipfile import ZipFile

import openpyxl
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.xml.constants import SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from treegen.errors import TreegenError
from treegen.limits import MAX_WORKBOOK_EXPANSION, check_limit
from treegen.runtime.messages import listed, shown, warn
from treegen.tables.layout import NO_VALUE, Record
from treegen.tables.options import Reading

_ROW, _FORMULA, _VALUE, _MERGE = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v", "mergeCell")
)

Range = tuple[int, int, int, int]  # the first column and row, and the last; they count from 1


def sheet_records(stream: BinaryIO, origin: str, reading: Reading) -> Iterator[Record]:
    most = MAX_WORKBOOK_EXPANSION * max(stream.seek(0, os.SEEK_END), 100_000)
    with _naming_faults(origin):
        unpacked = sum(part.file_size for part in ZipFile(stream).infolist())
        check_limit(unpacked, most, f"{origin}: the unpacked size, for a file this small")
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        size = widest = 0
        rows = _texts(_chosen_sheet(book, origin, reading.sheet), reading.decimal or ".")
        for number, cells in islice(enumerate(rows, 1), reading.skip_rows, None):
            widest = max(widest, len(cells))
            size += widest + sum(map(len, cells)) if cells else 1
            check_limit(size, most, f"{origin}:{number}: the sheet's text, for a file this small")
            yield number, cells if any(cells) else []


def _texts(sheet: Any, decimal: str) -> Iterator[list[str]]:
    """Each row's cells. A merged range gives its value to all of them, unless it is a title."""
    unsaved, merged = _unsaved_formulas_and_merged_ranges(sheet)
    spreading: list[tuple[Range, str]] = []
    is_below_header = False
    for number, row in enumerate(_rows(sheet), 1):
        cells = [_text(value, decimal) for value in row]
        for column in unsaved.get(number, ()):
            cells[column - 1] = NO_VALUE
        filled = len(cells) - cells.count("")
        spreading = [(span, text) for span, text in spreading if span[3] >= number]
        spreading += [
            (span, cells[span[0] - 1]) for span in merged.get(number, ()) if span[0] <= len(cells)
        ]
        for (left, top, right, _), text in spreading:
            if filled > (top == number):  # the row has something else
                last = right if is_below_header else left
                cells += [""] * (last - len(cells))
                cells[left - 1 : last] = [text] * (last - left + 1)
        is_below_header |= filled > 1
        yield cells


def _unsaved_formulas_and_merged_ranges(
    sheet: Any,
) -> tuple[dict[int, list[int]], dict[int, list[Range]]]:
    """Both by row. openpyxl reports neither while it streams a sheet's values."""
    unsaved, merged = defaultdict(list), defaultdict(list)
    number = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == _MERGE:
                span = range_boundaries(element.get("ref"))
                merged[span[1]].append(span)
            elif element.tag == _ROW:
                number = int(float(element.get("r", number + 1)))
                for position, cell in enumerate(element, 1):
                    if cell.find(_FORMULA) is not None and not _has_value(cell):
                        name = cell.get("r")
                        unsaved[number].append(coordinate_to_tuple(name)[1] if name else position)
                element.clear()
    return unsaved, merged


def _has_value(cell: Any) -> bool:
    """A formula's text may well be empty."""
    return bool(cell.findtext(_VALUE)) or cell.get("t") in ("str", "inlineStr")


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


def _text(value: Any, decimal: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # As text, 1.234 could pass for a number in the thousands.
        text += "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else ""
        return text.replace(".", decimal)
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
