"""The one place where a cell becomes a value: a number, a category's code, or NaN for missing.

Generated row readers follow the same rules, and tests/support/cells.py holds them all to it.
"""

import datetime
import math
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.runtime.messages import counted, shown, warn

TRUTH = {"false": 0.0, "true": 1.0}

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?(?:\.0+)?", re.ASCII)


class CellReader:
    """Reads the cells of one feature. `na` has the cells that marked missing ones in training."""

    def __init__(self, feature: Feature, na: Collection[str] = ()) -> None:
        self.feature, self._kind, self._na = feature, feature.kind, na
        self.missing_numbers = [number for number in map(number_in, na) if number is not None]

    def read(self, cell: Any, *, by_name: bool) -> float:
        """In a row that is not `by_name`, a number may be a text category's position."""
        if self._na and self._marks_missing(cell):
            return math.nan
        if type(cell) is float and self._kind != "text":
            return cell
        if isinstance(cell, str):
            return self.read_text(cell)
        if isinstance(cell, bool | np.bool_):
            return self._read_truth(bool(cell)) if self._kind == "text" else float(cell)
        if is_number(cell):
            return self._read_number(cell, by_name) if self._kind == "text" else _as_float(cell)
        if _is_missing(cell):
            return math.nan
        if self._kind == "text" and is_named_by_its_text(cell):
            return self.read_text(str(cell))
        raise self._error(f"{shown(cell)} is neither a number nor text")

    def read_text(self, text: str) -> float:
        if self._kind == "text" and (position := self.position_of_text(text)) is not None:
            return position
        if not (text := text.strip()):
            return math.nan
        if self._kind == "text":
            return UNSEEN_CODE
        if (number := number_in(text)) is not None:
            return number
        if self._kind == "integer":
            raise self._error(f"{shown(text)} is not a number, and the categories are integers")
        if self._kind == "number" and text.lower() not in TRUTH:
            raise self._error(f"{shown(text)} is not a number")
        return TRUTH.get(text.lower(), UNSEEN_CODE)

    def position_of_text(self, text: str) -> int | None:
        """The text category that is written so, or else the only one that differs just in form."""
        if (position := self.feature.position_of.get(text)) is not None:
            return position
        if not (clean := tidy(text)):
            return None
        found = self._by_tidy_text.get(clean) or self._by_plain_text.get(_plain(clean), [])
        return found[0] if len(found) == 1 else None

    def is_unseen(self, code: float) -> bool:
        return code == code and bool(self._codes) and code not in self._codes

    def _marks_missing(self, cell: Any) -> bool:
        if isinstance(cell, str):
            is_numeric = self._kind != "text" and number_in(cell) in self.missing_numbers
            return is_numeric or cell.strip() in self._na
        return is_number(cell) and cell in self.missing_numbers

    def _read_number(self, number: Any, by_name: bool) -> float:
        """pandas and JSON turn the text 007 into 7, so a number names the category it spells."""
        if math.isnan(value := _as_float(number)):
            return value
        categories = self.feature.categories or ()
        spelt = self._by_number.get(int(number) if value.is_integer() else value, [])
        if len(spelt) > 1:
            first, second = (shown(categories[position]) for position in spelt[:2])
            raise self._error(f"{number} may be {first} or {second}: pass it as text")
        if by_name and categories and not self._by_number:
            raise self._error(
                f"{number} is a number, but the categories are words such as "
                f"{shown(categories[0])}: pass the category as text"
            )
        is_position = not by_name and value.is_integer() and 0 <= value < len(categories)
        if is_position and spelt and spelt[0] != value:
            raise self._error(
                f"{number} may be the category {shown(categories[spelt[0]])} or the position of "
                f"{shown(categories[int(value)])}: pass it as text, or pass an array of floats"
            )
        return spelt[0] if spelt else value if is_position else UNSEEN_CODE

    def _read_truth(self, truth: bool) -> float:
        """pandas reads the text TRUE as a boolean; it must not be taken for a position."""
        spelt = self._by_plain_text.get(str(truth).lower(), [])
        if len(spelt) == 1:
            return spelt[0]
        if not spelt and self._by_plain_text.keys() <= TRUTH.keys():
            return UNSEEN_CODE
        raise self._error(f"{truth} is a boolean, but the categories are words: pass it as text")

    @cached_property
    def _codes(self) -> frozenset[float]:
        return frozenset(self.feature.codes.tolist())

    @cached_property
    def _by_tidy_text(self) -> dict[Hashable, list[int]]:
        return self._positions_by(tidy)

    @cached_property
    def _by_plain_text(self) -> dict[Hashable, list[int]]:
        return self._positions_by(lambda text: _plain(tidy(text)))

    @cached_property
    def _by_number(self) -> dict[Hashable, list[int]]:
        return self._positions_by(_number_spelt_by)

    def _positions_by(self, key_of: Callable[[str], Hashable]) -> dict[Hashable, list[int]]:
        return positions_by_key(key_of(str(each)) for each in self.feature.categories or ())

    def _error(self, problem: str) -> TreegenError:
        return TreegenError(f"column {shown(self.feature.name)}: {problem}")


def positions_by_key(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    """Where each key occurs, but for None."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        if key is not None:
            positions[key].append(position)
    return dict(positions)


def warn_of_unseen(name: str, count: int, example: str) -> None:
    rows = counted(count, "row")
    warn(f"column {shown(name)} has an unseen category in {rows}, such as {example}")


def tidy(text: str) -> str:
    """Without padding, and with accents in their composed form."""
    return unicodedata.normalize("NFC", text.strip())


def number_in(text: str) -> float | None:
    try:
        return float(text) if text.isascii() and "_" not in text else None
    except ValueError:
        return None


def is_number(cell: Any) -> bool:
    return isinstance(cell, Number) and not isinstance(cell, bool | complex | np.timedelta64)


def is_named_by_its_text(cell: Any) -> bool:
    """Times, and the bins that pandas.cut makes, can be text categories."""
    is_time = isinstance(cell, datetime.date | datetime.time | datetime.timedelta | np.datetime64)
    return is_time or type(cell).__name__ in ("Interval", "Period")


def _plain(text: str) -> str:
    """One spelling for true, for false and for each moment. A date stands for its midnight."""
    if text.lower() in TRUTH:
        return text.lower()
    if moment := _MOMENT.fullmatch(text):
        return f"{moment[1]} {moment[2]}{moment[3] or ':00'}".removesuffix(" 00:00:00")
    return text


def _number_spelt_by(text: str) -> int | float | None:
    number = number_in(text)
    if number is None or not math.isfinite(number):
        return None
    is_long_integer = abs(number) >= 2**53 and text.lstrip("-").isdecimal()
    return int(text) if is_long_integer else number


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, np.datetime64):
        return bool(np.isnat(cell))
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
