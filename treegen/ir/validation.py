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
from treegen.ir.conditions import Condition, Cut, Member, Test, fold, tests_in
from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    arity_of,
    fold_expression,
)
from treegen.ir.features import Feature, Label, UnreadFeature
from treegen.ir.floats import Bools, Floats, Precision, next_below, round_nearest
from treegen.ir.lets import Table
from treegen.ir.output import LINK_NAMES, Formula, Link, Sum, placed_sums, score_reach, scores_for
from treegen.ir.requirements import LABEL, Monotonic, Requirement
from treegen.ir.tree import Tree
from treegen.limits import check_limit

if TYPE_CHECKING:
    from treegen.ir.model import Model

_PRECISIONS: tuple[Precision, ...] = ("float64", "float32")
# NUL ends a C string, and half a surrogate pair has no UTF-8.
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def validate(model: Model) -> None:
    _check_declarations(model)
    _check_combination(model)
    check_limit(sum(map(len, model.trees)), limits.MAX_NODES, "the number of nodes")
    cells = sum(tree.leaves.scores.size for tree in model.trees)
    check_limit(cells, limits.MAX_LEAF_SCORES, "the number of leaf scores")
    is_number = np.array([feature.categories is None for feature in model.columns])
    _check_lets(model, is_number)
    sum_of = [(each, first) for each, first in placed_sums(model) for _ in each.base]
    for number, tree in enumerate(model.trees):
        try:
            _check_scores(model, tree, sum_of)
            _check_tree(model, tree, is_number)
        except TreegenError as error:
            raise TreegenError(f"tree {number}: {error}") from None
    _check_sums(model)
    for requirement in model.requirements:
        _check_requirement(model, requirement, is_number)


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
    if feature.categories is not None and not isinstance(feature, UnreadFeature):
        # An integer category travels in a float64.
        check_labels(feature.categories, f"the categories of {feature.name!r}", integer_bits=53)


def _check_declarations(model: Model) -> None:
    check_limit(len(model.columns), limits.MAX_FEATURES, "the number of features")
    check_limit(model.n_outputs, limits.MAX_OUTPUTS, "the number of classes or targets")
    check_labels([feature.name for feature in model.features], "the features' names")
    check_labels([column.name for column in model.columns], "the names of features and lets")
    check_labels(model.targets, "the targets' names")
    for feature in model.features:
        check_feature(feature)
    if model.classes is not None:
        check_labels(model.classes, "the classes")
        if len(model.targets) != 1:
            raise TreegenError("a classifier has one target")
    if model.class_factors and not (
        len(model.class_factors) == len(model.classes or ())
        and all(0 <= factor < math.inf for factor in model.class_factors)
    ):
        raise TreegenError("class weights need a classifier, and a number of 0 or more a class")
    if model.precision not in _PRECISIONS:
        raise TreegenError(f"the precision must be float32 or float64, not {model.precision!r}")


def _check_combination(model: Model) -> None:
    if not model.trees:
        raise TreegenError("a model needs at least one tree")
    for each in model.sums:
        if not each.base or not all(map(math.isfinite, each.base)):
            raise TreegenError("the base must be a finite number for each score")
        if each.average and any(each.base):
            raise TreegenError("a model that averages its trees has no base")
    if isinstance(model.output, Link):
        _check_link(model, model.output)
    else:
        _check_formula(model, model.output)


def _check_link(model: Model, link: Link) -> None:
    if link.name not in LINK_NAMES:
        raise TreegenError(f"unknown link {link.name!r}; the links are {', '.join(LINK_NAMES)}")
    if not 0 < link.scale < math.inf:
        raise TreegenError("the scale must be a positive finite number")
    if link.cutoff is not None:
        if len(model.classes or ()) != 2 or not math.isfinite(link.cutoff):
            raise TreegenError("a cutoff must be finite, and needs exactly two classes")
        if link.name == "softmax":
            raise TreegenError("softmax needs a score for each class; with a cutoff use sigmoid")
    if len(model.sums) > 1:
        raise TreegenError("several sums need a formula that says how they make the outputs")
    if model.n_scores != (wanted := scores_for(link, model.n_outputs)):
        raise TreegenError(f"the base must be {wanted} finite number(s), one a score")


