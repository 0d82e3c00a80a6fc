"""A compiled evaluator for large batches. Tests hold it to the reference, bit for bit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import evaluate
from treegen.ir.conditions import Member
from treegen.ir.floats import Floats, Ints, Rows, widen
from treegen.ir.tree import Tree
from treegen.lower.multiway import branches
from treegen.lower.thresholds import PlainTree, lower
from treegen.runtime.jit import inlined, kernel

if TYPE_CHECKING:
    from treegen.ir.model import Model

# A set test, or a whole chain of them on one feature, is one look-up in a table: a child for each
# of the feature's positions, or where those are many, the tested ones in order and then theirs.
_NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.uint32),
        ("table", np.uint32),  # where it starts, or 0 for a threshold
        ("child", np.uint32, 3),  # for `<=`, for `>`, for NaN; with a table, [0] is for others
        ("n_listed", np.uint32),  # the positions that a table lists, or 0 if it has them all
    ]
)
_MOST_POSITIONS_UNLISTED = 128
_LANES = 16  # rows that move in step, so that their memory reads overlap
_BLOCK_CELLS = 1 << 20


class Walker:
    def __init__(self, model: Model) -> None:
        self._model = model
        lowered = lower(model)
        n_columns = len(model.columns)
        self._compounds = [each for each in lowered.derived if not isinstance(each, Member)]
        self._categorical = [
            number for number in model.used_features if model.columns[number].categories
        ]
        own_columns = iter(range(n_columns, n_columns + len(self._compounds)))
        derived = [
            each.feature if isinstance(each, Member) else next(own_columns)
            for each in lowered.derived
        ]
        column_of = np.array([*range(n_columns), *derived])
        tables = [0]
        self._trees = [self._nodes_of(tree, column_of, tables) for tree in lowered.trees]
        self._tables = np.array(tables, np.uint32)

    def _nodes_of(self, tree: PlainTree, column_of: Ints, tables: list[int]) -> NDArray[Any]:
        nodes = np.zeros(len(tree.source), _NODE)
        nodes["threshold"] = widen(tree.threshold, self._model.precision)
        nodes["column"] = np.where(tree.source.is_leaf, 0, column_of[tree.column])
        on_missing = np.where(tree.missing_left, tree.left, tree.right)
        nodes["child"] = np.column_stack([tree.left, tree.right, on_missing])
        inside_a_chain: set[int] = set()
        for node, test in tree.source.side_table.items():
            if not isinstance(test, Member) or node in inside_a_chain:
                continue
            n_positions = len(self._model.columns[test.feature].codes) + 2
            child_of, otherwise, links = _multiway_at(tree.source, node, missing=n_positions - 1)
            inside_a_chain.update(links)
            nodes["table"][node], nodes["child"][node] = len(tables), otherwise
            if n_positions <= _MOST_POSITIONS_UNLISTED:
                tables += [child_of.get(position, otherwise) for position in range(n_positions)]
            else:
                listed = sorted(child_of)
                nodes["n_listed"][node] = len(listed)
                tables += [*listed, *(child_of[position] for position in listed)]
        return nodes

    def predictions(self, rows: Rows) -> NDArray[Any]:
        """One tree's are worked out once for each leaf, if that is less than once for each row."""
        model, n_leaves = self._model, len(self._model.trees[0].leaves)
        if len(model.trees) > 1 or n_leaves > len(rows):
            return evaluate.predictions(model, self.raw_scores(rows))
        raw = evaluate.raw_scores(model, np.arange(n_leaves, dtype=np.int32)[:, None])
        return evaluate.predictions(model, raw).take(self.leaves(rows)[:, 0], axis=0)

    def leaves(self, rows: Rows) -> Ints:
        found = np.empty((len(rows), len(self._trees)), np.int32)
        for block, reached in self._blocks(rows):
            found[block] = reached
        return found

    def raw_scores(self, rows: Rows) -> Floats:
        raw = np.empty((len(rows), self._model.n_scores))
        raw[:] = self._model.base
        for block, reached in self._blocks(rows):
            for number, tree in enumerate(self._model.trees):
                _add(tree.leaves.scores, reached.T[number], tree.first_score, raw[block])
        return raw if max(self._model.divisors) == 1 else raw / self._model.divisors

    def _blocks(self, rows: Rows) -> Iterator[tuple[slice, Ints]]:
        width = len(self._model.columns) + len(self._compounds) + len(self._trees)
        size = max(1024, _BLOCK_CELLS // width)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            columns = self._columns(rows[block])
            reached = np.empty((len(self._trees), len(columns)), np.int32)
            for tree, nodes, out in zip(self._model.trees, self._trees, reached, strict=True):
                _walk(nodes, self._tables, tree.leaf_number, columns, out)
            yield block, reached.T

    def _columns(self, rows: Rows) -> Rows:
        """The rows with categories as positions, and a 0/1 column for each compound."""
        model = self._model
        if not (self._compounds or self._categorical or model.lets):
            return rows
        compared = (
            evaluate.as_compared(model, rows)
            if self._compounds or model.lets
            else rows.astype(np.float64)
        )
        answers = [evaluate.holds(model, each, compared) for each in self._compounds]
        columns = np.column_stack([compared, *answers])
        for number in self._categorical:
            columns[:, number] = model.columns[number].positions(rows[:, number])
        return columns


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


@kernel
def _walk(
    nodes: NDArray[Any], tables: NDArray[np.uint32], leaf_number: Ints, rows: Rows, reached: Ints
) -> None:
    """Until a row is at its leaf, `reached` holds its node."""
    for first in range(0, len(rows), _LANES):
        at, block = reached[first : first + _LANES], rows[first : first + _LANES]
        for lane in range(len(at)):
            at[lane] = 0
        moved = True
        while moved:
            moved = False
            for lane in range(len(at)):
                node = nodes[np.uint32(at[lane])]
                value = block[lane, node.column]
                if node.table:
                    child = _look_up(node, tables, np.int64(value))
                else:
                    side = np.int64(value > node.threshold) + 2 * np.int64(value != value)
                    child = node.child[np.uint64(side)]
                moved |= child != at[lane]
                at[lane] = child
        for lane in range(len(at)):
            at[lane] = leaf_number[np.uint32(at[lane])]


@inlined
def _look_up(node: Any, tables: NDArray[np.uint32], position: np.int64) -> Any:
    low, count = np.int64(node.table), np.int64(node.n_listed)
    if not count:
        return tables[low + position]
    while count > 1:
        half = count >> 1
        low, count = low + half * (tables[low + half] <= position), count - half
    return tables[low + node.n_listed] if tables[low] == position else node.child[0]


@kernel
def _add(scores: Floats, reached: Ints, first_score: int, raw: Floats) -> None:
    for row in range(len(reached)):
        for column in range(scores.shape[1]):
            raw[row, first_score + column] += scores[reached[row], column]
