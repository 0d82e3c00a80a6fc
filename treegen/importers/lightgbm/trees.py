"""The trees of a LightGBM model.

LightGBM goes left when `x <= t` in float64, after it has turned tiny values into zero. At a
categorical split the members go left, and everything else, NaN too, goes right.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.categories import empty_beside_missing
from treegen.importers.imported import Indices, Nodes, SourceTree, scored_leaves
from treegen.importers.lightgbm.features import read_features
from treegen.importers.lightgbm.large_integers import before_rounding
from treegen.importers.lightgbm.text import Block, LineError, ModelText
from treegen.importers.sample import Sample
from treegen.importers.splits import (
    CategorySets,
    bits_of,
    cut_with_missing_range,
    member_of_codes,
    member_with_unseen_as_missing,
)
from treegen.ir import Condition, Cut, Feature
from treegen.ir.floats import Floats, next_below
from treegen.limits import check_limit

_MAX_ORDERED_MEMBERS = 20_000_000

_ZERO = float(np.float32(1e-35))  # anything from -_ZERO to _ZERO is read as 0

# `decision_type` holds two flags, and above them what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = range(3)


def read_trees(
    text: ModelText, sample: Sample | None, rounds_integers: bool
) -> tuple[list[Feature], dict[int, list[Any]], list[SourceTree]]:
    """The features, the category names by column, and the trees."""
    n_scores = text.header.count("num_tree_per_iteration")
    if len(text.trees) % n_scores:
        raise TreegenError(f"{len(text.trees)} trees do not make whole rounds of {n_scores}")
    n_features = text.header.count("max_feature_idx") + 1
    columns = [_columns(block, n_features) for block in text.trees]
    sets = list(map(_category_sets, text.trees, columns))
    split_codes = defaultdict(set)
    for column, codes in (each for by_node in sets for each in by_node.values()):
        split_codes[column].update(codes)
    features, named = read_features(text, split_codes, sample)
    _check_ordered_splits(columns, sets, {column: len(features[column].codes) for column in named})
    if sample is None or sample.is_file:  # a frame tells for itself
        _check_empty_category(text.trees, sets, features, named)
    trees = [
        _tree(
            block,
            _nodes(block, columns[n], sets[n], features, named, rounds_integers),
            n % n_scores,
        )
        for n, block in enumerate(text.trees)
    ]
    return features, named, trees


def _columns(block: Block, n_features: int) -> Indices:
    """The feature of each split."""
    if block.count("num_leaves") == 0:
        raise block.error("num_leaves", "must be at least 1")
    columns = block.integers("split_feature", block.count("num_leaves") - 1)
    if ((columns < 0) | (columns >= n_features)).any():
        raise block.error("split_feature", f"names a feature beyond the {n_features} there are")
    return columns


def _category_sets(block: Block, columns: Indices) -> CategorySets:
    count = len(columns)
    nodes = np.flatnonzero(block.integers("decision_type", count) & _CATEGORICAL)
    if not len(nodes):
        return {}
    set_numbers = block.numbers("threshold", count)[nodes]
    words = block.integers("cat_threshold")
    bounds = block.integers("cat_boundaries", len(nodes) + 1)
    if not np.array_equal(np.sort(set_numbers), np.arange(len(nodes))):
        raise block.error("threshold", "must give each categorical split a set of its own")
    if bounds[0] != 0 or bounds[-1] != len(words) or (bounds[1:] < bounds[:-1]).any():
        raise block.error("cat_boundaries", "does not divide cat_threshold into sets")
    if ((words < 0) | (words >= 1 << 32)).any():
        raise block.error("cat_threshold", "must hold 32-bit words")
    order = set_numbers.astype(np.int64)
    return {
        node: (int(columns[node]), np.flatnonzero(bits_of(words[start:end])).tolist())
        for node, start, end in zip(nodes.tolist(), bounds[order], bounds[order + 1], strict=True)
    }


def _check_ordered_splits(
    columns: list[Indices], sets: list[CategorySets], n_categories: dict[int, int]
) -> None:
    """A threshold on an ordered category becomes a set, so a short file could ask for much."""
    members = sum(
        n_categories.get(column, 0)
        for own_columns, own_sets in zip(columns, sets, strict=True)
        for node, column in enumerate(own_columns.tolist())
        if node not in own_sets
    )
    check_limit(members, _MAX_ORDERED_MEMBERS, "the categories in all splits on ordered columns")


def _check_empty_category(
    blocks: list[Block],
    sets: list[CategorySets],
    features: Sequence[Feature],
    named: dict[int, list[Any]],
) -> None:
    """A split records NaN as missing if training had any, or had categories too rare to keep."""
    empty = {column: names.index("") for column, names in named.items() if "" in names}
    for block, own_sets in zip(blocks, sets, strict=True):
        for node, (column, codes) in own_sets.items() if empty else ():
            is_parted = empty.get(column) in codes
            if is_parted and block.integers("decision_type")[node] >> 2 == _NAN_IS_MISSING:
                raise TreegenError(
                    f"{empty_beside_missing(features[column].name)}. If it had no missing values, "
                    "pass the training frame as data="
                )


def _nodes(
    block: Block,
    columns: Indices,
    sets: CategorySets,
    features: Sequence[Feature],
    named: Collection[int],
    rounds_integers: bool,
) -> Nodes:
    """The splits under LightGBM's numbers, followed by the leaves."""
    count = len(columns)
    decisions = block.integers("decision_type", count)
    modes = decisions >> 2
    if ((modes < 0) | (modes > _NAN_IS_MISSING)).any():
        raise block.error("decision_type", "holds a kind of split that is not supported")
    thresholds = _before_zeroing(block.numbers("threshold", count))
    if rounds_integers:
        thresholds = before_rounding(thresholds)
    default_left = (decisions & _DEFAULT_LEFT) != 0
    missing = np.where(modes == _NOTHING_IS_MISSING, thresholds >= 0, default_left)
    conditions: dict[int, Condition] = {}
    for node, (column, mode) in enumerate(zip(columns.tolist(), modes.tolist(), strict=True)):
        if node in sets:
            conditions[node] = member_of_codes(*sets[node], features, named)
        elif column in named:
            holds = np.arange(len(features[column].codes)) <= thresholds[node]
            if mode == _ZERO_IS_MISSING:
                holds[:1] = missing[node]
            conditions[node] = member_with_unseen_as_missing(column, holds, bool(missing[node]))
        elif mode == _ZERO_IS_MISSING:
            cut = Cut(column, float(thresholds[node]), missing=bool(missing[node]))
            conditions[node] = cut_with_missing_range(cut, -_ZERO, _ZERO, "float64")
    children = [_children(block, key, count) for key in ("left_child", "right_child")]
    left, right = (np.r_[each, np.full(count + 1, -1)] for each in children)
    return Nodes(
        true_child=left,
        false_child=right,
        feature=np.resize(columns, len(left)),
        threshold=np.resize(thresholds, len(left)),
        missing=np.resize(missing, len(left)),
        conditions=conditions,
    )


