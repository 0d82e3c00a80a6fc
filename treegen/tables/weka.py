"""ARFF files, through liac-arff."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import arff
import pandas as pd

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_CELLS, check_limit
from treegen.runtime.messages import shown
from treegen.tables.frames import FrameTable
from treegen.tables.options import Reading

_INTEGER_OR_DATE = re.compile(
    r"""(@attribute (?:'[^']*'|"[^"]*"|\S+))\s+(integer|date)(\s.*)?""", re.I
)
_BEFORE_COMMENT = re.compile(r"""((?:[^'"%]|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")*+)(?<!\w)%""")
_QUOTED_OR_GAP = re.compile(
    r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")|[ \t]++(?:,[ \t]*+)?|,[ \t]*+"""
)
_ROW_WEIGHT = re.compile(r"[,\t] *\{[^{} ]*\}\Z")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_FAULTS = {
    arff.BadLayout: "expected @relation, the @attribute lines and @data, in this order",
    arff.BadAttributeType: "the type must be numeric, string, date or a list of values",
    arff.BadAttributeName: "another attribute has this name",
    arff.BadDataFormat: "this row does not have one value for each attribute",
    arff.BadNumericalValue: "a numeric attribute has a value that is not a number",
    arff.BadNominalValue: "a value is not in its attribute's list",
}


def arff_table(lines: Iterable[str], origin: str, reading: Reading) -> FrameTable:
    source = _Source(lines, origin)
    with source.naming_faults():
        content = arff.load(source, encode_nominal=True, return_type=arff.DENSE_GEN)
    attributes = content["attributes"]

    def read(most_rows: int | None) -> Iterator[pd.DataFrame]:
        size = most_rows or 1 + MAX_TABLE_CELLS // len(attributes)
        while True:
            with source.naming_faults():
                rows = list(islice(content["data"], size))
                frame = _frame(rows, [kind for _, kind in attributes])
            check_limit(frame.size, MAX_TABLE_CELLS, f"{origin}: the number of cells")
            yield frame
            if len(rows) < size:
                return

    return FrameTable(origin, [name for name, _ in attributes], read, reading.na)


class _Source:
    """The lines as the library needs them, and the place that it has reached."""

    def __init__(self, lines: Iterable[str], origin: str) -> None:
        self._lines, self._origin = lines, origin
        self._number, self._line = 1, ""

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self._lines, 1):
            self._number, self._line = number, _without_comment(line).strip()
            yield _declaration(self._line) if self._line.startswith("@") else self._row()

    def _row(self) -> str:
        """The library knows no tabs between values."""
        row = self._line
        if row.endswith("}") and _ROW_WEIGHT.search(row):
            raise TreegenError(
                f"{self._origin}:{self._number}: this row ends in a weight, which is not read. "
                "Make the weights an attribute, and name it with --weight."
            )
        if "\t" not in row or row.startswith("{"):
            return row
        return _QUOTED_OR_GAP.sub(lambda m: "," if not m[1] and "\t" in m[0] else m[0], row)

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except TreegenError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            fault = _FAULTS.get(type(error), "this is not valid ARFF")
            place = f"{self._origin}:{self._number}"
            raise TreegenError(f"{place}: {fault}: {shown(self._line)}") from None


def _without_comment(line: str) -> str:
    """The library knows only comments that have a line to themselves."""
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return match[1] if match else line


def _declaration(line: str) -> str:
    """The library knows no dates or tabs, and truncates what Weka reads as any number."""
    line = " ".join(line.split(maxsplit=1))
    if match := _INTEGER_OR_DATE.fullmatch(line):
        return f"{match[1]} {'numeric' if match[2].lower() == 'integer' else 'string'}"
    return line


def _frame(rows: Sequence[Sequence[Any]], kinds: Sequence[Any]) -> pd.DataFrame:
    columns = ([row[position] for row in rows] for position in range(len(kinds)))
    return pd.DataFrame(dict(enumerate(map(_series, columns, kinds))))


def _series(values: list[Any], kind: str | list[str]) -> Any:
    if isinstance(kind, str):
        return pd.Series(values, dtype=object if kind == "STRING" else float)
    labels = [int(text) for text in kind] if all(map(_INTEGER.fullmatch, map(str, kind))) else kind
    codes = [-1 if code is None else code for code in values]
    return pd.Categorical.from_codes(codes, pd.Index(labels))
