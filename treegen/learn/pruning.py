"""The ways of cutting a growing tree back that leave its remaining splits as they are."""

import heapq
from collections.abc import Sequence

import numpy as np

from treegen.ir.floats import Floats
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.impurity import impurities

_COLLAPSE_SLACK = 1e-3  # J48's


def gains(growing: GrowingTree, criterion: str) -> Floats:
    """By node: how much its split lowers the impurity of the whole tree."""
    if criterion == "variance":
        means = growing.sums[:, 0]
        lowered = growing.sum_of_children(growing.weight * (means - means[growing.parent]) ** 2)
    else:
        own = growing.weight * impurities(growing.sums, criterion)
        lowered = np.where(growing.is_split, own - growing.sum_of_children(own), 0.0)
    return np.asarray(lowered.clip(min=0) / growing.weight[0])


def best_first(trees: Sequence[GrowingTree], criterion: str, more_leaves: int) -> list[GrowingTree]:
    """Keep the splits that growing by greatest gain would make, but for any too wide to fit.

    The trees compete for the leaves that they may have beyond one each.
    """
    total = sum(tree.weight[0] for tree in trees)
    gain = [gains(tree, criterion) * (tree.weight[0] / total) for tree in trees]
    to_leaves = [np.ones(len(tree), np.bool_) for tree in trees]
    waiting = sorted((-each[0], number, 0) for number, each in enumerate(gain))
    while waiting and more_leaves > 0:
        _, number, node = heapq.heappop(waiting)
        children = trees[number].children(node)
        if children and len(children) - 1 <= more_leaves:
            to_leaves[number][node] = False
            more_leaves -= len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-gain[number][child], number, child))
    return [tree.cut_back(cut) for tree, cut in zip(trees, to_leaves, strict=True)]


def collapsed(growing: GrowingTree, losses: Floats | None) -> GrowingTree:
    """Without the subtrees that make no fewer training errors, or cost no less, than a leaf."""
    if losses is None:
        errors = growing.weight - growing.sums.max(axis=1)
    else:
        errors = (growing.sums @ (losses[:-1] / losses[:-1].max())).min(axis=1)
    return growing.cut_back(growing.sum_of_leaves(errors) >= errors - _COLLAPSE_SLACK)


def without_useless_subtrees(growing: GrowingTree, savings: Floats, margin: float) -> GrowingTree:
    """From the leaves up, drop each subtree whose splits together save no more than the margin."""
    worth = savings.copy()
    for level in reversed(growing.levels):
        np.add.at(worth, growing.parent[level], np.where(worth[level] > margin, worth[level], 0))
    return growing.cut_back(worth <= margin)


def weakest_links(growing: GrowingTree, criterion: str) -> Floats:
    """By node: the cost of a leaf (alpha) from which cost-complexity pruning has cut its split.

    Each subtree keeps a heap of its links: sets of splits that go together, at their gain per leaf.
    A split takes in the links below it that would otherwise outlive it.
    """
    gain_of, n_children = gains(growing, criterion).tolist(), growing.n_children.tolist()
    first_child, alphas = growing.first_child.tolist(), np.zeros(len(growing))
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(np.flatnonzero(growing.is_split).tolist()):
        links: list[tuple[float, float, int]] = []
        for child in range(first_child[node], first_child[node] + n_children[node]):
            others, links = sorted((heaps.pop(child, []), links), key=len)
            for link in others:
                heapq.heappush(links, link)
        gain, leaves = gain_of[node], n_children[node] - 1
        while links and -links[0][0] >= gain / leaves:
            _, more_gain, more_leaves = heapq.heappop(links)
            gain, leaves = gain + more_gain, leaves + more_leaves
        heapq.heappush(links, (-gain / leaves, gain, leaves))
        heaps[node], alphas[node] = links, gain / leaves
    for level in growing.levels:
        alphas[level] = np.minimum(alphas[level], alphas[growing.parent[level]])
    return alphas
