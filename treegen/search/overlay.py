"""Two trees laid over each other: the regions in which their leaves give different answers."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from treegen.ir import Condition, Tree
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


Nodes = tuple[int, int]  # one of each tree


class Fork(NamedTuple):
    condition: Condition
    on_true: Nodes
    on_false: Nodes


class Pairing:
    """Walks two trees at once. `answers` holds, for each, what each of its leaves says."""

    def __init__(self, trees: tuple[Tree, Tree], answers: Sequence[Sequence[Hashable]]) -> None:
        table: dict[Hashable, int] = {}
        self._trees = trees
        self._names = [name_subtrees(*each, table) for each in zip(trees, answers, strict=True)]

    def are_alike(self, nodes: Nodes) -> bool:
        return self._names[0][nodes[0]] == self._names[1][nodes[1]]

    def leaves(self, nodes: Nodes) -> tuple[int, int]:
        """For nodes that have no fork."""
        old, new = self._trees
        return int(old.leaf_number[nodes[0]]), int(new.leaf_number[nodes[1]])

    def fork(self, nodes: Nodes) -> Fork | None:
        """The next question to ask; None if each tree has only one answer left."""
        (old, new), (old_names, new_names) = self._trees, self._names
        at_old, old_size = _first_that_matters(old, old_names, nodes[0])
        at_new, new_size = _first_that_matters(new, new_names, nodes[1])
        if old_size == new_size == 1:
            return None
        # The larger subtree holds the inserted rule; past it the two are alike again.
        condition = old.condition(at_old) if old_size >= new_size else new.condition(at_new)
        old_next, new_next = (
            (node + 1, int(tree.false_child[node]))
            if size > 1 and tree.condition(node) == condition
            else (node, node)
            for tree, node, size in ((old, at_old, old_size), (new, at_new, new_size))
        )
        return Fork(condition, (old_next[0], new_next[0]), (old_next[1], new_next[1]))


def overlay(
    search: Search, trees: tuple[Tree, Tree], answers: Sequence[Sequence[Hashable]]
) -> Overlay:
    pairing = Pairing(trees, answers)
    clashes: list[Clash] = []
    is_complete = True
    steps = -sum(map(len, trees))
    waiting = [] if pairing.are_alike((0, 0)) else [((0, 0), EVERYWHERE)]
    while waiting:
        steps += 1
        if steps > (_STEPS_ONCE_DIFFERENT if clashes else _STEPS):
            return Overlay(clashes, is_complete=False)
        nodes, region = waiting.pop()
        if fork := pairing.fork(nodes):
            for following, answer in ((fork.on_false, False), (fork.on_true, True)):
                if not pairing.are_alike(following) and (
                    part := search.restrict(region, fork.condition, answer)
                ):
                    waiting.append((following, part))
        elif region.is_undecided:
            is_complete = False
        else:
            clashes.append(Clash(region, *pairing.leaves(nodes)))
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
