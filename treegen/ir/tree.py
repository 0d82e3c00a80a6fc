"""One binary tree, as flat arrays in pre-order.

A split's true child is the next node, and its false child follows the true subtree. The order
alone gives the shape, so a tree cannot hold a cycle or a shared subtree, and leaf number n is
the n-th `return` of its text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.ir.arrays import frozen, same_fields
from treegen.ir.conditions import Condition, Cut
from treegen.ir.errors import TreegenError
from treegen.ir.floats import Bools, Floats, Ints
from treegen.ir.leaves import Leaves
from treegen.ir.limits import MAX_NESTING, check_limit

LEAF = -1
SIDE = -2


@dataclass(frozen=True, eq=False)
class Tree:
    """Make one with `from_preorder` or `from_links`; read a split with `condition`."""

    feature: Ints  # the feature of a plain `x <= t`; LEAF; or SIDE for any other condition
    threshold: Floats
    missing: Bools  # a plain split's answer for NaN
    side_table: Mapping[int, Condition]  # by node
    leaves: Leaves
    first_score: int = 0  # the raw score that the leaves' first column adds to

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
