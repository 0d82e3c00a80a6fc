"""One column of a file or a sheet, whose cells are numbers or text as written."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.ir.floats import Floats, Ints
from treegen.runtime.cells import TRUTH, CellReader, tidy
from treegen.runtime.messages import flag, shown, warn
from treegen.tables.categories import Categories, is_whole, relabelled
from treegen.tables.codes import first_part_code, first_version
from treegen.tables.numerals import Evidence, Notation, PlainNumbers, plain_numbers, split_currency
from treegen.tables.options import Reading
from treegen.tables.text_columns import FIRST_CELLS, Texts, factorize, rows_led_by_zero, texts_of

_PERCENTAGE = re.compile(r"[-+−]?(?:\d+|\d*[.,]\d+)\s?%")
_PART_CODE = re.compile(r"\d+[eE]\d+")
_ABBREVIATION = re.compile(r"(?!TRUE|FALSE|YES|NO$)[A-Z]{2,5}")
_REGION = re.compile(r"(?!NO|OK)[A-Z]{2}|AMER|APAC|APJ|ASIA|EMEA|LATAM|MENA")
_FEW = 10
FEW_LEVELS = 5  # so few values, such as 10% and 20%, may as well be categories
_NAME_THE_MARK = "Name the decimal mark: --decimal , or --decimal ."
_WORDS_FOR_NOTHING = re.compile(r"[-–—.?*]+|n[./]?a\.?|null|nil|missing|unknown|#.*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TextCells:
    name: str
    column: Texts
    origin: str
    lines: NDArray[np.int64]
    position: int
    evidence: Evidence  # shared by the column's blocks
    reading: Reading

    def __len__(self) -> int:
        return len(self.column)

    def place(self, row: int) -> str:
        return f"{self.origin}:{self.lines[row]}:{self.position + 1}"

    def text(self, row: int) -> str:
        return str(self.column[row].as_py()).strip()

    @cached_property
    def texts(self) -> list[str]:
        return list(self.column.to_pylist())

    def infer(self, as_text: str) -> Floats | Categories:
        """Numbers or categories, as the cells suggest. `as_text` is the flag that forces text."""
        if self._plain_numbers is None and None in self._distinct_numbers:
            if len(self._distinct) > FEW_LEVELS and self._fractions is not None:
                return self._fractions
            self._check_is_text(as_text)
            return self.categories()
        numbers = self.numbers()
        are_whole = _are_whole(numbers)
        row = None if self.reading.decimal else self._first_disguised_code(are_whole)
        if row is not None:
            raise TreegenError(
                f"{self.place(row)}: {shown(self.text(row))} in column {shown(self.name)} may be "
                f"a number, or a code or version that differs from others of its value. Pass "
                f"{as_text} to keep the column as text, or --decimal . if it holds numbers."
            )
        if are_whole and (row := self._first_padded_code(numbers)) is not None:
            warn(
                f"{self.place(row)}: column {shown(self.name)} is read as numbers, though "
                f"{shown(self.text(row))} looks like a code. Pass {as_text} to keep it as text."
            )
        return numbers

    def numbers(self) -> Floats:
        if self._plain_numbers is not None:
            return self._plain_numbers
        if self._fractions is not None:
            return self._fractions
        if None in self._distinct_numbers:
            raise self._not_a_number(self._distinct_numbers.index(None))
        return np.array(self._distinct_numbers, np.float64)[self._codes]

    def categories(self) -> Categories:
        """Integers if all are whole numbers, and nothing is lost by it; or else text."""
        numbers = self._distinct_numbers
        if all(number is not None and (number != number or is_whole(number)) for number in numbers):
            integers = [None if each is None or each != each else int(each) for each in numbers]
            if not self.evidence.currencies and not any(
                _is_padded_code(text) or _PART_CODE.fullmatch(text) for text in self._distinct
            ):
                return relabelled(integers, self._codes)
        missing = set(self.reading.missing)
        if self._na_is_a_name():
            missing.remove("NA")
            warn(
                f"{self.place(self._first_row_of(self._distinct.index('NA')))}: 'NA' stands among "
                f"abbreviations in column {shown(self.name)}, and is read as one of them. "
                "Pass --na '?,NA' if it marks a missing value."
            )
        return relabelled([None if t in missing else t for t in self._distinct], self._codes)

    def encode(self, feature: Feature) -> Floats:
        """The cells as the feature's numbers or codes."""
        reader = CellReader(feature)
        if feature.kind == "text":
            values = self._codes_of_texts(reader)
        elif self._plain_numbers is not None:
            return self._plain_numbers
        elif feature.kind == "number" and self._fractions is not None:
            return self._fractions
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
        return factorize(self.column)

    @property
    def _codes(self) -> Ints:
        return self._factorized[1]

    @cached_property
    def _distinct(self) -> list[str]:
        """The text of each code. They stand in the order in which they first occur."""
        return [tidy(text) for text in self._factorized[0]]

    @cached_property
    def _numerals(self) -> list[str]:
        """The text of each code, without the currency if the column has just one."""
        missing = self.reading.missing  # a marker such as $0 stays whole
        pairs = [(text, "") if text in missing else split_currency(text) for text in self._distinct]
        self.evidence.currencies.update(currency for _, currency in pairs if currency)
        return [text for text, _ in pairs] if len(self.evidence.currencies) == 1 else self._distinct

    @cached_property
    def notation(self) -> Notation:
        if self.reading.decimal:
            return Notation(self.reading.decimal, strict=True)
        evidence, plain = self.evidence, self._plain
        if plain is None:
            telling = [text for text in self._numerals if text not in self.reading.missing]
        elif not plain.mark or (evidence.is_complete and plain.mark == evidence.usual_mark):
            telling = []
        else:
            telling = plain.telling_cells(
                both_kinds=not (evidence.is_complete or evidence.relied_on)
            )
        notation = evidence.add(telling)
        if evidence.relied_on and notation.read(evidence.relied_on[0]) != evidence.relied_on[1]:
            text, number = evidence.relied_on
            raise TreegenError(
                f"{self.origin}: {shown(text)} in column {shown(self.name)} was read as "
                f"{number:g}, but a cell on or after line {self.lines[0]} puts that in doubt. "
                f"{_NAME_THE_MARK}"
            )
        return notation

    @cached_property
    def _distinct_numbers(self) -> list[float | None]:
        missing = self.reading.missing
        numbers = [math.nan if t in missing else self.notation.read(t) for t in self._numerals]
        return [math.nan if number in self._missing_numbers else number for number in numbers]

    @cached_property
    def _fractions(self) -> Floats | None:
        """For a column of percentages: the numbers that a spreadsheet holds for them."""
        cells = [text for text in self._distinct if text not in (*self.reading.missing, "0")]
        if not cells or not all(_PERCENTAGE.fullmatch(text) for text in cells):
            return None
        missing = self.reading.missing  # a marker such as 0% would be none without its sign
        texts = ["" if text in missing else text.replace("%", "") for text in self._distinct]
        _, first_rows = np.unique(self._codes, return_index=True)
        numbers = replace(self, column=texts_of(texts), lines=self.lines[first_rows]).numbers()
        fractions = np.array([float(Decimal(repr(each)) / 100) for each in numbers.tolist()])
        if not self.evidence.has_percentages:
            self.evidence.has_percentages = True
            code = self._distinct.index(cells[0])
            warn(
                f"{self.place(first_rows[code])}: column {shown(self.name)} holds percentages, so "
                f"{shown(cells[0])} is the number {fractions[code]:g}"
            )
        return fractions[self._codes]

    @cached_property
    def _plain(self) -> PlainNumbers | None:
        return plain_numbers(self.column, self.reading.missing)

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """What `_distinct_numbers` gives, for each row and many times faster."""
        if self._plain is None:
            return None
        numbers, _, mark = self._plain
        if mark and (mark != self.notation.decimal or mark in self.notation.unsure_of):
            return None
        if self._missing_numbers:
            numbers[np.isin(numbers, self._missing_numbers)] = np.nan
        return numbers

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """So that --na -999 covers -999.0."""
        numbers = map(self.notation.read, self.reading.na or ())
        return [number for number in numbers if number is not None]

    def _first_row_of(self, code: int) -> int:
        return int(np.argmax(self._codes == code))

    def _na_is_a_name(self) -> bool:
        """As North America's is beside EU and APAC."""
        if self.reading.na is not None or "NA" not in self._distinct:
            return False
        others = [text for text in self._distinct if text not in self.reading.missing]
        # R writes NA beside POS and NEG too, but then no other cell marks a missing value.
        has_other_marker = len(others) + 1 < len(self._distinct)
        kind = _ABBREVIATION if has_other_marker else _REGION
        return 2 * sum(bool(kind.fullmatch(text)) for text in others) > len(others)

    def _first_padded_code(self, numbers: Floats) -> int | None:
        texts = self._plain.texts if self._plain else pc.utf8_trim_whitespace(self.column)
        rows = rows_led_by_zero(texts)
        rows = rows[np.argsort(numbers[rows] == 0, kind="stable")[:FIRST_CELLS]]  # 0.0 is common
        return next((row for row in rows.tolist() if _is_padded_code(self.text(row))), None)

    def _first_disguised_code(self, are_whole: bool) -> int | None:
        if self._plain is None:
            return None
        return (first_part_code if are_whole else first_version)(self.name, self._plain.texts)

    def _check_is_text(self, as_text: str) -> None:
        """Refuse numbers with stray words. Levels such as 2, 4 and `more` get a warning."""
        words = [code for code, number in enumerate(self._distinct_numbers) if number is None]
        numerals = [
            code for code, n in enumerate(self._distinct_numbers) if n is not None and n == n
        ]
        if not numerals and not any(map(self.notation.is_unsure_of, self._numerals)):
            return
        counts = np.bincount(self._codes).tolist()
        n_words, n_numerals = (sum(counts[code] for code in codes) for codes in (words, numerals))
        texts = [self._distinct[code] for code in words]
        stray = (
            all(self.notation.is_unsure_of(self._numerals[code]) for code in words)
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
        warn(
            f"{self.place(self._first_row_of(words[0]))}: column {shown(self.name)} holds both "
            f"numbers and text such as {shown(texts[0])}, and is read as text. Pass {as_text} to "
            f"confirm it{self._advice_for_missing(texts[0])}."
        )

    def _not_a_number(self, code: int, more_advice: str = "") -> TreegenError:
        text = self._distinct[code]
        cell = f"{self.place(self._first_row_of(code))}: {shown(text)}"
        if self.notation.is_unsure_of(self._numerals[code]):
            return TreegenError(
                f"{cell} in column {shown(self.name)} may have a decimal mark or a thousands "
                f"mark. {_NAME_THE_MARK}"
            )
        return TreegenError(
            f"{cell} is not a number, and column {shown(self.name)} holds numbers. Fix the cell"
            f"{self._advice_for_missing(text)}.{more_advice}"
        )

    def _advice_for_missing(self, text: str) -> str:
        if "," in text:  # which would part it into several markers
            return ""
        markers = flag("na", ",".join([*self.reading.missing[1:], text]))
        return f", or pass {markers} if it marks a missing value"


def _are_whole(numbers: Floats) -> bool:
    return not any((np.floor(part) < part).any() for part in (numbers[:FIRST_CELLS], numbers))


def _is_padded_code(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text.isdecimal()
