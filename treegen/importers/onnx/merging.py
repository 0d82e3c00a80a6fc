"""Nodes that share children, as single splits with a set or an `and`/`or`.

A split whose child leads to the split's other child asks one condition together with that child.
Merging such pairs from the leaves up undoes short-circuit code, and never copies a subtree.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treegen import limits
from treegen.errors import TreegenError
from treegen.importers.onnx.operators import EQ, GT, GTE, LEQ, LT, MEMBER, NEQ, RawTree
from treegen.ir import Condition, Cut, Member
from treegen.ir.conditions import Connective, combine, is_missing, opposite
from treegen.ir.floats import Bools, Floats, Precision, next_below, round_down
from treegen.ir.validation import check_condition_size
from treegen.limits import check_limit

_COMPARISONS = {
    LEQ: np.less_equal,
    LT: np.less,
    GTE: np.greater_equal,
    GT: np.greater,
    EQ: np.equal,
    NEQ: np.not_equal,
}

Children = Sequence[tuple[int, int] | None]  # by node: for true and for false; None at a leaf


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


@dataclass
class Split:
    terms: list[Term]  # the last one first
    on_true: int
    on_false: int
    connective: Connective = "or"

    def term(self) -> Term:
        if len(self.terms) > 1:
            condition = combine(self.connective, map(as_condition, reversed(self.terms)))
            check_condition_size(condition)
            self.terms = [condition]
        return self.terms[0]

    def term_towards(self, child: int) -> Term:
        return self.term() if child == self.on_true else negated(self.term())

    def put_first(self, connective: Connective, term: Term) -> None:
        if connective != self.connective:
            self.terms, self.connective = [self.term()], connective
        first = self.terms[-1]
        if isinstance(term, Subset) and isinstance(first, Subset) and term.feature == first.feature:
            join = np.logical_or if connective == "or" else np.logical_and
            self.terms[-1] = Subset(term.feature, join(term.holds, first.holds))
        else:
            self.terms.append(term)


def merged_splits(children: Children, test_of: Callable[[int], Term]) -> dict[int, Split]:
    """The splits that are left, by node. The root is node 0."""
    order = children_first(children)
    parents = Counter(child for _, pair in order for child in pair)
    splits: dict[int, Split] = {}
    for node, pair in order:
        split: Split | None = Split([test_of(node)], *pair)
        while split:
            splits[node] = split
            split = _merge_pair(split, splits, parents) or _merge_search(split, splits, parents)
    return splits


def _merge_pair(split: Split, splits: dict[int, Split], parents: Counter[int]) -> Split | None:
    for child, shared in ((split.on_false, split.on_true), (split.on_true, split.on_false)):
        below = splits.get(child)
        if below and parents[child] == 1 and shared in (below.on_true, below.on_false):
            if shared == below.on_true:
                below.put_first("or", split.term_towards(shared))
            else:
                below.put_first("and", split.term_towards(child))
            parents[shared] -= 1
            return splits.pop(child)
    return None


def _merge_search(split: Split, splits: dict[int, Split], parents: Counter[int]) -> Split | None:
    """A step of a binary search among categories, whose halves end in the same two nodes."""
    left, right = splits.get(split.on_true), splits.get(split.on_false)
    if not left or not right or parents[split.on_true] + parents[split.on_false] != 2:
        return None
    if {left.on_true, left.on_false} != {right.on_true, right.on_false}:
        return None
    terms = split.term(), left.term(), right.term_towards(left.on_true)
    subsets = [term for term in terms if isinstance(term, Subset)]
    if len(subsets) != 3 or len({subset.feature for subset in subsets}) != 1:
        return None
    del splits[split.on_true], splits[split.on_false]
    parents.subtract([left.on_true, left.on_false])
    holds = np.where(subsets[0].holds, subsets[1].holds, subsets[2].holds)
    return Split([Subset(subsets[0].feature, holds)], left.on_true, left.on_false)


def children_first(children: Children) -> list[tuple[int, tuple[int, int]]]:
    """The splits that the root reaches, with their children, each after those below it."""
    height: dict[int, int] = {}
    entered: set[int] = set()
    waiting = [(0, False)]
    while waiting:
        node, leaving = waiting.pop()
        pair = children[node]
        if pair is None or node in height:
            continue
        if leaving:
            height[node] = 1 + max(height.get(child, 0) for child in pair)
        elif node in entered:
            raise TreegenError(f"a tree has a cycle through node {node}")
        else:
            entered.add(node)
            waiting += (node, True), (pair[0], False), (pair[1], False)
    check_limit(height.get(0, 0), limits.MAX_ONNX_PATH, "the depth of a tree in ONNX")
    return [(node, pair) for node in height if (pair := children[node])]
