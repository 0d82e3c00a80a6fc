"""Fields of any width, laid end to end with the lowest bit first."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Field = tuple[int, int]  # a value, and its width in bits


class Widths(NamedTuple):
    """Of a number that is mostly small: a flag says whether it is long, and its digits follow."""

    short: int
    long: int


def best_widths(values: ArrayLike) -> Widths:
    needed = np.frexp(np.asarray(values, np.float64))[1]
    long = int(needed.max(initial=0))
    short = min(range(long + 1), key=lambda short: np.where(needed > short, long, short).sum())
    return Widths(short, long)


def flagged(value: int, widths: Widths) -> tuple[Field, Field]:
    is_long = value.bit_length() > widths.short
    return (is_long, 1), (value, widths.long if is_long else widths.short)


def width_of(fields: Iterable[Field]) -> int:
    return sum(width for _, width in fields)


def to_bytes(fields: Iterable[Field]) -> bytes:
    content = bytearray()
    pending = n_pending = 0
    for value, width in fields:
        pending |= value << n_pending
        n_pending += width
        while n_pending >= 8:
            content.append(pending & 0xFF)
            pending, n_pending = pending >> 8, n_pending - 8
    return bytes(content) + (bytes([pending]) if n_pending else b"")
