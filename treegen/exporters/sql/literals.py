"""Numbers, texts and names, written so that each engine reads back exactly what was meant."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import groupby

from treegen.exporters.language import float_literal

_LARGEST_SHIFT = 62  # 2 to this power is still an integer literal


def with_exponent(value: float) -> str:
    """DuckDB takes a literal without an exponent for a decimal."""
    digits = float_literal(value)
    return digits if "e" in digits else digits.removesuffix(".0") + "e0"


def spark_without_point(value: float) -> str:
    """Spark's lexer is many times slower on a number that has a decimal point."""
    sign, digits, exponent = Decimal(repr(value)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}D"


@lru_cache(maxsize=1 << 14)
def sqlite_number(value: float) -> str:
    """SQLite reads some decimals as a neighbouring double, so those become exact arithmetic."""
    if _sqlite_reads(value):
        return float_literal(value)
    ratio = Fraction(value).limit_denominator(10_000)
    if abs(value) <= 1 and float(ratio) == value:
        return f"({ratio.numerator}.0 / {ratio.denominator})"
    for digits in (7, 8, 9):
        head = float(f"{value:.{digits}g}")
        if math.isfinite(head) and _sqlite_reads(head):
            # An error in the tail's last digits is far below the last bit of the sum.
            sign = "+" if value > head else "-"
            return f"({float_literal(head)} {sign} {abs(value - head):.12g})"
    fraction, exponent = math.frexp(value)
    whole, rest = divmod(abs(exponent - 53), _LARGEST_SHIFT)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**_LARGEST_SHIFT)] * whole]
    return "(" + (" * " if exponent > 53 else " / ").join([*factors, str(2**rest)]) + ")"


def sqlite_unpooled(number: str) -> str:
    """SQLite compares each constant operand with all before it, unless it calls a function."""
    return f"IFNULL({number.strip('()') if number.count('(') == 1 else number}, 0)"


def sqlite_unpooled_value(value: float) -> str:
    number = sqlite_number(value)
    return sqlite_unpooled(number) if number[0] == "(" else number


def _sqlite_reads(value: float) -> bool:
    """It scales the digits by a power of ten, in doubles or wider. Both must be exact doubles,
    and the decimal far enough from a tie that rounding twice does no harm.
    """
    decimal = Decimal(repr(value))
    _, digits, exponent = decimal.as_tuple()
    if int("".join(map(str, digits))) >= 2**53 or not -22 <= int(exponent) <= 0:
        return False
    gap = Decimal(math.ulp(math.nextafter(value, 0)))
    return abs(decimal - Decimal(value)) < gap * Decimal("0.49")


def joined_text(character: str) -> Callable[[str], str]:
    """For an engine without escapes. A character that cannot be seen is given by its code."""

    def literal(text: str) -> str:
        parts = []
        for is_visible, run in groupby(text, str.isprintable):
            if is_visible:
                parts.append(_quoted("".join(run), "'"))
            else:
                parts += (f"{character}({ord(char)})" for char in run)
        return f"({' || '.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"

    return literal


def postgres_text(text: str) -> str:
    """`E'...'` means the same whatever `standard_conforming_strings` is."""
    escaped = "".join(
        f"\\x{ord(char):02x}" if char == "\\" or char < " " else char for char in text
    )
    return ("" if escaped == text else "E") + _quoted(escaped, "'")


def spark_text(text: str) -> str:
    """Spark puts a setting in place of `${name}` before it parses, even within quotes."""
    escaped = "".join(
        f"\\{char}" if char in "\\'" else f"\\u{ord(char):04x}" if char < " " else char
        for char in text
    )
    return "'" + escaped.replace("${", "\\u0024{") + "'"


def standard_name(name: str) -> str:
    return _quoted(name, '"')


def spark_name(name: str, qualifier: str = "") -> str:
    quoted = qualifier + _quoted(name, "`")
    return f"IDENTIFIER({spark_text(quoted)})" if "${" in name else quoted


def comment_text(text: str) -> str:
    """Of one line of visible text. In Spark, a backslash at its end would continue it."""
    return text.replace("${", "$\\u007b") + ("." if text.endswith("\\") else "")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
