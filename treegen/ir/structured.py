"""The view for readable targets: a tree as if/elif/else lines, or as multiway fans."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from treegen.ir.conditions import Condition, Member
from treegen.ir.floats import Floats
from treegen.ir.tree import LEAF, Tree


class Line(NamedTuple):
    """One line of the tree as source code. Lines come in the order of the nodes."""

    keyword: Literal["if", "elif", "else", "return"]
    indent: int
    node: int  # the split of an `if` or `elif`; the leaf of a `return` and of the `else` above it


class Branch(NamedTuple):
    condition: Condition | None  # None for the last branch, which takes everything else
    child: int


def outline(tree: Tree) -> Iterator[Line]:
    is_false_child = False
    nodes = zip(tree.is_leaf.tolist(), tree.nesting.tolist(), strict=True)
    for node, (is_leaf, nesting) in enumerate(nodes):
        if not is_leaf:
            yield Line("elif" if is_false_child else "if", nesting, node)
        elif is_false_child:
            yield Line("else", nesting, node)
            yield Line("return", nesting + 1, node)
        else:
            yield Line("return", nesting, node)
        is_false_child = is_leaf


def branches(tree: Tree, node: int) -> list[Branch]:
    """A split's branches, of which the first that holds is taken.

    There are two, or more where a chain of set tests on one feature makes a multiway fan.
    """
    fan = _fan_feature(tree, node)
    found = []
    while True:
        found.append(Branch(tree.condition(node), node + 1))
        node = int(tree.false_child[node])
        if fan is None or _fan_feature(tree, node) != fan:
            return [*found, Branch(None, node)]


def _fan_feature(tree: Tree, node: int) -> int | None:
    condition = tree.side_table.get(node)
    return condition.feature if isinstance(condition, Member) and not condition.negated else None


def node_weights(tree: Tree) -> Floats:
    """The training weight under each node: [nodes, classes], or [nodes, 1] without class weights.

    A leaf that states no weight counts as zero. So does the `else` leaf of a fan when it only
    repeats the fan's own weights as the answer for unseen categories.
    """
    leaves = tree.leaves
    stated = ~np.isnan(leaves.weights)[:, None]
    per_leaf = leaves.weights[:, None] if leaves.class_weights is None else leaves.class_weights
    weights = np.zeros((len(tree), per_leaf.shape[1]))
    weights[tree.is_leaf] = np.where(stated, per_leaf, 0.0)
    splits = np.flatnonzero(~tree.is_leaf).tolist()
    inside_a_fan = {
        child
        for node in tree.side_table
        if _fan_feature(tree, node) is not None
        and _fan_feature(tree, child := int(tree.false_child[node])) == _fan_feature(tree, node)
    }
    for node in reversed(splits):
        if node in inside_a_fan:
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
