"""A compiled evaluator that needs no C compiler. Tests hold it to the reference, bit for bit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.ir import evaluate
from treegen.ir.conditions import Member
from treegen.ir.floats import Floats, Ints, Rows, widen
from treegen.ir.tree import Tree
from treegen.lower.leaf_text import raw_by_leaf
from treegen.lower.multiway import branches
from treegen.lower.thresholds import PlainTree, lower
from treegen.runtime.walker_kernels import NODE, TREE, find_positions, score_rows

if TYPE_CHECKING:
    from treegen.ir.model import Model

_MOST_POSITIONS_UNLISTED = 128
_MOST_SPLITS_SWEPT = 80
_SWEPT_ROWS = 128  # a block whose columns stay in the nearest cache
_WALKED_ROWS = 8192  # a block that repays fetching a large tree
_FEW_TREES = 32
_CELLS_AT_ONCE = 1 << 20  # which bounds the memory for derived columns, and the wait for Ctrl-C
_NO_SCORES, _NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)


class Walker:
    def __init__(self, model: Model) -> None:
        self._model = model
        lowered = lower(model)
        n_columns = len(model.columns)
        self._compounds = [each for each in lowered.derived if not isinstance(each, Member)]
        own_columns = iter(range(n_columns, n_columns + len(self._compounds)))
        derived = [
            each.feature if isinstance(each, Member) else next(own_columns)
            for each in lowered.derived
        ]
        column_of = np.array([*range(n_columns), *derived])
        trees = _records_of(model.trees)
        tables = [0]
        parts = [
            self._nodes_of(tree, root, column_of, tables)
            for tree, root in zip(lowered.trees, trees["root"].tolist(), strict=True)
        ]
        nodes = np.concatenate([each for each, _ in parts])
        swept = _worth_sweeping([splits for _, splits in parts], nodes)
        trees["n_swept"] = list(map(len, swept))
        trees["first_split"] = _starts(trees["n_swept"])
        swept_splits = np.concatenate(swept).astype(np.int64)
        swept_columns = np.unique(nodes["column"][swept_splits]).astype(np.int64)
        leaf_number = np.concatenate([tree.leaf_number for tree in model.trees]).astype(np.int32)
        values = np.concatenate([tree.leaves.scores.ravel() for tree in model.trees])
        table = np.array(tables, np.uint32)
        self._arrays = (trees, nodes, table, swept_splits, swept_columns, leaf_number, values)
        self._n_swept_columns = int(swept_columns.max(initial=-1)) + 1
        self._block_rows = _SWEPT_ROWS if 4 * len(swept_splits) > len(nodes) else _WALKED_ROWS
        self._rows_at_once = max(1024, _CELLS_AT_ONCE // (n_columns + len(self._compounds)))
        self._categories = _categories_of(model)
        self._base = np.array(model.base)
        self._divisors = None if max(model.divisors) == 1 else np.array(model.divisors)

    def _nodes_of(
        self, tree: PlainTree, root: int, column_of: Ints, tables: list[int]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The tree's nodes, and the numbers of those that move a row."""
        nodes = np.zeros(len(tree.source), NODE)
        nodes["threshold"] = widen(tree.threshold, self._model.precision)
        nodes["column"] = np.where(tree.source.is_leaf, 0, column_of[tree.column])
        on_missing = np.where(tree.missing_left, tree.left, tree.right)
        nodes["child"] = root + np.column_stack([tree.left, tree.right, on_missing])
        moves = ~tree.source.is_leaf
        for node, test in tree.source.side_table.items():
            if not isinstance(test, Member) or not moves[node]:
                continue
            n_positions = len(self._model.columns[test.feature].codes) + 2
            child_of, otherwise, links = _multiway_at(tree.source, node, missing=n_positions - 1)
            moves[links] = False
            nodes["table"][node], nodes["child"][node] = len(tables), root + otherwise
            if n_positions <= _MOST_POSITIONS_UNLISTED:
                tables += [root + child_of.get(each, otherwise) for each in range(n_positions)]
            else:
                listed = sorted(child_of)
                nodes["n_listed"][node] = len(listed)
                tables += [*listed, *(root + child_of[position] for position in listed)]
        return nodes, root + np.flatnonzero(moves)

    def predictions(self, rows: Rows) -> NDArray[Any]:
        """One tree's are worked out once for each leaf, if that is less than once for each row."""
        model, n_leaves = self._model, len(self._model.trees[0].leaves)
        if len(model.trees) > 1 or n_leaves > len(rows):
            return evaluate.predictions(model, self.raw_scores(rows))
        return evaluate.predictions(model, raw_by_leaf(model)).take(self.leaves(rows)[:, 0], axis=0)

    def leaves(self, rows: Rows) -> Ints:
        found = np.empty((len(rows), len(self._model.trees)), np.int32)
        self._fill(rows, _NO_SCORES, found)
        return found

    def raw_scores(self, rows: Rows) -> Floats:
        raw = np.empty((len(rows), len(self._base)))
        raw[:] = self._base
        self._fill(rows, raw, _NO_LEAVES)
        return raw if self._divisors is None else raw / self._divisors

    def _fill(self, rows: Rows, raw: Floats, leaves: Ints) -> None:
        size = min(len(rows), self._block_rows)
        # Made for each call, so that threads can share the walker. The padding keeps the columns
        # from falling on the same sets of the cache.
        by_column, reached = np.empty((self._n_swept_columns, size + 8)), np.empty(size, np.int64)
        for first in range(0, len(rows), self._rows_at_once):
            part = slice(first, first + self._rows_at_once)
            columns = self._columns(rows[part])
            score_rows(*self._arrays, columns, by_column, reached, raw[part], leaves[part])

    def _columns(self, rows: Rows) -> Rows:
        """The rows with categories as positions, and a 0/1 column for each compound."""
        model = self._model
        if self._compounds or model.lets:
            compared = evaluate.as_compared(model, rows)
            answers = [evaluate.holds(model, each, compared) for each in self._compounds]
            rows = np.column_stack([compared, *answers])
        # A copy of one type and layout saves compiling the kernel for another, and is lost in the
        # work unless that is many rows through few trees.
        if not self._categories and len(model.trees) < _FEW_TREES and len(rows) > _WALKED_ROWS:
            return rows
        columns = np.array(rows, np.float64, order="C")
        if self._categories:
            find_positions(*self._categories, columns)
        return columns


