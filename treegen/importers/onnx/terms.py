"""Conditions while they are being pieced together from a graph's single tests."""

from typing import NamedTuple

import numpy as np

from treegen.importers.onnx.operators import EQ, GT, GTE, LEQ, LT, MEMBER, NEQ, RawTree
from treegen.ir import Condition, Cut, Member, TreegenError
from treegen.ir.conditions import combine, is_missing, opposite
from treegen.ir.floats import Bools, Floats, Precision, next_below, round_down

_COMPARISONS = {
    LEQ: np.less_equal,
    LT: np.less,
    GTE: np.greater_equal,
    GT: np.greater,
    EQ: np.equal,
    NEQ: np.not_equal,
}


class Subset(NamedTuple):
    """A test of a category, in a form that is quick to join with others on the same feature."""

    feature: int
    holds: Bools  # for each category, then for an unseen one, then for a missing one


Term = Condition | Subset


def negated(term: Term) -> Term:
    return Subset(term.feature, ~term.holds) if isinstance(term, Subset) else opposite(term)


def as_condition(term: Term) -> Condition:
    if not isinstance(term, Subset):
        return term
    unseen, missing = term.holds[-2:].tolist()
    members = np.flatnonzero(term.holds[:-2] != unseen)
    return Member(term.feature, tuple(members.tolist()), negated=unseen, missing=missing)


def answers_for(tree: RawTree, node: int, values: Floats) -> Bools:
    """What the node's test says to each value. In onnxruntime NaN always passes `!=`."""
    if tree.mode[node] == MEMBER:
        answers = np.isin(values, tree.members[node])
    else:
        answers = _COMPARISONS[tree.mode[node]](values, tree.threshold[node])
    return np.asarray(answers | (np.isnan(values) & tree.missing[node]))


def number_test(tree: RawTree, node: int, feature: int, precision: Precision) -> Condition:
    mode, missing = tree.mode[node], bool(tree.missing[node])
    if mode in (LEQ, GT):
        return Cut(
            feature, float(round_down(tree.threshold[node], precision)), bool(mode == GT), missing
        )
    if mode in (LT, GTE):
        return _below(feature, tree.threshold[node], precision, bool(mode == GTE), missing)
    values = tree.members[node] if mode == MEMBER else [tree.threshold[node]]
    if not len(values):
        raise TreegenError("a membership test has an empty set")
    equal = combine("or", [_equal(feature, value, precision) for value in values])
    if mode == NEQ:
        return opposite(equal)
    return combine("or", [equal, is_missing(feature, categorical=False)]) if missing else equal


def _below(feature: int, limit: float, precision: Precision, negate: bool, missing: bool) -> Cut:
    if limit == -np.inf:
        return Cut(feature, np.inf, not negate, missing)
    threshold = round_down(next_below(limit, "float64"), precision)
    return Cut(feature, float(threshold), negate, missing)


def _equal(feature: int, value: float, precision: Precision) -> Condition:
    at_least = _below(feature, value, precision, negate=True, missing=False)
    return combine("and", [at_least, Cut(feature, float(round_down(value, precision)))])
