"""A text file's lines, one by one or many in a piece."""

import codecs
import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

from treegen.errors import TreegenError
from treegen.limits import MAX_TABLE_LINE, check_limit

_SMALL_PIECE = 1 << 14
_ADVICE = "Name its encoding, as in --encoding gbk, --encoding cp1252 or --encoding utf-16."


class Lines(Iterator[str]):
    def __init__(self, stream: BinaryIO, origin: str, encoding: str | None) -> None:
        self.origin = origin
        self.number = 1  # of the next line
        self.waiting: deque[str] = deque()  # split off, but not yet taken
        self._stream = stream
        self._start = stream.read(2)
        is_marked = self._start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        self._encoding = encoding or ("UTF-16" if is_marked else "UTF-8")
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._unfinished = ""
        self._met_bad_byte = False

    def __next__(self) -> str:
        if not self.waiting:
            self.put_back(self.piece(_SMALL_PIECE))
        if not self.waiting:
            raise StopIteration
        line = self.waiting.popleft()
        if len(line) > MAX_TABLE_LINE:
            self._check_length(len(line))
        if "\0" in line:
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

        The caller either adds their count to `number` or puts them back. The lines before a
        byte that cannot be decoded come first, so `number` is then that byte's line.
        """
        parts, length = [self._unfinished], len(self._unfinished)
        while not self._met_bad_byte and (data := self._start + self._stream.read(size)):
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
        rest = "".join(parts if self._met_bad_byte else [*parts, self._decoded(b"")])
        if not self._met_bad_byte:
            return rest
        if end := 1 + max(rest.rfind("\n"), rest.rfind("\r")):
            return rest[:end]
        raise TreegenError(
            f"{self.origin}:{self.number}: this is not {self._encoding} text. {_ADVICE}"
        )

    def put_back(self, piece: str) -> None:
        self.waiting.extend(io.StringIO(piece, newline=""))

    def _decoded(self, data: bytes) -> str:
        """The text up to the first byte that cannot be decoded."""
        state = self._decoder.getstate()
        try:
            return self._decoder.decode(data, final=not data)
        except UnicodeError as error:
            self._met_bad_byte = True
            if isinstance(error, UnicodeDecodeError):
                self._decoder.setstate(state)
                with suppress(UnicodeError):  # UTF-16 may lack its mark too
                    return self._decoder.decode(data[: error.start - len(error.object)])
            return ""

    def _check_length(self, length: int) -> None:
        check_limit(length, MAX_TABLE_LINE, f"{self.origin}:{self.number}: the length of the line")
