"""One tree, walked on the values themselves: it makes too few tests to repay making keys."""

from typing import Any

import numpy as np

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.cpp.fast.tables import number_table, record_table, text_table
from treegen.exporters.cpp.syntax import number_type
from treegen.ir import Cut, Member, Model, Test, evaluate
from treegen.ir.conditions import tests_in
from treegen.lower.jumps import FAILS, HOLDS, jumps_of

_MOST_CODES = 250  # a set takes a byte for each code up to its largest


def is_lone_tree(model: Model) -> bool:
    """Whether the model is one tree, whose sets have only small codes."""
    if len(model.trees) > 1:
        return False
    tests = (test for each in model.trees[0].side_table.values() for test in tests_in(each))
    codes = (_codes(model, test) for test in tests if isinstance(test, Member))
    return all(0 <= code < _MOST_CODES for each in codes for code in each)


def lone_tree_values(model: Model) -> dict[str, Any]:
    (tree,) = model.trees
    n_leaves = len(tree.leaves)
    splits = np.flatnonzero(~tree.is_leaf).tolist()
    jumps = [jumps_of(tree.condition(node)) for node in splits]
    places = tree.leaf_number.astype(np.int64)
    places[splits] = n_leaves + np.cumsum([0, *map(len, jumps)])[:-1]
    place_of = places.tolist()
    routes = _Routes(model)
    nodes = [("0", 0, f"{{{leaf}, {leaf}, {leaf}}}", 0, 0) for leaf in range(n_leaves)]
    for node, own in zip(splits, jumps, strict=True):
        ends = {HOLDS: place_of[node + 1], FAILS: place_of[tree.false_child[node]]}
        for test, *ways in own:
            on_true, on_false = (ends[way] if way < 0 else len(nodes) + way for way in ways)
            nodes.append(_node(model, routes, test, on_true, on_false))
    has_sets = bool(routes.sides)
    raw = evaluate.raw_scores(model, np.arange(n_leaves, dtype=np.int32)[:, None])
    return {
        "number_type": number_type(model),
        "n_leaves": n_leaves,
        "root": place_of[0],
        "nodes": record_table((node if has_sets else node[:3] for node in nodes), 3),
        "routes": has_sets and text_table(list(map(str, routes.sides)), 32),
        "most_codes": _MOST_CODES,
        "scores": number_table(raw.ravel()),
    }


class _Routes:
    """For each distinct set and each code: 1 if the set has it, else 0."""

    def __init__(self, model: Model) -> None:
        self.sides: list[int] = []
        self._model = model
        self._starts: dict[frozenset[int], int] = {}

    def span_of(self, test: Member) -> tuple[int, int]:
        codes = frozenset(_codes(self._model, test))
        count = max(codes, default=0) + 1
        if codes not in self._starts:
            self._starts[codes] = len(self.sides)
            self.sides += [int(code in codes) for code in range(count)]
        return self._starts[codes], count


def _node(
    model: Model, routes: _Routes, test: Test, on_true: int, on_false: int
) -> tuple[str, int, str, int, int]:
    inside, outside = (on_false, on_true) if test.negated else (on_true, on_false)
    missing = on_true if test.missing else on_false
    if isinstance(test, Cut):
        threshold = number_literal(test.threshold, model.precision)
        return threshold, test.feature, f"{{{inside}, {outside}, {missing}}}", 0, 0
    # No value is above the threshold, so one that is no code goes outside.
    threshold = number_literal(np.inf, model.precision)
    return threshold, test.feature, f"{{{outside}, {inside}, {missing}}}", *routes.span_of(test)


def _codes(model: Model, test: Member) -> list[int]:
    return [int(code) for code in model.columns[test.feature].codes[list(test.members)]]
