"""The condition of an `if` or `elif` -> the IR's."""

from collections.abc import Mapping, Sequence
from typing import cast

from treegen.dsl.grammar import kind_of
from treegen.dsl.problems import Errors
from treegen.dsl.statements import Statement
from treegen.dsl.syntax import Branch, Subject, Test
from treegen.dsl.values import Choices
from treegen.errors import TreegenError
from treegen.ir import Compound, Condition, Feature, Member
from treegen.ir.conditions import Join, NumberOperator, combine, compare, is_missing, opposite
from treegen.ir.floats import Precision
from treegen.ir.validation import check_condition_size
from treegen.lower.notation import label_text, name_text


class ConditionReader:
    def __init__(
        self, features: Mapping[str, Feature | None], precision: Precision, errors: Errors
    ) -> None:
        self._features = list(features.values())
        self._names = Choices(map(name_text, features), "a feature")
        self.categories = {
            number: Choices(map(label_text, each.categories), f"a category of {name_text(name)}")
            for number, (name, each) in enumerate(features.items())
            if each and each.categories
        }
        self.numbers = {  # by their spelling
            name_text(name): number
            for number, (name, each) in enumerate(features.items())
            if each and not each.categories
        }
        self.precision = precision
        self._errors = errors

    def read(self, statement: Statement, branch: Branch) -> Condition | None:
        """None if the condition has a mistake, which is then reported."""
        first = branch.condition[0]
        if len(branch.condition) == 1 and isinstance(first, Test):
            return self._test(statement, first)
        steps = [
            self._test(statement, step) if isinstance(step, Test) else step
            for step in branch.condition
        ]
        valid = [step for step in steps if step is not None]
        try:
            return _combined(valid) if len(valid) == len(steps) else None
        except TreegenError as error:
            self._errors.add(statement.place(0), f"{error}; split it into several rules")
            return None

    def column_at(self, statement: Statement, token: int) -> int | None:
        """None too for a column whose own declaration was reported."""
        number = self._names.find(statement, token, self._errors)
        return None if number is None or self._features[number] is None else number

    def _subject(self, statement: Statement, subject: Subject) -> int | None:
        if subject.of_class is None:
            return self.column_at(statement, subject.name)
        message = "a condition tests features: a probability belongs in the claim"
        self._errors.add(statement.place(subject.name), message)
        return None

    def _test(self, statement: Statement, test: Test) -> Condition | None:
        number = self._subject(statement, test.subject)
        if number is None:
            return None
        categorical = number in self.categories
        if test.operator.startswith("is"):
            missing = is_missing(number, categorical=categorical)
            return missing if test.operator == "is missing" else opposite(missing)
        if categorical:
            return self._member(number, statement, test)
        return self._comparison(number, statement, test)

    def _comparison(self, feature: int, statement: Statement, test: Test) -> Condition | None:
        name = statement.tokens[test.name]
        if test.operator.endswith("in"):
            message = f"{name} is a number, so it has no categories: use <, <=, >, >=, == or !="
            self._errors.add(statement.place(test.name + 1), message)
            return None
        written = statement.tokens[test.labels[0]]
        if kind_of(written) != "NUMBER":
            bare = written.strip('"')
            remedy = (
                f"write {bare} without quotes" if kind_of(bare) == "NUMBER" else "give a number"
            )
            message = f"{name} is a number and cannot be compared with {written}: {remedy}"
            self._errors.add(statement.place(test.labels[0]), message)
            return None
        operator = cast(NumberOperator, test.operator)
        return compare(feature, operator, float(written), self.precision)

    def _member(self, feature: int, statement: Statement, test: Test) -> Member | None:
        if test.operator[0] in "<>":
            name = statement.tokens[test.name]
            message = f"{name} has categories, which have no order: use ==, !=, in or not in"
            self._errors.add(statement.place(test.name + 1), message)
            return None
        for token in test.labels:
            if statement.tokens[token] == '""':
                message = f"empty text is missing: write `{statement.tokens[test.name]} is missing`"
                self._errors.add(statement.place(token), message)
                return None
        categories = self.categories[feature]
        found = {categories.find(statement, token, self._errors) for token in test.labels}
        members = sorted(member for member in found if member is not None)
        if len(members) < len(found):
            return None
        return Member(feature, tuple(members), negated=test.operator in ("!=", "not in"))


def _combined(steps: Sequence[Condition | Join]) -> Condition:
    stack: list[Condition] = []
    for step in steps:
        if isinstance(step, Join):
            stack[-step.count :] = [combine(step.connective, stack[-step.count :])]
            # At each step, since an oversized term would be copied by every join around it.
            if isinstance(stack[-1], Compound):
                check_condition_size(stack[-1])
        else:
            stack.append(step)
    return stack[0]
