"""A smaller model that gives the same raw scores, bit for bit, on every input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treegen.files import PathLike
from treegen.ir import Condition, Leaves, Model, Tree
from treegen.ir.comments import NO_COMMENT, Comment, gathered
from treegen.loading import as_model
from treegen.lower.multiway import node_weights
from treegen.search.overlay import name_subtrees
from treegen.search.regions import Search

_REMOVED = "# From a branch that simplifying removed:"


def simplify(model: Model | PathLike) -> Model:
    """Drop the branches that no input takes, and the splits whose two sides are the same.

    Leaves are numbered afresh. What the search leaves undecided stays, and so does every comment.
    """
    model = as_model(model)
    search = Search(model)
    trees = (_without_equal_sides(_without_dead_branches(tree, search)) for tree in model.trees)
    return replace(model, trees=tuple(trees))


def _without_dead_branches(tree: Tree, search: Search) -> Tree:
    nodes: list[Condition | None] = []
    kept, origins = [], []
    is_leaf = tree.is_leaf
    for node, _, on_true, on_false in search.walk(tree):
        if is_leaf[node]:
            nodes.append(None)
            kept.append(node)
            origins.append([node])
        elif on_true is not None and on_false is not None:
            nodes.append(tree.condition(node))
            origins.append([node])
    return _rebuilt(tree, nodes, tree.leaves.take(tree.leaf_number[kept]), origins)


def _without_equal_sides(tree: Tree) -> Tree:
    names = name_subtrees(tree, [scores.tobytes() for scores in tree.leaves.scores], {})
    is_leaf, false_child = tree.is_leaf, tree.false_child.tolist()
    nodes: list[Condition | None] = []
    merged_leaves, origins = [], []
    waiting = [[0]]  # each entry holds the old nodes that become one new node
    while waiting:
        group, twins = waiting.pop(), []
        while group:
            node = group.pop()
            if not is_leaf[node] and names[node] == names[node + 1]:
                group += false_child[node], node + 1
            else:
                twins.append(node)
        origins.append(twins)
        if is_leaf[twins[0]]:
            nodes.append(None)
            merged_leaves.append(twins)
        else:
            nodes.append(tree.condition(twins[0]))
            waiting += [false_child[node] for node in twins], [node + 1 for node in twins]
    if len(nodes) == len(tree):
        return tree
    return _rebuilt(tree, nodes, _merged(tree, merged_leaves), origins)


def _rebuilt(
    old: Tree, nodes: Sequence[Condition | None], leaves: Leaves, origins: Sequence[list[int]]
) -> Tree:
    """`origins` has the old nodes that each new one stands for."""
    defaults = frozenset(
        node for node, group in enumerate(origins) if old.defaults.issuperset(group)
    )
    new = Tree.from_preorder(nodes, leaves, old.first_score)
    return replace(new, defaults=defaults, heading=old.heading, comments=_moved(old, origins))


def _moved(old: Tree, origins: Sequence[list[int]]) -> dict[int, Comment]:
    """The comment of a node that is gone goes above the next one that stays, or below the last."""
    if not old.comments:
        return {}
    new_node = {node: new for new, group in enumerate(origins) for node in group}
    moved: dict[int, list[Comment]] = {}
    orphans: list[Comment] = []
    for node in range(len(old)):
        if node in old.comments:
            orphans.append(old.comments[node])
        if orphans and node in new_node:
            own = orphans.pop() if node in old.comments else NO_COMMENT
            removed = [Comment((_REMOVED, *each.lines)) for each in orphans]
            moved.setdefault(new_node[node], []).append(gathered(removed, own))
            orphans = []
    comments = {node: gathered(each[:-1], each[-1]) for node, each in moved.items()}
    if orphans:
        last = comments.get(len(origins) - 1, NO_COMMENT)
        below = (line for each in orphans for line in (_REMOVED, *each.lines))
        comments[len(origins) - 1] = replace(last, below=(*last.below, *below))
    return comments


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
