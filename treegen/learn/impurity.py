"""The measures of a split. The kernels' `criteria` are running forms of them."""

from typing import NamedTuple

import numpy as np

from treegen.ir.floats import Floats, Ints

_CELLS_AT_ONCE = 1 << 18  # with thousands of classes, a few copies of the whole would fill memory


class SplitMeasures(NamedTuple):
    conditional_entropy: float
    gain: float
    split_information: float
    gain_ratio: float
    gini_index: float


def impurities(class_weights: Floats, criterion: str) -> Floats:
    """Of each row of weights: its Gini impurity, or for other criteria its entropy in bits."""
    n_blocks = min(class_weights.size // _CELLS_AT_ONCE, len(class_weights))
    if class_weights.ndim == 1 or n_blocks < 2:
        return _impurities(class_weights, criterion)
    blocks = np.array_split(class_weights, n_blocks)
    return np.concatenate([_impurities(block, criterion) for block in blocks])


def _impurities(class_weights: Floats, criterion: str) -> Floats:
    totals = class_weights.sum(axis=-1, keepdims=True)
    shares = class_weights / np.where(totals > 0, totals, 1)
    losses = 1 - shares if criterion == "gini" else -np.log2(np.where(shares > 0, shares, 1))
    return np.asarray((shares * losses).sum(axis=-1) + 0.0)


def split_measures(branch: Ints, label: Ints, weight: Floats) -> SplitMeasures:
    """From each row's branch, class and weight.

    The branch of a missing value is -1. As in C4.5, those rows discount the gain, and are one more
    branch in the split information.
    """
    table = np.zeros((branch.max() + 2, label.max() + 1))
    np.add.at(table, (branch, label), weight)
    branches, missing_weight = table[:-1], table[-1].sum()
    sizes = branches.sum(axis=1)
    shares = sizes / (sizes.sum() or 1)
    conditional = float((shares * impurities(branches, "entropy")).sum())
    known = sizes.sum() / (sizes.sum() + missing_weight)
    gain = float(known * max(impurities(branches.sum(axis=0), "entropy") - conditional, 0.0))
    information = float(impurities(np.append(sizes, missing_weight), "entropy"))
    gini_index = float((shares * impurities(branches, "gini")).sum())
    ratio = gain / information if information else 0.0
    return SplitMeasures(conditional, gain, information, ratio, gini_index)
