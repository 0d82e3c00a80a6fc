"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 and 1,23,456.

Nearly every spelling has one reading. Only the likes of 1,234 and 1.234 need the help of the other
cells of their column. Values come from `float` or from Arrow, which both round correctly.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from treegen.ir.floats import Floats
from treegen.runtime.cells import number_in
from treegen.tables.text_columns import (
    FIRST_CELLS,
    Texts,
    as_floats,
    first_true,
    holds,
    is_among,
    texts_of,
)

_TRIAL_CELLS = 64
_OTHER_MARK = {".": ",", ",": "."}
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+−]?(?:\d*(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
        rf"|(?:[1-9]\d{{0,2}}(?P<group>[{other} \u00a0\u202f'’])\d{{3}}(?:(?P=group)\d{{3}})*"
        rf"{lakhs})(?:[{mark}]\d*)?)"
    )
    for mark, other, lakhs in [(".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", "")]
}
_TO_PLAIN = {
    mark: str.maketrans(mark + "−", ".-", other + " \u00a0\u202f'’")
    for mark, other in _OTHER_MARK.items()
}
_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₱฿]|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|KRW|MXN|NOK|NZD"
    r"|PLN|RUB|SEK|SGD|USD|ZAR|kr\.?|zł|Kč|元|円"
)
_MONEY = re.compile(rf"([-+−]?)({_CURRENCY})\s?([-−]?\d.*)|([-+−]?\d.*?)\s?({_CURRENCY})")


@dataclass(frozen=True)
class Notation:
    """How one column writes its numbers."""

    decimal: str = "."
    unsure_of: str = ""  # the marks that may as well be decimal as group thousands
    strict: bool = False  # the user named the decimal mark, so the other one is not tried

    def read(self, text: str) -> float | None:
        if self.is_unsure_of(text):
            return None
        number = _read(text, self.decimal)
        if number is None and not self.strict:
            return _read(text, _OTHER_MARK[self.decimal])
        return number

    def is_unsure_of(self, text: str) -> bool:
        match = _TWO_READINGS.fullmatch(text)
        return match is not None and match[1] in self.unsure_of


@dataclass
class Evidence:
    """What one column's cells have shown so far of how it writes numbers."""

    usual_mark: str  # where no cell shows one; "" if this kind of file has none
    is_complete: bool  # the column comes whole, not in blocks
    marks: dict[str, str] = field(default_factory=dict)  # each with a cell that shows it
    currencies: set[str] = field(default_factory=set)
    has_percentages: bool = False
    relied_on: tuple[str, float] | None = None  # a cell of two readings, and the one that it got

    def add(self, texts: Iterable[str]) -> Notation:
        doubtful = None
        for text in texts:
            if mark := _decimal_shown_by(text):
                self.marks.setdefault(mark, text)
            elif doubtful is None and _TWO_READINGS.fullmatch(text):
                doubtful = text
        if len(self.marks) == 1:
            notation = Notation(next(iter(self.marks)))
        elif self.usual_mark and not self.marks and not self.currencies:
            notation = Notation(self.usual_mark, unsure_of=_OTHER_MARK[self.usual_mark])
        else:
            notation = Notation(unsure_of=".,")
        if doubtful and not self.relied_on and (number := notation.read(doubtful)) is not None:
            self.relied_on = doubtful, number
        return notation


class PlainNumbers(NamedTuple):
    values: Floats
    texts: Texts
    mark: str  # the decimal mark that they were read by, or "" if no cell has one

    def telling_cells(self, *, both_kinds: bool) -> list[str]:
        """A cell that shows the mark and one that has two readings, as far as there are such."""
        for texts in (self.texts[:FIRST_CELLS], self.texts):
            doubtful = pc.match_substring_regex(texts, f"^{_TWO_READINGS.pattern}$")
            showing = pc.and_not(pc.match_substring(texts, self.mark), doubtful)
            rows = first_true(showing), first_true(doubtful)
            if rows[0] is not None and (rows[1] is not None or not both_kinds):
                break
        return [self.texts[row].as_py() for row in rows if row is not None]


def plain_numbers(column: Texts, missing: Sequence[str]) -> PlainNumbers | None:
    """In bulk, if every cell is missing or a number with no mark but one decimal mark."""
    least: int | None = 0
    if len(column) > FIRST_CELLS:
        # Arrow goes on after a cell that fails, and slowly, so the first cells are tried alone.
        trials = enumerate(_respellings(column[:_TRIAL_CELLS], missing))
        least = next((step for step, (_, _, plain) in trials if as_floats(plain) is not None), None)
    if least is None:
        return None
    for step, (texts, mark, plain) in enumerate(_respellings(column, missing)):
        if step >= least and (values := as_floats(plain)) is not None:
            if np.isnan(values).any() and holds(texts, "("):  # Arrow takes C's nan(1) too
                return None
            return PlainNumbers(values, texts, mark if holds(texts, mark) else "")
    return None


def _respellings(column: Texts, missing: Sequence[str]) -> Iterator[tuple[Texts, str, Texts]]:
    """From the cheapest on: the cells, their decimal mark, and the cells as Arrow reads numbers."""
    yield column, ".", column
    column = pc.utf8_trim_whitespace(column) if holds(column, " ") else column
    column = pc.if_else(is_among(column, missing), texts_of(["nan"])[0], column)
    yield column, ".", column
    if holds(column, ",") and not holds(column, "."):
        yield column, ",", pc.replace_substring(column, ",", ".")


def is_numeral(text: str) -> bool:
    is_plain = text.removeprefix("-").replace(".", "", 1).isdecimal()
    return is_plain or Notation().read(text) is not None


def split_currency(text: str) -> tuple[str, str]:
    """The numeral and the currency of an amount of money; or else the text and ""."""
    if match := _MONEY.fullmatch(text):
        sign, before, numeral, leading, after = match.groups("")
        if is_numeral(amount := sign + numeral + leading):
            return amount, before + after
    return text, ""


def _decimal_shown_by(text: str) -> str | None:
    if "." not in text and "," not in text:
        return None
    possible = [mark for mark in ".," if _read(text, mark) is not None]
    return possible[0] if len(possible) == 1 else None


def _read(text: str, decimal: str) -> float | None:
    if _SPELLINGS[decimal].fullmatch(text):
        with suppress(ValueError):
            return float(text.translate(_TO_PLAIN[decimal]))
    return number_in(text) if text.lstrip("+-").isalpha() else None  # inf and nan
