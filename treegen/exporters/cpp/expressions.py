"""C++ as the printer writes it. A category is its code, so NaN is missing for every feature."""

from treegen.exporters.c_syntax import RESERVED, comment_text, number_literal
from treegen.exporters.language import Arithmetic, Blocks, Comparisons, Language
from treegen.lower.statements import FunctionLimits

# What templates/cpp/helpers.hpp.j2 defines, for the printer's spellings below.
HELPERS = (
    "is_one_of",
    "is_none_of",
    "unfused",
    "divide",
    "to_float",
    "smaller",
    "larger",
    "interpolate",
    "look_up",
)

CPP = Language(
    "C++",
    Comparisons(
        threshold=number_literal,
        is_missing="std::isnan({x})",
        is_present="!std::isnan({x})",
        unequal="std::islessgreater({x}, {t})",
        is_one_of="is_one_of({x}, {{{members}}})",
        is_none_of="is_none_of({x}, {{{members}}})",
    ),
    # MSVC counts each `else if` as a level of nesting. It stops at 128, and promises about 100.
    Blocks(comment_text=comment_text, limits=FunctionLimits(depth_with_elif=90)),
    Arithmetic(
        operations={
            "divide": "divide({0}, {1})",
            "float32": "double{{to_float({0})}}",
            "abs": "std::fabs({0})",
            "min": "smaller({0}, {1})",
            "max": "larger({0}, {1})",
            "exp": "std::exp({0})",
            "log": "std::log({0})",
            "log1p": "std::log1p({0})",
            "step": "({0} > 0 ? 1.0 : 0.0)",
            "interpolate": "interpolate({0}, {1}, {2})",
        },
        number=number_literal,
        unfused="unfused({})",
        reserved=RESERVED | {*HELPERS, "std", "raw", "out", "to_outputs", "to_ranks"},
        widened="double{{{}}}",
        narrowed="to_float({})",
        table_name="table_{}",
        look_up="look_up({table}, {{{keys}}}, {default})",
        answer="({} ? 1.0 : 0.0)",
    ),
)


def helpers_in(*code: str) -> set[str]:
    return {name for name in HELPERS if any(f"{name}(" in each for each in code)}
