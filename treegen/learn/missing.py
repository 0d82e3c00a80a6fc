"""Which branch of each split a missing value takes, where growing has not settled it."""

from dataclasses import replace

import numpy as np

from treegen.ir.floats import Ints
from treegen.learn.draft import Draft
from treegen.learn.kernels.records import J48_TOLERANCE, NO_BRANCH
from treegen.learn.kernels.tracing import divide, weight_classified
from treegen.learn.options import Options
from treegen.learn.preparing import Prepared, is_missing, weights_of
from treegen.learn.tracing import as_traced, branches_of
from treegen.tables.dataset import Dataset


def with_missing_branches(draft: Draft, prepared: Prepared, options: Options) -> Draft:
    """A split that met no missing value sends one down its heaviest branch.

    ID3's fans need no branch for it: their `else` leaf gives the node's majority.
    """
    heaviest = _heaviest_branches(draft)
    if options.algorithm == "c4.5":
        branches = _most_accurate_branches(draft, prepared.dataset, heaviest)
    else:
        has_else = [
            bool(each.categories) and options.algorithm == "id3" for each in prepared.features
        ]
        settled = (draft.missing_branch != NO_BRANCH) | np.array(has_else)[draft.feature]
        branches = np.where(settled, draft.missing_branch, heaviest)
    if prepared.fills:
        _follow_fills(branches, draft, prepared)
    return replace(draft, missing_branch=branches)


def _heaviest_branches(draft: Draft) -> Ints:
    """The last on a tie, as in scikit-learn."""
    parents, weights = draft.parent[1:], draft.weight[1:]
    most, branches = np.zeros(len(draft)), np.zeros(len(draft), np.int32)
    np.maximum.at(most, parents, weights)
    places = np.arange(1, len(draft), dtype=np.int32) - draft.first_child[parents]
    np.maximum.at(branches, parents, places * (weights == most[parents]))
    return branches


def _most_accurate_branches(draft: Draft, dataset: Dataset, heaviest: Ints) -> Ints:
    """From the leaves up: the branch that rightly labels most of the cases missing there."""
    used = np.unique(draft.feature[draft.is_split]).tolist()
    if not any(is_missing(dataset.columns[feature]).any() for feature in used):
        return heaviest
    tests, table = as_traced(draft, dataset)
    branches, labels = heaviest.copy(), draft.sums.argmax(axis=1)
    waiting = [(0, np.arange(len(dataset)), weights_of(dataset).copy(), False)]
    while waiting:
        node, rows, weights, is_settled_below = waiting.pop()
        if is_settled_below:
            children = draft.children(node)
            right = np.array(
                [
                    weight_classified(tests, table, branches, labels, child, rows, weights)
                    for child in children
                ]
            )
            tied = right >= right.max() - J48_TOLERANCE
            branches[node] = np.where(tied, draft.weight[children], -1).argmax()
            continue
        if (missing := np.isnan(table.values[tests.column[node], rows])).any():
            waiting.append((node, rows[missing], weights[missing], True))
        for _, child, its_rows, its_weights in branches_of(
            divide(tests, table, node, rows, weights)
        ):
            if child >= 0 and draft.is_split[child]:
                waiting.append((child, its_rows, its_weights, False))
    return branches


def _follow_fills(branches: Ints, draft: Draft, prepared: Prepared) -> None:
    """Send a missing value wherever the value imputed for it goes."""
    for feature, nodes in draft.splits_by_feature().items():
        if (fill := prepared.fills.get(feature)) is None:
            continue
        if prepared.dataset.features[feature].categories is None:
            branches[nodes] = fill > draft.threshold[nodes]
            continue
        for node in nodes.tolist():
            members = [draft.members(child) for child in draft.children(node)]
            if feature in prepared.edges:  # bins: the nearest one that the node has
                branches[node] = np.abs(np.concatenate(members) - fill).argmin()
            else:
                holders = [branch for branch, each in enumerate(members) if fill in each]
                branches[node] = holders[0] if holders else NO_BRANCH