def _before_zeroing(thresholds: Floats) -> Floats:
    """Thresholds that send each tiny value where zero goes."""
    beside_zero = np.where(thresholds >= 0, _ZERO, next_below(-_ZERO, "float64"))
    return np.where(np.abs(thresholds) <= _ZERO, beside_zero, thresholds)


def _children(block: Block, key: str, n_splits: int) -> Indices:
    children = block.integers(key, n_splits)  # leaf n is written as ~n
    if ((children >= n_splits) | (~children > n_splits)).any():
        raise block.error(key, "names a node that is out of range")
    return np.where(children < 0, n_splits + ~children, children)


def _tree(block: Block, nodes: Nodes, score: int) -> SourceTree:
    if "is_linear" in block and block.count("is_linear"):
        raise block.error("is_linear", "is set: linear leaves (linear_tree) are not supported")
    count = block.count("num_leaves") - 1
    values = block.numbers("leaf_value", count + 1)
    weights = block.numbers("leaf_count") if "leaf_count" in block else None
    try:
        ids = nodes.leaves_in_order() - count
        if len(ids) != len(values):
            raise TreegenError("some of this tree's leaves cannot be reached from its root")
        leaves = scored_leaves(values, weights)
        return SourceTree(nodes.tree(leaves, count + np.arange(len(values)), score), ids)
    except TreegenError as error:
        raise LineError(block.line, str(error)) from None
