"""Trees as a TreeEnsemble, the operator of ai.onnx.ml 5.

It tests sets itself but shares no nodes, so each `and` and `or` is answered first, by a small tree
whose leaf number becomes a further column.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.inputs import FIRST_CODE
from treegen.exporters.onnx.weights import LeafWeights, leaf_numbers
from treegen.ir import Compound, Cut, Leaves, Model, Tree
from treegen.ir.conditions import fold, opposite, terms_of
from treegen.ir.floats import Floats

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_SPLIT = np.dtype(
    [
        ("mode", np.uint8),
        ("column", np.int32),
        ("threshold", np.float64),
        ("missing", np.bool_),
        ("child", np.int32, 2),  # for true, for false
        ("is_leaf", np.bool_, 2),
    ]
)
# onnxruntime 1.23 takes a root for a leaf if its children, a leaf and a split, have the same index.
# With two unused leaves in front, the leaf's index is always the higher.
_UNUSED_LEAVES = 2


class Opset5Trees:
    def __init__(self, graph: GraphBuilder, model: Model, columns: str) -> None:
        self._graph, self._model, self._columns = graph, model, columns
        self.output_type = model.precision
        self._answers: dict[Compound, Cut] = {}
        width = len(model.features)
        for level in _compounds_by_depth(model):
            chains = [self._chain_of(compound) for compound in level]
            trees = [(chain, n, leaf_numbers(chain)) for n, chain in enumerate(chains)]
            answers = self._add("conditions", trees, len(trees))
            self._columns = graph.side_by_side([self._columns, answers])
            for compound, chain in zip(level, chains, strict=True):
                is_and = terms_of(compound)[0] == "and"
                self._answers[compound] = Cut(width, len(chain.leaves) - 1.5, negated=is_and)
                width += 1

    def can_add_scores(self) -> bool:
        """A leaf holds one weight here, and onnxruntime merges sets above equal weights wrongly."""
        features, trees = self._model.features, self._model.trees
        return all(tree.leaves.width == 1 for tree in trees) and not any(
            features[number].categories for number in self._model.used_features
        )

    def add(self, role: str, trees: Sequence[LeafWeights], n_targets: int) -> str:
        """An operator that adds up these trees' weights: [rows, n_targets]."""
        sources = self._model.trees
        return self._add(role, [(sources[n], *rest) for n, *rest in trees], n_targets)

    def _chain_of(self, compound: Compound) -> Tree:
        """Rows reach its last leaf if no term of an `or` holds, or none of an `and` fails."""
        connective, terms = terms_of(compound)
        tests = [self._answers[term] if isinstance(term, Compound) else term for term in terms]
        deciding = tests if connective == "or" else [opposite(test) for test in tests]
        nodes = [node for test in deciding for node in (test, None)]
        return Tree.from_preorder([*nodes, None], Leaves.of_scores(np.zeros(len(terms) + 1)))

    def _add(self, role: str, trees: Sequence[tuple[Tree, int, Floats]], n_targets: int) -> str:
        tables, roots = [], [0]
        members: list[float] = []
        weights, targets = [0.0] * _UNUSED_LEAVES, [0] * _UNUSED_LEAVES
        for tree, target, leaf_weights in trees:
            if len(tree) == 1:  # written as the specification says, it takes another tree's weight
                tree, leaf_weights = _DUMMY_SPLIT, leaf_weights[[0, 0]]
            table = self._splits_of(tree, members)
            table["child"] += np.where(table["is_leaf"], len(weights), roots[-1])
            tables.append(table)
            roots.append(roots[-1] + len(table))
            weights += leaf_weights[:, 0].tolist()
            targets += [target] * len(leaf_weights)
        splits = np.concatenate(tables)

        def tensor(values: Any) -> Any:
            return numpy_helper.from_array(np.array(values, self._model.precision))

        return self._graph.node(
            "TreeEnsemble",
            self._columns,
            role=role,
            n_targets=n_targets,
            tree_roots=np.array(roots[:-1]),
            nodes_modes=numpy_helper.from_array(splits["mode"]),
            nodes_featureids=splits["column"],
            nodes_splits=tensor(splits["threshold"]),
            nodes_missing_value_tracks_true=splits["missing"],
            nodes_truenodeids=splits["child"][:, 0],
            nodes_trueleafs=splits["is_leaf"][:, 0],
            nodes_falsenodeids=splits["child"][:, 1],
            nodes_falseleafs=splits["is_leaf"][:, 1],
            leaf_targetids=np.array(targets),
            leaf_weights=tensor(weights),
            **({"membership_values": tensor(members)} if members else {}),
        )

    def _splits_of(self, tree: Tree, members: list[float]) -> NDArray[Any]:
        """The splits, numbered apart from the leaves. Their sets are appended to `members`."""
        nodes = np.zeros(len(tree), _SPLIT)
        nodes["mode"], nodes["column"] = _BRANCH_LEQ, tree.feature
        nodes["threshold"], nodes["missing"] = tree.threshold, tree.missing
        nodes["child"] = np.column_stack([np.arange(len(tree)) + 1, tree.false_child])
        for number, condition in tree.side_table.items():
            test = self._answers[condition] if isinstance(condition, Compound) else condition
            node = nodes[number]
            node["column"], node["missing"] = test.feature, test.missing != test.negated
            if test.negated:
                node["child"] = node["child"][::-1].copy()
            if isinstance(test, Cut):
                node["threshold"] = test.threshold
            elif test.members:
                node["mode"] = _BRANCH_MEMBER
                members += [*(member + FIRST_CODE for member in test.members), math.nan]
            else:
                node["threshold"] = -1  # below every code
        splits = nodes[~tree.is_leaf]
        children = splits["child"]
        splits["is_leaf"] = tree.is_leaf[children]
        leaves_before = tree.leaf_number[children]
        splits["child"] = np.where(splits["is_leaf"], leaves_before, children - leaves_before)
        return splits


_DUMMY_SPLIT = Tree.from_preorder(
    [Cut(0, math.inf, missing=True), None, None], Leaves.of_scores([0, 0])
)


def _compounds_by_depth(model: Model) -> list[list[Compound]]:
    """Every distinct `and` and `or`, inner ones too. Each list needs only the lists before it."""
    waiting = [each for tree in model.trees for each in tree.side_table.values()]
    depth_of: dict[Compound, int] = {}
    while waiting:
        condition = waiting.pop()
        if isinstance(condition, Compound) and condition not in depth_of:
            depth_of[condition] = fold(condition, lambda _: 0, lambda _, inner: 1 + max(inner))
            waiting += terms_of(condition)[1]
    depths = sorted(set(depth_of.values()))
    return [[each for each, depth in depth_of.items() if depth == level] for level in depths]
