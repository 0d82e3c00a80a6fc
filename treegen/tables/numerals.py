"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5.

Nearly every spelling has one reading. Only the likes of 1,234 and 1.234 need the help of the cells
around them. All values come from `float`, which rounds correctly.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from treegen.ir.floats import Floats
from treegen.runtime.cells import number_in

_OTHER_MARK = {".": ",", ",": "."}
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+−]?(?:\d*|[1-9]\d{{0,2}}(?P<group>[{other} \u00a0\u202f'’])\d{{3}}"
        rf"(?:(?P=group)\d{{3}})*)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_TO_PLAIN = {
    mark: str.maketrans(mark + "−", ".-", other + " \u00a0\u202f'’")
    for mark, other in _OTHER_MARK.items()
}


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

    def read_plain(self, texts: Sequence[str], missing: Sequence[str]) -> Floats | None:
        """What `read` gives, many times faster, if every text is a plain number or missing."""
        joined = "\0".join(texts)
        if "_" in joined or _OTHER_MARK[self.decimal] in joined or self.decimal in self.unsure_of:
            return None
        if self.decimal == ",":
            texts = joined.replace(",", ".").split("\0")
        with suppress(ValueError):
            return np.fromiter(map(float, texts), np.float64, len(texts))
        as_nan = dict.fromkeys(missing, "nan")
        with suppress(ValueError):
            return np.fromiter(map(float, map(as_nan.get, texts, texts)), np.float64, len(texts))
        return None


def is_numeral(text: str) -> bool:
    return Notation().read(text) is not None


def notations_of(columns: Sequence[Sequence[str]], *, semicolons: bool) -> list[Notation]:
    """Each column follows its own unambiguous cells, or else those of the whole sample."""
    if not semicolons and not any("," in cell for column in columns for cell in column):
        return [Notation(unsure_of=",")] * len(columns)
    votes = [Counter(filter(None, map(_decimal_shown_by, set(column)))) for column in columns]
    overall = sum(votes, Counter[str]())
    return [
        _notation(own or overall, column, semicolons=semicolons)
        for own, column in zip(votes, columns, strict=True)
    ]


def _notation(votes: Counter[str], column: Sequence[str], *, semicolons: bool) -> Notation:
    if votes:
        return Notation("," if votes[","] > votes["."] else ".")
    if not semicolons:
        return Notation(unsure_of=",")
    # 987 beside 1.234 is how thousands look; a column with three decimals throughout is not.
    marks = {match[1] for match in map(_TWO_READINGS.fullmatch, column) if match}
    if len(marks) == 1 and not any(cell.lstrip("-").isdecimal() for cell in column):
        return Notation(marks.pop())
    return Notation(unsure_of=".,")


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
