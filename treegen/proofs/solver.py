"""Trees as a problem for CP-SAT.

Thresholds enter only by their order: a Boolean for each says that the value is present and at most
so large. A category has a Boolean of its own, and so do unseen and missing values. Each tree has
one for each cell, of which exactly one holds. Scores are whole numbers, with room for rounding.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from treegen.errors import TreegenError
from treegen.ir import Condition, Cut, Model, Table, Test
from treegen.ir.conditions import Connective, fold
from treegen.ir.floats import Bools, Floats, round_nearest
from treegen.proofs.scores import Half, Rounding
from treegen.search.boxes import Box, Choice, Span, Values
from treegen.search.lookups import entry_tests

Literal = Any  # a Boolean variable, or its negation


class Answer(NamedTuple):
    box: Box | None
    is_impossible: bool
    ceiling: float  # of the aim, among the inputs that are not ruled out


class Encoding:
    def __init__(
        self, model: Model, rounding: Rounding, ordered: Sequence[tuple[int, int]]
    ) -> None:
        self._model, self._rounding, self._ordered = model, rounding, ordered
        self._problem = cp_model.CpModel()
        self._thresholds: dict[int, list[float]] = {}  # by column, ascending to infinity
        self._at_most: dict[tuple[int, float], Literal] = {}
        self._categories: dict[int, list[Literal]] = {}  # by column; then unseen, then missing
        self._literals: dict[object, Literal] = {}
        self._cells: list[tuple[list[Literal], Floats, slice]] = []
        self._linked: set[object] = set()

    def add_cells(
        self, paths: Sequence[Sequence[tuple[Condition, bool]]], changes: Floats, scores: slice
    ) -> None:
        cells = [self._new() for _ in paths]
        self._problem.add_exactly_one(cells)
        behind: dict[tuple[Condition, bool], list[Literal]] = {}
        for cell, path in zip(cells, paths, strict=True):
            for turn in dict.fromkeys(path):
                behind.setdefault(turn, []).append(cell)
        # One constraint for all the cells behind a turn gives far tighter bounds than one for each.
        for (condition, answer), some in behind.items():
            literal = self._literal(condition)
            self._problem.add_at_most_one([*some, ~literal if answer else literal])
        self._cells.append((cells, changes, scores))

    def require_a_cell(self, wanted: Sequence[Bools]) -> None:
        pairs = zip(self._cells, wanted, strict=True)
        self._problem.add_bool_or([own[0][n] for own, mask in pairs for n in np.flatnonzero(mask)])

    def require_any(self, halves: Sequence[Half]) -> None:
        switches = [self._new() for _ in halves]
        self._problem.add_bool_or(switches)
        for half, switch in zip(halves, switches, strict=True):
            inside = self._problem.add(self._total(half.weights) >= self._rounding.least(half))
            if len(halves) > 1:
                inside.only_enforce_if(switch)

    def rule_out(self, conditions: Sequence[Condition]) -> None:
        """They do not all hold."""
        self._problem.add_bool_or([~self._literal(each) for each in dict.fromkeys(conditions)])

    def solve(self, seconds: float, aim: Floats | None, *, is_first_enough: bool) -> Answer:
        self._link_columns()
        solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = seconds
        solver.parameters.num_workers = 1  # so that the same question gets the same example
        solver.parameters.linearization_level = 2
        # Presolve has been reported to give wrong optima for constraints of just this shape.
        solver.parameters.cp_model_presolve = False
        solver.parameters.symmetry_level = 0
        solver.parameters.catch_sigint_signal = False
        solver.parameters.stop_after_first_solution = is_first_enough
        bounds = [math.inf]
        if aim is not None:
            self._problem.maximize(self._total(aim))
            solver.best_bound_callback = bounds.append
        with ThreadPoolExecutor(1) as pool:  # so that this thread can still be interrupted
            try:
                status = pool.submit(solver.solve, self._problem).result()
            finally:
                solver.stop_search()
        if status == cp_model.MODEL_INVALID:
            raise TreegenError(f"the solver cannot take this model: {self._problem.validate()}")
        is_found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
        bound = solver.best_objective_bound if is_found else min(bounds)
        ceiling = math.inf if aim is None else self._rounding.most(aim, bound)
        return Answer(
            self._box(solver) if is_found else None, status == cp_model.INFEASIBLE, ceiling
        )

    def _new(self) -> Literal:
        return self._problem.new_bool_var("")

    def _total(self, weights: Floats) -> Any:
        factors = self._rounding.factors(weights)
        cells = [cell for own, _, _ in self._cells for cell in own]
        amounts = np.concatenate([changes @ factors[at] for _, changes, at in self._cells])
        return cp_model.LinearExpr.weighted_sum(cells, np.rint(amounts).astype(np.int64).tolist())

    def _literal(self, condition: Condition) -> Literal:
        if condition not in self._literals:
            self._literals[condition] = fold(condition, self._test, self._joined)
        return self._literals[condition]

    def _joined(self, connective: Connective, terms: list[Literal]) -> Literal:
        any_holds = self._new()
        terms = terms if connective == "or" else [~term for term in terms]
        self._problem.add_bool_or([*terms, ~any_holds])
        for term in terms:
            self._problem.add_implication(term, any_holds)
        return any_holds if connective == "or" else ~any_holds

    def _test(self, test: Test) -> Literal:
        """That of the test without its negation, or the opposite of that."""
        with_missing = test.missing != test.negated
        key = test.feature, test.threshold if isinstance(test, Cut) else test.members, with_missing
        if key not in self._literals:
            if isinstance(test, Cut):
                parts = [self._threshold(test.feature, test.threshold)]
            else:
                parts = [self._choices(test.feature)[member] for member in test.members]
            parts += [self._missing(test.feature)] if with_missing else []
            self._literals[key] = parts[0] if len(parts) == 1 else self._new()
            if len(parts) != 1:
                self._problem.add_exactly_one([*parts, ~self._literals[key]])
        return ~self._literals[key] if test.negated else self._literals[key]

    def _threshold(self, column: int, threshold: float) -> Literal:
        if column not in self._thresholds:
            self._thresholds[column] = [math.inf]
            self._at_most[column, math.inf] = self._new()
        if (column, threshold) not in self._at_most:
            known = self._thresholds[column]
            place = bisect_left(known, threshold)
            literal = self._at_most[column, threshold] = self._new()
            self._problem.add_implication(literal, self._at_most[column, known[place]])
            if place:
                self._problem.add_implication(self._at_most[column, known[place - 1]], literal)
            known.insert(place, threshold)
        return self._at_most[column, threshold]

    def _choices(self, column: int) -> list[Literal]:
        if column not in self._categories:
            count = len(self._model.columns[column].codes) + 2
            self._categories[column] = [self._new() for _ in range(count)]
            self._problem.add_exactly_one(self._categories[column])
        return self._categories[column]

    def _missing(self, column: int) -> Literal:
        if self._model.columns[column].categories is None:
            return ~self._threshold(column, math.inf)
        return self._choices(column)[-1]

    def _link_columns(self) -> None:
        """What is known between columns, for those that have come into the problem so far."""
        for column, let in reversed(list(enumerate(self._model.lets, len(self._model.features)))):
            is_new = column in self._thresholds and column not in self._linked
            if is_new and isinstance(let.value, Table):
                self._linked.add(column)
                self._add_table(column, let.value)
        for smaller, larger in self._ordered:
            known = {*self._thresholds.get(smaller, ()), *self._thresholds.get(larger, ())}
            for threshold in sorted(known):
                if (smaller, larger, threshold) not in self._linked:
                    self._linked.add((smaller, larger, threshold))
                    first, second = (self._threshold(n, threshold) for n in (smaller, larger))
                    self._problem.add_bool_or([~second, first, self._missing(smaller)])

    def _add_table(self, column: int, table: Table) -> None:
        ways = [
            self._joined("and", list(map(self._test, entry_tests(self._model, table, each))))
            for each, _ in table.entries
        ]
        missing = self._joined("or", [self._missing(k) for k in table.keys if isinstance(k, int)])
        self._problem.add_implication(missing, self._missing(column))
        ways.append(~self._joined("or", [*ways, missing]))
        values = [*(value for _, value in table.entries), table.default]
        for way, value in zip(ways, round_nearest(values, self._model.precision), strict=True):
            above, upto, _ = Span.of(value, self._model.precision)
            self._problem.add_implication(way, self._threshold(column, upto))
            if above is not None:
                self._problem.add_implication(way, ~self._threshold(column, above))

    def _box(self, solver: cp_model.CpSolver) -> Box:
        box: dict[int, Values] = {}
        for column, known in self._thresholds.items():
            answers = [solver.boolean_value(self._at_most[column, each]) for each in known]
            if not answers[-1]:
                box[column] = Span.of(math.nan, self._model.precision)
                continue
            place = answers.index(True)
            box[column] = Span(known[place - 1] if place else None, known[place], False)
        for column, literals in self._categories.items():
            *answers, unseen, missing = map(solver.boolean_value, literals)
            box[column] = Choice(
                0 if unseen or missing else 1 << answers.index(True), unseen, missing
            )
        return box
