"""The part of Universal Binary JSON that XGBoost writes.

A typed array becomes a numpy view of the file, and every other value takes at least one byte of
it, so no count in a damaged file can make the reader allocate more than the file warrants.
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from treegen.errors import TreegenError

_INTEGERS = {b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q"}
_NUMBERS = {**_INTEGERS, b"d": ">f", b"D": ">d"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_MAX_DEPTH = 100  # XGBoost nests eight deep


@dataclass
class _Open:
    """A container that is being filled. It has a stated size, or else ends at a bracket."""

    items: list[Any] | dict[str, Any]
    size: int | None
    filled: int = 0


def looks_like_ubjson(content: bytes) -> bool:
    """An object that opens with the length of a key, where JSON would have a quote."""
    return content[:1] == b"{" and content[1:2] in _INTEGERS


def parse_ubjson(content: bytes) -> Any:
    return _Reader(content).document()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._at = 0
        self._open: list[_Open] = []

    def document(self) -> Any:
        root = self._value()
        while self._open:
            container = self._open[-1]
            if self._ends(container):
                self._open.pop()
            elif isinstance(container.items, dict):
                key = self._text()
                container.items[key] = self._value()
            else:
                container.items.append(self._value())
            container.filled += 1
        if self._at != len(self._content):
            raise self._error("there is more after the end of the model")
        return root

    def _ends(self, container: _Open) -> bool:
        if container.size is not None:
            return container.filled == container.size
        return self._skip(b"}" if isinstance(container.items, dict) else b"]")

    def _value(self) -> Any:
        """The next value. A container comes back empty, for `document` to fill."""
        marker = self._take(1)
        if marker in _NUMBERS:
            return self._number(_NUMBERS[marker])
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self._text()
        if marker == b"[" and self._skip(b"$"):
            return self._typed_array()
        if marker not in (b"[", b"{"):
            raise self._error(f"{marker!r} does not start a value")
        if len(self._open) == _MAX_DEPTH:
            raise self._error("the values are nested too deeply")
        size = self._length() if self._skip(b"#") else None
        self._open.append(_Open([] if marker == b"[" else {}, size))
        return self._open[-1].items

    def _typed_array(self) -> Any:
        marker = self._take(1)
        if marker not in _NUMBERS or not self._skip(b"#"):
            raise self._error("a typed array must hold numbers and state how many")
        dtype = np.dtype(_NUMBERS[marker])
        count = self._length()
        return np.frombuffer(self._content, dtype, count, self._advance(count * dtype.itemsize))

    def _text(self) -> str:
        try:
            return self._take(self._length()).decode()
        except UnicodeDecodeError:
            raise self._error("the text is not UTF-8") from None

    def _length(self) -> int:
        marker = self._take(1)
        if marker not in _INTEGERS or (length := self._number(_INTEGERS[marker])) < 0:
            raise self._error("expected a length")
        return int(length)

    def _number(self, layout: str) -> Any:
        return struct.unpack(layout, self._take(struct.calcsize(layout)))[0]

    def _skip(self, marker: bytes) -> bool:
        found = self._content.startswith(marker, self._at)
        self._at += found
        return found

    def _take(self, count: int) -> bytes:
        return self._content[self._advance(count) : self._at]

    def _advance(self, count: int) -> int:
        """Move on, and return where the skipped bytes start."""
        if count > len(self._content) - self._at:
            raise self._error("the file is cut short")
        self._at += count
        return self._at - count

    def _error(self, problem: str) -> TreegenError:
        return TreegenError(f"UBJSON at byte {self._at}: {problem}")
