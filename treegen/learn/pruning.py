"""The ways of cutting a draft back that leave its remaining splits as they are."""

import heapq

import numpy as np

from treegen.ir.floats import Floats
from treegen.learn.draft import Draft
from treegen.learn.impurity import impurities

_COLLAPSE_SLACK = 1e-3  # J48's


def gains(draft: Draft, criterion: str) -> Floats:
    """By node: how much its split lowers the impurity of the whole tree."""
    if criterion == "variance":
        means = draft.sums[:, 0]
        lowered = draft.sum_of_children(draft.weight * (means - means[draft.parent]) ** 2)
    else:
        own = draft.weight * impurities(draft.sums, criterion)
        lowered = np.where(draft.is_split, own - draft.sum_of_children(own), 0.0)
    return np.asarray(lowered.clip(min=0) / draft.weight[0])


def best_first(draft: Draft, criterion: str, max_leaves: int) -> Draft:
    """Keep the splits that growing by greatest gain would make, but for any too wide to fit."""
    gain, to_leaves = gains(draft, criterion), np.ones(len(draft), np.bool_)
    waiting, n_leaves = [(0.0, 0)], 1
    while waiting and n_leaves < max_leaves:
        _, node = heapq.heappop(waiting)
        children = draft.children(node)
        if children and n_leaves + len(children) - 1 <= max_leaves:
            to_leaves[node] = False
            n_leaves += len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-gain[child], child))
    return draft.cut_back(to_leaves)


def collapsed(draft: Draft) -> Draft:
    """Without the subtrees that make no fewer training errors than a leaf would."""
    errors = draft.weight - draft.sums.max(axis=1)
    return draft.cut_back(draft.sum_of_leaves(errors) >= errors - _COLLAPSE_SLACK)


def without_useless_subtrees(draft: Draft, savings: Floats, margin: float) -> Draft:
    """From the leaves up, drop each subtree whose splits together save no more than the margin."""
    worth = savings.copy()
    for level in reversed(draft.levels):
        np.add.at(worth, draft.parent[level], np.where(worth[level] > margin, worth[level], 0))
    return draft.cut_back(worth <= margin)


def weakest_links(draft: Draft, criterion: str) -> Floats:
    """By node: the cost of a leaf (alpha) from which cost-complexity pruning has cut its split.

    Each subtree keeps a heap of its links: sets of splits that go together, at their gain per leaf.
    A split takes in the links below it that would otherwise outlive it.
    """
    gain_of, n_children = gains(draft, criterion).tolist(), draft.n_children.tolist()
    first_child, alphas = draft.first_child.tolist(), np.zeros(len(draft))
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(np.flatnonzero(draft.is_split).tolist()):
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
    for level in draft.levels:
        alphas[level] = np.minimum(alphas[level], alphas[draft.parent[level]])
    return alphas
