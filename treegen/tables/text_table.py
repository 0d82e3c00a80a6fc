"""Records of text, from a file or a sheet -> a header and columns."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from treegen.runtime.messages import warn
from treegen.tables.delimited import DelimitedText
from treegen.tables.layout import NO_VALUE, Record, find_header, formula_without_value, ragged
from treegen.tables.numerals import Evidence, is_numeral, split_currency
from treegen.tables.options import Reading
from treegen.tables.text_cells import TextCells
from treegen.tables.text_columns import TextRows, holds, joined, rows_of_cells

_HEAD_ROWS, _HEAD_CELLS = 200, 100_000
_BLOCK_ROWS, _BLOCK_CELLS, _LEAST_ROWS = 16_384, 100_000, 16
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE)


class TextTable:
    """Read once, either in blocks or whole. Its layout is judged from the first rows alone, so
    that both ways give the same cells."""

    def __init__(
        self,
        source: DelimitedText | Iterator[Record],
        origin: str,
        reading: Reading,
        expected: Collection[str],
        n_features: int,
    ) -> None:
        """`source` is a file or a sheet. A model of `n_features` looks for the `expected` names."""
        self._source = source
        separator = source.separator if isinstance(source, DelimitedText) else None
        head = _first_rows(source.records if isinstance(source, DelimitedText) else source)
        filled = [record for record in head if record[1]]
        if separator is None:
            widest = max((len(cells) for _, cells in filled), default=0)
            filled = [(line, _padded(cells, widest)) for line, cells in filled]
        self.origin = origin
        self.header, header_line = find_header(
            filled, origin, reading, expected, n_features, separator
        )
        self._width = len(self.header.names)
        self._reading = reading
        self._is_sheet = separator is None
        self._header_cells = next((cells for line, cells in head if line == header_line), [])
        self._head = [record for record in head if record[0] > header_line]
        self._block_rows = min(_BLOCK_ROWS, max(_LEAST_ROWS, _BLOCK_CELLS // self._width))
        # Where there is nothing but features, a row of empty cells is a case to be scored.
        self._keeps_empty_rows = self._width <= n_features and not self._is_sheet
        self._keeps_blank_lines = self._width == 1 and n_features > 0
        self._blank_lines: list[int] = []  # they are rows only if a row follows
        self._told_of_empty_rows = False
        # A program that writes decimal commas puts semicolons, tabs or bars between the cells.
        has_points = separator in (",", " ") or (self._width == 1 and not self._is_sheet)
        self._usual_mark = "." if has_points else ""

    def blocks(self) -> Iterator[Callable[[int], TextCells]]:
        """Each block gives its cells of the column at a position."""
        evidence = [Evidence(self._usual_mark, is_complete=False) for _ in range(self._width)]
        for rows in self._large_parts():
            for start in range(0, len(rows), _BLOCK_ROWS):
                yield partial(self._cells, rows[start : start + _BLOCK_ROWS], evidence)

    def whole(self) -> Callable[[int], TextCells]:
        evidence = [Evidence(self._usual_mark, is_complete=True) for _ in range(self._width)]
        rows = joined(list(self._without_totals(self._parts())), self._width)
        return partial(self._cells, rows, evidence)

    def _cells(self, rows: TextRows, evidence: Sequence[Evidence], at: int) -> TextCells:
        name, column = self.header.names[at], rows.columns[at]
        cells = TextCells(name, column, self.origin, rows.lines, at, evidence[at], self._reading)
        if self._is_sheet and holds(column, NO_VALUE):
            raise formula_without_value(cells.place(cells.texts.index(NO_VALUE)))
        return cells

    def _large_parts(self) -> Iterator[TextRows]:
        parts: list[TextRows] = []
        for part in self._without_totals(self._parts()):
            parts.append(part)
            if sum(map(len, parts)) >= self._block_rows:
                yield joined(parts, self._width)
                parts = []
        yield joined(parts, self._width)

    def _parts(self) -> Iterator[TextRows]:
        source = self._source
        rest: Iterator[TextRows | Iterable[Record]]
        if isinstance(source, DelimitedText):
            rest = source.rest(self._width, self._block_rows, self._header_cells)
        else:
            rest = iter(lambda: list(islice(source, self._block_rows)), [])
        for batch in chain([self._head], rest):
            rows = self._rows_of_blank_lines() if isinstance(batch, TextRows) else self._rows(batch)
            if records := list(rows):
                yield rows_of_cells(*zip(*records, strict=True))
            if isinstance(batch, TextRows):
                yield batch

    def _without_totals(self, parts: Iterator[TextRows]) -> Iterator[TextRows]:
        held, is_first = None, True
        for part in parts:
            if held:
                yield held
            is_alone = is_first and len(part) == 1
            held = part if not is_alone and self._is_total(part.last()) else None
            if not held:
                yield part
            is_first = False
        if held:
            warn(f"{self.origin}:{held.lines[-1]}: left out the last row, which holds totals")
            if len(held) > 1:
                yield held[:-1]

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        width = self._width
        for line, cells in records:
            if not (cells and cells[0].strip()) and not "".join(cells).strip():
                if not (self._keeps_empty_rows and len(cells) >= width):
                    if self._keeps_blank_lines:
                        self._blank_lines.append(line)
                    continue
                self._tell_of_empty_row(line)
            if cells == self._header_cells and self._is_repeated_header(cells):
                warn(f"{self.origin}:{line}: left out this repeat of the header")
                continue
            if self._blank_lines:
                yield from self._rows_of_blank_lines()
            yield line, cells if len(cells) == width else self._fitted(line, cells)

    def _rows_of_blank_lines(self) -> Iterator[Record]:
        """In a table of one column, that is how a spreadsheet saves an empty cell."""
        lines, self._blank_lines = self._blank_lines, []
        for line in lines:
            self._tell_of_empty_row(line)
            yield line, [""]

    def _tell_of_empty_row(self, line: int) -> None:
        if not self._told_of_empty_rows:
            warn(f"{self.origin}:{line}: a row of empty cells is scored as all missing")
        self._told_of_empty_rows = True

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        too_short = len(cells) < self._width and not self._is_sheet
        if too_short or "".join(cells[self._width :]).strip():
            raise ragged(self.origin, (line, cells), self._width)
        return _padded(cells[: self._width], self._width)

    def _is_repeated_header(self, cells: Sequence[str]) -> bool:
        """As files that were joined end to end have it; but names such as 0 and 1 are data too."""
        return self._width > 1 and not all(map(is_numeral, cells))

    def _is_total(self, cells: Sequence[str]) -> bool:
        filled = [(at, cell.strip()) for at, cell in enumerate(cells) if cell.strip()]
        if len(filled) < 2:
            return False
        (position, word), *sums = filled
        above = (row[position].strip() for _, row in self._head if position < len(row))
        return (
            _TOTAL.fullmatch(word) is not None
            and list(above).count(word) <= 1
            and all(cell == NO_VALUE or is_numeral(split_currency(cell)[0]) for _, cell in sums)
        )


def _first_rows(records: Iterator[Record]) -> list[Record]:
    head: list[Record] = []
    n_rows = n_cells = 0
    for record in records:
        head.append(record)
        n_rows += bool(record[1])
        n_cells += len(record[1])
        if n_rows >= _HEAD_ROWS or (n_cells >= _HEAD_CELLS and n_rows >= 10):
            break
    return head


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))
