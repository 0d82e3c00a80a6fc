"""Chains of set tests on one feature, seen as multiway splits, and the weight under each node."""

from typing import NamedTuple

import numpy as np

from treegen.ir import Member, Model, Tree
from treegen.ir.conditions import Condition
from treegen.ir.floats import Floats
from treegen.ir.tree import LEAF


class Branch(NamedTuple):
    condition: Condition | None  # None for the last branch, which takes everything else
    child: int


def branches(tree: Tree, node: int) -> list[Branch]:
    """A split's branches, of which the first that holds is taken.

    There are two, or more where a chain of set tests on one feature makes a multiway split.
    """
    multiway = _chain_feature(tree, node)
    found = []
    while True:
        found.append(Branch(tree.condition(node), node + 1))
        node = int(tree.false_child[node])
        if multiway is None or _chain_feature(tree, node) != multiway:
            return [*found, Branch(None, node)]


def _chain_feature(tree: Tree, node: int) -> int | None:
    condition = tree.side_table.get(node)
    return condition.feature if isinstance(condition, Member) and not condition.negated else None


def node_weights(tree: Tree) -> Floats:
    """The training weight under each node: [nodes, classes], or [nodes, 1] without class weights.

    A leaf that states no weight counts as zero. So does the `else` leaf of a multiway split when
    it only repeats the split's own weights as the answer for unseen categories.
    """
    leaves = tree.leaves
    stated = ~np.isnan(leaves.weights)[:, None]
    per_leaf = leaves.weights[:, None] if leaves.class_weights is None else leaves.class_weights
    weights = np.zeros((len(tree), per_leaf.shape[1]))
    weights[tree.is_leaf] = np.where(stated, per_leaf, 0.0)
    splits = np.flatnonzero(~tree.is_leaf).tolist()
    inside_a_chain = {
        child
        for node in tree.side_table
        if _chain_feature(tree, node) is not None
        and _chain_feature(tree, child := int(tree.false_child[node])) == _chain_feature(tree, node)
    }
    for node in reversed(splits):
        if node in inside_a_chain:
            continue
        *named, last = (branch.child for branch in branches(tree, node))
        total = weights[named].sum(axis=0)
        is_fallback = len(named) > 1 and tree.feature[last] == LEAF
        if is_fallback and np.allclose(weights[last], total, rtol=1e-4, atol=0):
            weights[last] = 0
        link = node
        for child in named:
            weights[link] = total + weights[last]
            total = total - weights[child]
            link = int(tree.false_child[link])
    return weights


def fallback_leaves(model: Model, tree: Tree) -> dict[int, int]:
    """The `else` leaves that end a multiway split only to answer for categories it does not name.

    Gives the split's first test by the node of each such leaf, for which no rows is normal.

    Either the split names every category, or the leaf only repeats the weights of the whole split.
    """
    sets = {node: test for node, test in tree.side_table.items() if isinstance(test, Member)}
    if not sets:
        return {}
    is_leaf, own_weight = tree.is_leaf, node_weights(tree).sum(axis=1)
    found: dict[int, int] = {}
    seen: set[int] = set()
    for first, test in sets.items():
        if first in seen:
            continue
        *named, last = (branch.child for branch in branches(tree, first))
        seen.update(child - 1 for child in named)
        if len(named) < 2 or not is_leaf[last]:
            continue
        members = {member for child in named for member in sets[child - 1].members}
        names_all = len(members) == len(model.columns[test.feature].codes)
        repeats_split = own_weight[last] == 0 and tree.leaves.weights[tree.leaf_number[last]] > 0
        if names_all or repeats_split:
            found[last] = first
    return found
