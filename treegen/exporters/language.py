"""A language's spellings and limits, as the data that the printer takes.

A spelling is a `str.format` pattern. The defaults are those that the curly-brace languages share.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from treegen.ir import Label
from treegen.ir.floats import Precision, format_number
from treegen.lower.notation import label_text
from treegen.lower.statements import FunctionLimits


def float_literal(value: float) -> str:
    """A finite float64 that reads back exactly, and that no language takes for an integer."""
    digits = format_number(value)
    return digits if "." in digits or "e" in digits else digits + ".0"


def label_literal(label: Label, escape: Callable[[int], str]) -> str:
    """In double quotes if it is text. `escape` spells a code point that cannot be seen."""
    if not isinstance(label, str):
        return label_text(label)
    text = label.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else escape(ord(char)) for char in text) + '"'


@dataclass(frozen=True, kw_only=True)
class Comparisons:
    """`{x}` is a column. All but the tests for missing must be false for a missing value."""

    threshold: Callable[[float, Precision], str]  # of a value of that precision, or an infinity
    is_missing: str
    is_present: str
    unequal: str = "({x} < {t} || {x} > {t})"  # `!=` would hold for NaN
    equal: str = "{x} == {t}"
    is_category: str = "{x} == {members}"
    is_one_of: str
    is_none_of: str  # true for an unseen category
    # These three fall back on the spellings above.
    is_boolean: str | None = None
    category_is_missing: str | None = None
    category_is_present: str | None = None
    both: str = "&&"
    either: str = "||"
    false: str = "false"
    true: str = "true"
    rewrite: Callable[[str], str] = str  # of a whole condition, once it is printed


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """The statements of a tree's functions."""

    comment_text: Callable[[str], str] = str  # keeps one line of visible text inside its comment
    comment: str = "  // {}"
    if_: str = "if ({}) {{"
    elif_: str = "}} else if ({}) {{"
    else_: str | None = "} else {"  # None to return after the block instead
    end: str | None = "}"
    return_: str = "return {};"
    call: str = "{}(x)"
    function_name: Callable[[str], str] = str  # from a name such as `tree_3_from_40`
    indent: str = "    "
    wraps_sets: bool = True  # over several lines, if they are long
    limits: FunctionLimits = field(default_factory=FunctionLimits)


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """Float64 arithmetic. The usual infix `+ - * /` need no spelling.

    `operations` spells those of `ir.expressions.OPERATIONS`, with operands `{0}` and `{1}`. Each
    must bind as tightly as a call. One that is left out is printed as its expansion, and refused
    if it has none. Two need care:

    - "divide" is NaN where the divisor is 0. A plain `/` is used where it cannot be.
    - "min" and "max" are NaN if an operand is.

    "interpolate" takes the operand, then the points' xs and ys as two `array`s.
    """

    operations: Mapping[str, str] = field(default_factory=dict)
    variadic: frozenset[str] = frozenset()  # `{0}` of these may be a list, as in max(a, b, c)
    number: Callable[[float], str] = float_literal
    array: str = "[{}]"
    unfused: str | None = None  # a product or a quotient, kept from fusing with an addition
    variable: str | None = None  # a constant, where a compiler would fold two at higher precision
    raw_score: str = "raw[{}]"
    reserved: frozenset[str] = frozenset()  # words, and names in scope, that a step may not take
    # In a float32 model: a column as an exact float64, and a float64 as a column.
    widened: str = "{}"
    narrowed: str = "{}"
    # A let's table: its name by its number, and its value. A test among the keys is an `answer`.
    table_name: str = "TABLE_{}"
    look_up: str | None = None  # of {table}, {default} and {keys}; NaN if a category is missing
    answer: str = "{}"


@dataclass(frozen=True)
class Language:
    name: str
    comparisons: Comparisons
    blocks: Blocks = field(default_factory=Blocks)
    arithmetic: Arithmetic = field(default_factory=Arithmetic)
