"""The one search behind `verify`, `check`, `diff` and `simplify`: can any input get here?

A region is a box and the `or` conditions that must hold in it. Without such conditions the box is
the answer. With them the question is as hard as SAT, so the search (DPLL over the tests) has a
budget, and past it the region is left undecided.

    search = Search(model.columns)
    for visit in search.walk(tree): ...
    smaller = search.restrict(EVERYWHERE, condition, True)
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treegen.ir.conditions import (
    Compound,
    Condition,
    Connective,
    Test,
    fold,
    opposite,
    terms_of,
    tests_in,
)
from treegen.ir.features import Feature
from treegen.ir.tree import LEAF, Tree
from treegen.search.boxes import Box, answer_in, narrowed_box

# In tests looked at, of which a second holds about half a million.
QUESTION_BUDGET = 200_000
TOTAL_BUDGET = 5_000_000


class Region(NamedTuple):
    """Inputs that are not proven absent."""

    box: Box
    pending: tuple[Compound, ...]  # these hold too
    witness: Box | None  # a part of `box` in which they all do; None if the budget ran out

    @property
    def is_undecided(self) -> bool:
        return self.witness is None


EVERYWHERE = Region({}, (), {})


class Visit(NamedTuple):
    """A node that is not proven unreachable. A side is None where no input takes it."""

    node: int
    region: Region
    on_true: Region | None  # both are None at a leaf
    on_false: Region | None


class _Open(NamedTuple):
    """A condition that a box does not settle."""

    forced: list[Test]  # these must hold if it is to
    tests: list[Test]  # these may still matter


class _OutOfBudget(Exception):
    pass


class Search:
    def __init__(self, features: Sequence[Feature], budget: int = TOTAL_BUDGET) -> None:
        self._features = features
        self._budget = budget

    def walk(self, tree: Tree) -> Iterator[Visit]:
        """Visit the nodes in order, leaving out the subtrees that no input reaches."""
        waiting = [(0, EVERYWHERE)]
        while waiting:
            node, region = waiting.pop()
            if tree.feature[node] == LEAF:
                yield Visit(node, region, None, None)
                continue
            on_true, on_false = self.split(region, tree.condition(node))
            yield Visit(node, region, on_true, on_false)
            if on_false is not None:
                waiting.append((int(tree.false_child[node]), on_false))
            if on_true is not None:
                waiting.append((node + 1, on_true))

    def split(self, region: Region, condition: Condition) -> tuple[Region | None, Region | None]:
        return self.restrict(region, condition, True), self.restrict(region, condition, False)

    def restrict(self, region: Region, condition: Condition, answer: bool) -> Region | None:
        """The part of the region where the condition gives this answer; None if there is none."""
        if not region.pending and not isinstance(condition, Compound):
            box = narrowed_box(self._features, region.box, [condition], answer)
            return None if box is None else Region(box, (), box)
        wanted = condition if answer else opposite(condition)
        terms = [wanted]
        if isinstance(wanted, Compound) and terms_of(wanted)[0] == "and":
            terms = terms_of(wanted)[1]
        tests = [term for term in terms if not isinstance(term, Compound)]
        box = narrowed_box(self._features, region.box, tests)
        if box is None:
            return None
        pending = (*region.pending, *(term for term in terms if isinstance(term, Compound)))
        try:
            witness = self._find_witness(region, box, terms)
        except _OutOfBudget:
            return Region(box, pending, None)
        return None if witness is None else Region(box, pending, witness)

    def _find_witness(self, old: Region, box: Box, terms: Sequence[Condition]) -> Box | None:
        """For the old region with these terms added. It gives up as little of the old as it can."""
        if not old.pending:
            return self._solve(box, terms)
        everything = (*terms, *old.pending)
        if old.witness is not None:
            if (witness := self._solve(old.witness, terms)) is not None:
                return witness
            freed = {test.feature for term in terms for test in tests_in(term)}
            kept = {number: each for number, each in old.witness.items() if number not in freed}
            if (witness := self._solve({**box, **kept}, everything, terms)) is not None:
                return witness
        return self._solve(box, everything, terms)

    def _solve(
        self, box: Box, conditions: Sequence[Condition], suspects: Sequence[Condition] = ()
    ) -> Box | None:
        """A part of the box in which all the conditions hold.

        The `suspects`, which lead the conditions, are settled first: the others are known to hold
        somewhere, so guesses about them would only repeat one refutation many times over.
        """
        suspected = set(map(id, suspects))
        floor = max(0, self._budget - QUESTION_BUDGET)
        waiting: list[tuple[Box | None, Sequence[Condition]]] = [(box, conditions)]
        while waiting:
            attempt, conditions = waiting.pop()
            if attempt is None:
                continue
            if conditions and self._budget <= floor:
                raise _OutOfBudget
            unsettled = self._unsettled(attempt, conditions)
            if unsettled is None:
                continue
            if not unsettled:
                return attempt
            conditions = [condition for condition, _ in unsettled]
            if forced := [test for _, state in unsettled for test in state.forced]:
                waiting.append((narrowed_box(self._features, attempt, forced), conditions))
                continue
            first = [each for each in unsettled[: len(suspects)] if id(each[0]) in suspected]
            guess = min((state.tests for _, state in first or unsettled), key=len)[:1]
            for answer in (False, True):
                waiting.append((narrowed_box(self._features, attempt, guess, answer), conditions))
        return None

    def _unsettled(
        self, box: Box, conditions: Sequence[Condition]
    ) -> list[tuple[Condition, _Open]] | None:
        """The conditions that hold in only a part of the box, or None if one holds nowhere."""

        def of_test(test: Test) -> _Open | bool:
            self._budget -= 1
            answer = answer_in(self._features, box, test)
            return _Open([test], [test]) if answer is None else answer

        unsettled = []
        for condition in conditions:
            state = fold(condition, of_test, _join_states)
            if state is False:
                return None
            if state is not True:
                unsettled.append((condition, state))
        return unsettled


def _join_states(connective: Connective, states: list[_Open | bool]) -> _Open | bool:
    decisive = connective == "or"
    if decisive in states:
        return decisive
    undecided = [state for state in states if not isinstance(state, bool)]
    if len(undecided) < 2:
        return undecided[0] if undecided else not decisive
    forced = [] if connective == "or" else [test for state in undecided for test in state.forced]
    return _Open(forced, [test for state in undecided for test in state.tests])
