"""Output that a closed pipe, a full disk or a narrow encoding cannot turn into a traceback."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, TypeVar

from treegen import TreegenError

Item = TypeVar("Item")


class _Outlet(io.RawIOBase):
    """Drops what nobody reads, so that a command still writes its files and gives its verdict."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.has_reader = True

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        if not data:  # click probes a stream in this way, and would swallow the error
            return 0
        try:
            self._stream.buffer.write(data)
            self._stream.buffer.flush()
        except OSError as error:
            self.has_reader = False
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # Python flushes at exit
            if not isinstance(error, BrokenPipeError):
                raise TreegenError(f"cannot print: {error.strerror}") from None
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[None]:
    # Python has no stream for a descriptor that was closed before it started.
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(_guarded(sys.stdout or nowhere)),
        redirect_stderr(_guarded(sys.stderr or nowhere)),
    ):
        yield


def while_read(items: Iterable[Item]) -> Iterator[Item]:
    """For a command that only prints: it may stop when `head` has had enough."""
    outlet = getattr(sys.stdout, "buffer", None)
    for item in items:
        yield item
        if isinstance(outlet, _Outlet) and not outlet.has_reader:
            return


def _guarded(stream: TextIO) -> TextIO:
    if not hasattr(stream, "buffer"):  # a notebook's, or a string
        return stream
    outlet: Any = _Outlet(stream)
    return io.TextIOWrapper(outlet, stream.encoding, "backslashreplace", write_through=True)
