"""The walker's compiled loops. A block of rows meets each tree in turn, in one of two ways.

Walking follows each row from the root, with several rows in step so that their reads overlap.
Sweeping takes a small tree's splits in order and moves whichever rows stand at each. That does more
comparisons, but they have no branch and run over a column, so the compiler makes them vectors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Floats, Ints, Rows
from treegen.runtime.jit import inlined, kernel

Indices = NDArray[np.int64]
Tables = NDArray[np.uint32]

# A set test, or a whole chain of them on one feature, is one look-up in a table: a child for each
# of the feature's positions, or where those are many, the tested ones in order and then theirs.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.uint32),
        ("table", np.uint32),  # where it starts, or 0 for a threshold
        ("child", np.uint32, 3),  # for `<=`, for `>`, for NaN; with a table, [0] is for others
        ("n_listed", np.uint32),  # the positions that a table lists, or 0 if it has them all
    ]
)
# Nodes are numbered through all the trees, and a leaf's children are itself.
TREE = np.dtype(
    [
        ("root", np.int64),
        ("first_split", np.int64),  # among the swept splits
        ("n_swept", np.int64),  # 0 for a tree that is walked
        ("first_value", np.int64),  # among all the leaves' scores
        ("width", np.int64),
        ("first_score", np.int64),
    ]
)
_LANES = 16
_FEWEST_ROWS_TO_SWEEP = 16


@kernel
def score_rows(
    trees: NDArray[Any],
    nodes: NDArray[Any],
    tables: Tables,
    swept_splits: Indices,
    swept_columns: Indices,
    leaf_number: Ints,
    values: Floats,
    rows: Rows,
    by_column: Floats,
    reached: Indices,
    raw: Floats,
    leaves: Ints,
) -> None:
    """Adds to `raw` and fills `leaves`, each if it has rows. `reached` is as long as a block."""
    for first in range(0, len(rows), len(reached)):
        block = rows[first : first + len(reached)]
        at, sums = reached[: len(block)], raw[first : first + len(block)]
        may_sweep = len(block) >= _FEWEST_ROWS_TO_SWEEP
        if may_sweep:
            for column in swept_columns:
                for row in range(len(block)):
                    by_column[column, row] = block[row, column]
        for number in range(len(trees)):
            tree = trees[number]
            root = tree.root
            for row in range(len(at)):
                at[row] = root
            if may_sweep and tree.n_swept:
                for split in swept_splits[tree.first_split : tree.first_split + tree.n_swept]:
                    _sweep(split, nodes[split], tables, by_column, at)
            elif len(at) == 1:
                at[0] = _walk_one(root, nodes, tables, block)
            else:
                _walk(nodes, tables, block, at)
            _add(tree, leaf_number, values, at, sums)
            if len(leaves):
                for row in range(len(at)):
                    leaves[first + row, number] = leaf_number[np.uint64(at[row])]


@inlined
def _sweep(split: int, node: Any, tables: Tables, by_column: Floats, at: Indices) -> None:
    column, threshold = by_column[node.column], node.threshold
    left, right = np.int64(node.child[0]), np.int64(node.child[1])
    if node.table:
        for row in range(len(at)):
            if at[row] == split:
                at[row] = _look_up(node, tables, np.int64(column[row]))
    elif node.child[2] == left:  # NaN fails either comparison
        for row in range(len(at)):
            child = right if column[row] > threshold else left
            at[row] += (child - split) & -np.int64(at[row] == split)
    else:
        for row in range(len(at)):
            child = left if column[row] <= threshold else right
            at[row] += (child - split) & -np.int64(at[row] == split)


@inlined
def _walk(nodes: NDArray[Any], tables: Tables, rows: Rows, reached: Indices) -> None:
    for first in range(0, len(rows), _LANES):
        at, block = reached[first : first + _LANES], rows[first : first + _LANES]
        moved = True
        while moved:
            moved = False
            for lane in range(len(at)):
                node = nodes[np.uint64(at[lane])]
                child = _child(node, tables, block[lane, node.column])
                moved |= child != at[lane]
                at[lane] = child


@inlined
def _walk_one(root: int, nodes: NDArray[Any], tables: Tables, rows: Rows) -> Any:
    at = root
    while nodes[np.uint64(at)].child[0] != at:
        node = nodes[np.uint64(at)]
        at = _child(node, tables, rows[0, node.column])
    return at


@inlined
def _child(node: Any, tables: Tables, value: float) -> Any:
    if node.table:
        return np.int64(_look_up(node, tables, np.int64(value)))
    side = np.int64(value > node.threshold) + 2 * np.int64(value != value)
    return np.int64(node.child[np.uint64(side)])


@inlined
def _look_up(node: Any, tables: Tables, position: np.int64) -> Any:
    low, count = np.int64(node.table), np.int64(node.n_listed)
    if not count:
        return tables[low + position]
    while count > 1:
        half = count >> 1
        low, count = low + half * (tables[low + half] <= position), count - half
    return tables[low + node.n_listed] if tables[low] == position else node.child[0]


@inlined
def _add(tree: Any, leaf_number: Ints, values: Floats, at: Indices, raw: Floats) -> None:
    first, width, score = tree.first_value, tree.width, np.uint64(tree.first_score)
    if width == 1:
        for row in range(len(raw)):
            raw[row, score] += values[np.uint64(first + leaf_number[np.uint64(at[row])])]
        return
    for row in range(len(raw)):
        start = np.uint64(first + width * leaf_number[np.uint64(at[row])])
        for offset in range(width):
            raw[row, score + np.uint64(offset)] += values[start + np.uint64(offset)]


@kernel
def find_positions(
    categorical: Indices, starts: Indices, codes: Floats, positions: Indices, rows: Floats
) -> None:
    """`Feature.positions`, in place. The n-th feature's codes ascend from `starts[n]`."""
    for row in range(len(rows)):
        for number in range(len(categorical)):
            value = rows[row, categorical[number]]
            low = starts[number]
            count = n_codes = starts[number + 1] - low
            while count > 1:
                half = count >> 1
                low, count = low + half * (codes[low + half] <= value), count - half
            other = n_codes + (value != value)
            rows[row, categorical[number]] = positions[low] if codes[low] == value else other
