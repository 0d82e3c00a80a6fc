"""The trees of an XGBoost model.

XGBoost goes left when `float32(x) < t`. At a categorical split the members go right, and every
other value, unseen ones too, goes left. NaN follows `default_left` in both.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.documents import Section
from treegen.importers.imported import Indices, Nodes, SourceTree, scored_leaves
from treegen.importers.sample import Sample
from treegen.importers.splits import CategorySets, cut_with_missing_range, member_of_codes
from treegen.importers.xgboost.features import read_features
from treegen.ir import Condition, Cut, Feature, Label, Leaves
from treegen.ir.floats import Floats, next_below, round_nearest


class Forest(NamedTuple):
    features: list[Feature]
    named_columns: dict[int, tuple[Label, ...]]
    trees: list[SourceTree]
    round_ends: tuple[int, ...]


def read_forest(
    learner: Section, n_scores: int, marker: float, version: list[int], sample: Sample | None
) -> Forest:
    """`marker` is the value that counts as missing besides NaN."""
    booster = learner.section("gradient_booster")
    if (kind := booster.text("name")) not in ("gbtree", "dart"):
        raise TreegenError(f"XGBoost's booster {kind!r} is not supported: only gbtree and dart are")
    forest = (booster.section("gbtree") if kind == "dart" else booster).section("model")
    stored = forest.sections("trees")
    if forest.section("gbtree_model_param").count("num_trees") != len(stored):
        raise forest.error("trees", "does not hold as many trees as num_trees says")
    scores = forest.integers("tree_info", len(stored)).tolist()
    # From 3.3 on dart calls itself gbtree, and from 3.4 on its weights lie beside the trees.
    holder = forest if "weight_drop" in forest else booster
    is_dart = kind == "dart" or "weight_drop" in holder
    factors = _float32s(holder, "weight_drop", len(stored)) if is_dart else np.ones(len(stored))
    sets = [_category_sets(tree) for tree in stored]
    all_sets = (each for by_node in sets for each in by_node.values())
    features, named = read_features(learner, forest, all_sets, version, sample)
    trees = []
    for tree, own_sets, score, factor in zip(stored, sets, scores, factors, strict=True):
        nodes = _nodes(tree, own_sets, features, named)
        if not math.isnan(marker):
            nodes = _with_marker(nodes, marker)
        try:
            at = nodes.leaves_in_order()
        except TreegenError as error:
            raise TreegenError(f"{tree.place[:-1]}: {error}") from None
        trees.append(SourceTree(nodes.tree(_leaves(tree, at, factor), at, score), at))
    return Forest(features, named, trees, _round_ends(forest, n_scores))


def _float32s(section: Section, key: str, length: int | None = None) -> Floats:
    """JSON holds only the digits that tell a float32 from its neighbours."""
    return round_nearest(section.numbers(key, length), "float32")


def _round_ends(forest: Section, n_scores: int) -> tuple[int, ...]:
    parameters = forest.section("gbtree_model_param")
    count = parameters.count("num_trees")
    if "iteration_indptr" not in forest:  # before 2.0
        parallel = parameters.count("num_parallel_tree") if "num_parallel_tree" in parameters else 1
        step = n_scores * max(parallel, 1)
        return tuple(range(step, count + 1, step))
    ends = forest.integers("iteration_indptr")
    if not len(ends) or (ends < 0).any():
        raise forest.error("iteration_indptr", "must count the trees of each round")
    return tuple(ends[1:].tolist())


def _category_sets(tree: Section) -> CategorySets:
    nodes = tree.integers("categories_nodes").tolist() if "categories_nodes" in tree else []
    if not nodes:
        return {}
    columns = tree.integers("split_indices").tolist()
    codes = tree.integers("categories").tolist()
    starts = tree.integers("categories_segments", len(nodes)).tolist()
    sizes = tree.integers("categories_sizes", len(nodes)).tolist()
    if min(sizes) < 0 or sum(sizes) > len(codes) or min(codes, default=0) < 0:
        raise tree.error("categories", "does not hold the sets that categories_sizes describes")
    sets = {}
    for node, start, size in zip(nodes, starts, sizes, strict=True):
        if not (0 <= node < len(columns) and 0 <= start <= len(codes) - size):
            raise tree.error("categories_nodes", f"gives node {node} a set that is out of range")
        sets[node] = columns[node], sorted(set(codes[start : start + size]))
    return sets


def _nodes(
    tree: Section, sets: CategorySets, features: list[Feature], named: Collection[int]
) -> Nodes:
    left = tree.integers("left_children")
    count, is_split = len(left), left >= 0
    right = tree.integers("right_children", count)
    if (right[is_split] < 0).any():
        raise tree.error("right_children", "leaves a split without its right child")
    kinds = tree.integers("split_type", count) if "split_type" in tree else np.zeros_like(left)
    if ((kinds != 0) & (kinds != 1) & is_split).any():
        raise tree.error("split_type", "holds a kind of split that is not supported")
    is_set = (kinds == 1) & is_split
    columns = tree.integers("split_indices", count)
    default_left = tree.integers("default_left", count) != 0
    conditions: dict[int, Condition] = {}
    for node in np.flatnonzero(is_set).tolist():
        if node not in sets or not 0 <= columns[node] < len(features):
            raise tree.error("categories_nodes", f"has no usable set for node {node}")
        member = member_of_codes(*sets[node], features, named)
        conditions[node] = replace(member, missing=not default_left[node])
    return Nodes(
        true_child=np.where(is_set, right, left),
        false_child=np.where(is_set, left, right),
        feature=columns,
        threshold=next_below(_float32s(tree, "split_conditions", count), "float32"),
        missing=default_left,
        conditions=conditions,
    )


def _with_marker(nodes: Nodes, marker: float) -> Nodes:
    if nodes.conditions:
        raise TreegenError(f"missing={marker} is not supported with categorical splits")
    value = float(round_nearest(marker, "float32"))
    cuts = map(Cut, nodes.feature.tolist(), nodes.threshold.tolist())
    conditions = {
        node: cut_with_missing_range(
            replace(cut, missing=bool(nodes.missing[node])), value, value, "float32"
        )
        for node, cut in enumerate(cuts)
        if nodes.true_child[node] >= 0
    }
    return replace(nodes, conditions=conditions)


def _leaves(tree: Section, at: Indices, factor: float) -> Leaves:
    parameters = tree.section("tree_param")
    width = parameters.count("size_leaf_vector") if "size_leaf_vector" in parameters else 1
    values = _vectors(tree, at, width) if width > 1 else _float32s(tree, "split_conditions")[at]
    covers = _float32s(tree, "sum_hessian") if "sum_hessian" in tree else np.empty(0)
    with np.errstate(invalid="ignore"):  # Leaves refuses what is not finite
        scores = round_nearest(factor * values, "float32")
    return scored_leaves(scores, covers[at] if at.max() < len(covers) else None)


def _vectors(tree: Section, at: Indices, width: int) -> Floats:
    key, rows = "base_weights", at
    if "leaf_weights" in tree:  # from 3.2 on; a leaf's right child is its row there
        key, rows = "leaf_weights", tree.integers("right_children")[at]
    table = _float32s(tree, key)
    n_rows, left_over = divmod(len(table), width)
    if left_over or len(set(rows)) != len(rows) or rows.min() < 0 or rows.max() >= n_rows:
        raise tree.error(key, f"does not hold {width} values for each leaf")
    return table.reshape(n_rows, width)[rows]
