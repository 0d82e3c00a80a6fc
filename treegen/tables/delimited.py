"""Text with separators -> rows.

Arrow splits each piece of the file in which every line is one ordinary row. The first rows and any
other piece go through the `csv` module, which is slower but gives every fault its line.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_LINE
from treegen.runtime.messages import warn
from treegen.tables.layout import Record, names_them_all
from treegen.tables.lines import Lines
from treegen.tables.numerals import is_numeral
from treegen.tables.options import Reading
from treegen.tables.text_columns import TextRows, Texts, first_bytes, lengths, texts_of

# A tie goes to the earlier one: commas and spaces turn up inside cells more than the others do.
_SEPARATORS = "\t;,| "
_SAMPLE_LINES, _FEWEST_SAMPLE_LINES = 100, 10
_ENOUGH_CHARACTERS = 50_000  # only a wide table has as many in its first lines
_BYTES_A_COLUMN, _MOST_BYTES = 1 << 17, 1 << 22  # of a piece


class DelimitedText:
    def __init__(self, lines: Lines, reading: Reading, expected: Collection[str]) -> None:
        """`expected` are the names that a model will look for."""
        for _ in islice(lines, reading.skip_rows or 0):
            pass
        sample: list[str] = []
        for line in islice(lines, _SAMPLE_LINES):
            sample.append(line)
            if len(sample) == _FEWEST_SAMPLE_LINES and sum(map(len, sample)) > _ENOUGH_CHARACTERS:
                break
        lines.give_back(sample)
        self.separator = reading.separator or max(
            _SEPARATORS, key=lambda each: _fit(sample, each, expected)
        )
        self._lines = lines
        self.records = _records(lines, self.separator)

    def rest(
        self, width: int, most_records: int, header: Sequence[str]
    ) -> Iterator[TextRows | Iterable[Record]]:
        """What `records` has not given yet. Blank rows and repeats of `header` come as records."""
        lines = self._lines
        while True:
            if not lines.waiting:
                if not (piece := lines.piece(min(width * _BYTES_A_COLUMN, _MOST_BYTES))):
                    return
                if columns := _split_in_bulk(piece, self.separator, width):
                    rows = TextRows(lines.number + np.arange(len(columns[0])), columns)
                    if not rows.may_hold(header):
                        lines.number += len(rows)
                        yield rows
                        continue
                lines.put_back(piece)
            yield islice(self._waiting_records(), most_records)

    def _waiting_records(self) -> Iterator[Record]:
        for record in self.records:
            yield record
            if not self._lines.waiting:
                return


def _split_in_bulk(piece: str, separator: str, width: int) -> list[Texts] | None:
    """The cells that `_records` gives, by column, if each line is a row of this width."""
    if separator == " " or not separator.isascii() or len(piece) > MAX_TABLE_LINE:
        return None
    has_quotes = '"' in piece
    if "\0" in piece or "\ufeff" in piece or (has_quotes and not _quotes_plainly(piece, separator)):
        return None
    data, names = piece.encode(), [str(position) for position in range(width)]
    try:
        columns: list[Texts] = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    limit = csv.field_size_limit()
    if _may_have_line_past(limit, data) and any(lengths(each).max() > limit for each in columns):
        return None
    if has_quotes or " " not in piece:
        return columns
    if _holds_pair(data, f"{separator} ".encode()) or ord(" ") in first_bytes(columns[0]):
        return [pc.ascii_ltrim(column, " ") for column in columns]
    return columns


def _holds_pair(data: bytes, pair: bytes) -> bool:
    """Many times quicker than `in`, where both bytes are common."""
    views = (np.frombuffer(data, "<u2", (len(data) - odd) // 2, odd) for odd in (0, 1))
    return any(int.from_bytes(pair, "little") in view for view in views)


def _may_have_line_past(limit: int, data: bytes) -> bool:
    half = limit // 2
    return any(data.find(b"\n", at, at + half) < 0 for at in range(0, len(data) - half, half))


def _quotes_plainly(piece: str, separator: str) -> bool:
    """Quotes stand only around whole cells of one line, and no space leads a cell."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'''(?:"(?:[^"\r\n]|"")*"|[^ "{ends}][^"{ends}]*)?'''
    pattern = rf"\A{cell}(?:[{ends}]{cell})*\z"
    return bool(pc.match_substring_regex(texts_of([piece]), pattern)[0].as_py())


def _records(lines: Lines, separator: str) -> Iterator[Record]:
    source: list[str] = []  # the lines of one record

    def remembered() -> Iterator[str]:
        for line in _prepared(lines, separator):
            source.append(line)
            yield line

    # The module's strict mode would refuse padding after a closing quote too.
    mark, padding = re.escape(separator), "|".join(sorted({" ", "\t"} - {separator}))
    cell = rf""" *+(?:"(?:[^"]++|"")*+"(?:{padding})*+|(?!")[^{mark}\r\n]*+)"""
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*+[\r\n]*")
    start, follows_cr = lines.number, False
    try:
        for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
            if '"' in source[0]:
                if not well_quoted.fullmatch("".join(source)):
                    raise TreegenError(
                        f"{lines.origin}:{start}: this row cannot be split into cells. Look for "
                        "a quote that is not closed, or has text after it; inside quotes, a "
                        'quote is written "".'
                    )
                if len(source) > 1:
                    _check_holds_no_rows(source, separator, lines.origin, start)
            if not (follows_cr and source[0] == "\r\n"):  # CR CR LF is one line end
                yield start, cells
            start, follows_cr = lines.number, source[-1].endswith("\r")
            source.clear()
    except csv.Error:
        advice = " Look for a quote that is not closed." if len(source) > 1 else ""
        raise TreegenError(
            f"{lines.origin}:{start}: a cell of this row is longer than treegen's limit of "
            f"{csv.field_size_limit():,} characters.{advice}"
        ) from None


def _check_holds_no_rows(source: Sequence[str], separator: str, origin: str, start: int) -> None:
    """Two stray quotes, such as ditto marks, make one cell of the rows between them."""
    rows = [[cell.strip() for cell in line.split(separator)] for line in source if line.strip()]
    if len(rows[0]) == 1 or any(len(row) != len(rows[0]) for row in rows):
        return
    doubt = (
        f"{origin}:{start}: the quotes on this line and on line {start + len(source) - 1} make "
        "one cell of what looks like several rows. In place of a ditto mark, write the value; a "
        'cell that is one quote is written """".'
    )
    if '"' in rows[0] and '"' in rows[-1]:
        raise TreegenError(doubt)
    if len(rows) > 2 or '"' in rows[0]:
        warn(doubt)


def _prepared(lines: Iterable[str], separator: str) -> Iterable[str]:
    if separator == " ":
        return (line.replace("\t", " ").strip() + "\n" for line in lines)
    return lines


def _fit(sample: Sequence[str], separator: str, expected: Collection[str]) -> tuple[bool, int]:
    """Whether the separator brings out the expected names, and how many rows agree in width."""
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the real reading reports it
        for row in csv.reader(
            _prepared(sample, separator), delimiter=separator, skipinitialspace=True
        ):
            if any(row):
                rows.append(row)
    if header := next((row for row in rows if names_them_all(row, expected)), None):
        return True, sum(len(row) == len(header) for row in rows)
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("# "))
    agreeing = max(widths.values(), default=0)
    if separator == " ":
        unsplit = sum(any(map(_holds_a_separator, row[:5])) for row in rows)
        agreeing = agreeing if 2 * unsplit <= len(rows) < 2 * agreeing else 0
    return False, agreeing


def _holds_a_separator(word: str) -> bool:
    return re.search("[,;|](?! )", word) is not None and not is_numeral(word)
