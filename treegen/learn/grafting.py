"""Putting grown trees in the place of a tree's leaves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Condition, Leaves, Tree
from treegen.ir.comments import NO_COMMENT, Comment


def grafted(tree: Tree, grown: Mapping[int, Tree]) -> Tree:
    """`grown` is by the leaf's node. A leaf's comment stays around what replaces it."""
    sizes = np.ones(len(tree), np.intp)
    sizes[list(grown)] = [len(each) for each in grown.values()]
    first = (np.cumsum(sizes) - sizes).tolist()
    side_table: dict[int, Condition] = {first[node]: each for node, each in tree.side_table.items()}
    defaults = {first[node] for node in tree.defaults if node not in grown}
    comments = {first[node]: comment for node, comment in tree.comments.items()}
    for node, subtree in grown.items():
        root, last = first[node], first[node] + len(subtree) - 1
        side_table.update((root + at, each) for at, each in subtree.side_table.items())
        defaults.update(root + at for at in subtree.defaults)
        if last > root and (below := comments.get(root, NO_COMMENT).below):
            comments[root], comments[last] = replace(comments[root], below=()), Comment(below=below)

    def by_node(name: str) -> NDArray[Any]:
        parts = {node: getattr(each, name) for node, each in grown.items()}
        return _spliced(getattr(tree, name), parts)

    def by_leaf(name: str) -> NDArray[Any]:
        parts = {
            int(tree.leaf_number[at]): getattr(each.leaves, name) for at, each in grown.items()
        }
        return _spliced(getattr(tree.leaves, name), parts)

    if tree.leaves.class_weights is None:
        leaves = Leaves.of_scores(by_leaf("scores"), by_leaf("weights"))
    else:
        leaves = Leaves.of_class_weights(by_leaf("class_weights"), np.isnan(by_leaf("weights")))
    return replace(
        tree,
        feature=by_node("feature"),
        threshold=by_node("threshold"),
        missing=by_node("missing"),
        side_table=side_table,
        leaves=leaves,
        defaults=frozenset(defaults),
        comments=comments,
    )


def _spliced(array: NDArray[Any], parts: Mapping[int, NDArray[Any]]) -> NDArray[Any]:
    """With each part in the place of one element."""
    pieces: list[NDArray[Any]] = []
    start = 0
    for at in sorted(parts):
        pieces += array[start:at], parts[at]
        start = at + 1
    return np.concatenate([*pieces, array[start:]])
