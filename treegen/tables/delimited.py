"""Text with separators -> records."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_LINE, check_limit
from treegen.tables.layout import Record, names_them_all
from treegen.tables.numerals import is_numeral
from treegen.tables.options import Reading

# A tie goes to the earlier one: commas and spaces turn up inside cells more than the others do.
_SEPARATORS = "\t;,| "
_SAMPLE_LINES = 100


def decoded_lines(stream: BinaryIO, origin: str, encoding: str | None) -> Iterator[str]:
    encoding = encoding or "UTF-8"
    advice = "Name its encoding, as in --encoding gbk, --encoding cp1252 or --encoding utf-16."
    text = io.TextIOWrapper(stream, encoding, newline="")
    number = 1
    try:
        while line := text.readline(MAX_TABLE_LINE + 1):
            if len(line) > MAX_TABLE_LINE:
                check_limit(len(line), MAX_TABLE_LINE, f"{origin}:{number}: the length of the line")
            if "\0" in line:
                raise TreegenError(
                    f"{origin}:{number}: this line holds a NUL character. Remove it; or perhaps "
                    f"the file is not {encoding} text. {advice}"
                )
            yield line.removeprefix("\ufeff")
            number += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # the decoder is some lines ahead
            number += error.object[: error.start].count(b"\n")
        raise TreegenError(f"{origin}:{number}: this is not {encoding} text. {advice}") from None
    finally:
        if not stream.closed:
            text.detach()  # or it would close the stream, which may be standard input


def split_records(
    lines: Iterator[str], origin: str, reading: Reading, expected: Collection[str]
) -> tuple[Iterator[Record], str]:
    """The records and their separator. `expected` are the names that a model will look for."""
    skipped = reading.skip_rows or 0
    lines = islice(lines, skipped, None)
    sample = list(islice(lines, _SAMPLE_LINES))
    separator = reading.separator or max(_SEPARATORS, key=lambda each: _fit(sample, each, expected))
    return _records(chain(sample, lines), separator, origin, skipped), separator


def _records(lines: Iterable[str], separator: str, origin: str, skipped: int) -> Iterator[Record]:
    reader = csv.reader(
        _prepared(lines, separator), delimiter=separator, skipinitialspace=True, strict=True
    )
    start = skipped + 1
    try:
        for cells in reader:
            yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise TreegenError(
            f"{origin}:{start}: this row cannot be split into cells ({error}). Look for a quote "
            "that is not closed, or has a space or text after it; inside quotes, a quote is "
            'written "".'
        ) from None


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
