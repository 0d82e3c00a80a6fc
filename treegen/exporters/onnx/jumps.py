"""A set or a compound condition as a row of threshold tests that jump forward.

It is the short-circuit code that a compiler makes for `&&` and `||`. Every test but the last has
the next one as one of its two exits.
"""

from typing import NamedTuple

from treegen.exporters.onnx.inputs import FIRST_CODE
from treegen.ir import Condition, Cut, Member, Model, Test
from treegen.ir.conditions import Connective, fold

HOLDS, FAILS = -1, -2


class Jump(NamedTuple):
    """Each exit is HOLDS, FAILS or how many tests further to go on."""

    column: int
    threshold: float
    missing_left: bool
    left: int  # where `column <= threshold`
    right: int


def jumps_of(model: Model, condition: Condition) -> list[Jump]:
    def of_test(test: Test) -> list[Jump]:
        return [_of_cut(test)] if isinstance(test, Cut) else _of_set(model, test)

    return fold(condition, of_test, _joined)


def _of_cut(cut: Cut) -> Jump:
    left, right = (FAILS, HOLDS) if cut.negated else (HOLDS, FAILS)
    return Jump(cut.feature, cut.threshold, cut.missing != cut.negated, left, right)


def _of_set(model: Model, test: Member) -> list[Jump]:
    """Go up the codes, with a test wherever a run of members starts or ends."""
    inside, outside = (FAILS, HOLDS) if test.negated else (HOLDS, FAILS)
    if not test.members:
        return [Jump(test.feature, -1.0, test.missing != test.negated, inside, outside)]
    edges = set(test.members) ^ {member + 1 for member in test.members}
    edges.discard(len(model.features[test.feature].codes))  # no code lies beyond
    on_missing = HOLDS if test.missing else FAILS
    jumps = []
    for number, edge in enumerate(sorted(edges)):
        below, above = (inside, outside) if number % 2 else (outside, inside)
        right = above if number == len(edges) - 1 else 1
        jumps.append(Jump(test.feature, edge + FIRST_CODE - 0.5, below == on_missing, below, right))
    return jumps


def _joined(connective: Connective, terms: list[list[Jump]]) -> list[Jump]:
    undecided = HOLDS if connective == "and" else FAILS
    jumps = []
    for term in terms[:-1]:
        for number, jump in enumerate(term):
            to_next_term = len(term) - number
            left, right = (
                to_next_term if way == undecided else way for way in (jump.left, jump.right)
            )
            jumps.append(jump._replace(left=left, right=right))
    return jumps + terms[-1]
