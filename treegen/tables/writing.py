"""Predictions -> CSV, Excel or Parquet, a block at a time. Users' text stays text in each."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from treegen.errors import TreegenError
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats
from treegen.limits import MAX_SHEET_CELL, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS, check_limit
from treegen.lower.notation import bare_text, prediction_names, visible
from treegen.overwriting import replace_by_writing
from treegen.runtime.messages import shown, warn

# A spreadsheet runs what starts with one of = @ + -. After a sign, though, a number, a telephone
# number or plain words can name no cell and call no function, so they stay as they are.
_HARMLESS = r"[0-9.,]+[eE][-+]?[0-9]+|[0-9.,() -]*|[A-Za-z ]+"
_FORMULA = re.compile(rf"[\t\r]|\s*(?:[=@]|[-+](?!(?:{_HARMLESS})\Z))")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# What XML cannot keep, and the start of what Excel would take for the escape of such a character.
_ESCAPED_IN_A_SHEET = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_DIGITS = 15
_MARK = b"Predicted by treegen"


class Column(NamedTuple):
    name: str
    kind: type  # of its values: str, float, int or bool
    values: Sequence[Any]


Block = Sequence[Column]


def prediction_columns(model: Model, raw: Floats, *, proba: bool) -> list[Column]:
    """The prediction, and then each class's probability if wanted."""
    columns = []
    names = prediction_names(model)
    if model.classes is not None:
        labels = evaluate.predictions(model, raw).tolist()
        columns.append(Column(names[0], type(model.classes[0]), labels))
        names = names[1:] if proba else []
    if names:
        outputs = evaluate.outputs(model, raw).T.tolist()
        columns += [Column(name, float, each) for name, each in zip(names, outputs, strict=True)]
    return columns


def csv_pieces(blocks: Iterable[Block], *, for_terminal: bool = False) -> Iterator[bytes]:
    """UTF-8. The header waits for the first rows, so that a refused table prints nothing."""
    spell = _visible_cell if for_terminal else _cell
    spellings: dict[type, Callable[[Any], str]] = {str: spell, bool: bare_text}
    for number, block in enumerate(blocks):
        header = [] if number else [",".join(spell(column.name) for column in block)]
        cells = (_spelt(column, spellings.get(column.kind, repr)) for column in block)
        yield "\n".join([*header, *map(",".join, zip(*cells, strict=True)), ""]).encode()


def _spelt(column: Column, spell: Callable[[Any], str]) -> Iterator[str]:
    if column.kind is not float:  # labels repeat
        spell = {value: spell(value) for value in set(column.values)}.__getitem__
    return map(spell, column.values)


def _cell(text: str) -> str:
    """CSV has no types, so only an apostrophe can keep a spreadsheet from running a text."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _visible_cell(text: str) -> str:
    return _cell(visible(text))


def _write_csv(path: Path, blocks: Iterable[Block]) -> None:
    with path.open("wb") as file:
        file.writelines(csv_pieces(_warning_of_formulas(blocks)))


def _warning_of_formulas(blocks: Iterable[Block]) -> Iterator[Block]:
    first = None
    for block in blocks:
        texts = (text for each in block if each.kind is str for text in dict.fromkeys(each.values))
        first = first or next(filter(_FORMULA.match, texts), None)
        yield block
    if first:
        warn(
            f"a spreadsheet would run text such as {shown(first)}, so in CSV it gains a leading "
            "apostrophe. Write .xlsx or .parquet to keep it as it is"
        )


def _write_parquet(path: Path, blocks: Iterable[Block]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
    with ExitStack() as closing:
        writer = None
        for block in blocks:
            if writer is None:
                names = [column.name for column in block]
                if twice := [name for name in names if names.count(name) > 1]:
                    raise TreegenError(f"a Parquet file cannot have two columns named {twice[0]!r}")
                fields = [(column.name, types[column.kind]) for column in block]
                schema = pa.schema(fields, {b"comment": _MARK})
                writer = closing.enter_context(pq.ParquetWriter(path, schema))
            writer.write_table(pa.table([column.values for column in block], schema=schema))


def _write_workbook(path: Path, blocks: Iterable[Block]) -> None:
    try:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell
    except ImportError:
        raise TreegenError("writing an Excel file needs openpyxl: pip install openpyxl") from None

    def cell_of(value: Any) -> Any:
        if isinstance(value, bool) or value == "":
            return None if value == "" else value
        # openpyxl would take "=1" for a formula, and keep only 16 digits of a number.
        cell = WriteOnlyCell(sheet, _sheet_text(value))
        if _is_sheet_number(value):
            cell.data_type = "n"
        else:
            cell.data_type, cell.number_format = "s", "@"
        return cell

    book = Workbook(write_only=True)
    sheet, n_rows = book.create_sheet("predictions"), 1
    try:
        for number, block in enumerate(blocks):
            n_rows += len(block[0].values)
            check_limit(n_rows, MAX_SHEET_ROWS, "the rows of an Excel sheet")
            check_limit(len(block), MAX_SHEET_COLUMNS, "the columns of an Excel sheet")
            header = [] if number else [[column.name for column in block]]
            for row in (*header, *zip(*(column.values for column in block), strict=True)):
                sheet.append([cell_of(value) for value in row])
    finally:
        sheet.close()
    book.save(path)
    with ZipFile(path, "a") as archive:
        archive.comment = _MARK


def _is_sheet_number(value: str | float) -> bool:
    if isinstance(value, int):
        return bool(abs(value) < 10**_SHEET_DIGITS)
    return isinstance(value, float) and math.isfinite(value)


def _sheet_text(value: str | float) -> str:
    text = _ESCAPED_IN_A_SHEET.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    check_limit(len(text), MAX_SHEET_CELL, "the characters in an Excel cell")
    return text


# By suffix: the writer, and a pattern that is found in what it writes.
_FORMATS = {
    ".csv": (_write_csv, rb"\Aprediction[,\r\n]"),
    ".xlsx": (_write_workbook, _MARK),
    ".parquet": (_write_parquet, _MARK),
}


def write_table(
    path: Path, blocks: Iterable[Block], inputs: Sequence[Path], *, force: bool
) -> Path | None:
    """The whole file or nothing. Returns where the old file was kept, if it needed a copy."""
    if path.suffix.lower() not in _FORMATS:
        raise TreegenError(f"{path}: predictions are written as {', '.join(_FORMATS)}")
    write, signature = _FORMATS[path.suffix.lower()]
    return replace_by_writing(
        path, lambda draft: write(draft, blocks), signature, inputs, force=force
    )
