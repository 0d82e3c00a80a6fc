"""One column of a file or a sheet, whose cells are numbers or text as written."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.ir.floats import Floats, Ints
from treegen.runtime.cells import TRUTH, CellReader, tidy
from treegen.tables.categories import Categories, is_whole, relabelled
from treegen.tables.messages import flag, shown, warn
from treegen.tables.numerals import Notation
from treegen.tables.options import Reading

_PADDED_CODE = re.compile(r"\0\s*(0\d+)\s*(?=\0)")
_FEW = 10
_WORDS_FOR_NOTHING = re.compile(r"[-–—.?*]+|n[./]?a\.?|null|nil|missing|unknown|#.*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TextCells:
    name: str
    texts: list[str]
    origin: str
    lines: Sequence[int]
    position: int
    notation: Notation
    reading: Reading

    def __len__(self) -> int:
        return len(self.texts)

    def place(self, row: int) -> str:
        return f"{self.origin}:{self.lines[row]}:{self.position + 1}"

    def text(self, row: int) -> str:
        return self.texts[row].strip()

    def infer(self, as_text: str) -> Floats | Categories:
        """Numbers or categories, as the cells suggest. `as_text` is the flag that forces text."""
        if self._plain_numbers is None and None in self._distinct_numbers:
            self._check_is_text(as_text)
            return self.categories()
        numbers = self.numbers()
        if (row := self._first_padded_code(numbers)) is not None:
            warn(
                f"{self.place(row)}: column {shown(self.name)} is read as numbers, though "
                f"{shown(self.text(row))} looks like a code. Pass {as_text} to keep it as text."
            )
        return numbers

    def numbers(self) -> Floats:
        if self._plain_numbers is not None:
            return self._plain_numbers
        if None in self._distinct_numbers:
            raise self._not_a_number(self._distinct_numbers.index(None))
        return np.array(self._distinct_numbers, np.float64)[self._codes]

    def categories(self) -> Categories:
        """Integers if all are whole numbers, and nothing is lost by it; or else text."""
        numbers = self._distinct_numbers
        if all(number is not None and (number != number or is_whole(number)) for number in numbers):
            integers = [None if each is None or each != each else int(each) for each in numbers]
            if not any(map(_is_padded_code, self._distinct)):
                return relabelled(integers, self._codes)
        missing = self.reading.missing
        return relabelled([None if t in missing else t for t in self._distinct], self._codes)

    def encode(self, feature: Feature) -> Floats:
        """The cells as the feature's numbers or codes."""
        reader = CellReader(feature)
        if feature.kind == "text":
            values = self._codes_of_texts(reader)
        elif self._plain_numbers is not None:
            return self._plain_numbers
        else:
            values = [
                self._read_word(reader, code) if number is None else number
                for code, number in enumerate(self._distinct_numbers)
            ]
        return np.array(values, np.float64)[self._codes]

    def _codes_of_texts(self, reader: CellReader) -> list[float]:
        """A category of the model wins over a marker of missing that the user did not name."""
        named, missing = self.reading.na or (), self.reading.missing
        return [
            math.nan
            if text in named
            or (clean in named and text not in reader.feature.position_of)
            or (clean in missing and reader.position_of_text(text) is None)
            else reader.read_text(text)
            for text, clean in zip(self._factorized[0], self._distinct, strict=True)
        ]

    def _read_word(self, reader: CellReader, code: int) -> float:
        """For a cell that is no number in the table's notation."""
        text, kind = self._distinct[code], reader.feature.kind
        if kind == "boolean" or (kind == "number" and text.lower() in TRUTH):
            return reader.read_text(text)
        raise self._not_a_number(code)

    @cached_property
    def _factorized(self) -> tuple[list[str], Ints]:
        code_of = {text: code for code, text in enumerate(dict.fromkeys(self.texts))}
        codes = np.fromiter(map(code_of.__getitem__, self.texts), np.int32, len(self.texts))
        return list(code_of), codes

    @property
    def _codes(self) -> Ints:
        return self._factorized[1]

    @cached_property
    def _distinct(self) -> list[str]:
        """The text of each code. They stand in the order in which they first occur."""
        return [tidy(text) for text in self._factorized[0]]

    @cached_property
    def _distinct_numbers(self) -> list[float | None]:
        missing = self.reading.missing
        numbers = [math.nan if t in missing else self.notation.read(t) for t in self._distinct]
        return [math.nan if number in self._missing_numbers else number for number in numbers]

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        numbers = self.notation.read_plain(self.texts, self.reading.missing)
        if numbers is not None and self._missing_numbers:
            numbers[np.isin(numbers, self._missing_numbers)] = np.nan
        return numbers

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """So that --na -999 covers -999.0."""
        numbers = map(self.notation.read, self.reading.missing)
        return [number for number in numbers if number is not None]

    def _first_padded_code(self, numbers: Floats) -> int | None:
        if (np.trunc(numbers) != numbers)[~np.isnan(numbers)].any():
            return None
        joined = "\0".join(["", *self.texts, ""])
        match = _PADDED_CODE.search(joined)
        return None if match is None else joined.count("\0", 0, match.start())

    def _check_is_text(self, as_text: str) -> None:
        """Refuse numbers with stray words. Levels such as 2, 4 and `more` get a warning."""
        counts = np.bincount(self._codes).tolist()
        words = [code for code, number in enumerate(self._distinct_numbers) if number is None]
        numerals = [
            code for code, n in enumerate(self._distinct_numbers) if n is not None and n == n
        ]
        n_words, n_numerals = (sum(counts[code] for code in codes) for codes in (words, numerals))
        texts = [self._distinct[code] for code in words]
        stray = (
            all(map(self.notation.is_unsure_of, texts))
            or (bool(numerals) and all(map(_WORDS_FOR_NOTHING.fullmatch, texts)))
            or len(numerals) > max(_FEW, 4 * len(words))
        )
        mostly_words = n_numerals < n_words
        if mostly_words and not stray and len(numerals) <= len(words):
            return
        is_code = any(_is_padded_code(self._distinct[code]) for code in numerals)
        are_levels = n_numerals >= 3 * len(numerals) and n_words > 1 and 10 * n_words >= n_numerals
        are_names = len(words) > _FEW and all(any(map(str.isalpha, text)) for text in texts)
        if stray or not (mostly_words or is_code or are_levels or are_names):
            raise self._not_a_number(words[0], f" To read the column as text, pass {as_text}.")
        row = int(np.argmax(self._codes == words[0]))
        warn(
            f"{self.place(row)}: column {shown(self.name)} holds both numbers and text such as "
            f"{shown(texts[0])}, and is read as text. Pass {as_text} to confirm it, or "
            f"{self._flag_for_missing(texts[0])} if that marks a missing value."
        )

    def _not_a_number(self, code: int, more_advice: str = "") -> TreegenError:
        text = self._distinct[code]
        cell = f"{self.place(int(np.argmax(self._codes == code)))}: {shown(text)}"
        if self.notation.is_unsure_of(text):
            return TreegenError(
                f"{cell} in column {shown(self.name)} may have a decimal mark or a thousands "
                f"mark. Name the decimal mark: --decimal , or --decimal ."
            )
        return TreegenError(
            f"{cell} is not a number, and column {shown(self.name)} holds numbers. Fix the cell, "
            f"or pass {self._flag_for_missing(text)} if it marks a missing value.{more_advice}"
        )

    def _flag_for_missing(self, text: str) -> str:
        return flag("na", ",".join([*self.reading.missing[1:], text]))


def _is_padded_code(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text.isdecimal()
