"""Literals, comments and reserved words, as C99 and C++ both read them."""

import math
import re

import numpy as np

from treegen.ir.floats import Precision, format_number
from treegen.lower.notation import visible

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
"""
# Lower-case macros that stand alone, from standard headers and compilers' default modes.
_MACROS = """
    errno stdin stdout stderr math_errhandling linux unix i386 sun mips sparc vector pixel complex
    imaginary noreturn near far small interface sched_priority
"""
RESERVED = frozenset((_KEYWORDS + _MACROS).split())


def number_literal(value: float, precision: Precision = "float64") -> str:
    """A `float` or `double` literal that reads back exactly. Infinities need <math.h>."""
    if math.isinf(value):
        return ("-" if value < 0 else "") + ("HUGE_VALF" if precision == "float32" else "HUGE_VAL")
    # A compiler rounds a float literal once, so numpy's shortest digits always suit it.
    digits = str(np.float32(value)) if precision == "float32" else format_number(value)
    point = "" if "." in digits or "e" in digits else ".0"
    return digits + point + ("f" if precision == "float32" else "")


def string_literal(text: str) -> str:
    """UTF-8 bytes whatever the compiler's character set, and free of trigraphs."""
    escaped = "".join(_BYTE_TEXT[byte] for byte in text.encode())
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", escaped) + '"'


_BYTE_TEXT = [
    {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}.get(chr(byte))
    or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
    for byte in range(256)
]


def comment_text(text: str) -> str:
    """One line that cannot end its comment, `//` or `/* */`, or join the next line to it."""
    apart = re.sub(
        r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?\?)(?=[=/'()!<>-])", " ", visible(text)
    ).rstrip()
    # Read in a two-byte code page, the last byte of a character could swallow the line's end.
    return apart + "." if apart.endswith("\\") or not apart[-1:].isascii() else apart
