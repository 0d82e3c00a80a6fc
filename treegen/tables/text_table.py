"""Records of text, from a file or a sheet -> a header and columns."""

import re
from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain

from treegen.tables.layout import Record, find_header, ragged
from treegen.tables.messages import warn
from treegen.tables.numerals import Notation, is_numeral, notations_of
from treegen.tables.options import Reading
from treegen.tables.text_cells import TextCells

_HEAD_ROWS, _HEAD_CELLS = 1000, 100_000
_BLOCK_ROWS, _BLOCK_CELLS = 16_384, 100_000
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE)


class TextTable:
    """Read once, either in blocks or whole. What it guesses, it guesses from the first rows alone,
    so that both ways give the same cells."""

    def __init__(
        self,
        records: Iterator[Record],
        origin: str,
        reading: Reading,
        expected: Collection[str],
        separator: str | None,
    ) -> None:
        """`expected` are the names that a model will look for. A sheet has no `separator`."""
        head = _first_rows(records)
        if separator is None:
            widest = max((len(cells) for _, cells in head), default=0)
            head = [(line, _padded(cells, widest)) for line, cells in head]
        self.origin = origin
        self.header, header_line = find_header(head, origin, reading, expected, separator)
        self._width = len(self.header.names)
        self._reading = reading
        self._is_sheet = separator is None
        self._header_cells = next((cells for line, cells in head if line == header_line), None)
        # Where there is nothing but features, a row of empty cells is a case to be scored.
        self._keeps_empty_rows = self._width == len(expected) and not self._is_sheet
        head = [record for record in head if record[0] > header_line]
        self._records = chain(head, records)
        self._sample = [
            [cells[position].strip() for _, cells in head if position < len(cells)]
            for position in range(self._width)
        ]
        if reading.decimal:
            self._notations = [Notation(reading.decimal, strict=True)] * self._width
        else:
            self._notations = notations_of(self._sample, semicolons=separator == ";")

    def blocks(self) -> Iterator[Callable[[int], TextCells]]:
        """Each block gives its cells of the column at a position."""
        for lines, cells in self._flat_blocks():
            yield partial(self._cells_of_block, lines, cells)

    def whole(self) -> Callable[[int], TextCells]:
        # Joined, a column waits in about the room that it took in the file.
        parts: list[list[str]] = [[] for _ in range(self._width)]
        all_lines = array("q")
        for lines, cells in self._flat_blocks():
            all_lines.extend(lines)
            for position, column in enumerate(parts):
                column.append("\0".join(cells[position :: self._width]))
        return lambda at: self._cells(
            at, [*chain.from_iterable(part.split("\0") for part in parts[at])], all_lines
        )

    def _cells_of_block(self, lines: list[int], flat: list[str], position: int) -> TextCells:
        return self._cells(position, flat[position :: self._width], lines)

    def _cells(self, position: int, texts: list[str], lines: Sequence[int]) -> TextCells:
        name, notation = self.header.names[position], self._notations[position]
        return TextCells(name, texts, self.origin, lines, position, notation, self._reading)

    def _flat_blocks(self) -> Iterator[tuple[list[int], list[str]]]:
        """The rows' lines, and their cells in one list."""
        size = min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // self._width)
        lines: list[int] = []
        flat: list[str] = []
        for line, cells in self._rows():
            if len(lines) == size:
                yield lines, flat
                lines, flat = [], []
            lines.append(line)
            flat += cells
        if len(lines) > 1 and self._is_total(flat[-self._width :]):
            warn(f"{self.origin}:{lines.pop()}: left out the last row, which holds totals")
            del flat[-self._width :]
        if lines:
            yield lines, flat

    def _rows(self) -> Iterator[Record]:
        width, told_of_empty_rows = self._width, False
        for line, cells in self._records:
            if not (cells and cells[0].strip()) and not "".join(cells).strip():
                if not (self._keeps_empty_rows and len(cells) >= width):
                    continue
                if not told_of_empty_rows:
                    warn(f"{self.origin}:{line}: a row of empty cells is scored as all missing")
                    told_of_empty_rows = True
            if cells == self._header_cells and self._is_repeated_header(cells):
                warn(f"{self.origin}:{line}: left out this repeat of the header")
                continue
            yield line, cells if len(cells) == width else self._fitted(line, cells)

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
        return (
            _TOTAL.fullmatch(word) is not None
            and self._sample[position].count(word) <= 1
            and all(is_numeral(cell) for _, cell in sums)
        )


def _first_rows(records: Iterator[Record]) -> list[Record]:
    head: list[Record] = []
    count = 0
    for record in records:
        if record[1]:
            head.append(record)
            count += len(record[1])
        if len(head) >= _HEAD_ROWS or (count >= _HEAD_CELLS and len(head) >= 10):
            break
    return head


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))
