"""How much each feature of a model contributes."""

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Model, Tree
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Floats
from treegen.ir.lets import inputs_behind
from treegen.learn.impurity import impurities
from treegen.learn.options import CRITERIA, check_choice
from treegen.lower.multiway import node_weights


def importances(model: Model, criterion: str | None = None) -> dict[str, float]:
    """Each feature's share of the impurity that the splits remove, by the leaves' weights.

    The criterion is by default Gini for leaves with class weights, and variance for others.
    The features behind a let share its credit equally.
    """
    check_choice("criterion", criterion, CRITERIA)
    removed = np.zeros(len(model.columns))
    for tree in model.trees:
        weights, splits = node_weights(tree), np.flatnonzero(~tree.is_leaf)
        if not weights.any() and len(splits):
            raise TreegenError("importances need leaves that state their training weights")
        first, second = splits + 1, tree.false_child[splits]
        if tree.leaves.class_weights is None or criterion == "variance":
            gains = _variance_removed(tree, weights.sum(axis=1), first, second)
        else:
            impurity = weights.sum(axis=1) * impurities(weights, criterion or "gini")
            gains = (impurity[splits] - impurity[first] - impurity[second]).clip(min=0)
        plain = tree.feature[splits] >= 0
        removed += np.bincount(tree.feature[splits[plain]], gains[plain], len(removed))
        for node, gain in zip(splits[~plain].tolist(), gains[~plain].tolist(), strict=True):
            tested = list({test.feature for test in tests_in(tree.side_table[node])})
            removed[tested] += gain / len(tested)
    for column, inputs in enumerate(inputs_behind(model)):
        if inputs and column >= len(model.features):
            removed[inputs] += removed[column] / len(inputs)
    removed = removed[: len(model.features)]
    shares = removed / (removed.sum() or 1)
    return {each.name: share for each, share in zip(model.features, shares.tolist(), strict=True)}


def _variance_removed(
    tree: Tree, weights: Floats, first: NDArray[np.integer], second: NDArray[np.integer]
) -> Floats:
    scores = tree.leaves.scores
    if not 1e-100 < np.abs(scores).max() < 1e100:  # or their squares would not fit
        scores = scores / (np.abs(scores).max() or 1)
    sums = np.zeros((len(tree) + 1, scores.shape[1]))
    sums[1:][tree.is_leaf] = (scores - scores[0]) * weights[tree.is_leaf, None]
    before = np.cumsum(sums, axis=0)
    means = (before[tree.subtree_end] - before[:-1]) / np.where(weights > 0, weights, 1)[:, None]
    both = weights[first] + weights[second]
    balance = weights[first] * weights[second] / np.where(both > 0, both, 1)
    return np.asarray(balance * ((means[first] - means[second]) ** 2).sum(axis=1))
