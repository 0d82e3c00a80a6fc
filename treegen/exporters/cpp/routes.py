"""How a `TreeNode` picks its child: by a small table where one will do, else by a rule in code."""

from collections.abc import Sequence
from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.expressions import CPP
from treegen.exporters.cpp.syntax import number_type
from treegen.exporters.printer import Printer
from treegen.ir import Condition, Feature, Member, Model
from treegen.lower.notation import condition_text

_MAX_CODES = 250  # bounds a table's size, and keeps a child's number within a byte
BY_THRESHOLD = 3  # the first entries of a table: for `<=`, for `>` and for NaN


class Table(NamedTuple):
    n_codes: int
    children: tuple[int, ...]


class RuleTest(NamedTuple):
    expression: str
    comment: str


class Routes:
    """The distinct routes of a model's splits on anything but one threshold."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names: dict[tuple[Condition, ...], str] = {}
        self.tables: dict[str, Table] = {}
        self.rules: dict[str, list[RuleTest]] = {}
        values = [
            f"static_cast<{'double' if feature.categories else number_type(model)}>(row[{column}])"
            for column, feature in enumerate(model.columns)
        ]
        self._printer = Printer(CPP, model, values, self._code_literal)

    def name_of(self, conditions: tuple[Condition, ...]) -> str:
        """The route to the first branch whose condition holds, or else to the one after them."""
        if conditions not in self._names:
            name = self._names[conditions] = f"route_{len(self._names)}"
            sets = [each for each in conditions if isinstance(each, Member)]
            feature = self._model.columns[sets[0].feature] if sets else None
            if feature and len(sets) <= _MAX_CODES and _has_small_codes(feature):
                self.tables[name] = _table(feature, sets)
            else:
                self.rules[name] = [self._rule_test(each) for each in conditions]
        return self._names[conditions]

    def _rule_test(self, condition: Condition) -> RuleTest:
        comment = comment_text(condition_text(self._model, condition))
        return RuleTest(self._printer.condition(condition), comment)

    def _code_literal(self, column: int, position: int) -> str:
        return number_literal(self._model.columns[column].codes[position])


def _has_small_codes(feature: Feature) -> bool:
    return bool(feature.codes.min() >= 0 and feature.codes.max() < _MAX_CODES)


def _table(feature: Feature, sets: Sequence[Member]) -> Table:
    codes = [int(code) for code in feature.codes]
    # Only a split of two branches has a negated set, which takes what is in no set.
    inside_child, unseen = ({0: 1}, 0) if sets[0].negated else ({}, len(sets))
    by_code = [unseen] * (max(codes) + 1)
    missing = len(sets)
    for child, test in reversed(list(enumerate(sets))):
        for member in test.members:
            by_code[codes[member]] = inside_child.get(child, child)
        missing = child if test.missing else missing
    return Table(len(by_code), (unseen, unseen, missing, *by_code))
