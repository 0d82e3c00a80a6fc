"""Whether a row resembles the rows below it, as data does and a header does not."""

from collections.abc import Collection, Sequence

from treegen.tables.numerals import is_numeral

Rows = Sequence[Sequence[str]]

_ENOUGH_CELLS = 6  # to tell whether a column repeats itself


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
