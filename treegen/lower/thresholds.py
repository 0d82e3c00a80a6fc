"""The view for table targets: every split is `column <= threshold`, with a side for NaN.

A category set or a compound condition becomes a 0/1 column, computed before the trees. A target
with a better way to test a set looks at `Lowered.derived` and does that instead.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from treegen.ir.conditions import Condition, Cut, Member
from treegen.ir.floats import Bools, Floats, Ints
from treegen.ir.tree import Tree

if TYPE_CHECKING:
    from treegen.ir.model import Model


@dataclass(frozen=True)
class PlainTree:
    """The same nodes, by the same numbers, as `source`. A leaf's children are itself."""

    source: Tree
    column: Ints  # LEAF at a leaf
    threshold: Floats
    missing_left: Bools
    left: Ints  # where `column <= threshold`
    right: Ints


@dataclass(frozen=True)
class Lowered:
    """Column `len(model.columns) + i` is 1 where `derived[i]` holds, else 0, and never NaN."""

    derived: tuple[Condition, ...]  # distinct; a set among them is never negated
    trees: tuple[PlainTree, ...]


def lower(model: Model) -> Lowered:
    derived: dict[Condition, int] = {}
    trees = tuple(_lower_tree(tree, len(model.columns), derived) for tree in model.trees)
    return Lowered(tuple(derived), trees)


def _lower_tree(tree: Tree, n_columns: int, derived: dict[Condition, int]) -> PlainTree:
    column, threshold = tree.feature.copy(), tree.threshold.copy()
    missing_left = tree.missing.copy()
    true_is_left = np.ones(len(tree), np.bool_)
    for node, condition in tree.side_table.items():
        true_is_left[node] = False
        if isinstance(condition, Cut):  # only a negated one is in the side table
            column[node], threshold[node] = condition.feature, condition.threshold
            missing_left[node] = not condition.missing
            continue
        if isinstance(condition, Member) and condition.negated:
            condition = Member(condition.feature, condition.members, missing=not condition.missing)
            true_is_left[node] = True
        column[node] = n_columns + derived.setdefault(condition, len(derived))
        threshold[node] = 0.5
    true_child = (np.arange(len(tree)) + ~tree.is_leaf).astype(np.int32)
    left = np.where(true_is_left, true_child, tree.false_child)
    right = np.where(true_is_left, tree.false_child, true_child)
    return PlainTree(tree, column, threshold, missing_left, left, right)
