"""C++ as the printer writes it. A category is its code, so NaN is missing for every feature."""

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.language import Blocks, Comparisons, Language
from treegen.lower.statements import FunctionLimits

CPP = Language(
    "C++",
    Comparisons(
        threshold=number_literal,
        is_missing="std::isnan({x})",
        is_present="!std::isnan({x})",
        unequal="std::islessgreater({x}, {t})",
        # These two are in templates/cpp/sets.hpp.j2.
        is_one_of="is_one_of({x}, {{{members}}})",
        is_none_of="is_none_of({x}, {{{members}}})",
    ),
    # MSVC counts each `else if` as a level of nesting. It stops at 128, and promises about 100.
    Blocks(comment_text=comment_text, limits=FunctionLimits(depth_with_elif=90)),
)


def calls_set_helpers(code: str) -> bool:
    return "is_one_of(" in code or "is_none_of(" in code
