"""Conditions as a person would write them, for any language that can write one comparison."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from treegen.ir.conditions import (
    Condition,
    Connective,
    Cut,
    NumberOperator,
    Test,
    answer_when_present,
    fold,
)
from treegen.ir.floats import Precision, format_number, next_above

if TYPE_CHECKING:
    from treegen.ir.model import Model


@dataclass(frozen=True, slots=True)
class NumberComparison:
    """False for a missing value, `!=` too. `number` must be rounded to the model's precision."""

    feature: int
    operator: NumberOperator
    number: str  # a decimal, `inf` or `-inf`


@dataclass(frozen=True, slots=True)
class SetComparison:
    """False for a missing value, `not in` too."""

    feature: int
    operator: Literal["in", "not in"]
    members: tuple[int, ...]  # positions in the feature's list; there may be none


@dataclass(frozen=True, slots=True)
class MissingComparison:
    feature: int
    operator: Literal["is missing", "is not missing"]


Comparison = NumberComparison | SetComparison | MissingComparison


class _Phrase(NamedTuple):
    connective: Connective
    parts: list[Comparison | str]  # text is a bracketed phrase, already written


_WORDS: Mapping[Connective, str] = {"and": "and", "or": "or"}
_FUSED: dict[tuple[str, str, str], NumberOperator] = {
    (">=", "and", "<="): "==",
    ("<", "or", ">"): "!=",
}


def spell(
    model: Model,
    condition: Condition,
    write: Callable[[Comparison], str],
    words: Mapping[Connective, str] = _WORDS,
    precision: Precision | None = None,  # if not the model's
) -> str:
    """Write each comparison with `write`, and bracket every change of connective."""

    def text(phrase: _Phrase) -> str:
        parts = (part if isinstance(part, str) else write(part) for part in phrase.parts)
        return f" {words[phrase.connective]} ".join(parts)

    def join(connective: Connective, phrases: list[_Phrase]) -> _Phrase:
        parts: list[Comparison | str] = []
        for phrase in phrases:
            is_flat = len(phrase.parts) == 1 or phrase.connective == connective
            for part in phrase.parts if is_flat else [f"({text(phrase)})"]:
                fused = _fuse(parts[-1], connective, part) if parts else None
                if fused is None:
                    parts.append(part)
                else:
                    parts[-1] = fused
        return _Phrase(connective, parts)

    return text(fold(condition, lambda test: _phrase_of(test, precision or model.precision), join))


def shortest_bound(threshold: float, precision: Precision) -> tuple[Literal["<=", "<"], str]:
    """`x <= threshold` in its shortest exact form: `< 60` rather than `<= 59.999996`."""
    inclusive = format_number(threshold, precision)
    if len(inclusive) <= 4:
        return "<=", inclusive
    exclusive = format_number(float(next_above(threshold, precision)), precision)
    return ("<", exclusive) if len(exclusive) < len(inclusive) else ("<=", inclusive)


def _phrase_of(test: Test, precision: Precision) -> _Phrase:
    missing = MissingComparison(test.feature, "is missing")
    constant = answer_when_present(test)
    if constant is False and test.missing:
        return _Phrase("or", [missing])
    comparison: Comparison
    if constant:
        comparison = MissingComparison(test.feature, "is not missing")
    elif isinstance(test, Cut):
        operator, number = shortest_bound(test.threshold, precision)
        negation: NumberOperator = ">" if operator == "<=" else ">="
        comparison = NumberComparison(test.feature, negation if test.negated else operator, number)
    else:
        comparison = SetComparison(test.feature, "not in" if test.negated else "in", test.members)
    return _Phrase("or", [comparison, missing] if test.missing else [comparison])


def _fuse(
    first: Comparison | str, connective: Connective, second: Comparison | str
) -> NumberComparison | None:
    """Recover `==` and `!=`, each of which is stored as two cuts."""
    if isinstance(first, NumberComparison) and isinstance(second, NumberComparison):
        operator = _FUSED.get((first.operator, connective, second.operator))
        if operator and (first.feature, first.number) == (second.feature, second.number):
            return replace(first, operator=operator)
    return None
