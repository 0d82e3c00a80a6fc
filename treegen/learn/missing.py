"""Which branch of each split a missing value takes, where growing has not settled it."""

from dataclasses import replace

import numpy as np

from treegen.ir.floats import Ints
from treegen.learn.growing_tree import GrowingTree, as_traced, branches_of
from treegen.learn.kernels.records import J48_TOLERANCE, NO_BRANCH
from treegen.learn.kernels.tracing import divide, weight_classified
from treegen.learn.options import Options
from treegen.learn.preparing import Prepared, is_missing, weights_of
from treegen.tables.dataset import Dataset


def with_missing_branches(
    growing: GrowingTree, prepared: Prepared, options: Options
) -> GrowingTree:
    """A split that met no missing value sends one down its heaviest branch.

    ID3's multiway splits need no branch for it: their `else` leaf gives the node's majority.
    """
    heaviest = _heaviest_branches(growing)
    if options.algorithm == "c4.5":
        branches = _most_accurate_branches(growing, prepared.dataset, heaviest)
    else:
        has_else = [
            bool(each.categories) and options.algorithm == "id3" for each in prepared.features
        ]
        settled = (growing.missing_branch != NO_BRANCH) | np.array(has_else)[growing.feature]
        branches = np.where(settled, growing.missing_branch, heaviest)
    if prepared.fills:
        _follow_fills(branches, growing, prepared)
    return replace(growing, missing_branch=branches)


def _heaviest_branches(growing: GrowingTree) -> Ints:
    """The last on a tie, as in scikit-learn."""
    parents, weights = growing.parent[1:], growing.weight[1:]
    most, branches = np.zeros(len(growing)), np.zeros(len(growing), np.int32)
    np.maximum.at(most, parents, weights)
    places = np.arange(1, len(growing), dtype=np.int32) - growing.first_child[parents]
    np.maximum.at(branches, parents, places * (weights == most[parents]))
    return branches


def _most_accurate_branches(growing: GrowingTree, dataset: Dataset, heaviest: Ints) -> Ints:
    """From the leaves up: the branch that rightly labels most of the cases missing there."""
    used = np.unique(growing.feature[growing.is_split]).tolist()
    if not any(is_missing(dataset.columns[feature]).any() for feature in used):
        return heaviest
    tests, table = as_traced(growing, dataset)
    branches, labels = heaviest.copy(), growing.sums.argmax(axis=1)
    waiting = [(0, np.arange(len(dataset)), weights_of(dataset).copy(), False)]
    while waiting:
        node, rows, weights, is_settled_below = waiting.pop()
        if is_settled_below:
            children = growing.children(node)
            right = np.array(
                [
                    weight_classified(tests, table, branches, labels, child, rows, weights)
                    for child in children
                ]
            )
            tied = right >= right.max() - J48_TOLERANCE
            branches[node] = np.where(tied, growing.weight[children], -1).argmax()
            continue
        if (missing := np.isnan(table.values[tests.column[node], rows])).any():
            waiting.append((node, rows[missing], weights[missing], True))
        for _, child, its_rows, its_weights in branches_of(
            divide(tests, table, node, rows, weights)
        ):
            if child >= 0 and growing.is_split[child]:
                waiting.append((child, its_rows, its_weights, False))
    return branches


def _follow_fills(branches: Ints, growing: GrowingTree, prepared: Prepared) -> None:
    """Send a missing value wherever the value imputed for it goes."""
    for feature, nodes in growing.splits_by_feature().items():
        if (fill := prepared.fills.get(feature)) is None:
            continue
        if prepared.dataset.features[feature].categories is None:
            branches[nodes] = fill > growing.threshold[nodes]
            continue
        for node in nodes.tolist():
            members = [growing.members(child) for child in growing.children(node)]
            if feature in prepared.edges:  # bins: the nearest one that the node has
                branches[node] = np.abs(np.concatenate(members) - fill).argmin()
            else:
                holders = [branch for branch, each in enumerate(members) if fill in each]
                branches[node] = holders[0] if holders else NO_BRANCH
