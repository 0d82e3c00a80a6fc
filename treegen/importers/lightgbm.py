"""LightGBM's boosters, its scikit-learn wrappers and its text file.

LightGBM goes left when `x <= t` in float64, after it has turned tiny values into zero. At a
categorical split the members go left, and everything else, NaN too, goes right.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from treegen.importers.imported import (
    Head,
    Imported,
    Indices,
    Nodes,
    SourceTree,
    assemble,
    classification,
    regression,
    scored_leaves,
)
from treegen.importers.lightgbm_features import read_features
from treegen.importers.lightgbm_text import Block, LineError, ModelText, parse_model_text
from treegen.importers.self_check import Answers, as_frame
from treegen.importers.splits import bits_of, cut_with_missing_range, member_with_unseen_as_missing
from treegen.ir import Condition, Cut, Feature, Member, TreegenError
from treegen.ir.floats import Floats, next_below
from treegen.ir.limits import MAX_NODES, MAX_OUTPUTS, check_limit
from treegen.ir.links import Link

_LINKS: dict[str, Link] = {
    "binary": "sigmoid",
    "cross_entropy": "sigmoid",
    "cross_entropy_lambda": "softplus",
    "custom": "identity",
    "fair": "identity",
    "gamma": "exp",
    "huber": "identity",
    "lambdarank": "identity",
    "mape": "identity",
    "multiclass": "softmax",
    "multiclassova": "sigmoid",
    "poisson": "exp",
    "quantile": "identity",
    "rank_xendcg": "identity",
    "regression": "identity",
    "regression_l1": "identity",
    "tweedie": "exp",
}
_CLASSIFYING = ("binary", "multiclass", "multiclassova")

_ZERO = float(np.float32(1e-35))  # anything from -_ZERO to _ZERO is read as 0

# `decision_type` holds two flags, and above them what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = 0, 1, 2


def import_object(source: Any) -> Imported:
    if hasattr(source, "model_to_string"):
        return import_text(source.model_to_string())
    if not source.__sklearn_is_fitted__():
        raise TreegenError("it is not fitted: call its fit method first")
    text = parse_model_text(source.booster_.model_to_string())
    objective, n_scores, link, scale = _objective(text.header)
    if not hasattr(source, "predict_proba"):
        return _import(text, regression(n_scores, link, scale))
    if objective == "custom":
        raise TreegenError(
            "a classifier with a custom objective has no probabilities: "
            "convert its booster_ for the raw scores"
        )
    return _import(text, classification(source.classes_, n_scores, link, scale))


def import_text(content: str) -> Imported:
    text = parse_model_text(content)
    objective, n_scores, link, scale = _objective(text.header)
    if objective in _CLASSIFYING:
        return _import(text, classification(range(max(n_scores, 2)), n_scores, link, scale))
    return _import(text, regression(n_scores, link, scale))


def _objective(header: Block) -> tuple[str, int, Link, float]:
    """Its name, how many scores it has, its link and its scale."""
    words = header.words("objective") if "objective" in header else []
    name, *options = words or ["custom"]
    if name not in _LINKS:
        raise header.error("objective", f"{name!r} is not supported")
    n_scores = header.count("num_tree_per_iteration")
    check_limit(n_scores, MAX_OUTPUTS, "the number of classes or targets")
    if n_scores == 0 or n_scores != header.count("num_class"):
        raise header.error("num_tree_per_iteration", "must be positive, and equal to num_class")
    link, scale = _LINKS[name], 1.0
    for option in options:
        key, _, value = option.partition(":")
        if option == "sqrt" and link == "identity":
            link = "signed_square"
        elif key == "sigmoid" and link == "sigmoid":
            try:
                scale = float(value)
            except ValueError:
                raise header.error("objective", f"has {value!r} for a number") from None
        elif option != f"num_class:{n_scores}":
            raise header.error("objective", f"has the unexpected option {option!r}")
    return name, n_scores, link, scale


def _import(text: ModelText, head: Head) -> Imported:
    n_scores = text.header.count("num_tree_per_iteration")
    if len(text.trees) % n_scores:
        raise TreegenError(f"{len(text.trees)} trees do not make whole rounds of {n_scores}")
    sets = [_category_sets(block) for block in text.trees]
    split_codes = defaultdict(set)
    for column, codes in (each for by_node in sets for each in by_node.values()):
        split_codes[column].update(codes)
    features, named = read_features(text, split_codes)
    ordered = {column: len(features[column].codes) for column in named if column not in split_codes}
    _check_size_as_sets(text.trees, ordered)
    named_columns = frozenset(named)
    trees = []
    for number, block in enumerate(text.trees):
        nodes = _nodes(block, sets[number], features, named_columns)
        trees.append(_tree(block, nodes, number % n_scores))
    average = "average_output" in text.header
    return assemble(features, trees, head, "float64", average=average, named_columns=named)


def _n_splits(block: Block) -> int:
    if block.count("num_leaves") == 0:
        raise block.error("num_leaves", "must be at least 1")
    return block.count("num_leaves") - 1


def _category_sets(block: Block) -> dict[int, tuple[int, list[int]]]:
    """By node: its column, and the codes that go left."""
    count = _n_splits(block)
    nodes = np.flatnonzero(block.integers("decision_type", count) & _CATEGORICAL)
    if not len(nodes):
        return {}
    columns = block.integers("split_feature", count)[nodes].tolist()
    set_numbers = block.numbers("threshold", count)[nodes]
    words = block.integers("cat_threshold")
    bounds = block.integers("cat_boundaries", len(nodes) + 1)
    if not np.array_equal(np.sort(set_numbers), np.arange(len(nodes))):
        raise block.error("threshold", "must give each categorical split a set of its own")
    if bounds[0] != 0 or bounds[-1] != len(words) or (bounds[1:] < bounds[:-1]).any():
        raise block.error("cat_boundaries", "does not divide cat_threshold into sets")
    if ((words < 0) | (words >= 1 << 32)).any():
        raise block.error("cat_threshold", "must hold 32-bit words")
    return {
        node: (column, np.flatnonzero(bits_of(words[bounds[n] : bounds[n + 1]])).tolist())
        for node, column, n in zip(nodes.tolist(), columns, set_numbers.astype(int), strict=True)
    }


def _check_size_as_sets(blocks: Sequence[Block], sizes: dict[int, int]) -> None:
    """A threshold on an ordered category becomes a set, so a short file could ask for much."""
    if sizes:
        columns = (block.integers("split_feature", _n_splits(block)).tolist() for block in blocks)
        total = sum(sizes.get(column, 0) for each in columns for column in each)
        check_limit(total, MAX_NODES, "the categories in the splits on ordered columns")


def _nodes(
    block: Block,
    sets: dict[int, tuple[int, list[int]]],
    features: Sequence[Feature],
    named: Collection[int],
) -> Nodes:
    """The splits under LightGBM's numbers, followed by the leaves."""
    count = _n_splits(block)
    columns = block.integers("split_feature", count)
    if ((columns < 0) | (columns >= len(features))).any():
        raise block.error("split_feature", f"names a feature beyond the {len(features)} there are")
    decisions = block.integers("decision_type", count)
    modes = decisions >> 2
    if ((modes < 0) | (modes > _NAN_IS_MISSING)).any():
        raise block.error("decision_type", "holds a kind of split that is not supported")
    thresholds = _before_zeroing(block.numbers("threshold", count))
    default_left = (decisions & _DEFAULT_LEFT) != 0
    missing = np.where(modes == _NOTHING_IS_MISSING, thresholds >= 0, default_left)
    conditions: dict[int, Condition] = {}
    for node, (column, mode) in enumerate(zip(columns.tolist(), modes.tolist(), strict=True)):
        feature = features[column]
        if node in sets:
            codes = sets[node][1]
            members = codes if column in named else [feature.position_of[code] for code in codes]
            conditions[node] = Member(column, tuple(members))
        elif column in named:
            holds = np.arange(len(feature.codes)) <= thresholds[node]
            if mode == _ZERO_IS_MISSING:
                holds[:1] = missing[node]
            conditions[node] = member_with_unseen_as_missing(column, holds, bool(missing[node]))
        elif mode == _ZERO_IS_MISSING:
            cut = Cut(column, float(thresholds[node]), missing=bool(missing[node]))
            conditions[node] = cut_with_missing_range(cut, -_ZERO, _ZERO, "float64")
    children = [_children(block, key, count) for key in ("left_child", "right_child")]
    left, right = (np.r_[each, np.full(count + 1, -1)] for each in children)
    size = len(left)
    padded = (np.resize(each, size) for each in (columns, thresholds, missing))
    return Nodes(left, right, *padded, conditions)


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
    count = _n_splits(block)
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


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    frame = as_frame(imported, rows)
    data = frame if imported.named_columns else frame.to_numpy()
    leaves = source.predict(data, pred_leaf=True)
    raw = source.predict(data, raw_score=True) / imported.model.divisor  # a forest gives its sum
    if hasattr(source, "predict_proba"):
        return Answers(rows, leaves, raw, source.predict_proba(data), source.predict(data))
    return Answers(rows, leaves, raw, source.predict(data), None)
