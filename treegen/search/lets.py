"""Inputs for which the lets take the values that a box asks of them.

A box limits each column on its own, but a let follows from the columns before it. Tables are tried
entry by entry, from the last to the first, and what is left of the question is arithmetic.
"""

import itertools
import math
import random
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Member, Model, Table, Test
from treegen.ir.conditions import is_missing, opposite, tests_in
from treegen.ir.floats import Floats, round_nearest
from treegen.search.arithmetic import Aim, Puzzle, Undecided
from treegen.search.boxes import Box, Choice, Span, answer_in, is_reversed, narrowed_box, values_in

# In the search's unit, which is one test looked at.
_QUESTION_BUDGET = 20_000
_COST_OF_AN_ENTRY = 10
_COST_OF_AN_EVALUATION = 20


class _Entries(NamedTuple):
    combinations: NDArray[np.intp]  # [entries, keys]
    values: Floats  # in the model's precision
    listed: frozenset[tuple[int, ...]]


class LetSolver:
    def __init__(self, model: Model, ordered: Sequence[tuple[int, int]] = ()) -> None:
        """No input matters that puts the first column of an `ordered` pair above the second."""
        self._model, self._ordered = model, ordered
        self._lets = dict(enumerate(model.lets, len(model.features)))
        self._entries: dict[int, _Entries] = {}
        self._solved: dict[object, dict[int, float] | Undecided | None] = {}
        self._random = random.Random(0)
        self.spent = 0

    def solve(self, box: Box, settled: Collection[int] = (), aim: Aim | None = None) -> Box | None:
        """A part of the box all over which each let that it names has the one value given there.

        That is so already for the `settled` ones. None if there is no such part; or `Undecided`.
        """
        ceiling = self.spent + _QUESTION_BUDGET
        is_undecided = False
        waiting = [(self._in_order(box), len(self._model.columns))]
        while waiting:
            attempts, done_from = waiting[-1]
            if (attempt := next(attempts, None)) is None:
                waiting.pop()
                continue
            if self.spent > ceiling:
                raise Undecided
            left = [n for n in attempt if n in self._lets and n < done_from and n not in settled]
            if left:
                waiting.append((self._ways(attempt, max(left), aim), max(left)))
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

    def _ways(self, box: Box, column: int, aim: Aim | None) -> Iterator[Box]:
        let = self._lets[column]
        if not isinstance(let.value, Table):
            yield {**dict.fromkeys(let.operands, Span()), **box}
            return
        for tests, value in self._lookups(box, column, let.value, aim):
            self.spent += _COST_OF_AN_ENTRY
            if (smaller := narrowed_box(self._model.columns, box, tests)) is not None:
                yield {**smaller, column: Span.of(value, self._model.precision)}

    def _lookups(
        self, box: Box, column: int, table: Table, aim: Aim | None
    ) -> Iterator[tuple[list[Test], float]]:
        """Each way to a wanted value, as the tests that then hold."""
        wanted = box[column]
        assert isinstance(wanted, Span)
        combinations, values, listed = self._entries_of(column, table)
        self.spent += _COST_OF_AN_ENTRY + len(values) // 100
        fits = wanted.holds(values)
        for key, parts in zip(table.keys, combinations.T, strict=True):
            if (key if isinstance(key, int) else key.feature) in box:
                fits &= np.isin(parts, self._parts_in(box, key), kind="table")
        order = np.flatnonzero(fits)
        default = float(round_nearest(table.default, self._model.precision))
        has_default = bool(wanted.holds(np.array(default)))
        before_default = len(order)
        if aim is not None and aim.column == column:
            distances = np.abs(values[order] - aim.threshold)
            order = order[np.argsort(distances, kind="stable")]
            before_default = int((distances <= abs(default - aim.threshold)).sum())
        elif len(order):
            order = np.roll(order, self._random.randrange(len(order)))

        def entries(chosen: NDArray[np.intp]) -> Iterator[tuple[list[Test], float]]:
            for entry in chosen:
                yield entry_tests(self._model, table, table.entries[entry][0]), values[entry]

        yield from entries(order[:before_default])
        if has_default:
            for each in itertools.product(*(self._parts_in(box, key) for key in table.keys)):
                if each not in listed:
                    yield entry_tests(self._model, table, each), default
        yield from entries(order[before_default:])
        for key in table.keys if wanted.missing else ():
            if isinstance(key, int):
                yield [is_missing(key, categorical=True)], math.nan

    def _entries_of(self, column: int, table: Table) -> _Entries:
        if column not in self._entries:
            listed = [combination for combination, _ in table.entries]
            self._entries[column] = _Entries(
                np.array(listed, np.intp).reshape(-1, len(table.keys)),
                round_nearest([value for _, value in table.entries], self._model.precision),
                frozenset(listed),
            )
        return self._entries[column]

    def _parts_in(self, box: Box, key: int | Test) -> NDArray[np.intp]:
        """What the key can be: answers, or positions, of which one past the last means unseen."""
        columns = self._model.columns
        if not isinstance(key, int):
            answer = answer_in(columns, box, key)
            return np.array([0, 1] if answer is None else [answer], np.intp)
        choice = values_in(columns, box, key)
        assert isinstance(choice, Choice)
        return np.array([*choice.positions, *[len(columns[key].codes)] * choice.unseen], np.intp)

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


def entry_tests(model: Model, table: Table, combination: Sequence[int]) -> list[Test]:
    """They all hold where the keys are so. A position past the last is an unseen category."""
    tests: list[Test] = []
    for key, part in zip(table.keys, combination, strict=True):
        if not isinstance(key, int):
            tests += [key] if part else tests_in(opposite(key))
        elif part < (count := len(model.columns[key].codes)):
            tests.append(Member(key, (int(part),)))
        else:
            tests.append(Member(key, tuple(range(count)), negated=True))
    return tests
