"""One binary tree, as flat arrays in pre-order.

A split's true child is the next node, and its false child follows the true subtree. The order
alone gives the shape, so a tree cannot hold a cycle or a shared subtree, and leaf number n is
the n-th `return` of its text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.errors import TreegenError
from treegen.ir.comments import NO_COMMENT, Comment
from treegen.ir.conditions import Condition, Cut, Test, tests_in
from treegen.ir.floats import Bools, Floats, Ints
from treegen.limits import MAX_NESTING, check_limit

LEAF = -1
SIDE = -2

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Leaves:
    """One row a leaf. Make them with `of_scores` or `of_class_weights`."""

    scores: Floats  # [leaves, width]: what the leaf adds to the raw scores
    weights: Floats  # [leaves]: the training weight behind it, NaN where none is stated
    class_weights: Floats | None  # [leaves, classes] if the scores are shares of these

    @classmethod
    def of_scores(cls, scores: ArrayLike, weights: ArrayLike | None = None) -> "Leaves":
        """Leaves that hold a number each, or a row of numbers."""
        table = np.asarray(scores, np.float64) + 0.0  # -0.0 would not survive being added to 0
        table = table[:, None] if table.ndim == 1 else table
        totals = np.full(len(table), np.nan) if weights is None else np.asarray(weights, np.float64)
        if not np.isfinite(table).all():
            raise TreegenError("a leaf's value is infinite or not a number")
        if totals.shape != (len(table),) or (totals < 0).any() or np.isinf(totals).any():
            raise TreegenError("each leaf's weight must be finite and not negative")
        return cls(frozen(table, np.float64), frozen(totals + 0.0, np.float64), None)

    @classmethod
    def of_class_weights(cls, weights: ArrayLike, decided: Bools | None = None) -> "Leaves":
        """Leaves that hold class weights. A `decided` leaf states only its heaviest class."""
        table = np.add(weights, 0.0, dtype=np.float64, order="C")
        if decided is not None:
            heaviest = table.argmax(axis=1)[decided]
            table[decided] = 0
            table[decided, heaviest] = 1
        scores = np.empty_like(table)  # the table may be huge, so this is the only other copy
        with np.errstate(over="ignore", invalid="ignore"):
            # In class order, which np.sum does not keep.
            totals = np.cumsum(table, axis=1, out=scores)[:, -1].copy()
        if (table < 0).any() or not (np.isfinite(totals) & (totals > 0)).all():
            raise TreegenError("a leaf's class weights must be finite, not negative, not all zero")
        stated = totals if decided is None else np.where(decided, np.nan, totals)
        np.divide(table, totals[:, None], out=scores)
        scores.flags.writeable = table.flags.writeable = False
        return cls(scores, frozen(stated, np.float64), table)

    def take(self, indices: NDArray[np.integer]) -> "Leaves":
        return Leaves(
            frozen(self.scores[indices], np.float64),
            frozen(self.weights[indices], np.float64),
            None if self.class_weights is None else frozen(self.class_weights[indices], np.float64),
        )

    @property
    def width(self) -> int:
        return int(self.scores.shape[1])

    def __len__(self) -> int:
        return len(self.scores)

    def __eq__(self, other: object) -> bool:
        return same_fields(self, other)


@dataclass(frozen=True, eq=False)
class Tree:
    """Make one with `from_preorder` or `from_links`; read a split with `condition`."""

    feature: Ints  # the feature of a plain `x <= t`; LEAF; or SIDE for any other condition
    threshold: Floats
    missing: Bools  # a plain split's answer for NaN
    side_table: Mapping[int, Condition]  # by node
    leaves: Leaves
    first_score: int = 0  # the raw score that the leaves' first column adds to
    # These change no prediction, and equality ignores them. A default is the `else` leaf of a
    # multiway split that got no training rows, and so repeats the weights of the whole split.
    defaults: frozenset[int] = field(default=frozenset(), compare=False)  # nodes
    heading: Comment = field(default=NO_COMMENT, compare=False)  # of the `tree:` line
    comments: Mapping[int, Comment] = field(default_factory=dict, compare=False)  # by node

    def __post_init__(self) -> None:
        # One spelling for each tree, so that equal trees compare equal.
        feature = np.array(self.feature, np.int32)
        threshold = np.array(self.threshold, np.float64)
        missing = np.array(self.missing, np.bool_)
        side_table = {}
        for node, condition in sorted(self.side_table.items()):
            if isinstance(condition, Cut) and not condition.negated:
                feature[node] = condition.feature
                threshold[node], missing[node] = condition.threshold, condition.missing
            else:
                feature[node] = SIDE
                side_table[int(node)] = condition
        plain = feature >= 0
        if np.count_nonzero(~plain & (feature != LEAF)) != len(side_table):
            raise TreegenError("a split has a negative feature number")
        store = object.__setattr__
        store(self, "feature", frozen(feature, np.int32))
        store(self, "threshold", frozen(np.where(plain, threshold + 0.0, 0.0), np.float64))
        store(self, "missing", frozen(missing & plain, np.bool_))
        store(self, "side_table", side_table)
        store(self, "first_score", int(self.first_score))
        self._check_shape()

    def _check_shape(self) -> None:
        nesting = self.nesting
        if len(self) != 2 * np.count_nonzero(self.is_leaf) - 1 or nesting.min() < 0:
            raise TreegenError("the nodes do not make a binary tree")
        if len(self) != 2 * len(self.leaves) - 1:
            raise TreegenError("the tree does not have one value for each leaf")
        check_limit(int(nesting.max()), MAX_NESTING, "the nesting depth of a tree")

    @classmethod
    def from_preorder(
        cls, nodes: Sequence[Condition | None], leaves: Leaves, first_score: int = 0
    ) -> "Tree":
        """Build from each node's condition, None for a leaf, with true subtrees first."""
        count = len(nodes)
        splits = {node: condition for node, condition in enumerate(nodes) if condition is not None}
        blank = np.full(count, LEAF, np.int32), np.zeros(count), np.zeros(count, np.bool_)
        return cls(*blank, splits, leaves, first_score)

    @classmethod
    def from_links(
        cls,
        *,
        true_child: ArrayLike,
        false_child: ArrayLike,
        feature: ArrayLike,
        threshold: ArrayLike,
        missing: ArrayLike,
        leaves: Leaves,
        leaf_row: ArrayLike | None = None,
        conditions: Mapping[int, Condition] | None = None,
        first_score: int = 0,
    ) -> "Tree":
        """Build from per-node arrays in any order, rooted at node 0; unreached nodes are dropped.

        A leaf has a negative true child, and holds row `leaf_row[node]` of `leaves` (by default
        the row with its own number). `conditions` replaces the plain `x <= t` of some nodes.
        """
        true_children = np.asarray(true_child)
        per_node = [np.asarray(each) for each in (false_child, feature, threshold, missing)]
        rows = np.arange(len(true_children)) if leaf_row is None else np.asarray(leaf_row)
        if any(each.shape != true_children.shape for each in [*per_node, rows]):
            raise TreegenError("a tree's node arrays differ in length")
        order = preorder(true_children, per_node[0])
        features, thresholds, missings = (each[order] for each in per_node[1:])
        is_leaf = true_children[order] < 0
        rows = rows[order[is_leaf]]
        if rows.min() < 0 or rows.max() >= len(leaves):
            raise TreegenError("a leaf has no value")
        side_table = {
            node: conditions[source]
            for node, source in enumerate(order.tolist() if conditions else [])
            if conditions and source in conditions and not is_leaf[node]
        }
        # Out-of-range numbers must not wrap into valid ones on the way to int32.
        in_range = (features >= 0) & (features <= np.iinfo(np.int32).max)
        features = np.where(is_leaf, LEAF, np.where(in_range, features.astype(np.int64), SIDE))
        return cls(features, thresholds, missings, side_table, leaves.take(rows), first_score)

    def condition(self, node: int) -> Condition:
        feature = int(self.feature[node])
        if feature < 0:
            return self.side_table[node]
        return Cut(feature, float(self.threshold[node]), missing=bool(self.missing[node]))

    @property
    def side_tests(self) -> list[Test]:
        """The tests of the splits that are no plain threshold."""
        return [test for each in self.side_table.values() for test in tests_in(each)]

    @property
    def is_leaf(self) -> Bools:
        return np.equal(self.feature, LEAF)

    @property
    def nesting(self) -> Ints:
        """How many true edges lead to each node."""
        change = np.where(self.is_leaf, -1, 1)
        return np.asarray(np.cumsum(change) - change, np.int32)

    @cached_property
    def false_child(self) -> Ints:
        """By node; a leaf points at itself."""
        by_nesting = np.argsort(self.nesting, kind="stable")
        following = np.empty(len(self), np.int32)
        following[by_nesting] = np.roll(by_nesting, -1)
        return frozen(np.where(self.is_leaf, np.arange(len(self)), following), np.int32)

    @cached_property
    def subtree_end(self) -> Ints:
        """The subtree of a node is `range(node, subtree_end[node])`."""
        last = self.false_child
        while not np.array_equal(further := last[last], last):
            last = further
        return frozen(last + 1, np.int32)

    @cached_property
    def leaf_number(self) -> Ints:
        """By node: a leaf's number, and for a split that of the first leaf under it."""
        return frozen(np.cumsum(self.is_leaf) - self.is_leaf, np.int32)

    @property
    def node_depth(self) -> Ints:
        """By node; the root's is 0."""
        ended = np.bincount(self.subtree_end, minlength=len(self) + 1)[:-1]
        return (np.arange(len(self)) - np.cumsum(ended)).astype(np.int32)

    @cached_property
    def depth(self) -> int:
        return int(self.node_depth.max())

    @property
    def score_columns(self) -> slice:
        return slice(self.first_score, self.first_score + self.leaves.width)

    def __len__(self) -> int:
        return len(self.feature)

    def __eq__(self, other: object) -> bool:
        return same_fields(self, other)


def preorder(true_child: ArrayLike, false_child: ArrayLike) -> NDArray[np.intp]:
    """The nodes reached from node 0, in a Tree's order. A leaf has a negative true child."""
    on_true, on_false = np.asarray(true_child).tolist(), np.asarray(false_child).tolist()
    count = len(on_true)
    seen = bytearray(count)
    order, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if not 0 <= node < count:
            raise TreegenError(f"node {node} is out of range in a tree of {count} nodes")
        if seen[node]:
            raise TreegenError(f"node {node} is reached twice: the tree has a cycle or shares it")
        seen[node] = True
        order.append(node)
        if on_true[node] >= 0:
            waiting += on_false[node], on_true[node]
    return np.array(order, np.intp)


def frozen(values: ArrayLike, dtype: type[Scalar]) -> NDArray[Scalar]:
    """A read-only copy, so that what was validated stays valid."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def same_fields(first: Any, second: Any) -> bool:
    """Dataclass equality in which arrays compare by content and NaN equals NaN."""
    names = [each.name for each in fields(first) if each.compare]
    return type(first) is type(second) and all(
        _same(getattr(first, name), getattr(second, name)) for name in names
    )


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return type(first) is type(second) and bool(first == second)
