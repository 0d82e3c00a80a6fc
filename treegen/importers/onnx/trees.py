"""One tree of an operator as a tree of the IR."""

from collections import Counter

import numpy as np

from treegen import limits
from treegen.errors import TreegenError
from treegen.importers.onnx.columns import Columns, Matrix, Number
from treegen.importers.onnx.merging import Children, as_condition, children_first, merged_splits
from treegen.importers.onnx.operators import LEAF, LEQ, LT, RawTree
from treegen.ir import Leaves, Tree
from treegen.ir.floats import Floats, next_below, round_down


class TreeBuilder:
    """For the trees of one operator."""

    def __init__(self, columns: Columns, matrix: Matrix) -> None:
        self._columns, self._matrix = columns, matrix
        self._number_of = np.array(
            [each.feature if isinstance(each, Number) else -1 for each in matrix.columns]
        )

    def build(self, tree: RawTree, scores: Floats, first_score: int) -> Tree:
        """`scores` has a row for each of the tree's leaves, in the order of its nodes."""
        is_split = tree.mode != LEAF
        leaves = Leaves.of_scores(scores)
        if _is_dummy_split(tree):
            return Tree.from_preorder([None], leaves.take(np.array([0])), first_score)
        on_true, on_false = np.where(is_split, tree.on_true, -1), tree.on_false.copy()
        features = self._number_of[np.where(is_split, tree.column, 0)]
        below = np.where(tree.mode == LT, next_below(tree.threshold, "float64"), tree.threshold)
        is_plain = (tree.mode == LEQ) | ((tree.mode == LT) & (tree.threshold > -np.inf))
        is_plain &= (features >= 0) & (tree.rank[on_true] < tree.rank[on_false])
        is_shared = np.bincount(np.r_[0, on_true[is_split], on_false[is_split]]).max() > 1
        conditions = {}
        if is_shared or not is_plain[is_split].all():
            splits = merged_splits(
                _children(tree), lambda node: self._columns.test_of(self._matrix, tree, node)
            )
            parents = Counter(n for each in splits.values() for n in (each.on_true, each.on_false))
            if max(parents.values(), default=1) > 1:
                raise TreegenError("a tree shares nodes in a way that is no `and`, `or` or set")
            for node, split in splits.items():
                first, second = sorted((split.on_true, split.on_false), key=tree.rank.__getitem__)
                on_true[node], on_false[node] = first, second
                conditions[node] = as_condition(split.term_towards(first))
        elif len(is_split) > limits.MAX_ONNX_PATH:
            children_first(_children(tree))  # refuses a path that is too long
        return Tree.from_links(
            true_child=on_true,
            false_child=on_false,
            feature=features,
            threshold=round_down(below, self._matrix.precision),
            missing=tree.missing,
            leaves=leaves,
            leaf_row=np.cumsum(~is_split) - 1,
            conditions=conditions,
            first_score=first_score,
        )


def _children(tree: RawTree) -> Children:
    pairs = zip(tree.on_true.tolist(), tree.on_false.tolist(), strict=True)
    return [None if mode == LEAF else pair for mode, pair in zip(tree.mode, pairs, strict=True)]


def _is_dummy_split(tree: RawTree) -> bool:
    """Opset 5's way to write a single leaf: a split that is always true, with two equal leaves."""
    return bool(
        tree.mode.tolist() == [LEQ, LEAF, LEAF]
        and (tree.threshold[0], tree.missing[0], tree.on_true[0]) == (np.inf, True, 1)
        and len(tree.weight) == 2
        and tree.weight[0] == tree.weight[1]
    )
