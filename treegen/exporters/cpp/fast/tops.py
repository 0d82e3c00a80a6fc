"""How much of each tree the sweep takes. That part is the tree's top, and the rest is walked."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.walk import usual_steps

MAX_SPLITS = 255  # in a top, so that a byte numbers its exits
_MAX_SET_BYTES = 16  # one byte shuffle looks a key up
_ENTRY_COST = 1.5  # of going on from an exit, in steps of the walk
_LATE_STEPS = 2  # that the slowest lane takes past the usual number

_SPLIT = np.dtype([(name, "i8") for name in ("tree", "vertex", "depth", "first", "middle", "end")])
_CHOICE = np.dtype([(name, "i8") for name in ("tree", "depth", "n_splits", "steps", "most_steps")])


@dataclass(frozen=True)
class Tops:
    # Tree after tree and level after level. A split has the leaves from `first` up to `end` below
    # it, and those of its false side start at `middle`.
    splits: np.recarray
    steps: NDArray[np.int64]  # by tree: the usual steps left to walk; 0 if it is swept whole
    cost: float  # for each row, in steps of the walk


class TopChooser:
    """A top is a number of whole levels, since the lanes of a walk wait for the slowest."""

    def __init__(self, graph: Graph) -> None:
        set_bytes = graph.set_bytes
        parts = [_candidates(graph, number, set_bytes) for number in range(len(graph.trees))]
        self._splits, self._choices = (
            np.concatenate(each).view(np.recarray) for each in zip(*parts, strict=True)
        )

    @property
    def can_take_all(self) -> bool:
        """Whether each tree's largest top is the whole of it."""
        return bool(np.count_nonzero(self._choices.steps == 0) == self._choices.tree[-1] + 1)

    def cheapest(self, split_cost: float, most_splits: int) -> Tops:
        choices = self._choices
        costs = split_cost * choices.n_splits + choices.most_steps
        costs += _ENTRY_COST * ((choices.steps > 0) & (choices.depth > 0))
        costs[choices.n_splits > most_splits] = np.inf
        order = np.lexsort((costs, choices.tree))
        best = order[np.unique(choices.tree[order], return_index=True)[1]]
        is_taken = self._splits.depth < choices.depth[best][self._splits.tree]
        splits = self._splits[is_taken].view(np.recarray)
        return Tops(splits, choices.steps[best], float(costs[best].sum()))


def _candidates(
    graph: Graph, number: int, set_bytes: NDArray[np.int64]
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The splits of a tree's largest top, and each depth at which a top may end."""
    tree, start = graph.trees[number], graph.starts[number]
    depths = tree.node_depth
    nodes = np.flatnonzero(~tree.is_leaf & (depths <= MAX_SPLITS))
    nodes = nodes[np.argsort(depths[nodes], kind="stable")[: MAX_SPLITS + 1]]
    vertices, false_child = graph.vertices.view(np.ndarray)[start + nodes], tree.false_child[nodes]
    left, right = vertices["left"] - start, vertices["right"] - start
    rises = (left == nodes + 1) & (right == false_child)
    falls = (right == nodes + 1) & (left == false_child) & (vertices["set_number"] == NO_SET)
    can_take = (rises | falls) & (set_bytes[start + nodes] <= _MAX_SET_BYTES)
    can_take[MAX_SPLITS:] = False
    deepest = depths[nodes[~can_take]].min(initial=tree.depth)
    nodes = nodes[depths[nodes] < deepest]

    leaf_number = np.append(tree.leaf_number, len(tree.leaves))
    splits = np.empty(len(nodes), _SPLIT)
    splits["tree"], splits["vertex"], splits["depth"] = number, start + nodes, depths[nodes]
    splits["first"], splits["middle"] = leaf_number[nodes], leaf_number[tree.false_child[nodes]]
    splits["end"] = leaf_number[tree.subtree_end[nodes]]

    depth, usual = np.arange(deepest + 1), usual_steps(tree)
    choices = np.empty(len(depth), _CHOICE)
    choices["tree"], choices["depth"] = number, depth
    choices["n_splits"] = np.searchsorted(depths[nodes], depth)
    choices["steps"] = np.where(depth < tree.depth, np.maximum(usual - depth, 1), 0)
    choices["most_steps"] = np.minimum(choices["steps"] + _LATE_STEPS, tree.depth - depth)
    return splits, choices
