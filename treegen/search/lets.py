"""Inputs for which the lets take the values that a box asks of them.

A box limits each column on its own, but a let follows from the columns before it. Tables are tried
entry by entry, the one with the fewest choices first, and what is left is arithmetic.
"""

import itertools
import random
from collections.abc import Collection, Iterator, Sequence

from treegen.ir import Model, Table
from treegen.ir.conditions import is_missing
from treegen.search.arithmetic import Aim, Puzzle, Undecided
from treegen.search.boxes import Box, Span, is_reversed, narrowed_box
from treegen.search.lookups import Lookup, Way

# In the search's unit, which is one test looked at.
_QUESTION_BUDGET = 20_000
_COST_OF_A_TABLE = 2
_COST_OF_AN_EVALUATION = 20


class LetSolver:
    def __init__(self, model: Model, ordered: Sequence[tuple[int, int]] = ()) -> None:
        """No input matters that puts the first column of an `ordered` pair above the second."""
        self._model, self._ordered = model, ordered
        self._lets = dict(enumerate(model.lets, len(model.features)))
        self._lookups: dict[int, Lookup] = {}
        self._solved: dict[object, dict[int, float] | Undecided | None] = {}
        self._random = random.Random(0)
        self.spent = self._ceiling = 0

    def solve(self, box: Box, settled: Collection[int] = (), aim: Aim | None = None) -> Box | None:
        """A part of the box all over which each let that it names has the one value given there.

        That is so already for the `settled` ones. None if there is no such part; or `Undecided`.
        """
        self._ceiling = self.spent + _QUESTION_BUDGET
        is_undecided = False
        waiting = [(self._in_order(box), frozenset(settled))]
        while waiting:
            attempts, done = waiting[-1]
            if (attempt := next(attempts, None)) is None:
                waiting.pop()
                continue
            if self.spent > self._ceiling:
                raise Undecided
            if left := [n for n in attempt if n in self._lets and n not in done]:
                column, ways = self._next_ways(attempt, left, aim)
                waiting.append((ways, done | {column}))
                continue
            try:
                if (found := self._with_arithmetic(attempt, settled, aim)) is not None:
                    return found
            except Undecided:
                is_undecided = True
        if is_undecided:
            raise Undecided
        return None

    def _in_order(self, box: Box) -> Iterator[Box]:
        """Where the box asks for a pair in the wrong order, one of the two must be missing."""
        wrong = [pair for pair in self._ordered if is_reversed(box, *pair)]
        for columns in itertools.product(*wrong):
            tests = [is_missing(column, categorical=False) for column in columns]
            if (smaller := narrowed_box(self._model.columns, box, tests)) is not None:
                yield smaller

    def _next_ways(self, box: Box, left: list[int], aim: Aim | None) -> tuple[int, Iterator[Box]]:
        """One of the lets that are left, and the boxes in which nothing more is asked of it."""
        options = {}
        for column in left:
            let = self._lets[column]
            if not isinstance(let.value, Table):
                return column, iter([{**dict.fromkeys(let.operands, Span()), **box}])
            if column not in self._lookups:
                self._lookups[column] = Lookup(self._model, column, let.value)
            self.spent += _COST_OF_A_TABLE
            options[column] = self._lookups[column].options(box)
            if not options[column].size:
                return column, iter([])
        column, near = min(options, key=lambda each: options[each].size), None
        if aim is not None and aim.column in options:
            column, near = aim
        ways = self._lookups[column].ways(options[column], near, self._random)
        return column, self._narrowed(box, column, ways)

    def _narrowed(self, box: Box, column: int, ways: Iterator[Way]) -> Iterator[Box]:
        for tests, value in ways:
            self.spent += _COST_OF_A_TABLE
            if (smaller := narrowed_box(self._model.columns, box, tests)) is not None:
                yield {**smaller, column: value}
            elif self.spent > self._ceiling:
                raise Undecided

    def _with_arithmetic(self, box: Box, settled: Collection[int], aim: Aim | None) -> Box | None:
        named = ((n, self._lets[n].value) for n in sorted(box) if n in self._lets)
        lets = {n: each for n, each in named if not isinstance(each, Table) and n not in settled}
        if not lets:
            return box
        involved = sorted({*lets, *(each for n in lets for each in self._lets[n].operands)})
        spans = {n: span for n in involved if isinstance(span := box[n], Span)}
        aim = aim if aim is not None and aim.column in lets else None
        question = tuple(lets), tuple(spans.items()), aim
        if question not in self._solved:
            puzzle = Puzzle(self._model, lets, spans, aim)
            try:
                self._solved[question] = puzzle.solve()
            except Undecided:
                self._solved[question] = Undecided()
            self.spent += _COST_OF_AN_EVALUATION * puzzle.evaluations
        answer = self._solved[question]
        if isinstance(answer, Undecided):
            raise Undecided
        if answer is None:
            return None
        return {**box, **{n: Span.of(value, self._model.precision) for n, value in answer.items()}}