def _records_of(trees: tuple[Tree, ...]) -> NDArray[Any]:
    records = np.zeros(len(trees), TREE)
    records["root"] = _starts([len(tree) for tree in trees])
    records["first_value"] = _starts([tree.leaves.scores.size for tree in trees])
    records["width"] = [tree.leaves.width for tree in trees]
    records["first_score"] = [tree.first_score for tree in trees]
    return records


def _starts(sizes: ArrayLike) -> NDArray[np.int64]:
    return np.asarray(np.cumsum(sizes) - np.asarray(sizes), np.int64)


def _worth_sweeping(splits: list[NDArray[np.intp]], nodes: NDArray[Any]) -> list[NDArray[np.intp]]:
    """The splits of each small tree, if they are enough to repay turning rows into columns."""
    # A look-up is no vector operation, and costs about as much as four comparisons.
    costs = [len(each) + 3 * np.count_nonzero(nodes["table"][each]) for each in splits]
    swept = [
        each if cost <= _MOST_SPLITS_SWEPT else each[:0]
        for each, cost in zip(splits, costs, strict=True)
    ]
    columns = nodes["column"][np.concatenate(swept)]
    return swept if len(columns) >= 2 * len(np.unique(columns)) else [each[:0] for each in swept]


def _categories_of(model: Model) -> tuple[Any, Any, Any, Any] | None:
    """What `find_positions` takes, if a test reads a categorical feature."""
    numbers = [number for number in model.used_features if model.columns[number].categories]
    if not numbers:
        return None
    codes = [model.columns[number].codes for number in numbers]
    return (
        np.array(numbers, np.int64),
        _starts([*map(len, codes), 0]),
        np.concatenate(list(map(np.sort, codes))),
        np.concatenate(list(map(np.argsort, codes))).astype(np.int64),
    )


def _multiway_at(tree: Tree, node: int, missing: int) -> tuple[dict[int, int], int, list[int]]:
    """The child for each tested position, the child for the others, and the chain's later links."""
    *named, (_, otherwise) = branches(tree, node)
    child_of, on_missing = {}, otherwise
    for test, child in reversed(named):  # the first test that holds wins
        assert isinstance(test, Member)
        on_missing = child if test.missing else on_missing
        if test.negated:  # which is never part of a chain
            child, otherwise = otherwise, child
        child_of.update(dict.fromkeys(test.members, child))
    return child_of | {missing: on_missing}, otherwise, [child - 1 for _, child in named[1:]]
