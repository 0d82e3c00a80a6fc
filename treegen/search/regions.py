"""The one search behind `verify`, `check`, `diff` and `simplify`: can any input get here?

A region is a box and the `or` conditions that must hold in it. Without such conditions the box is
the answer. With them the question is as hard as SAT, so the search (DPLL over the tests) has a
budget, and past it the region is left undecided. So is one that asks of the lets what can be
neither found nor ruled out.

    search = Search(model)
    for visit in search.walk(tree): ...
    smaller = search.restrict(EVERYWHERE, condition, True)
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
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
from treegen.ir.model import Model
from treegen.ir.tree import LEAF, Tree
from treegen.search.arithmetic import Aim, Undecided
from treegen.search.boxes import Box, answer_in, narrowed_box
from treegen.search.lets import LetSolver
from treegen.search.pending import NOTHING_PENDING, Pending

# In tests looked at, of which a second holds about half a million.
QUESTION_BUDGET = 200_000
TOTAL_BUDGET = 5_000_000


class Region(NamedTuple):
    """Inputs that are not proven absent."""

    box: Box
    pending: Pending  # these hold too
    # A part of `box` in which they all do, and whose lets follow from its inputs; if one was found.
    witness: Box | None

    @property
    def is_undecided(self) -> bool:
        return self.witness is None


EVERYWHERE = Region({}, NOTHING_PENDING, {})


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


class Search:
    def __init__(
        self, model: Model, budget: int = TOTAL_BUDGET, ordered: Sequence[tuple[int, int]] = ()
    ) -> None:
        self._features = model.columns
        self._n_inputs = len(model.features)
        self._lets = LetSolver(model, ordered) if model.lets else None
        self._budget = budget

    def walk(self, tree: Tree, region: Region = EVERYWHERE, root: int = 0) -> Iterator[Visit]:
        """Visit the nodes in order, leaving out the subtrees that no input reaches."""
        waiting = [(root, region)]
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
        if not (region.pending or self._lets or isinstance(condition, Compound)):
            box = narrowed_box(self._features, region.box, [condition], answer)
            return None if box is None else Region(box, NOTHING_PENDING, box)
        terms = conjuncts(condition, answer)
        if (smaller := self._narrowed(region, terms)) is None:
            return None
        try:
            witness = self._find_witness(region, smaller, terms)
        except Undecided:
            return smaller
        return None if witness is None else smaller._replace(witness=witness)

    def narrow(self, region: Region, condition: Condition, answer: bool) -> Region | None:
        """Like `restrict`, but with no search, and so with no witness."""
        return self._narrowed(region, conjuncts(condition, answer))

    def nearest(self, region: Region, aim: Aim) -> Box | None:
        """A witness in which a let that the region limits is as near a threshold as was found."""
        try:
            return self._solve(region.box, list(region.pending), aim=aim)
        except Undecided:
            return None

    def _narrowed(self, region: Region, terms: Sequence[Condition]) -> Region | None:
        tests = [term for term in terms if not isinstance(term, Compound)]
        box = narrowed_box(self._features, region.box, tests)
        if box is None:
            return None
        pending = region.pending.within(self._features, box, {test.feature for test in tests})
        compounds = [term for term in terms if isinstance(term, Compound)]
        return Region(box, pending.joined_by(self._features, compounds), None)

    def _find_witness(self, old: Region, new: Region, terms: Sequence[Condition]) -> Box | None:
        """For the old region with these terms added. It gives up as little of the old as it can."""
        if not old.pending and not self._lets:
            return self._solve(new.box, terms)
        if old.witness is not None:
            with suppress(Undecided):
                if (witness := self._solve(old.witness, terms, settled=old.witness)) is not None:
                    return witness
        added = set(map(id, terms))
        everything = (*terms, *(each for each in new.pending if id(each) not in added))
        if old.witness is not None and old.pending:
            freed = {test.feature for term in terms for test in tests_in(term)}
            kept = {n: v for n, v in old.witness.items() if n not in freed and n < self._n_inputs}
            with suppress(Undecided):
                if (witness := self._solve({**new.box, **kept}, everything, terms)) is not None:
                    return witness
        return self._solve(new.box, everything, terms)

    def _solve(
        self,
        box: Box,
        conditions: Sequence[Condition],
        suspects: Sequence[Condition] = (),
        settled: Collection[int] = (),
        aim: Aim | None = None,
    ) -> Box | None:
        """A part of the box in which all the conditions hold.

        The `suspects`, which lead the conditions, are settled first: the others are known to hold
        somewhere, so guesses about them would only repeat one refutation many times over.
        """
        suspected = set(map(id, suspects))
        floor = max(0, self._budget - QUESTION_BUDGET)
        is_undecided = False
        waiting: list[tuple[Box | None, Sequence[Condition]]] = [(box, conditions)]
        while waiting:
            attempt, conditions = waiting.pop()
            if attempt is None:
                continue
            if (conditions or self._lets) and self._budget <= floor:
                raise Undecided
            unsettled = self._unsettled(attempt, conditions)
            if unsettled is None:
                continue
            if not unsettled:
                try:
                    if (witness := self._with_lets(attempt, settled, aim)) is not None:
                        return witness
                except Undecided:
                    is_undecided = True
                continue
            conditions = [condition for condition, _ in unsettled]
            if forced := [test for _, state in unsettled for test in state.forced]:
                waiting.append((narrowed_box(self._features, attempt, forced), conditions))
                continue
            first = [each for each in unsettled[: len(suspects)] if id(each[0]) in suspected]
            guess = min((state.tests for _, state in first or unsettled), key=len)[:1]
            for answer in (False, True):
                waiting.append((narrowed_box(self._features, attempt, guess, answer), conditions))
        if is_undecided:
            raise Undecided
        return None

    def _with_lets(self, box: Box, settled: Collection[int], aim: Aim | None) -> Box | None:
        if self._lets is None:
            return box
        before = self._lets.spent
        try:
            return self._lets.solve(box, settled, aim)
        finally:
            self._budget -= self._lets.spent - before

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


def conjuncts(condition: Condition, answer: bool) -> list[Condition]:
    """Tests and `or` conditions that all hold exactly where the condition gives this answer."""
    wanted = condition if answer else opposite(condition)
    if isinstance(wanted, Compound):
        connective, terms = terms_of(wanted)
        if connective == "and":
            return terms
    return [wanted]


def _join_states(connective: Connective, states: list[_Open | bool]) -> _Open | bool:
    decisive = connective == "or"
    if decisive in states:
        return decisive
    undecided = [state for state in states if not isinstance(state, bool)]
    if len(undecided) < 2:
        return undecided[0] if undecided else not decisive
    forced = [] if connective == "or" else [test for state in undecided for test in state.forced]
    return _Open(forced, [test for state in undecided for test in state.tests])
