"""A tree while it is being made: multiway, with figures at every node."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Bools, Floats, Ints
from treegen.ir.tree import LEAF
from treegen.learn.kernels.records import Longs
from treegen.learn.kernels.tracing import Groups, Table, Tests
from treegen.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class GrowingTree:
    """Arrays by node. A node's children are consecutive and come after it; none is empty."""

    parent: Ints  # -1 at the root, which is node 0
    depth: Ints
    weight: Floats
    sums: Floats  # [nodes, classes]: class weights; for a regression [nodes, 1]: the mean
    feature: Ints  # LEAF at a leaf
    missing_branch: Ints  # which child takes a missing value, or NO_BRANCH
    low: Floats  # a cut must keep `low` in its first child and `high` in its second
    high: Floats
    threshold: Floats
    # Not by node: `member_category[i]` leads from its parent to `member_node[i]`. Sorted by both.
    member_node: Ints
    member_category: Ints

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def is_split(self) -> Bools:
        return np.not_equal(self.feature, LEAF)

    @cached_property
    def n_children(self) -> Ints:
        return np.bincount(self.parent[1:], minlength=len(self)).astype(np.int32)

    @cached_property
    def first_child(self) -> Ints:
        first = np.zeros(len(self), np.int32)
        starts = np.flatnonzero(np.diff(self.parent)) + 1
        first[self.parent[starts]] = starts
        return first

    @cached_property
    def first_member(self) -> Longs:
        """With one more at the end."""
        return np.append(0, np.cumsum(np.bincount(self.member_node, minlength=len(self))))

    @cached_property
    def levels(self) -> list[NDArray[np.intp]]:
        """The nodes of each depth below the root."""
        order = np.argsort(self.depth, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.depth))[:-1])[1:]

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def members(self, node: int) -> Ints:
        return self.member_category[self.first_member[node] : self.first_member[node + 1]]

    def sum_of_children(self, values: Floats) -> Floats:
        return np.bincount(self.parent[1:], values[1:], len(self)).astype(np.float64)

    def sum_of_leaves(self, values: Floats) -> Floats:
        """By node: the sum of the values, or rows of them, of the leaves under it."""
        totals = values.copy()
        totals[self.is_split] = 0
        for level in reversed(self.levels):
            np.add.at(totals, self.parent[level], totals[level])
        return totals

    def cut_back(self, to_leaves: Bools) -> "GrowingTree":
        """With these nodes made leaves, and what lay under them gone."""
        kept = np.ones(len(self), np.bool_)
        for level in self.levels:
            kept[level] = kept[self.parent[level]] & ~to_leaves[self.parent[level]]
        number = np.append(np.cumsum(kept) - 1, -1).astype(np.int32)
        kept_members = kept[self.member_node]
        return replace(
            self,
            parent=number[self.parent[kept]],
            depth=self.depth[kept],
            weight=self.weight[kept],
            sums=self.sums[kept],
            feature=np.where(to_leaves, LEAF, self.feature)[kept],
            missing_branch=self.missing_branch[kept],
            low=self.low[kept],
            high=self.high[kept],
            threshold=self.threshold[kept],
            member_node=number[self.member_node[kept_members]],
            member_category=self.member_category[kept_members],
        )

    def splits_by_feature(self) -> dict[int, NDArray[np.intp]]:
        splits = np.flatnonzero(self.is_split)
        splits = splits[np.argsort(self.feature[splits], kind="stable")]
        groups = np.split(splits, np.flatnonzero(np.diff(self.feature[splits])) + 1)
        return {int(self.feature[group[0]]): group for group in groups if len(group)}


def as_traced(growing: GrowingTree, dataset: Dataset) -> tuple[Tests, Table]:
    """Each branch of a split on a category must hold one category."""
    used = np.unique(growing.feature[growing.is_split])
    values = np.empty((len(used), len(dataset)))
    sizes = [len(feature.categories or ()) for feature in dataset.features]
    for place, feature in enumerate(used.tolist()):
        column = dataset.columns[feature]
        values[place] = np.where(column < 0, np.nan, column) if sizes[feature] else column
    category = np.full(len(growing), -1)
    category[growing.member_node] = growing.member_category
    tests = Tests(
        column=np.where(growing.is_split, np.searchsorted(used, growing.feature), -1),
        threshold=np.where(np.array(sizes)[growing.feature] > 0, np.nan, growing.threshold),
        first_child=growing.first_child.astype(np.int64),
        n_children=growing.n_children.astype(np.int64),
        category=category,
    )
    labels = dataset.answers.astype(np.int64)
    return tests, Table(values, labels, growing.sums.shape[1], np.full(max(2, *sizes), -1))


def branches_of(groups: Groups) -> Iterator[tuple[int, int, Longs, Floats]]:
    """Each group's value, child, rows and weights, by ascending value."""
    start = groups.start.tolist()
    values, children = groups.value.tolist(), groups.child.tolist()
    for value, group in sorted(zip(values, range(len(values)), strict=True)):
        span = slice(start[group], start[group + 1])
        yield value, children[group], groups.rows[span], groups.weights[span]
