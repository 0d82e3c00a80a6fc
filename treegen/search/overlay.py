"""Two trees laid over each other: the regions in which their leaves give different answers."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from treegen.ir import Tree
from treegen.search.regions import EVERYWHERE, Region, Search

# In pairs of nodes beyond the trees' own sizes. Unrelated trees meet in very many.
_STEPS = 2_000_000
_STEPS_ONCE_DIFFERENT = 100_000


class Clash(NamedTuple):
    region: Region
    old_leaf: int
    new_leaf: int


class Overlay(NamedTuple):
    clashes: list[Clash]  # each holds some input for certain
    is_complete: bool


def overlay(
    search: Search, trees: tuple[Tree, Tree], answers: Sequence[Sequence[Hashable]]
) -> Overlay:
    """`answers` holds, for each of the two trees, what each of its leaves says."""
    old, new = trees
    table: dict[Hashable, int] = {}
    old_names, new_names = (
        name_subtrees(*each, table) for each in zip(trees, answers, strict=True)
    )
    clashes: list[Clash] = []
    is_complete = True
    steps = -len(old) - len(new)
    waiting = [(0, 0, EVERYWHERE)]
    while waiting:
        steps += 1
        if steps > (_STEPS_ONCE_DIFFERENT if clashes else _STEPS):
            return Overlay(clashes, is_complete=False)
        at_old, at_new, region = waiting.pop()
        if old_names[at_old] == new_names[at_new]:
            continue
        at_old, old_size = _first_that_matters(old, old_names, at_old)
        at_new, new_size = _first_that_matters(new, new_names, at_new)
        if old_size == new_size == 1:
            is_complete &= not region.is_undecided
            if not region.is_undecided:
                leaves = int(old.leaf_number[at_old]), int(new.leaf_number[at_new])
                clashes.append(Clash(region, *leaves))
            continue
        # The larger subtree holds the inserted rule; past it the two are alike again.
        condition = old.condition(at_old) if old_size >= new_size else new.condition(at_new)
        old_next, new_next = (
            (node + 1, int(tree.false_child[node]))
            if size > 1 and tree.condition(node) == condition
            else (node, node)
            for tree, node, size in ((old, at_old, old_size), (new, at_new, new_size))
        )
        sides = zip(old_next, new_next, (True, False), strict=True)
        for on_old, on_new, answer in reversed(list(sides)):
            if old_names[on_old] != new_names[on_new] and (
                part := search.restrict(region, condition, answer)
            ):
                waiting.append((on_old, on_new, part))
    return Overlay(clashes, is_complete)


def _first_that_matters(tree: Tree, names: list[int], node: int) -> tuple[int, int]:
    """Skip the splits whose sides are the same. Returns the node and the size of its subtree."""
    while tree.false_child[node] != node and names[node] == names[node + 1]:
        node += 1
    return node, int(tree.subtree_end[node]) - node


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
