"""CatBoost's trees: symmetric ones, and the nested ones of its other ways to grow."""

import math
from typing import NamedTuple

import numpy as np

from treegen.importers.catboost.columns import Columns
from treegen.importers.documents import Section
from treegen.importers.imported import Nodes, SourceTree, scored_leaves
from treegen.ir import Condition, Cut, Leaves, Tree
from treegen.ir.floats import Floats

_MAX_DEPTH = 16  # CatBoost's own limit
_STAND_IN = Cut(0, 0.0)  # for a leaf, and for a split that is no plain cut


class Scoring(NamedTuple):
    scale: float
    width: int


def read_trees(document: Section, columns: Columns, scoring: Scoring) -> list[SourceTree]:
    if "oblivious_trees" in document:
        return [_symmetric(each, columns, scoring) for each in document.sections("oblivious_trees")]
    return [_nested(each, columns, scoring) for each in document.sections("trees")]


def _symmetric(tree: Section, columns: Columns, scoring: Scoring) -> SourceTree:
    """Split d sets bit d of a leaf's number, so the last goes at the root."""
    splits = tree.sections("splits") if "splits" in tree else []
    if len(splits) > _MAX_DEPTH:
        raise tree.error("splits", f"has more than {_MAX_DEPTH} levels")
    n_leaves = 1 << len(splits)
    values = tree.numbers("leaf_values", n_leaves * scoring.width).reshape(n_leaves, -1)
    weights = tree.numbers("leaf_weights") if "leaf_weights" in tree else None
    levels = [*map(columns.condition, reversed(splits)), _STAND_IN]
    cuts = [each if isinstance(each, Cut) else _STAND_IN for each in levels]
    level_sizes = 1 << np.arange(len(levels))
    node = np.arange(2 * n_leaves - 1)
    nodes = Nodes(
        true_child=np.where(node < n_leaves - 1, 2 * node + 1, -1),
        false_child=2 * node + 2,
        feature=np.repeat([cut.feature for cut in cuts], level_sizes),
        threshold=np.repeat([cut.threshold for cut in cuts], level_sizes),
        missing=np.repeat([cut.missing for cut in cuts], level_sizes),
        conditions={
            at: condition
            for depth, condition in enumerate(levels)
            if not isinstance(condition, Cut)
            for at in range((1 << depth) - 1, (2 << depth) - 1)
        },
    )
    leaves = _leaves(values, weights, scoring)
    return SourceTree(nodes.tree(leaves, node[n_leaves - 1 :]), np.arange(n_leaves))


def _nested(root: Section, columns: Columns, scoring: Scoring) -> SourceTree:
    splits: list[Condition | None] = []
    values, weights, places = [], [], []
    # CatBoost numbers the leaves in our order, except that it keeps a second child in its parent's
    # place, and so ahead of all the leaves under the first child, if that one is a split.
    waiting: list[tuple[Section, int | None]] = [(root, None)]
    while waiting:
        node, parents_place = waiting.pop()
        place = len(splits)
        if "split" in node:
            splits.append(columns.condition(node.section("split")))
            left = node.section("left")
            waiting += (node.section("right"), place if "split" in left else None), (left, None)
        else:
            splits.append(None)
            places.append(place if parents_place is None else parents_place)
            wide = scoring.width > 1
            values.append(node.numbers("value", scoring.width) if wide else [node.number("value")])
            weights.append(node.number("weight") if "weight" in node else math.nan)
    leaves = _leaves(np.array(values), np.array(weights), scoring)
    return SourceTree(Tree.from_preorder(splits, leaves), np.argsort(np.argsort(places)))


def _leaves(values: Floats, weights: Floats | None, scoring: Scoring) -> Leaves:
    with np.errstate(all="ignore"):  # Leaves refuses what is not finite
        return scored_leaves(scoring.scale * values, weights)
