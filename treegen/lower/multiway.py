"""Chains of set tests on one feature, seen as multiway splits, and the weight under each node."""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from treegen.ir import Feature, Member, Model, Tree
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

    A leaf that states no weight counts as zero, and so does a default.
    """
    weights = _own_weights(tree)
    weights[list(tree.defaults)] = 0
    false_child = tree.false_child.tolist()
    for node in reversed(np.flatnonzero(~tree.is_leaf).tolist()):
        weights[node] = weights[node + 1] + weights[false_child[node]]
    return weights


def _own_weights(tree: Tree) -> Floats:
    leaves = tree.leaves
    per_leaf = leaves.weights[:, None] if leaves.class_weights is None else leaves.class_weights
    weights = np.zeros((len(tree), per_leaf.shape[1]))
    weights[tree.is_leaf] = np.where(np.isnan(leaves.weights)[:, None], 0.0, per_leaf)
    return weights


class _Ending(NamedTuple):
    """A multiway split that ends in a leaf."""

    first: int
    leaf: int
    names_all: bool  # if so, no declared category reaches the leaf


def _endings(columns: Sequence[Feature], tree: Tree) -> Iterator[_Ending]:
    sets = {node: test for node, test in tree.side_table.items() if isinstance(test, Member)}
    seen: set[int] = set()
    for first, test in sets.items():
        if first in seen:
            continue
        *named, last = (branch.child for branch in branches(tree, first))
        seen.update(child - 1 for child in named)
        if len(named) > 1 and tree.feature[last] == LEAF:
            members = {member for child in named for member in sets[child - 1].members}
            yield _Ending(first, last, len(members) == len(columns[test.feature].codes))


def evident_defaults(columns: Sequence[Feature], tree: Tree, known: Set[int]) -> set[int]:
    """The defaults that a tree shows without being told, given the `known` ones.

    No declared category reaches such a leaf, and yet it states the weights of its whole split.
    """
    endings = [ending for ending in _endings(columns, tree) if ending.names_all]
    if not endings:
        return set()
    stated = _own_weights(tree)
    counted = stated.copy()
    counted[list(known)] = 0
    found = set()
    for first, leaf, _ in reversed(endings):  # inner splits come first
        total = counted[first:leaf].sum(axis=0)
        # C4.5's weights are written with few decimals.
        if total.any() and np.allclose(stated[leaf], total, rtol=1e-4, atol=0):
            found.add(leaf)
            counted[leaf] = 0
    return found


def fallback_leaves(model: Model, tree: Tree) -> dict[int, int]:
    """The `else` leaves that end a multiway split only to answer for categories it does not name.

    Gives the split's first test by the node of each such leaf, for which no rows is normal.
    """
    return {
        leaf: first
        for first, leaf, names_all in _endings(model.columns, tree)
        if names_all or leaf in tree.defaults
    }