def _check_formula(model: Model, formula: Formula) -> None:
    check_limit(model.n_scores, limits.MAX_FORMULA_SCORES, "the number of raw scores")
    if any(each.width not in (1, model.n_outputs) for each in model.sums):
        raise TreegenError("a sum has one score, or one for each class or target")
    if len(formula.values) != model.n_outputs:
        raise TreegenError("the output needs an expression for each class or target")
    if len(formula.ranks) not in (0, len(model.classes or ())):
        raise TreegenError("the label's rule needs an expression for each class")
    if formula.steps:
        check_labels([name for name, _ in formula.steps], "the names of the output's steps")
    for n_known, (_, expression) in enumerate(formula.steps, model.n_scores):
        check_expression(expression, n_known)
    for expression in (*formula.values, *formula.ranks):
        check_expression(expression, model.n_scores + len(formula.steps))


def check_expression(expression: Expression, n_known: int) -> None:
    """It is well formed, within the limits, and reads only the first `n_known` values."""
    check_limit(len(expression), limits.MAX_EXPRESSION_STEPS, "the terms of an expression")
    height = 0
    for step in expression:
        _check_step(step, n_known)
        if (height := height - arity_of(step) + 1) < 1:
            break
    if height != 1:
        raise TreegenError("an expression's operations do not match its operands")
    depth: int = fold_expression(expression, lambda _, depths: 1 + max(depths, default=-1))
    check_limit(depth, limits.MAX_EXPRESSION_DEPTH, "the depth of an expression")


def _check_step(step: Step, n_known: int) -> None:
    if isinstance(step, Apply) and step.operation not in OPERATIONS:
        raise TreegenError(f"unknown operation {step.operation!r}")
    if isinstance(step, Read) and not 0 <= step.index < n_known:
        raise TreegenError("an expression reads a value that is not defined before it")
    if isinstance(step, Number) and not math.isfinite(step.value):
        raise TreegenError("a number in an expression must be finite")
    if isinstance(step, Interpolate) and not (
        0 < len(step.xs) == len(step.ys)
        and np.isfinite([step.xs, step.ys]).all()
        and (np.diff(step.xs) > 0).all()
    ):
        raise TreegenError("an interpolation needs finite points, in ascending order")


def _check_lets(model: Model, is_number: Bools) -> None:
    for column, let in enumerate(model.lets, len(model.features)):
        try:
            if not all(0 <= operand < column for operand in let.operands):
                raise TreegenError("it reads a column that is not defined before it")
            if isinstance(let.value, Table):
                _check_table(model, let.value, is_number)
            else:
                _check_arithmetic(model, let.value, column)
        except TreegenError as error:
            raise TreegenError(f"the let {let.name!r}: {error}") from None


def _check_arithmetic(model: Model, expression: Expression, column: int) -> None:
    check_expression(expression, column)
    for step in expression:
        if isinstance(step, Read) and model.columns[step.index].categories:
            raise TreegenError(f"{model.columns[step.index].name!r} is a category, not a number")
        if isinstance(step, Interpolate) or (
            isinstance(step, Apply) and not OPERATIONS[step.operation].is_exact
        ):
            raise TreegenError("it decides branches, so it may use only + - * / and float32")


def _check_table(model: Model, table: Table, is_number: Bools) -> None:
    if not table.keys or any(is_number[key] for key in table.keys if isinstance(key, int)):
        raise TreegenError("a table's keys must be categorical features or tests")
    _check_tests(model, [key for key in table.keys if not isinstance(key, int)], is_number)
    sizes = [len(model.columns[key].codes) if isinstance(key, int) else 2 for key in table.keys]
    combinations = [combination for combination, _ in table.entries]
    if len(set(combinations)) < len(combinations) or not all(
        len(each) == len(sizes) and all(0 <= at < n for at, n in zip(each, sizes, strict=True))
        for each in combinations
    ):
        raise TreegenError("a table's entries must be distinct combinations of its keys")
    if not all(map(math.isfinite, [table.default, *(value for _, value in table.entries)])):
        raise TreegenError("a table's numbers must be finite")


def _check_requirement(model: Model, requirement: Requirement, is_number: Bools) -> None:
    if requirement.when is not None:
        _check_tests(model, tests_in(requirement.when), is_number)
        check_condition_size(requirement.when)
    first = 0 if model.classes is None else 1
    numbers, claim = range(first, first + model.n_outputs), requirement.claim
    if isinstance(claim, Monotonic):
        is_input = 0 <= claim.feature < len(model.features)
        fits = claim.outcome in numbers and is_input and is_number[claim.feature]
    else:
        check_condition_size(claim)
        fits = all(
            test.feature in numbers and not math.isnan(test.threshold)
            if isinstance(test, Cut)
            else first and test.feature == LABEL and set(test.members) <= set(range(len(numbers)))
            for test in tests_in(claim)
        )
    if not fits:
        raise TreegenError("a requirement's claim does not fit the model's features and outputs")


