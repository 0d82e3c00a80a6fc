"""Constant arrays in flash, each of the narrowest type that holds its values."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.printer import filled
from treegen.ir.floats import Precision, round_nearest

_LINE_WIDTH = 95
_INTEGER_TYPES = [
    np.iinfo(name) for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32")
]
_AVR_READERS = {1: "byte", 2: "word", 4: "dword"}


class Array(NamedTuple):
    name: str
    c_type: str
    length: int
    item_bytes: int
    lines: list[str]  # of its initialiser

    @property
    def n_bytes(self) -> int:
        return self.length * self.item_bytes


class Lookup(NamedTuple):
    """An expression for one item, and the array that it reads, if it needs one."""

    item: str
    array: Array | None = None


class Flash:
    """Makes the arrays of one header. Every `index` is the name of a C variable."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.macro = prefix.upper()

    def integers(self, name: str, values: ArrayLike, index: str, c_type: str) -> Lookup:
        """Items of type `c_type`. A pattern that is simple enough is computed, not stored."""
        items = np.asarray(values).astype(np.int64)
        first, places = int(items[0]), np.arange(len(items))
        if (items == first).all():
            return Lookup(str(first))
        if np.array_equal(items, places):
            return Lookup(f"({c_type}){index}")
        if items[1] > 0 and np.array_equal(items, places * items[1]):
            return Lookup(f"({c_type}){index} * {items[1]}")
        if first == 0 and items.min() == 0 and np.array_equal(items, places % (items.max() + 1)):
            return Lookup(f"({c_type})({index} % {items.max() + 1})")
        return self.stored_integers(name, items, index, c_type)

    def stored_integers(self, name: str, values: ArrayLike, index: str, c_type: str) -> Lookup:
        items = np.asarray(values).astype(np.int64)
        low, high = items.min(), items.max()
        limits = next(each for each in _INTEGER_TYPES if each.min <= low and high <= each.max)
        stored, item_bytes = f"{limits.dtype}_t", limits.bits // 8
        array = self._array(name, stored, item_bytes, list(map(str, items.tolist())))
        # AVR's readers are unsigned, so the sign comes back first.
        signed = f"({stored})" if limits.min and stored != c_type else ""
        reader = _AVR_READERS[item_bytes]
        return Lookup(
            f"({c_type}){signed}{self.macro}_READ({reader}, {array.name}[{index}])", array
        )

    def floats(
        self, name: str, values: Sequence[float], index: str, precision: Precision
    ) -> Lookup:
        literals = [self.float_literal(value, precision) for value in values]
        if precision == "float32":
            array = self._array(name, "float", 4, literals)
            return Lookup(f"{self.macro}_READ(float, {array.name}[{index}])", array)
        array = self._array(name, "double", 8, literals)
        return Lookup(f"{self.macro}_READ_DOUBLE({array.name}[{index}])", array)

    def doubles(self, name: str, values: Sequence[float], index: str) -> Lookup:
        """Items of type double, stored as floats if that loses nothing."""
        if len(set(values)) == 1:
            return Lookup(self.float_literal(values[0], "float64"))
        if np.array_equal(round_nearest(values, "float32"), values):
            narrow = self.floats(name, values, index, "float32")
            return Lookup(f"(double){narrow.item}", narrow.array)
        return self.floats(name, values, index, "float64")

    def raw_bytes(self, name: str, content: bytes, lines: list[str] | None = None) -> Array:
        lines = lines or wrapped(map(byte_literal, content))
        return Array(f"{self.prefix}_{name}", "uint8_t", len(content), 1, lines)

    def _array(self, name: str, c_type: str, item_bytes: int, literals: list[str]) -> Array:
        return Array(f"{self.prefix}_{name}", c_type, len(literals), item_bytes, wrapped(literals))

    def float_literal(self, value: float, precision: Precision) -> str:
        if math.isinf(value):
            return f"{'-' if value < 0 else ''}{self.macro}_INFINITY"
        return number_literal(value, precision)


def byte_literal(value: int) -> str:
    return f"0x{value:02x}"


def wrapped(literals: Iterable[str]) -> list[str]:
    words = [f"{literal}," for literal in literals]
    return filled(words or [""], "", "", _LINE_WIDTH).split("\n")
