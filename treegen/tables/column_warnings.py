"""Columns that could be learnt from, but should not be as they are."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import numpy as np

from treegen.errors import TreegenError
from treegen.runtime.messages import counted, flag, shown, warn
from treegen.tables.categories import Categories
from treegen.tables.frames import Numbers
from treegen.tables.numerals import is_numeral, split_currency
from treegen.tables.sources import Cells
from treegen.tables.text_cells import FEW_LEVELS, TextCells

_ENOUGH_ROWS = 10  # in fewer, any column may have no repeats
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:(?:19|20)\d\d[-/][01]\d|\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T,]+\d\d?:.*)?",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[ap]\.?m\.?)?", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"\d+[^\W\d]+")  # 1st, 7A, 4G
# One number with a sign or a unit beside it: $5, 12%, 3 kg, (7.5), 7.5-
_AMOUNT = re.compile(r"[^\w<>=≤≥]{0,3}\d[\d.,．]*(?:[^\w+]{0,2}|\W?[^\W\d]{1,4}\.?)")
_NAME_OF_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])id|^index|^unnamed: 0)$|[a-z]I[dD]$|[编序]号$")


def are_identifiers(cells: Cells, column: Numbers | Categories) -> bool:
    """Text in which hardly a value repeats, or such whole numbers under a name like `id`."""
    if isinstance(column, Categories):
        filled, distinct = int((column.codes >= 0).sum()), len(column.labels)
        return not column.declared and filled >= _ENOUGH_ROWS and distinct >= 0.9 * filled
    if len(column) < _ENOUGH_ROWS or not _NAME_OF_IDENTIFIER.search(cells.name):
        return False
    is_whole = np.array_equal(np.trunc(column), column, equal_nan=True)
    return is_whole and len(np.unique(column)) >= 0.9 * len(column)


def are_levels(column: Numbers | Categories) -> bool:
    """Values that repeat, such as 16 GB and 32 GB, serve as categories. Measurements do not."""
    return isinstance(column, Categories) and 2 * len(column.labels) <= (column.codes >= 0).sum()


def refuse_amounts(cells: Cells, column: Numbers | Categories, remedy: str) -> None:
    """As categories they would lose their order."""
    if not isinstance(column, Categories) or column.declared or len(column.labels) <= FEW_LEVELS:
        return
    if _mostly(column, lambda text: _is_amount(text) and not _NUMBERED_NAME.fullmatch(text)):
        row = int(np.argmax(column.codes >= 0))
        raise TreegenError(
            f"{cells.place(row)}: column {shown(cells.name)} holds numbers with a sign or unit, "
            f"such as {shown(cells.text(row))}. Write plain numbers, or pass {remedy}."
        )


def warn_of_feature(cells: Cells, column: Numbers | Categories) -> None:
    """For a column whose type the user left open."""
    ignore = flag("ignore", cells.name)
    if not isinstance(column, Categories):
        if _counts_the_rows(cells, column):
            warn(
                f"{cells.place(0)}: column {shown(cells.name)} looks like identifiers, which say "
                f"nothing about new rows. Pass {ignore} to leave it out."
            )
    elif not column.declared and (kind := _unfit_kind(column)):
        row = int(np.argmax(column.codes >= 0))
        remedy = "Write plain numbers, or pass" if kind.startswith("numbers") else "Pass"
        warn(
            f"{cells.place(row)}: column {shown(cells.name)} looks like {kind}, such as "
            f"{shown(cells.text(row))}, and each becomes a category. {remedy} {ignore} to leave "
            f"it out, or {flag('categorical', cells.name)} to confirm it."
        )


def warn_of_spellings(cells: Cells, column: Categories) -> None:
    """Categories that are nearly the same may be real, so they stay apart."""
    pairs = [] if column.declared else list(_near_duplicates(column))
    if pairs:
        counts = column.counts
        rare, usual = sorted(pairs[0], key=counts.__getitem__)
        more = f" (and {counted(len(pairs) - 1, 'more such pair')})" if len(pairs) > 1 else ""
        warn(
            f"{cells.place(column.first_row_of(rare))}: {shown(column.labels[rare])} and "
            f"{shown(column.labels[usual])} in column {shown(cells.name)} differ only in case, "
            f"spacing or a final period, and are kept apart{more}"
        )


def _near_duplicates(column: Categories) -> Iterator[tuple[int, int]]:
    first: dict[str, int] = {}
    for position, label in enumerate(column.labels):
        words = unicodedata.normalize("NFKC", str(label)).casefold().split()
        earlier = first.setdefault(" ".join(words).removesuffix("."), position)
        if earlier != position:
            yield earlier, position


def _unfit_kind(column: Categories) -> str | None:
    if _mostly(column, _DATE.fullmatch):
        return "dates"
    if len(column.labels) > FEW_LEVELS and _mostly(column, _TIME.fullmatch):
        return "times"
    if len(column.labels) > FEW_LEVELS and _mostly(column, _is_amount):
        return "numbers with a sign or unit"
    filled = int((column.codes >= 0).sum())
    return "identifiers" if filled >= 100 and 2 * len(column.labels) >= filled else None


def _mostly(column: Categories, test: Callable[[str], object]) -> bool:
    sample = column.labels[:: 1 + len(column.labels) // 100]
    return 2 * sum(bool(test(str(label))) for label in sample) > len(sample)


def _is_amount(text: str) -> bool:
    return bool(split_currency(text)[1] or _AMOUNT.fullmatch(text)) and not is_numeral(text)


def _counts_the_rows(cells: Cells, numbers: Numbers) -> bool:
    """It may as well be a year or a time, so it is not left out."""
    is_first = isinstance(cells, TextCells) and cells.position == 0
    is_long = len(numbers) >= _ENOUGH_ROWS
    if not (is_first and is_long and float(numbers[0]).is_integer()):
        return False
    return np.array_equal(numbers[:-1] + 1, numbers[1:])