def _check_sums(model: Model) -> None:
    scale = model.output.scale if isinstance(model.output, Link) else 1.0
    with np.errstate(over="ignore"):
        if not np.isfinite(score_reach(model) * scale).all():
            raise TreegenError("the leaves' values are so large that their sum overflows")
    counts = np.zeros(model.n_scores, np.int64)
    for tree in model.trees:
        counts[tree.score_columns] += 1
    for each, first in placed_sums(model):
        own = counts[first : first + each.width]
        if each.average and not 0 < own.min() == own.max():
            raise TreegenError("to average, each score needs the same number of trees")


def _check_scores(model: Model, tree: Tree, sum_of: list[tuple[Sum, int]]) -> None:
    """`sum_of` has the placed sum of each raw score."""
    width = tree.leaves.width
    own, first = sum_of[min(max(tree.first_score, 0), len(sum_of) - 1)]
    if width not in (1, own.width) or not 0 <= tree.first_score - first <= own.width - width:
        raise TreegenError(f"its leaves must add to one of the {own.width} scores, or to all")
    if tree.leaves.class_weights is not None and not width == own.width == len(model.classes or ()):
        raise TreegenError("class weights need a classifier with a score for each class")


def _check_tree(model: Model, tree: Tree, is_number: Bools) -> None:
    plain = tree.feature >= 0
    _check_cuts(model, tree.feature[plain].tolist(), tree.threshold[plain], is_number)
    if not (conditions := tree.side_table.values()):
        return
    _check_tests(model, tree.side_tests, is_number)
    for condition in conditions:
        check_condition_size(condition)


def _check_tests(model: Model, tests: list[Test], is_number: Bools) -> None:
    cuts = [test for test in tests if isinstance(test, Cut)]
    thresholds = np.array([cut.threshold for cut in cuts])
    _check_cuts(model, [cut.feature for cut in cuts], thresholds, is_number)
    for test in tests:
        if isinstance(test, Member):
            _check_member(model, test)


def check_condition_size(condition: Condition) -> None:
    depth = fold(condition, lambda _: 0, lambda _, depths: 1 + max(depths))
    check_limit(depth, limits.MAX_CONDITION_DEPTH, "the depth of a condition's brackets")
    if len(tests := tests_in(condition)) > limits.MAX_CONDITION_TESTS:
        check_limit(
            _count_as_written(tests), limits.MAX_CONDITION_TESTS, "the tests in a condition"
        )


def _count_as_written(tests: list[Test]) -> int:
    """`==` and `!=` on a number are stored as two cuts, one either side of it."""
    count, before = 0, None
    for test in tests:
        is_second_half = (
            isinstance(before, Cut)
            and isinstance(test, Cut)
            and (before.feature, before.negated) == (test.feature, not test.negated)
            and any(next_below(test.threshold, each) == before.threshold for each in _PRECISIONS)
        )
        count, before = (count, None) if is_second_half else (count + 1, test)
    return count


def _check_cuts(model: Model, features: list[int], thresholds: Floats, is_number: Bools) -> None:
    for feature in set(features):
        _check_feature_number(model, feature)
        if not is_number[feature]:
            name = model.columns[feature].name
            raise TreegenError(f"a split compares the category {name!r} with a threshold")
    _check_thresholds(thresholds, model.precision)


def _check_thresholds(thresholds: Floats, precision: Precision) -> None:
    inexact = round_nearest(thresholds, precision) != thresholds  # true for NaN as well
    if inexact.any():
        raise TreegenError(f"the threshold {thresholds[inexact][0]} is not a {precision} number")


def _check_member(model: Model, test: Member) -> None:
    _check_feature_number(model, test.feature)
    feature = model.columns[test.feature]
    if feature.categories is None:
        raise TreegenError(f"a split tests the number {feature.name!r} against categories")
    members = list(test.members)
    if members != sorted(set(members)) or not all(
        0 <= member < len(feature.categories) for member in members[:1] + members[-1:]
    ):
        raise TreegenError(f"a set of {feature.name!r} is not ascending positions in its list")


def _check_feature_number(model: Model, feature: int) -> None:
    if not 0 <= feature < len(model.columns):
        raise TreegenError(f"a split tests feature {feature} of only {len(model.columns)}")
