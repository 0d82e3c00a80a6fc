"""Conditions and trees as CASE expressions.

No condition holds a NOT, so a comparison that is NULL for a missing value acts as false. No column
is rounded to float32 for a test: the threshold moves to the double at which the rounding flips.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from treegen.exporters.language import Comparisons, Language
from treegen.exporters.printer import Printer
from treegen.exporters.sql.literals import comment_text
from treegen.exporters.sql.stages import Stages
from treegen.ir import Compound, Condition, Cut, Model, Tree
from treegen.ir.conditions import Connective, fold, opposite, steps_of, tests_in
from treegen.ir.floats import widen
from treegen.limits import check_limit
from treegen.lower.notation import condition_text

_FREE_NESTING = 8  # up to here a tree's branches may stand in any order
_LONGEST_CHAIN = 50  # of AND or OR; a parser makes a tree as deep as the chain is long
_DEEPEST_BRACKETS = 2


class Printed(NamedTuple):
    text: str
    reads: frozenset[str]
    brackets: int = 0


class Cases:
    def __init__(self, model: Model, stages: Stages, columns: list[str]) -> None:
        """`columns` has the name of each of the model's columns."""
        self._model, self._stages, self._columns = model, stages, columns
        comparisons = Comparisons(
            threshold=lambda value, _: stages.dialect.threshold(value),
            is_missing="{x} IS NULL",
            is_present="{x} IS NOT NULL",
            unequal="{x} <> {t}",
            equal="{x} = {t}",
            is_category="{x} = {members}",
            is_one_of="{x} IN ({members})",
            is_none_of="{x} NOT IN ({members})",
            both="AND",
            either="OR",
            false="1 = 0",
        )
        wide = model if model.precision == "float64" else replace(model, precision="float64")
        self._printer = Printer(Language("SQL", comparisons), wide, columns, self.category)
        self.condition, self._stored = cache(self._condition), cache(self._store)

    def category(self, column: int, position: int) -> str:
        label = (self._model.columns[column].categories or ())[position]
        return self._stages.dialect.text(label) if isinstance(label, str) else str(int(label))

    def _condition(self, condition: Condition) -> Printed:
        steps = steps_of(condition)
        n_joins = len(steps) - len(tests_in(condition))
        if len(steps) > _LONGEST_CHAIN or n_joins > _DEEPEST_BRACKETS:
            return fold(condition, self._whole, self._joined)
        return self._whole(condition)

    def _whole(self, condition: Condition) -> Printed:
        if isinstance(condition, Compound):
            steps = (self._widened(s) if isinstance(s, Cut) else s for s in condition.steps)
            condition = Compound(tuple(steps))
        elif isinstance(condition, Cut):
            condition = self._widened(condition)
        reads = frozenset(self._columns[test.feature] for test in tests_in(condition))
        return Printed(self._printer.condition(condition), reads)

    def _widened(self, cut: Cut) -> Cut:
        if cut.threshold == np.inf:
            return cut
        return replace(cut, threshold=float(widen(cut.threshold, self._model.precision)))

    def _joined(self, connective: Connective, terms: list[Printed]) -> Printed:
        while len(terms) > 1:
            groups = (terms[n : n + _LONGEST_CHAIN] for n in range(0, len(terms), _LONGEST_CHAIN))
            terms = [self._chain(connective, list(map(self._operand, each))) for each in groups]
        return terms[0]

    def _chain(self, connective: Connective, terms: list[Printed]) -> Printed:
        text = f" {connective.upper()} ".join(term.text for term in terms)
        reads = frozenset[str]().union(*(term.reads for term in terms))
        return Printed(text, reads, max(term.brackets for term in terms))

    def _operand(self, term: Printed) -> Printed:
        if term.brackets >= _DEEPEST_BRACKETS:
            return self._stored(term)
        if " OR " in term.text or " AND " in term.text:
            return Printed(f"({term.text})", term.reads, term.brackets + 1)
        return term

    def _store(self, term: Printed) -> Printed:
        column = self._stages.define(self._stages.new_name("holds"), term.text, term.reads)
        return Printed(column, frozenset([column]))

    def tree(self, tree: Tree, values: Sequence[str], notes: Sequence[str] = ()) -> Printed:
        """`values` has what each leaf gives. With `notes` for its leaves, the tree is for reading,
        and keeps its shape. Otherwise a subtree with one value throughout is only that value.
        """
        false_child, first_leaf = tree.false_child.tolist(), tree.leaf_number.tolist()
        is_value = (tree.is_leaf if notes else _is_constant(tree, values)).tolist()
        if is_value[0]:
            return Printed(values[0], frozenset())
        swapped = self._swapped(tree, is_value, keeps_order=bool(notes))
        lines, reads = ["CASE"], set[str]()
        waiting: list[tuple[int | None, int]] = [(0, 1)]  # a node, or None for END; and its depth
        while waiting:
            node, depth = waiting.pop()
            margin = "  " * depth
            if node is None:
                lines.append(f"{margin}END")
                continue
            if is_value[node]:
                note = _comment(notes[first_leaf[node]]) if notes else ""
                lines.append(f"{margin}ELSE {values[first_leaf[node]]}{note}")
                continue
            condition, then, otherwise = tree.condition(node), node + 1, false_child[node]
            if swapped[node]:
                condition, then, otherwise = opposite(condition), otherwise, then
            test = self.condition(condition)
            if depth > _FREE_NESTING and isinstance(condition, Compound):
                test = self._stored(test)  # SQLite's parser has no room left for its brackets
            reads |= test.reads
            waiting.append((otherwise, depth))
            if notes and self._is_moved(condition):
                lines.append(margin + _comment(condition_text(self._model, condition)).lstrip())
            if is_value[then]:
                note = _comment(notes[first_leaf[then]]) if notes else ""
                lines.append(f"{margin}WHEN {test.text} THEN {values[first_leaf[then]]}{note}")
            else:
                lines.append(f"{margin}WHEN {test.text} THEN CASE")
                waiting += (None, depth), (then, depth + 1)
        return Printed("\n".join([*lines, "END"]), frozenset(reads))

    def _is_moved(self, condition: Condition) -> bool:
        cuts = (test for test in tests_in(condition) if isinstance(test, Cut))
        return any(self._widened(cut) != cut for cut in cuts)

    def _swapped(self, tree: Tree, is_value: list[bool], *, keeps_order: bool) -> list[bool]:
        """By node, whether its false child comes first. Only the first child nests a CASE."""
        if keeps_order and tree.nesting.max() <= _FREE_NESTING:
            return [False] * len(tree)
        # Of a test and its opposite, only one needs `OR x IS NULL`.
        swapped: list[bool] = tree.missing.tolist()
        if tree.depth <= _FREE_NESTING:
            return swapped
        # With the shallower child first, n leaves nest at most log2(n) deep.
        nesting, false_child = [0] * len(tree), tree.false_child.tolist()
        for node in reversed(range(len(tree))):
            if not is_value[node]:
                on_true, on_false = nesting[node + 1], nesting[false_child[node]]
                swapped[node] = swapped[node] if on_true == on_false else on_true > on_false
                nesting[node] = max(min(on_true, on_false) + 1, on_true, on_false)
        dialect = self._stages.dialect
        check_limit(nesting[0], dialect.max_nesting, f"the nesting of CASE in {dialect.title}")
        return swapped


def _is_constant(tree: Tree, values: Sequence[str]) -> np.typing.NDArray[np.bool_]:
    """By node, whether all the leaves under it have one value."""
    changes = np.cumsum([False, *map(str.__ne__, values, values[1:])])
    return np.asarray(changes[tree.leaf_number] == changes[tree.leaf_number[tree.subtree_end - 1]])


def _comment(text: str) -> str:
    return f"  -- {comment_text(text)}" if text else ""
