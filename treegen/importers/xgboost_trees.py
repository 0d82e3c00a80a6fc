"""The features and trees of an XGBoost model.

XGBoost goes left when `float32(x) < t`. At a categorical split the members go right, and every
other value, unseen ones too, goes left. NaN follows `default_left` in both.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from treegen.importers.documents import Section
from treegen.importers.imported import Indices, Nodes, SourceTree, scored_leaves
from treegen.importers.splits import cut_with_missing_range
from treegen.ir import Condition, Cut, Feature, Label, Member, TreegenError, TreegenWarning
from treegen.ir.floats import Floats, next_below, round_nearest
from treegen.ir.limits import MAX_FEATURES, check_limit


def read_trees(
    learner: Section, n_scores: int, *, rounds: int | None, missing: float
) -> tuple[list[Feature], list[int], list[SourceTree]]:
    """The features, those of them whose categories have names, and the trees of `rounds`."""
    booster = learner.section("gradient_booster")
    kind = booster.text("name")
    if kind not in ("gbtree", "dart"):
        raise TreegenError(f"XGBoost's booster {kind!r} is not supported: only gbtree and dart are")
    forest = (booster.section("gbtree") if "gbtree" in booster else booster).section("model")
    stored = forest.sections("trees")
    if forest.section("gbtree_model_param").count("num_trees") != len(stored):
        raise forest.error("trees", "does not hold as many trees as num_trees says")
    scores = forest.integers("tree_info", len(stored)).tolist()
    factors = np.ones(len(stored))
    for holder in (booster, forest):
        if "weight_drop" in holder:
            factors = round_nearest(holder.numbers("weight_drop", len(stored)), "float32")
    if rounds is not None:
        stored = stored[: _trees_in(rounds, forest, n_scores)]
    names = _category_names(forest)
    features = _features(learner, names, stored)
    trees = []
    for tree, score, factor in zip(stored, scores, factors, strict=False):
        nodes = _nodes(tree, features, names, missing)
        try:
            at = nodes.leaves_in_order()
        except TreegenError as error:
            raise TreegenError(f"{tree.place[:-1]}: {error}") from None
        with np.errstate(all="ignore"):  # Leaves refuses what is not finite
            values = round_nearest(factor * _leaf_values(tree, at), "float32")
        weights = (
            tree.numbers("sum_hessian", len(nodes.feature))[at] if "sum_hessian" in tree else None
        )
        leaves = scored_leaves(
            values, None if weights is None else round_nearest(weights, "float32")
        )
        trees.append(SourceTree(nodes.tree(leaves, at, score), at))
    return features, list(names), trees


def _trees_in(rounds: int, forest: Section, n_scores: int) -> int:
    if "iteration_indptr" in forest:
        ends = forest.integers("iteration_indptr")
        if not len(ends) or (ends < 0).any():
            raise forest.error("iteration_indptr", "must count the trees of each round")
        return int(ends[min(rounds, len(ends) - 1)])
    return rounds * n_scores * forest.section("gbtree_model_param").count("num_parallel_tree")


def _category_names(forest: Section) -> dict[int, tuple[Label, ...]]:
    """By column. XGBoost saves them from 3.1 on, for a model that was trained on a frame."""
    names: dict[int, tuple[Label, ...]] = {}
    for column, entry in enumerate(
        forest.section("cats").sections("enc") if "cats" in forest else []
    ):
        values = entry.integers("values")
        if "offsets" not in entry:
            names[column] = tuple(values.tolist())
        elif len(offsets := entry.integers("offsets").tolist()) > 1:
            if ((values < 0) | (values > 127)).any():
                raise TreegenError(
                    f"the category names of column {column} are not ASCII, and XGBoost saves such "
                    "names cut short: train with ASCII names or integer categories"
                )
            if offsets != sorted(offsets) or (offsets[0], offsets[-1]) != (0, len(values)):
                raise entry.error("offsets", "does not divide the values into names")
            letters = bytes(values.tolist()).decode()
            names[column] = tuple(letters[start:end] for start, end in pairwise(offsets))
    return names


def _features(
    learner: Section, category_names: dict[int, tuple[Label, ...]], trees: Sequence[Section]
) -> list[Feature]:
    count = learner.section("learner_model_param").count("num_feature")
    check_limit(count, MAX_FEATURES, "the number of features")
    names = learner.texts("feature_names") if "feature_names" in learner else []
    if len(names) not in (0, count):
        raise learner.error("feature_names", f"has {len(names)} names for {count} features")
    types = learner.texts("feature_types") if "feature_types" in learner else []
    codes: dict[int, set[int]] = defaultdict(set)
    codes.update({column: {0} for column, kind in enumerate(types) if kind == "c"})
    for tree in trees:
        for column, members in _category_sets(tree).values():
            codes[column].update(members)
    categories = {column: tuple(sorted(used)) for column, used in codes.items()} | category_names
    features = [
        Feature(name, categories.get(column))
        for column, name in enumerate(names or (f"f{n}" for n in range(count)))
    ]
    if names and not category_names and (coded := [f.name for f in features if f.categories]):
        warnings.warn(
            f"XGBoost did not save the category names of {', '.join(map(repr, coded))}: "
            "give these columns as the codes that it trained on (pandas' .cat.codes)",
            TreegenWarning,
            stacklevel=2,
        )
    return features


def _category_sets(tree: Section) -> dict[int, tuple[int, list[int]]]:
    """By node: its column, and the codes that go right."""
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
        sets[node] = columns[node], codes[start : start + size]
    return sets


def _nodes(
    tree: Section, features: list[Feature], names: dict[int, tuple[Label, ...]], missing: float
) -> Nodes:
    left = tree.integers("left_children")
    count = len(left)
    right = tree.integers("right_children", count)
    columns = tree.integers("split_indices", count)
    thresholds = next_below(
        round_nearest(tree.numbers("split_conditions", count), "float32"), "float32"
    )
    default_left = tree.integers("default_left", count) != 0
    kinds = (
        tree.integers("split_type", count) if "split_type" in tree else np.zeros(count, np.int64)
    )
    if ((kinds != 0) & (kinds != 1) & (left >= 0)).any():
        raise tree.error("split_type", "holds a kind of split that is not supported")
    is_set = (kinds == 1) & (left >= 0)
    sets = _category_sets(tree)
    conditions: dict[int, Condition] = {}
    for node in np.flatnonzero(is_set).tolist():
        if node not in sets or not 0 <= columns[node] < len(features):
            raise tree.error("categories_nodes", f"has no usable set for node {node}")
        column, codes = sets[node]
        members = codes if column in names else map(features[column].position_of.__getitem__, codes)
        conditions[node] = Member(
            column, tuple(sorted(set(members))), missing=not default_left[node]
        )
    if not math.isnan(missing):
        if conditions:
            raise TreegenError(f"missing={missing} is not supported with categorical splits")
        marker = float(round_nearest(missing, "float32"))
        for node in np.flatnonzero(left >= 0).tolist():
            cut = Cut(int(columns[node]), float(thresholds[node]), missing=bool(default_left[node]))
            conditions[node] = cut_with_missing_range(cut, marker, marker, "float32")
    if (right[left >= 0] < 0).any():
        raise tree.error("right_children", "leaves a split without its right child")
    on_true, on_false = np.where(is_set, right, left), np.where(is_set, left, right)
    return Nodes(on_true, on_false, columns, thresholds, default_left, conditions)


def _leaf_values(tree: Section, at: Indices) -> Floats:
    parameters = tree.section("tree_param")
    width = parameters.count("size_leaf_vector") if "size_leaf_vector" in parameters else 1
    if width <= 1:
        return round_nearest(tree.numbers("split_conditions")[at], "float32")
    # From 3.2 on, vector leaves have their own table, and a leaf's right child is its row there.
    key = "leaf_weights" if "leaf_weights" in tree else "base_weights"
    rows = tree.integers("right_children")[at] if key == "leaf_weights" else at
    table = tree.numbers(key)
    distinct = len(np.unique(rows)) == len(rows)
    if (
        len(table) % width
        or not distinct
        or not 0 <= rows.min() <= rows.max() < len(table) // width
    ):
        raise tree.error(key, f"does not hold {width} values for each leaf")
    return round_nearest(table.reshape(-1, width)[rows], "float32")
