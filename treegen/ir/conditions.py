"""What a split asks: one test, or an `and`/`or` of tests.

A test's `feature` is a position among the model's columns.

A compound is stored in postfix order, so comparing, hashing, pickling and folding it never recurse.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from treegen.ir.floats import Precision, next_below, round_nearest

Connective = Literal["and", "or"]
NumberOperator = Literal["<=", "<", ">", ">=", "==", "!="]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Cut:
    """`x <= threshold` on a number, or its opposite. `missing` is the answer for NaN."""

    feature: int
    threshold: float
    negated: bool = False
    missing: bool = False


@dataclass(frozen=True, slots=True)
class Member:
    """`x in members` on a category, or its opposite. `missing` is the answer for NaN.

    Members are ascending positions in the feature's list. An unseen category is in no set.
    """

    feature: int
    members: tuple[int, ...]
    negated: bool = False
    missing: bool = False


Test = Cut | Member


@dataclass(frozen=True, slots=True)
class Join:
    """Joins the `count` terms before it."""

    connective: Connective
    count: int


@dataclass(frozen=True, slots=True)
class Compound:
    """Made by `combine`, which keeps it in the one form that reads back from text unchanged."""

    steps: tuple[Test | Join, ...]


Condition = Cut | Member | Compound


def steps_of(condition: Condition) -> tuple[Test | Join, ...]:
    return condition.steps if isinstance(condition, Compound) else (condition,)


def tests_in(condition: Condition) -> list[Test]:
    return [step for step in steps_of(condition) if not isinstance(step, Join)]


def fold(
    condition: Condition, of_test: Callable[[Test], T], join: Callable[[Connective, list[T]], T]
) -> T:
    """Compute a value for each test, then for each `and` and `or` from those of its terms."""
    stack: list[T] = []
    for step in steps_of(condition):
        if isinstance(step, Join):
            stack[-step.count :] = [join(step.connective, stack[-step.count :])]
        else:
            stack.append(of_test(step))
    return stack[0]


def terms_of(compound: Compound) -> tuple[Connective, list[Condition]]:
    """The outermost connective and what it joins."""
    *inner, outermost = compound.steps
    assert isinstance(outermost, Join)
    starts: list[int] = []
    for index, step in enumerate(inner):
        if isinstance(step, Join):
            del starts[len(starts) - step.count + 1 :]
        else:
            starts.append(index)
    ends = [*starts[1:], len(inner)]
    return outermost.connective, [
        _from_steps(inner[start:end]) for start, end in zip(starts, ends, strict=True)
    ]


def _from_steps(steps: Sequence[Test | Join]) -> Condition:
    first = steps[0]
    return first if len(steps) == 1 and not isinstance(first, Join) else Compound(tuple(steps))


def combine(connective: Connective, conditions: Iterable[Condition]) -> Condition:
    """Join one or more conditions. `test or x is missing` becomes one test with a missing side."""
    terms: list[Condition] = []
    for condition in conditions:
        inner = terms_of(condition) if isinstance(condition, Compound) else None
        for term in inner[1] if inner and inner[0] == connective else [condition]:
            merged = _with_missing(terms[-1], term) if terms and connective == "or" else None
            if merged is None:
                terms.append(term)
            else:
                terms[-1] = merged
    if len(terms) == 1:
        return terms[0]
    steps = [step for term in terms for step in steps_of(term)]
    return Compound((*steps, Join(connective, len(terms))))


def _with_missing(first: Condition, second: Condition) -> Test | None:
    if isinstance(first, Compound) or isinstance(second, Compound):
        return None
    if first.feature == second.feature:
        for test, other in ((first, second), (second, first)):
            if other.missing and answer_when_present(other) is False:
                return replace(test, missing=True)
    return None


def answer_when_present(test: Test) -> bool | None:
    """The test's answer if that is the same for every value but a missing one."""
    if isinstance(test, Cut):
        return not test.negated if test.threshold == math.inf else None
    return None if test.members else test.negated


def opposite(condition: Condition) -> Condition:
    """The condition that holds exactly where this one does not, missing values included."""
    return fold(
        condition,
        _opposite_test,
        lambda connective, terms: combine("or" if connective == "and" else "and", terms),
    )


def _opposite_test(test: Test) -> Condition:
    return replace(test, negated=not test.negated, missing=not test.missing)


def is_missing(feature: int, *, categorical: bool) -> Test:
    if categorical:
        return Member(feature, (), missing=True)
    return Cut(feature, math.inf, negated=True, missing=True)


def compare(
    feature: int, operator: NumberOperator, value: float, precision: Precision
) -> Condition:
    """Normalise a written comparison of a number, which is false for a missing value."""
    value = float(round_nearest(value, precision)) + 0.0
    at_most = Cut(feature, value)
    if operator == "<=":
        return at_most
    above = Cut(feature, value, negated=True)
    if operator == ">":
        return above
    if value == -math.inf:
        below = Cut(feature, math.inf, negated=True)
    else:
        below = Cut(feature, float(next_below(value, precision)))
    at_least = replace(below, negated=not below.negated)
    if operator == "==":
        return combine("and", [at_least, at_most])
    if operator == "!=":
        return combine("or", [below, above])
    return below if operator == "<" else at_least
