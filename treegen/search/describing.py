"""A region as a person would give it: as one condition, or by a row that stands for it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from treegen.ir import Model
from treegen.ir.conditions import (
    Compound,
    Condition,
    Connective,
    Test,
    answer_when_present,
    combine,
    fold,
)
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.search.boxes import (
    Box,
    Span,
    answer_in,
    condition_of,
    narrowed_box,
    round_number,
    values_in,
)
from treegen.search.regions import Region


def describe(features: Sequence[Feature], region: Region) -> Condition | None:
    """With one clause for each feature, then the `or` conditions that are left; None for all."""
    box, pending = region.box, list(region.pending)
    while True:
        remainders = [_remainder(features, box, compound) for compound in pending]
        pending = [each for each in remainders if isinstance(each, Compound)]
        tests = [each for each in remainders if not isinstance(each, bool | Compound)]
        smaller = narrowed_box(features, box, tests)
        if False in remainders or smaller is None:  # an undecided region that is empty after all
            box, pending = region.box, list(region.pending)
            break
        box = smaller
        if not tests:
            break
    parts = [*_clauses(features, box), *dict.fromkeys(pending)]
    return combine("and", parts) if parts else None


def _clauses(features: Sequence[Feature], box: Box) -> list[Condition]:
    clauses = (condition_of(features, *limit) for limit in box.items())
    return [clause for clause in clauses if clause is not None]


def _remainder(features: Sequence[Feature], box: Box, condition: Condition) -> Condition | bool:
    """What the box leaves of the condition."""

    def of_test(test: Test) -> Condition | bool:
        answer = answer_in(features, box, test)
        return test if answer is None else answer

    def join(connective: Connective, terms: list[Condition | bool]) -> Condition | bool:
        decisive = connective == "or"
        if decisive in terms:
            return decisive
        left = [term for term in terms if not isinstance(term, bool)]
        if not left:
            return not decisive
        return _any_of(left) if decisive else _all_of(features, left)

    return fold(condition, of_test, join)


def _all_of(features: Sequence[Feature], terms: list[Condition]) -> Condition | bool:
    """The tests on one feature become one clause."""
    box = narrowed_box(features, {}, [term for term in terms if not isinstance(term, Compound)])
    if box is None:
        return False
    parts = [*_clauses(features, box), *(term for term in terms if isinstance(term, Compound))]
    return combine("and", parts) if parts else True


def _any_of(terms: list[Condition]) -> Condition:
    """Says `or x is missing` only once for each feature."""
    kept: list[Condition] = []
    said: set[int] = set()
    for term in reversed(terms):
        if isinstance(term, Compound) or not term.missing:
            kept.append(term)
        elif term.feature not in said:
            said.add(term.feature)
            kept.append(term)
        elif answer_when_present(term) is not False:
            kept.append(replace(term, missing=False))
    return combine("or", reversed(kept))


def example_row(model: Model, box: Box) -> list[float]:
    """Round numbers and known categories, wherever the box has any."""
    row = []
    for number, feature in enumerate(model.features):
        values = values_in(model.features, box, number)
        if isinstance(values, Span):
            row.append(round_number(values, model.precision) if values.has_numbers else math.nan)
        elif values.bits:
            row.append(float(feature.codes[values.positions[0]]))
        elif values.missing and (feature.kind == "boolean" or not values.unseen):
            row.append(math.nan)
        else:
            row.append(UNSEEN_CODE if feature.kind == "text" else float(feature.codes.max() + 1))
    return row
