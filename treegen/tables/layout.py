"""Where the table stands in a file or a sheet, judged by its first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from treegen.errors import TreegenError
from treegen.runtime.cells import tidy
from treegen.runtime.columns import loosely, name_by_position
from treegen.runtime.messages import counted, listed, shown, warn
from treegen.tables.header import Header
from treegen.tables.numerals import is_numeral
from treegen.tables.options import Reading

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells
NO_VALUE = "\0"  # the cell of a formula that a workbook has no value for; no other holds a NUL

_MOST_TITLE_ROWS = 50
_JUDGED_ROWS = 100
# What pandas makes of an empty name, when it reads a file and writes it again.
_NO_NAME = re.compile(r"Unnamed: [\d.]+")

Rows = Sequence[Sequence[str]]

_ENOUGH_CELLS = 6  # to tell whether a column repeats itself


def find_header(
    head: Sequence[Record],
    origin: str,
    reading: Reading,
    expected: Collection[str],
    n_features: int,
    separator: str | None,
) -> tuple[Header, int]:
    """The header, and the line after which the data starts."""
    records = [
        (line, [tidy(cell) for cell in cells])
        for line, cells in head[: _MOST_TITLE_ROWS + _JUDGED_ROWS]
    ]
    records = [record for record in records if any(record[1])]
    if not records:
        raise TreegenError(f"{origin}: the table is empty")
    if reading.header is False:
        return _without_header(records, origin, reading, n_features)
    if separator in (" ", "\t"):
        records = _with_commented_header(records, expected, reading.missing)
    rows = [cells for _, cells in records]
    start = 0 if reading.skip_rows is not None else _count_titles(records, reading.missing)
    known = next(
        (at for at in (start, *range(len(rows))) if names_them_all(rows[at], expected)), None
    )
    start = start if known is None else known
    (line, names), body = records[start], rows[start + 1 :]
    if separator in (" ", "\t") and _lacks_name_of_row_numbers(names, body):
        names = ["", *names]
    if known is None and not reading.header:
        _check_is_header(records[: start + 2], names, body, origin, reading.missing)
    names = ["" if _NO_NAME.fullmatch(name) and name not in expected else name for name in names]
    width = max(_filled_width(names), min(len(names), _usual_filled_width(body)))
    return _header(f"{origin}:{line}", names[:width]), line


def names_them_all(row: Sequence[str], expected: Collection[str]) -> bool:
    if not 0 < len(expected) <= len(row):
        return False
    return set(map(loosely, expected)) <= set(map(loosely, row))


def ragged(origin: str, record: Record, width: int) -> TreegenError:
    line, cells = record
    advice = (
        "A cell that holds the separator needs quotes"
        if len(cells) > width
        else "A missing value still needs its cell"
    )
    return TreegenError(
        f"{origin}:{line}: this row has {counted(len(cells), 'cell')}, but the table has "
        f"{counted(width, 'column')}: {listed(cells)}. {advice}. If the table was misread, "
        "name its --separator, or the lines above its header with --skip-rows."
    )


def formula_without_value(place: str) -> TreegenError:
    return TreegenError(
        f"{place}: this formula was saved without its value. Open the workbook in a spreadsheet "
        "program, and save it again."
    )


def _header(place: str, names: Sequence[str]) -> Header:
    if NO_VALUE in names:
        raise formula_without_value(f"{place}:{names.index(NO_VALUE) + 1}")
    unnamed = {position for position, name in enumerate(names) if not name}
    taken = set(names)
    spelt = list(names)
    for position in unnamed:
        spelt[position] = name_by_position(position)
        while spelt[position] in taken:
            spelt[position] += "_"
    return Header(place, tuple(spelt), frozenset(unnamed))


def _without_header(
    records: Sequence[Record], origin: str, reading: Reading, least_width: int
) -> tuple[Header, int]:
    rows = [cells for _, cells in records]
    length = _commonest([len(row) for row in rows])
    width = max(*(_filled_width(row[:length]) for row in rows), min(length, least_width))
    titles = 0
    while reading.skip_rows is None and _is_comment(rows[titles], length):
        titles += 1
    if titles:
        warn(f"{origin}:{records[0][0]}: skipped {shown(rows[0][0])} as a title")
    return _header(origin, [""] * width), records[titles - 1][0] if titles else 0


def _is_comment(row: Sequence[str], length: int) -> bool:
    lone_text = len(row) == 1 and not is_numeral(row[0])
    return len(row) != length and (lone_text or row[0].startswith("#"))


def _count_titles(records: Sequence[Record], missing: Collection[str]) -> int:
    """The leading rows that are sparse, are comments, or stand apart from a header below."""
    lines, rows = zip(*records, strict=True)
    later = rows[min(len(rows) // 2, _MOST_TITLE_ROWS) :]
    length = _commonest([len(row) for row in later])
    filled = _commonest([sum(map(bool, row)) for row in later])
    for at, row in enumerate(rows[: min(len(rows) - 1, _MOST_TITLE_ROWS)]):
        sparse = 2 * sum(map(bool, row)) <= filled and not (filled == len(row) == 2 and row[1])
        if sparse or _is_comment(row, length):
            continue
        below, body = rows[at + 1], rows[at + 2 :]
        if len(row) != length and names_numbers(below, body):
            continue
        set_off = bool(body) and lines[at + 1] - lines[at] > lines[at + 2] - lines[at + 1]
        if not ((len(row) != length or set_off) and looks_like_names(below, body, missing)):
            return at
    return 0


def _with_commented_header(
    records: list[Record], expected: Collection[str], missing: Collection[str]
) -> list[Record]:
    """numpy and gnuplot name the columns in the last comment above the data: `# a b y`."""
    rows = [cells for _, cells in records]
    data = next((at for at, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if not data or rows[data - 1][0] != "#" or len(rows[data - 1]) != len(rows[data]) + 1:
        return records
    line, (_, *names) = records[data - 1]
    is_header = (
        names_them_all(names, expected)
        or all(map(is_numeral, rows[data]))
        or looks_like_data(rows[data], rows[data + 1 :], missing)
    )
    return [(line, names), *records[data:]] if is_header else records


def _lacks_name_of_row_numbers(names: Sequence[str], body: Rows) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    return (
        len(body) > 2
        and loosely(names[0]) not in ("id", "no", "row", "index")
        and all(
            len(row) == len(names) + 1 and row[0] == str(number) and row[-1]
            for number, row in enumerate(body, 1)
        )
    )


def _check_is_header(
    top: Sequence[Record], names: Sequence[str], body: Rows, origin: str, missing: Collection[str]
) -> None:
    """`top` are the titles, the supposed header and the row after it."""
    if not body:
        return
    others = [row for row in body if row != names]
    if looks_like_data(names, others, missing):
        if len(top) > 2 and 1 < len(top[-3][1]) != len(names):
            raise ragged(origin, top[-2], len(top[-3][1]))
        doubt = (
            f"{origin}:{top[-2][0]}: the first row looks like data, not names: {listed(names)}. "
            "Pass --no-header if it is data, or --header if these are the columns' names."
        )
        if not ends_in_a_name(names, others, missing):
            raise TreegenError(doubt)
        warn(doubt)
    elif len(names) > 2 and looks_like_names(body[0], body[1:], missing):
        raise TreegenError(
            f"{origin}:{top[-1][0]}: this row looks like a second header: {listed(body[0])}. "
            f"Pass --skip-rows {top[-1][0] - 1} if it is the real one, or --header if it is data. "
            "Remove it if it holds units or notes."
        )


def _filled_width(row: Sequence[str]) -> int:
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell), 0)


def _usual_filled_width(rows: Rows) -> int:
    return _commonest([_filled_width(row) for row in rows] or [0])


def _commonest(counts: Sequence[int]) -> int:
    """The larger, of several as common."""
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]


def looks_like_data(row: Sequence[str], body: Rows, missing: Collection[str]) -> bool:
    """It has numbers above numbers, or words that come again in their columns."""
    above_numbers, recurs = [], []
    for cell, column in _cells_with_columns(row, body, missing):
        if _mostly_numbers(column):
            above_numbers.append(cell)
        elif cell in column or _repeats(column) or len(column) < _ENOUGH_CELLS:
            recurs.append(cell in column)
    if not above_numbers:
        return 2 * sum(recurs) > len(recurs) or sum(recurs) > 1
    numerals = list(filter(is_numeral, above_numbers))
    if not numerals or _counts_columns(numerals, body):
        return False
    return 2 * len(numerals) > len(above_numbers) or 2 * sum(recurs) > len(recurs)


def looks_like_names(row: Sequence[str], body: Rows, missing: Collection[str]) -> bool:
    pairs = _cells_with_columns(row, body, missing)
    return len(pairs) > max(1, len(row) / 2) and all(
        _stands_out(cell, column) for cell, column in pairs
    )


def ends_in_a_name(row: Sequence[str], body: Rows, missing: Collection[str]) -> bool:
    return any(_stands_out(*pair) for pair in _cells_with_columns(row, body, missing)[-1:])


def names_numbers(row: Sequence[str], body: Rows) -> bool:
    """It has a word above every column of numbers, and there is such a column."""
    pairs = _cells_with_columns(row, body, ("", "NA"))
    cells = [cell for cell, column in pairs if _mostly_numbers(column)]
    return bool(cells) and all(cell[0].isalpha() for cell in cells)


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    regular = _mostly_numbers(column) or _repeats(column)
    return regular and not is_numeral(cell) and cell not in column


def _counts_columns(names: Sequence[str], body: Rows) -> bool:
    """pandas' default names 0, 1, 2, ..., where they can hardly be a row of codes."""
    has_fractions = any("." in cell and is_numeral(cell) for cell in body[0])
    counts = all(name == str(number) for number, name in enumerate(names))
    return counts and len(names) >= (3 if has_fractions else 8)


def _cells_with_columns(
    row: Sequence[str], body: Rows, missing: Collection[str]
) -> list[tuple[str, list[str]]]:
    """Each cell with the cells below it. What is missing says nothing, and is left out."""
    columns = zip(*(each for each in body if len(each) >= len(row)), strict=False)
    pairs = [
        (cell, [below for below in column if below not in missing])
        for cell, column in zip(row, columns, strict=False)
    ]
    return [(cell, column) for cell, column in pairs if column and cell not in missing]


def _repeats(column: Sequence[str]) -> bool:
    return len(column) >= max(_ENOUGH_CELLS, 3 * len(set(column)))


def _mostly_numbers(column: Sequence[str]) -> bool:
    sample = column[:20]
    return 2 * sum(map(is_numeral, sample)) > len(sample)
