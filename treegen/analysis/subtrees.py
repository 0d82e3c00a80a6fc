"""Numbers for subtrees, equal where the subtrees plainly give the same answers."""

from collections.abc import Hashable, Sequence

from treegen.ir import Tree


def name_subtrees(tree: Tree, answers: Sequence[Hashable], names: dict[Hashable, int]) -> list[int]:
    """By node. `answers` has one for each leaf; trees that share `names` can be compared.

    A split whose two sides have one name takes that name itself, since its test does not matter.
    """
    found = [0] * len(tree)
    leaf_number, false_child = tree.leaf_number.tolist(), tree.false_child.tolist()
    for node in reversed(range(len(tree))):
        if false_child[node] == node:
            found[node] = names.setdefault(("leaf", answers[leaf_number[node]]), len(names))
            continue
        on_true, on_false = found[node + 1], found[false_child[node]]
        if on_true == on_false:
            found[node] = on_true
        else:
            found[node] = names.setdefault((tree.condition(node), on_true, on_false), len(names))
    return found
