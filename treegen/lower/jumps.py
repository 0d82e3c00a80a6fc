"""A condition as single tests that jump forward, which is how a compiler treats `&&` and `||`."""

from typing import NamedTuple

from treegen.ir.conditions import Condition, Connective, Test, fold

HOLDS, FAILS = -1, -2


class Jump(NamedTuple):
    """Each exit is HOLDS, FAILS or how many jumps further to go on."""

    test: Test
    on_true: int
    on_false: int


def jumps_of(condition: Condition) -> list[Jump]:
    """One for each test, in the order written. All but the last have the next one as an exit."""
    return fold(condition, lambda test: [Jump(test, HOLDS, FAILS)], _joined)


def _joined(connective: Connective, terms: list[list[Jump]]) -> list[Jump]:
    undecided = HOLDS if connective == "and" else FAILS
    jumps = []
    for term in terms[:-1]:
        for number, jump in enumerate(term):
            to_next_term = len(term) - number
            ways = (to_next_term if way == undecided else way for way in jump[1:])
            jumps.append(Jump(jump.test, *ways))
    return jumps + terms[-1]
