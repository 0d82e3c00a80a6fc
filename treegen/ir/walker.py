"""A compiled evaluator for large batches. Tests hold it to the reference, bit for bit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numpy.typing import NDArray

from treegen.ir import evaluate
from treegen.ir.conditions import Member
from treegen.ir.floats import Floats, Ints, widen
from treegen.ir.lowering import PlainTree, lower
from treegen.ir.rows import Rows

if TYPE_CHECKING:
    from treegen.ir.model import Model

_NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.uint32),
        ("set_start", np.uint32),  # the set's first word, or 0 for a threshold
        ("child", np.uint32, 3),  # for `<=`, for `>`, for NaN
        ("leaf", np.int32),
    ]
)
_LANES = 16  # rows that move in step, so that their memory reads overlap
_BLOCK_CELLS = 1 << 20


class Walker:
    def __init__(self, model: Model) -> None:
        self._model = model
        lowered = lower(model)
        n_features = len(model.features)
        self._compounds = [each for each in lowered.derived if not isinstance(each, Member)]
        self._categorical = [
            number for number in model.used_features if model.features[number].categories
        ]
        # By lowered column: the column to read, and where its set starts.
        reads, starts = list(range(n_features)), [0] * n_features
        words = [np.zeros(1, np.uint8)]
        next_word, next_column = 1, n_features
        for condition in lowered.derived:
            if isinstance(condition, Member):
                words.append(self._bits_of(condition))
                reads.append(condition.feature)
                starts.append(next_word)
                next_word += len(words[-1])
            else:
                reads.append(next_column)
                starts.append(0)
                next_column += 1
        self._sets = np.concatenate(words)
        read_of, start_of = np.array(reads), np.array(starts)
        self._trees = [self._nodes_of(tree, read_of, start_of) for tree in lowered.trees]

    def _bits_of(self, test: Member) -> NDArray[np.uint8]:
        holds = np.zeros(len(self._model.features[test.feature].codes) + 2, np.bool_)
        holds[list(test.members)] = True
        holds[-1] = test.missing
        return np.packbits(holds, bitorder="little")

    def _nodes_of(self, tree: PlainTree, read_of: Ints, start_of: Ints) -> NDArray[Any]:
        is_leaf = tree.source.is_leaf
        nodes = np.zeros(len(is_leaf), _NODE)
        nodes["threshold"] = widen(tree.threshold, self._model.precision)
        nodes["column"] = np.where(is_leaf, 0, read_of[tree.column])
        nodes["set_start"] = np.where(is_leaf, 0, start_of[tree.column])
        on_missing = np.where(tree.missing_left, tree.left, tree.right)
        nodes["child"] = np.column_stack([tree.left, tree.right, on_missing])
        nodes["leaf"] = tree.source.leaf_number
        return nodes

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
        return raw if self._model.divisor == 1 else raw / self._model.divisor

    def _blocks(self, rows: Rows) -> Iterator[tuple[slice, Ints]]:
        width = rows.shape[1] + len(self._compounds) + len(self._trees)
        size = max(1024, _BLOCK_CELLS // width)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            columns = self._columns(rows[block])
            reached = np.empty((len(self._trees), len(columns)), np.int32)
            for nodes, out in zip(self._trees, reached, strict=True):
                _walk(nodes, self._sets, columns, out)
            yield block, reached.T

    def _columns(self, rows: Rows) -> Rows:
        """The rows with categories as positions, and a 0/1 column for each compound."""
        if not self._compounds and not self._categorical:
            return rows
        model = self._model
        compared = evaluate.as_compared(model, rows) if self._compounds else np.empty(0)
        answers = [evaluate.holds(model, each, compared) for each in self._compounds]
        columns = np.column_stack([rows.astype(np.float64), *answers])
        for number in self._categorical:
            columns[:, number] = model.features[number].positions(rows[:, number])
        return columns


@numba.njit(cache=True, nogil=True)
def _walk(nodes: NDArray[Any], sets: NDArray[np.uint8], rows: Rows, reached: Ints) -> None:
    at = np.empty(_LANES, np.uint32)
    for first in range(0, len(rows), _LANES):
        lanes = min(_LANES, len(rows) - first)
        at[:] = 0
        moved = True
        while moved:
            moved = False
            for lane in range(lanes):
                node = nodes[at[lane]]
                value = rows[np.uint64(first + lane), node.column]
                if node.set_start:
                    position = np.int64(value)
                    side = (sets[node.set_start + (position >> 3)] >> (position & 7)) & 1
                else:
                    side = np.int64(value > node.threshold) + 2 * np.int64(value != value)
                child = node.child[np.uint64(side)]
                moved |= child != at[lane]
                at[lane] = child
        for lane in range(lanes):
            reached[first + lane] = nodes[at[lane]].leaf


@numba.njit(cache=True, nogil=True)
def _add(scores: Floats, reached: Ints, first_score: int, raw: Floats) -> None:
    for row in range(len(reached)):
        for column in range(scores.shape[1]):
            raw[row, first_score + column] += scores[reached[row], column]
