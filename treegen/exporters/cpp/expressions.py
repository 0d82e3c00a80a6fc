"""Conditions as C++ expressions. A category is its code, so NaN is missing for every feature."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from treegen.exporters.c_syntax import number_literal
from treegen.ir import Condition, Model
from treegen.ir.conditions import Connective
from treegen.lower.phrases import Comparison, MissingComparison, NumberComparison, spell

_WORDS: Mapping[Connective, str] = {"and": "&&", "or": "||"}


@dataclass(frozen=True)
class Expressions:
    """Sets call the helpers of templates/cpp/sets.hpp.j2."""

    model: Model
    values: Sequence[str]  # by feature: its value as it is compared
    category: Callable[[int, int], str]  # the code of a feature's category at a position

    def of(self, condition: Condition) -> str:
        return spell(self.model, condition, self._comparison, _WORDS)

    def _comparison(self, comparison: Comparison) -> str:
        value = self.values[comparison.feature]
        if isinstance(comparison, MissingComparison):
            return f"{'' if comparison.operator == 'is missing' else '!'}std::isnan({value})"
        if isinstance(comparison, NumberComparison):
            literal = number_literal(float(comparison.number), self.model.precision)
            if comparison.operator == "!=":  # which in C++ would hold for NaN
                return f"std::islessgreater({value}, {literal})"
            return f"{value} {comparison.operator} {literal}"
        codes = [self.category(comparison.feature, member) for member in comparison.members]
        if comparison.operator == "in" and len(codes) == 1:
            return f"{value} == {codes[0]}"
        function = "is_one_of" if comparison.operator == "in" else "is_none_of"
        return f"{function}({value}, {{{', '.join(codes)}}})"


def calls_set_helpers(code: str) -> bool:
    return "is_one_of(" in code or "is_none_of(" in code
