"""Growing a tree one level at a time.

Each step searches all open nodes at once, a block of columns to a task. What a task computes does
not depend on the others, so any number of threads gives the same tree.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir.floats import Bools, Floats, Ints
from treegen.ir.tree import LEAF
from treegen.learn.columns import group_features, sorted_block
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.kernels import dividing
from treegen.learn.kernels.choosing import choose
from treegen.learn.kernels.records import (
    NO_BRANCH,
    Candidates,
    Cases,
    Children,
    Longs,
    Nodes,
    Routes,
    Summary,
)
from treegen.learn.methods import Method
from treegen.learn.trace import Searches, candidates_of
from treegen.learn.workers import Workers, return_freed_memory
from treegen.tables.dataset import Dataset

# A level with more cases than this is grown in halves, one after the other. That keeps the work in
# the cache, and bounds the memory when C4.5's fractional cases multiply at each level.
_CASES_GROWN_TOGETHER = 1 << 18
_MOST_FRACTIONAL_ENTRIES = 1 << 29


@dataclass
class Frontier:
    """Open nodes of one depth."""

    depth: int
    numbers: Longs  # the nodes' numbers in the growing tree
    cases: Cases
    nodes: Nodes
    blocks: list[Longs] = field(default_factory=list)

    def halves(self) -> tuple["Frontier", "Frontier"]:
        """Of about as many cases each. The blocks are used up, so that none is held twice."""
        start, count = self.nodes.start, len(self.numbers)
        middle = int(np.abs(start[1:-1] - start[-1] // 2).argmin()) + 1
        first, second = self._part(0, middle), self._part(middle, count)
        while self.blocks:
            block = self.blocks.pop(0)
            first.blocks.append(block[:, : start[middle]].copy())
            second.blocks.append(block[:, start[middle] :].copy())
        return first, second

    def _part(self, first: int, stop: int) -> "Frontier":
        start = self.nodes.start
        by_node: list[Any] = [array[first:stop] for array in self.nodes[1:]]
        nodes = Nodes(start[first : stop + 1] - start[first], *by_node)
        return Frontier(self.depth, self.numbers[first:stop], self.cases, nodes)


class _NewNodes(NamedTuple):
    parent: Ints
    depth: Ints
    weight: Floats
    sums: Floats


class _NewSplits(NamedTuple):
    node: Longs
    feature: Ints
    missing_branch: Ints
    low_row: Ints
    high_row: Ints
    member_node: Longs
    member_category: Ints


def grow(
    dataset: Dataset, method: Method, workers: Workers, searches: Searches | None = None
) -> GrowingTree:
    """The cuts of the growing tree have their `low` and `high`, but no threshold yet.

    `searches` is filled with each node's candidates.
    """
    grower = _Grower(dataset, method, workers, searches)
    waiting = [grower.root()]
    total = waiting[0].nodes.weight.sum()
    while waiting:
        frontier = waiting.pop()
        count = len(frontier.numbers)
        if count > 1 and frontier.nodes.start[-1] > min(_CASES_GROWN_TOGETHER, 8 * len(dataset)):
            waiting += frontier.halves()
        elif count:
            still_open = sum(each.nodes.weight.sum() for each in [frontier, *waiting])
            workers.show(
                f"growing: depth {frontier.depth}, {grower.n_nodes:,} nodes, "
                f"{1 - still_open / total:.0%} of the rows in leaves"
            )
            waiting.append(grower.split(frontier))
    return grower.growing()


def _aligned(shape: tuple[int, int]) -> Floats:
    """An empty table that starts on a cache line, where vector loops run up to twice as fast."""
    size = shape[0] * shape[1]
    room = np.empty(size + 7)
    return room[-room.ctypes.data % 64 // 8 :][:size].reshape(shape)


class _Grower:
    def __init__(
        self, dataset: Dataset, method: Method, workers: Workers, searches: Searches | None
    ) -> None:
        self.n_nodes = 0
        self._searches = searches
        self._dataset, self._method, self._workers = dataset, method, workers
        self._width = len(dataset.classes or [None])
        # Blocks of levels come first, and serve all frontiers, whose own are empty.
        self._features, self._levels = group_features(dataset, with_levels=bool(method.levels))
        self._splitters = [
            method.categories if dataset.features[features[0]].categories else method.numbers
            for features in self._features
        ]
        sizes = np.array([len(feature.categories or ()) for feature in dataset.features])
        self._n_values = [int(sizes[features].max()) for features in self._features]
        for number, block in enumerate(self._levels):
            assert method.levels is not None
            self._splitters[number] = method.levels
            self._n_values[number] = (int(block.max()) // block.shape[1] + 1) * block.shape[1]
        # Each has one more element, which LEAF picks.
        self._block_of, self._column_of = np.full((2, len(dataset.features) + 1), -1, np.int32)
        for number, features in enumerate(self._features):
            self._block_of[features], self._column_of[features] = number, np.arange(len(features))
        self._new_nodes: list[_NewNodes] = []
        self._new_splits: list[_NewSplits] = []

    def root(self) -> Frontier:
        dataset, count = self._dataset, len(self._dataset)
        weights = np.ones(count) if dataset.weights is None else np.array(dataset.weights, float)
        rows, answers = np.arange(count, dtype=np.int32), np.array(dataset.answers, float)
        cases = Cases(rows, answers, weights, np.empty(count))
        frontier, _ = self._add_nodes(cases, np.array([0, count]), np.array([-1]), depth=0)
        frontier.blocks = [np.empty((0, 0), np.int64)] * len(self._features)

        def sort(number: int) -> None:
            columns = [dataset.columns[feature] for feature in self._features[number]]
            frontier.blocks[number] = sorted_block(columns)

        self._for_each_block(sort, frontier, len(self._levels))
        return frontier

    def split(self, frontier: Frontier) -> Frontier:
        """The open children. The frontier's blocks are used up."""
        routes = self._choose(frontier, self._search(frontier))
        children, cases = self._divide(frontier, routes)
        self._note_splits(frontier, routes, children)
        parents = np.repeat(frontier.numbers, routes.n_branches)
        following, is_open = self._add_nodes(
            cases, children.first_case, parents, frontier.depth + 1
        )
        frontier.cases = cases  # which frees the old ones
        following.blocks = blocks = frontier.blocks
        children = children._replace(is_open=is_open)
        n_entries = following.nodes.start[-1]
        child_start = np.full(len(parents), n_entries)
        child_start[is_open] = following.nodes.start[:-1]

        def move(number: int) -> None:
            block, cursor = blocks[number], np.empty_like(child_start)
            blocks[number] = moved = np.empty((len(block), n_entries + 1), np.int64)
            dividing.move_entries(
                block, frontier.nodes, routes.branch, children, child_start, cursor, moved
            )

        if n_entries:
            self._for_each_block(move, frontier, len(self._levels))
        return following

    def _search(self, frontier: Frontier) -> Candidates:
        cases, nodes, rules = frontier.cases, frontier.nodes, self._method.rules
        shape = len(self._dataset.features), len(nodes.weight)
        found = Candidates(
            gain=np.empty(shape),
            split_info=np.empty(shape if rules.by_ratio else (0, 0)),
            cut=np.empty(shape, np.int32),
            side=np.empty((shape[0], nodes.start[-1]), np.bool_),
        )

        def search(number: int) -> None:
            splitter, features = self._splitters[number], self._features[number]
            scratch = _aligned(splitter.scratch_shape(self._width, self._n_values[number]))
            block = self._block(frontier, number)
            splitter.search(block, features, cases, nodes, rules, found, scratch)

        self._for_each_block(search, frontier)
        return found

    def _choose(self, frontier: Frontier, found: Candidates) -> Routes:
        features = np.empty(len(frontier.numbers), np.int32)
        choose(found, frontier.nodes, self._method.rules, self._method.in_average, features)
        if self._searches is not None:
            for feature, gains in enumerate(found.gain):
                tried = np.where(gains > -np.inf, feature, LEAF).astype(np.int32)
                routes = self._route(frontier, found, tried)
                for at, candidate in candidates_of(frontier.cases, frontier.nodes, found, routes):
                    self._searches.setdefault(int(frontier.numbers[at]), []).append(candidate)
        return self._route(frontier, found, features)

    def _route(self, frontier: Frontier, found: Candidates, features: Ints) -> Routes:
        nodes, n_cases, rules = frontier.nodes, len(frontier.cases.row), self._method.rules
        routes = Routes(
            row=frontier.cases.row,
            branch=np.empty(n_cases, np.int32),
            category=np.full(n_cases, -1, np.int32),
            feature=features,
            n_branches=np.zeros_like(features),
            missing_branch=np.full_like(features, NO_BRANCH),
            low_case=np.zeros_like(features),
            high_case=np.zeros_like(features),
            fractional=rules.fractional,
        )
        block_of, columns = self._block_of[features], self._column_of[features]

        def route(number: int) -> None:
            if len(chosen := np.flatnonzero(block_of == number)):
                block = self._block(frontier, number)
                self._splitters[number].route(block, columns, chosen, found, nodes, routes)

        self._for_each_block(route, frontier)
        return routes

    def _divide(self, frontier: Frontier, routes: Routes) -> tuple[Children, Cases]:
        first = np.append(0, np.cumsum(routes.n_branches))
        children = Children(
            first=first,
            first_case=np.zeros(first[-1] + 1, np.int64),
            n_shared=np.zeros(len(routes.feature), np.int64),
            share=np.zeros(first[-1]),
            new_case=np.empty_like(routes.branch),
            is_open=np.empty(0, np.bool_),
        )
        dividing.count_cases(frontier.cases, frontier.nodes, routes.branch, children)
        copies = children.n_shared * routes.n_branches
        if copies.sum() * (len(self._dataset.features) + 4) > _MOST_FRACTIONAL_ENTRIES:
            name = self._dataset.features[routes.feature[copies.argmax()]].name
            raise TreegenError(
                f"column {name!r}: C4.5 sends each missing value down every branch, which here "
                f"makes {copies.max():,} cases. Use impute, or the algorithm cart"
            )
        count = children.first_case[-1]
        cases = Cases(np.empty(count, np.int32), np.empty(count), np.empty(count), np.empty(count))
        dividing.move_cases(frontier.cases, frontier.nodes, routes.branch, children, cases)
        return children, cases

    def _add_nodes(
        self, cases: Cases, first_case: Longs, parents: Longs, depth: int
    ) -> tuple[Frontier, Bools]:
        """Add them to the growing tree, and tell which are open."""
        method, count, sizes = self._method, len(parents), np.diff(first_case)
        weight, unit, variance = np.empty((3, count))
        sums, is_pure = np.zeros((count, self._width)), np.empty(count, np.bool_)
        summary = Summary(weight, sums, unit, variance, is_pure)
        dividing.summarise(cases, first_case, self._dataset.classes is not None, summary)
        is_open = ~is_pure & (sizes >= method.min_split_rows) & (weight >= method.min_split_weight)
        is_open &= depth < method.max_depth
        opened = np.flatnonzero(is_open)
        start = np.append(0, np.cumsum(sizes[opened]))
        slack = method.slack(variance[opened])
        nodes = Nodes(start, first_case[opened], weight[opened], sums[opened], unit[opened], slack)
        frontier = Frontier(depth, self.n_nodes + opened, cases, nodes)
        depths = np.full(count, depth, np.int32)
        self._new_nodes.append(_NewNodes(parents.astype(np.int32), depths, weight, sums))
        self.n_nodes += count
        return frontier, is_open

    def _note_splits(self, frontier: Frontier, routes: Routes, children: Children) -> None:
        named = np.flatnonzero(routes.category >= 0)
        nodes = np.searchsorted(frontier.nodes.first_case, named, side="right") - 1
        member_node = self.n_nodes + children.first[nodes] + routes.branch[named]
        rows = frontier.cases.row[routes.low_case], frontier.cases.row[routes.high_case]
        by_node = frontier.numbers, routes.feature, routes.missing_branch, *rows
        self._new_splits.append(_NewSplits(*by_node, member_node, routes.category[named]))

    def _block(self, frontier: Frontier, number: int) -> NDArray[Any]:
        return self._levels[number] if number < len(self._levels) else frontier.blocks[number]

    def _for_each_block(
        self, task: Callable[[int], None], frontier: Frontier, first: int = 0
    ) -> None:
        cells = int(frontier.nodes.start[-1]) * len(self._dataset.features)
        self._workers.run(lambda number: task(first + number), len(self._features) - first, cells)

    def growing(self) -> GrowingTree:
        """Of all that has been grown."""
        return_freed_memory(self.n_nodes)
        nodes = _NewNodes(*map(np.concatenate, zip(*self._new_nodes, strict=True)))
        nothing: list[Any] = [np.empty(0, np.int32)] * len(_NewSplits._fields)
        splits = _NewSplits(*map(np.concatenate, zip(nothing, *self._new_splits, strict=True)))

        self._new_nodes, self._new_splits = [], []
        return_freed_memory(self.n_nodes)

        def by_node(values: Ints, otherwise: int) -> NDArray[np.int32]:
            spread = np.full(self.n_nodes, otherwise, np.int32)
            spread[splits.node] = values
            return spread

        order = np.lexsort((splits.member_category, splits.member_node))
        blank = np.zeros(self.n_nodes)
        growing = GrowingTree(
            *nodes,
            feature=by_node(splits.feature, LEAF),
            missing_branch=by_node(splits.missing_branch, NO_BRANCH),
            low=blank,
            high=blank,
            threshold=blank,
            member_node=splits.member_node[order].astype(np.int32),
            member_category=splits.member_category[order],
        )
        low, high = blank.copy(), blank.copy()
        low_row, high_row = by_node(splits.low_row, 0), by_node(splits.high_row, 0)
        for feature, at in growing.splits_by_feature().items():
            column = self._dataset.columns[feature]
            low[at], high[at] = column[low_row[at]], column[high_row[at]]
        return replace(growing, low=low, high=high)
