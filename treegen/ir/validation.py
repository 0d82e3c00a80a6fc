"""The one gate that every model passes, whatever its source."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from treegen import limits
from treegen.errors import TreegenError
from treegen.ir.conditions import Condition, Cut, Member, fold, tests_in
from treegen.ir.features import Feature, Label
from treegen.ir.floats import Bools, Floats, Precision, round_nearest
from treegen.ir.links import LINKS
from treegen.ir.tree import Tree
from treegen.limits import check_limit

if TYPE_CHECKING:
    from treegen.ir.model import Model

# NUL ends a C string, and half a surrogate pair has no UTF-8.
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def validate(model: Model) -> None:
    _check_declarations(model)
    _check_combination(model)
    check_limit(sum(map(len, model.trees)), limits.MAX_NODES, "the number of nodes")
    cells = sum(tree.leaves.scores.size for tree in model.trees)
    check_limit(cells, limits.MAX_LEAF_SCORES, "the number of leaf scores")
    is_number = np.array([feature.categories is None for feature in model.features])
    for number, tree in enumerate(model.trees):
        try:
            _check_tree(model, tree, is_number)
        except TreegenError as error:
            raise TreegenError(f"tree {number}: {error}") from None
    _check_sums(model)


def check_labels(values: Sequence[Label], what: str, integer_bits: int = 63) -> None:
    """Names, categories and classes are distinct, of one type, and writable in every target."""
    if not values:
        raise TreegenError(f"{what}: there must be at least one")
    if {type(value) for value in values} not in ({str}, {int}, {bool}):
        raise TreegenError(f"{what}: all must be text, all integers or all booleans")
    longest = max(len(value) if isinstance(value, str) else 0 for value in values)
    check_limit(longest, limits.MAX_NAME_CHARACTERS, f"{what}: the characters in one")
    for value, count in Counter(values).items():
        if count > 1:
            raise TreegenError(f"{what}: {value!r} appears {count} times")
        if value == "":
            raise TreegenError(f"{what}: the empty string stands for a missing value")
        if isinstance(value, str) and _UNWRITABLE.search(value):
            raise TreegenError(f"{what}: {value!r} holds a NUL or half a surrogate pair")
        if isinstance(value, int) and abs(value) >= 1 << integer_bits:
            raise TreegenError(f"{what}: {value} is too large; write it as text")


def check_feature(feature: Feature) -> None:
    if feature.categories is not None:
        # An integer category travels in a float64.
        check_labels(feature.categories, f"the categories of {feature.name!r}", integer_bits=53)


def _check_declarations(model: Model) -> None:
    check_limit(len(model.features), limits.MAX_FEATURES, "the number of features")
    check_limit(model.n_outputs, limits.MAX_OUTPUTS, "the number of classes or targets")
    check_labels([feature.name for feature in model.features], "the features' names")
    check_labels(model.targets, "the targets' names")
    for feature in model.features:
        check_feature(feature)
    if model.classes is not None:
        check_labels(model.classes, "the classes")
        if len(model.targets) != 1:
            raise TreegenError("a classifier has one target")
    if model.precision not in ("float32", "float64"):
        raise TreegenError(f"the precision must be float32 or float64, not {model.precision!r}")


def _check_combination(model: Model) -> None:
    if not model.trees:
        raise TreegenError("a model needs at least one tree")
    if model.link not in LINKS:
        raise TreegenError(f"unknown link {model.link!r}; the links are {', '.join(LINKS)}")
    if len(model.base) != model.n_scores or not all(map(math.isfinite, model.base)):
        raise TreegenError(f"the base must be {model.n_scores} finite number(s), one a score")
    if not 0 < model.scale < math.inf:
        raise TreegenError("the scale must be a positive finite number")
    if model.cutoff is not None:
        if len(model.classes or ()) != 2 or not math.isfinite(model.cutoff):
            raise TreegenError("a cutoff must be finite, and needs exactly two classes")
        if model.link == "softmax":
            raise TreegenError("softmax needs a score for each class; with a cutoff use sigmoid")
    if model.average and any(model.base):
        raise TreegenError("a model that averages its trees has no base")


def score_reach(model: Model) -> Floats:
    """By score: no sum of the base and a leaf of each tree is further from zero."""
    reach: Floats = np.abs(model.base)
    for tree in model.trees:
        scores = tree.leaves.scores  # may be huge, and np.abs would copy it
        reach[tree.score_columns] += np.maximum(scores.max(axis=0), -scores.min(axis=0))
    return reach


def _check_sums(model: Model) -> None:
    with np.errstate(over="ignore"):
        if not np.isfinite(score_reach(model) * model.scale).all():
            raise TreegenError("the leaves' values are so large that their sum overflows")
    counts = np.zeros(model.n_scores, np.int64)
    for tree in model.trees:
        counts[tree.score_columns] += 1
    if model.average and counts.min() != counts.max():
        raise TreegenError("to average, each score needs the same number of trees")


def _check_tree(model: Model, tree: Tree, is_number: Bools) -> None:
    width = tree.leaves.width
    if width not in (1, model.n_scores) or not 0 <= tree.first_score <= model.n_scores - width:
        raise TreegenError(f"its leaves must add to one of the {model.n_scores} scores, or to all")
    if tree.leaves.class_weights is not None and not (
        width == model.n_scores == len(model.classes or ())
    ):
        raise TreegenError("class weights need a classifier with a score for each class")
    plain = tree.feature >= 0
    _check_cuts(model, tree.feature[plain].tolist(), tree.threshold[plain], is_number)
    cuts = [
        test
        for condition in tree.side_table.values()
        for test in tests_in(condition)
        if isinstance(test, Cut)
    ]
    thresholds = np.array([cut.threshold for cut in cuts])
    _check_cuts(model, [cut.feature for cut in cuts], thresholds, is_number)
    for condition in tree.side_table.values():
        check_condition_size(condition)
        for test in tests_in(condition):
            if isinstance(test, Member):
                _check_member(model, test)


def check_condition_size(condition: Condition) -> None:
    depth = fold(condition, lambda _: 0, lambda _, depths: 1 + max(depths))
    check_limit(depth, limits.MAX_CONDITION_DEPTH, "the depth of a condition's brackets")
    check_limit(len(tests_in(condition)), limits.MAX_CONDITION_TESTS, "the tests in a condition")


def _check_cuts(model: Model, features: list[int], thresholds: Floats, is_number: Bools) -> None:
    for feature in set(features):
        _check_feature_number(model, feature)
        if not is_number[feature]:
            name = model.features[feature].name
            raise TreegenError(f"a split compares the category {name!r} with a threshold")
    _check_thresholds(thresholds, model.precision)


def _check_thresholds(thresholds: Floats, precision: Precision) -> None:
    inexact = round_nearest(thresholds, precision) != thresholds  # true for NaN as well
    if inexact.any():
        raise TreegenError(f"the threshold {thresholds[inexact][0]} is not a {precision} number")


def _check_member(model: Model, test: Member) -> None:
    _check_feature_number(model, test.feature)
    feature = model.features[test.feature]
    if feature.categories is None:
        raise TreegenError(f"a split tests the number {feature.name!r} against categories")
    members = list(test.members)
    if members != sorted(set(members)) or not all(
        0 <= member < len(feature.categories) for member in members[:1] + members[-1:]
    ):
        raise TreegenError(f"a set of {feature.name!r} is not ascending positions in its list")


def _check_feature_number(model: Model, feature: int) -> None:
    if not 0 <= feature < len(model.features):
        raise TreegenError(f"a split tests feature {feature} of only {len(model.features)}")
