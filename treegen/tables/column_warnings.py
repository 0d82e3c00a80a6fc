"""Warnings about columns that can be learnt from, but probably should not be as they are."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from treegen.tables.categories import Categories
from treegen.tables.frames import Numbers
from treegen.tables.messages import counted, flag, shown, warn
from treegen.tables.numerals import is_numeral
from treegen.tables.sources import Cells
from treegen.tables.text_cells import TextCells

_ENOUGH_ROWS = 10  # in fewer, any column may have no repeats
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:(?:19|20)\d\d[-/][01]\d|\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T,]+\d\d?:.*)?",
    re.IGNORECASE,
)
# One number with a sign or a unit beside it: $5, 12%, 3 kg, (7.5), 7.5-
_AMOUNT = re.compile(r"[^\w<>=≤≥]{0,3}\d[\d.,．]*(?:[^\w+]{0,2}|\W?[^\W\d]{1,4}\.?)")
_NAME_OF_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])id|^index|^unnamed: 0)$|[a-z]I[dD]$|[编序]号$")


def warn_of_feature(cells: Cells, column: Numbers | Categories) -> None:
    """For a column whose type the user left open."""
    ignore = flag("ignore", cells.name)
    if not isinstance(column, Categories):
        if _are_serial_numbers(cells, column):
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
    labels = column.labels
    sample = [str(label) for label in labels[:: 1 + len(labels) // 100]]
    if 2 * sum(_DATE.fullmatch(text) is not None for text in sample) > len(sample):
        return "dates"
    amounts = sum(bool(_AMOUNT.fullmatch(text)) and not is_numeral(text) for text in sample)
    if len(labels) > 5 and 2 * amounts > len(sample):
        return "numbers with a sign or unit"
    filled = int((column.codes >= 0).sum())
    if filled >= _ENOUGH_ROWS and len(labels) >= (0.9 if filled < 100 else 0.5) * filled:
        return "identifiers"
    return None


def _are_serial_numbers(cells: Cells, numbers: Numbers) -> bool:
    if len(numbers) < _ENOUGH_ROWS:
        return False
    if _NAME_OF_IDENTIFIER.search(cells.name):
        return len(np.unique(numbers)) >= 0.9 * len(numbers)
    is_first = isinstance(cells, TextCells) and cells.position == 0
    return is_first and np.array_equal(numbers[:-1] + 1, numbers[1:])
