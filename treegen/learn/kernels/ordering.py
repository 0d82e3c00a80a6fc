"""Putting a binary tree's nodes in a Tree's order."""

from treegen.ir.floats import Ints
from treegen.runtime.jit import kernel


@kernel
def list_in_preorder(true_child: Ints, false_child: Ints, order: Ints) -> None:
    """As `ir.tree.preorder`, whose Python loop would be a quarter of a large training run.

    The nodes that wait are stacked at the far end of `order`, which always has room for them.
    """
    top = len(order) - 1
    order[top] = 0
    for place in range(len(order)):
        order[place] = node = order[top]
        top += 1
        if true_child[node] >= 0:
            top -= 2
            order[top], order[top + 1] = true_child[node], false_child[node]
