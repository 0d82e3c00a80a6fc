"""Adds a model's trees to the graph, with whatever their conditions need.

In opset 3 a set or a compound condition becomes tests inside the tree, so a row pays only for the
conditions that it meets. Opset 5 cannot share nodes. There small trees run first, and each answers
one condition in a 0/1 column.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.jumps import Jump, bisection, short_circuit
from treegen.exporters.onnx.nodes import (
    ONE_LEAF,
    WeightedTree,
    answering_tree,
    plain_nodes,
    with_jumps,
)
from treegen.exporters.onnx.operators import Opset, add_tree_operator
from treegen.ir import Compound, Condition, Cut, Member, Model
from treegen.ir.conditions import Join, fold, terms_of
from treegen.ir.floats import Floats
from treegen.limits import MAX_ONNX_PATH, check_limit
from treegen.lower.thresholds import PlainTree, lower


class LeafWeights(NamedTuple):
    tree: int | None  # its number in the model, or None for a single leaf that holds a base
    weights: Floats
    first_target: int


class Ensembles:
    def __init__(self, graph: GraphBuilder, model: Model, columns: str, opset: Opset) -> None:
        self._graph, self._model, self._columns, self._opset = graph, model, columns, opset
        self._lowered = lower(model)
        self._jumps = [short_circuit(model, condition) for condition in self._lowered.derived]
        depth = max(tree.depth for tree in model.trees)
        check_limit(depth, MAX_ONNX_PATH, "the depth of a tree in ONNX")

    def add(self, role: str, trees: Sequence[LeafWeights], n_targets: int, dtype: DTypeLike) -> str:
        """An operator that adds up these trees' weights: [rows, n_targets]."""
        first_derived, derived = len(self._model.columns), self._lowered.derived
        weighted, asking = [], []
        for number, weights, first_target in trees:
            if number is None:
                weighted.append(WeightedTree(ONE_LEAF, weights, first_target))
                continue
            tree = self._lowered.trees[number]
            nodes = plain_nodes(tree)
            splits = np.flatnonzero(tree.column >= first_derived).tolist()
            jumps_at = {node: self._jumps[tree.column[node] - first_derived] for node in splits}
            if self._opset == 3 and _longest_path(tree, jumps_at) <= MAX_ONNX_PATH:
                nodes = with_jumps(nodes, jumps_at)
            else:
                asking += [(nodes[n], derived[tree.column[n] - first_derived]) for n in splits]
            weighted.append(WeightedTree(nodes, weights, first_target))
        columns, column_of = self._add_answers(condition for _, condition in asking)
        for node, condition in asking:
            node["column"] = column_of[condition]
        return self._add_operator(role, columns, weighted, n_targets, dtype)

    def _add_answers(self, conditions: Iterable[Condition]) -> tuple[str, dict[Condition, int]]:
        """The columns with an answer appended for each condition, and where each one is."""
        columns, model = self._columns, self._model
        column_of: dict[Condition, int] = {}
        for level in _by_depth(conditions):
            trees = [
                answering_tree(self._tests_of(condition, column_of), target)
                for target, condition in enumerate(level)
            ]
            answers = self._add_operator("conditions", columns, trees, len(trees), model.precision)
            columns = self._graph.side_by_side([columns, answers])
            first = len(model.columns) + len(column_of)
            column_of |= {condition: first + n for n, condition in enumerate(level)}
        return columns, column_of

    def _tests_of(self, condition: Condition, column_of: dict[Condition, int]) -> list[Jump]:
        if isinstance(condition, Member):
            return bisection(self._model, condition)
        assert isinstance(condition, Compound)
        connective, terms = terms_of(condition)
        cuts = [
            term if isinstance(term, Cut) else Cut(column_of[term], 0.5, negated=True)
            for term in terms
        ]
        return short_circuit(self._model, Compound((*cuts, Join(connective, len(cuts)))))

    def _add_operator(
        self, role: str, columns: str, trees: list[WeightedTree], n_targets: int, dtype: DTypeLike
    ) -> str:
        precision = self._model.precision
        return add_tree_operator(
            self._graph, role, columns, trees, n_targets, precision, self._opset, dtype
        )


def _longest_path(tree: PlainTree, jumps_at: dict[int, list[Jump]]) -> int:
    """In tests, once the jumps stand in the tree."""
    change = np.zeros(len(tree.column) + 1, np.int64)
    for node, jumps in jumps_at.items():
        change[node] += len(jumps) - 1
        change[tree.source.subtree_end[node]] -= len(jumps) - 1
    return int((tree.source.node_depth + np.cumsum(change)[:-1]).max())


def _by_depth(conditions: Iterable[Condition]) -> list[list[Condition]]:
    """The distinct sets and compounds, inner ones too. Each list needs only those before it."""
    waiting = list(conditions)
    depth_of: dict[Condition, int] = {}
    while waiting:
        condition = waiting.pop()
        if not isinstance(condition, Cut) and condition not in depth_of:
            depth_of[condition] = fold(condition, lambda _: 0, lambda _, inner: 1 + max(inner))
            waiting += terms_of(condition)[1] if isinstance(condition, Compound) else []
    depths = sorted(set(depth_of.values()))
    return [[each for each, depth in depth_of.items() if depth == level] for level in depths]
