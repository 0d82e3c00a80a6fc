"""The part of a tree that is drawn, on a page or in the terminal."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treegen.analysis.answers import has_class_leaves, rounded_text
from treegen.ir import Condition, Model, Tree, TreegenError
from treegen.ir.floats import Floats
from treegen.ir.notation import label_text, name_text
from treegen.ir.structured import branches


class Shown(NamedTuple):
    """A node as people see it, where a multiway fan is one split."""

    node: int
    depth: int
    parent: int | None
    taken_if: Condition | None  # None at the root, and for a split's last branch
    passed_over: tuple[Condition, ...]  # for a last branch: the conditions of the others
    hidden_leaves: int  # under a split at the depth limit


def sketch(tree: Tree, max_depth: int | None) -> Iterator[Shown]:
    """Parents first, in the order of the text."""
    is_leaf = tree.is_leaf
    waiting = [Shown(0, 0, None, None, (), 0)]
    while waiting:
        shown = waiting.pop()
        node = shown.node
        if is_leaf[node]:
            yield shown
        elif shown.depth == max_depth:
            yield shown._replace(hidden_leaves=(int(tree.subtree_end[node]) - node + 1) // 2)
        else:
            yield shown
            fan = branches(tree, node)
            conditions = tuple(each.condition for each in fan if each.condition is not None)
            waiting += [
                Shown(child, shown.depth + 1, node, taken_if, () if taken_if else conditions, 0)
                for taken_if, child in reversed(fan)
            ]


def gist_of(model: Model, tree: Tree, shown: Shown, weights: Floats, values: Floats) -> list[str]:
    """What a split's hidden leaves say, if a few words can tell; given the tree's own tables."""
    if model.classes is not None and has_class_leaves(model):
        here = weights[shown.node]
        is_known = tree.leaves.class_weights is not None and here.any()
        return [f"mostly {label_text(model.classes[here.argmax()])}"] if is_known else []
    first = tree.leaf_number[shown.node]
    hidden = values[first : first + shown.hidden_leaves]
    if hidden.shape[1] > 1:
        return []
    return [f"{rounded_text(hidden.min())} to {rounded_text(hidden.max())}"]


def depth_within(tree: Tree, n_nodes: int) -> int | None:
    """The greatest depth that shows at most so many nodes; None if all of them fit."""
    if len(tree) <= n_nodes:
        return None
    totals = np.cumsum(np.bincount([shown.depth for shown in sketch(tree, None)]))
    return None if totals[-1] <= n_nodes else max(0, int((totals <= n_nodes).sum()) - 1)


def check_max_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (isinstance(max_depth, int | np.integer) and max_depth >= 0):
        raise TreegenError(f"max_depth must be a whole number, 0 or more, not {max_depth!r}")


def tree_title(model: Model, number: int) -> str:
    tree = model.trees[number]
    if tree.leaves.width == model.n_scores:
        return f"tree {number}"
    if model.classes is None:
        return f"tree {number}, for {name_text(model.targets[tree.first_score])}"
    return f"tree {number}, for {label_text(model.classes[tree.first_score])}"
