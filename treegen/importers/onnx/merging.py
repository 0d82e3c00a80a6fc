"""Nodes that share children, as single splits with a set or an `and`/`or`.

A split whose child leads to the split's other child asks one condition together with that child.
Merging such pairs from the leaves up undoes short-circuit code, and never copies a subtree.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from treegen.importers.onnx.terms import Subset, Term, as_condition, negated
from treegen.ir import TreegenError, limits
from treegen.ir.conditions import Connective, combine
from treegen.ir.limits import check_limit
from treegen.ir.validation import check_condition_size

Children = Sequence[tuple[int, int] | None]  # by node: for true and for false; None at a leaf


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
