"""A text file's lines, one by one or many in a piece."""

import codecs
import io
from collections import deque
from collections.abc import Iterator, Sequence
from typing import BinaryIO, cast

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_LINE, check_limit

_SMALL_PIECE = 1 << 14
_ADVICE = "Name its encoding, as in --encoding gbk, --encoding cp1252 or --encoding utf-16."
# Stands for bytes that are not text, until their line is reached. Its NUL keeps it from Arrow.
_UNDECODABLE = "\0\udfff"
codecs.register_error(
    "treegen.mark", lambda error: (_UNDECODABLE, cast(UnicodeDecodeError, error).end)
)


class Lines(Iterator[str]):
    def __init__(self, stream: BinaryIO, origin: str, encoding: str | None) -> None:
        self.origin = origin
        self.number = 1  # of the next line
        self.waiting: deque[str] = deque()  # split off, but not yet taken
        self._stream = stream
        self._start = stream.read(2)
        is_marked = self._start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        self._encoding = encoding or ("UTF-16" if is_marked else "UTF-8")
        self._decoder = codecs.getincrementaldecoder(self._encoding)("treegen.mark")
        self._unfinished = ""

    def __next__(self) -> str:
        if not self.waiting:
            self.put_back(self.piece(_SMALL_PIECE))
        if not self.waiting:
            raise StopIteration
        line = self.waiting.popleft()
        if len(line) > MAX_TABLE_LINE:
            self._check_length(len(line))
        if "\0" in line:
            if _UNDECODABLE in line:
                raise self._not_text()
            raise TreegenError(
                f"{self.origin}:{self.number}: this line holds a NUL character. Remove it; or "
                f"perhaps the file is not {self._encoding} text. {_ADVICE}"
            )
        self.number += 1
        return line.removeprefix("\ufeff")

    def give_back(self, lines: Sequence[str]) -> None:
        """The lines that were taken last."""
        self.waiting.extendleft(reversed(lines))
        self.number -= len(lines)

    def piece(self, size: int) -> str:
        """Whole lines of about `size` bytes, or "" at the end. None may be waiting.

        The caller either adds their count to `number` or puts them back.
        """
        parts, length = [self._unfinished], len(self._unfinished)
        while data := self._start + self._stream.read(size):
            self._start = b""
            text = self._decoded(data)
            end = 1 + text.rfind("\n")
            end = max(end, 1 + text.rfind("\r", end, -1))  # a last CR may be half of CR LF
            if end:
                self._unfinished = text[end:]
                return "".join([*parts, text[:end]])
            parts.append(text)
            length += len(text)
            self._check_length(length)
        self._unfinished = ""
        return "".join([*parts, self._decoded(b"")])

    def put_back(self, piece: str) -> None:
        self.waiting.extend(io.StringIO(piece, newline=""))

    def _decoded(self, data: bytes) -> str:
        try:
            return self._decoder.decode(data, final=not data)
        except UnicodeError:  # UTF-16 without its mark
            raise self._not_text() from None

    def _not_text(self) -> TreegenError:
        place = f"{self.origin}:{self.number}"
        return TreegenError(f"{place}: this is not {self._encoding} text. {_ADVICE}")

    def _check_length(self, length: int) -> None:
        check_limit(length, MAX_TABLE_LINE, f"{self.origin}:{self.number}: the length of the line")
