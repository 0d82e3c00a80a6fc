"""A smaller model that gives the same raw scores, bit for bit, on every input."""

from dataclasses import replace

import numpy as np

from treegen.ir import Condition, Leaves, Model, Tree
from treegen.lower.multiway import node_weights
from treegen.search.overlay import name_subtrees
from treegen.search.regions import Search


def simplify(model: Model) -> Model:
    """Drop the branches that no input takes, and the splits whose two sides are the same.

    Leaves are numbered afresh. What the search leaves undecided stays.
    """
    search = Search(model.columns)
    trees = (_without_equal_sides(_without_dead_branches(tree, search)) for tree in model.trees)
    return replace(model, trees=tuple(trees))


def _without_dead_branches(tree: Tree, search: Search) -> Tree:
    nodes: list[Condition | None] = []
    kept = []
    is_leaf = tree.is_leaf
    for node, _, on_true, on_false in search.walk(tree):
        if is_leaf[node]:
            nodes.append(None)
            kept.append(node)
        elif on_true is not None and on_false is not None:
            nodes.append(tree.condition(node))
    return Tree.from_preorder(nodes, tree.leaves.take(tree.leaf_number[kept]), tree.first_score)


def _without_equal_sides(tree: Tree) -> Tree:
    names = name_subtrees(tree, [scores.tobytes() for scores in tree.leaves.scores], {})
    is_leaf, false_child = tree.is_leaf, tree.false_child.tolist()
    nodes: list[Condition | None] = []
    merged_leaves = []
    waiting = [[0]]  # each entry holds the old nodes that become one new node
    while waiting:
        group, twins = waiting.pop(), []
        while group:
            node = group.pop()
            if not is_leaf[node] and names[node] == names[node + 1]:
                group += false_child[node], node + 1
            else:
                twins.append(node)
        if is_leaf[twins[0]]:
            nodes.append(None)
            merged_leaves.append(twins)
        else:
            nodes.append(tree.condition(twins[0]))
            waiting += [false_child[node] for node in twins], [node + 1 for node in twins]
    if len(nodes) == len(tree):
        return tree
    return Tree.from_preorder(nodes, _merged(tree, merged_leaves), tree.first_score)


def _merged(tree: Tree, groups: list[list[int]]) -> Leaves:
    """One leaf for each group, with the group's weight wherever that leaves its scores alone."""
    stated = ~np.isnan(tree.leaves.weights[tree.leaf_number])
    firsts = [next((node for node in group if stated[node]), group[0]) for group in groups]
    kept = tree.leaves.take(tree.leaf_number[firsts])
    weights = node_weights(tree)
    totals = np.array([weights[group].sum(axis=0) for group in groups])
    summed = np.array([len(group) > 1 for group in groups]) & totals.any(axis=1)
    if kept.class_weights is None:
        return Leaves.of_scores(kept.scores, np.where(summed, totals[:, 0], kept.weights))
    decided = np.isnan(kept.weights)
    trial = Leaves.of_class_weights(np.where(summed[:, None], totals, kept.class_weights), decided)
    summed &= (trial.scores == kept.scores).all(axis=1)
    return Leaves.of_class_weights(np.where(summed[:, None], totals, kept.class_weights), decided)
