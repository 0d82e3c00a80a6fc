"""Splitting numbers that have few levels, such as counts, by the Gini index of unweighted cases.

A *level* is a value less its column's least, and a *cell* is `level x columns + column`. A block of
levels is [rows, columns] of cells, and is neither sorted nor divided: a node's cases are counted by
class and cell. Whole numbers add up exactly in any order, so the gains have the same bits as those
of `cuts.search_by_classes`. A candidate's `cut` is the last cell below it.

The scratch table has a column for each cell, a row for each class, and three rows of their sums.
"""

import math

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Floats, Ints
from treegen.learn.kernels.records import CASE_MASK, Candidates, Cases, Longs, Nodes, Routes, Rules
from treegen.runtime.jit import inlined, kernel

Levels = NDArray[np.uint16]


def scratch_shape(n_slots: int, n_cells: int) -> tuple[int, int]:
    return n_slots + 3, n_cells


@kernel
def search(
    block: Levels,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    table: Floats,
) -> None:
    """With n cases of a class, and b of them below a cut, n^2 - 2nb + b^2 is the term above."""
    width, n_cells = len(features), table.shape[1]
    least_side = max(rules.min_weight, rules.min_rows)
    sizes, squares, products = table[-3], table[-2], table[-1]
    for row in range(len(table)):
        _clear(table[row])
    for node in range(len(nodes.weight)):
        total, whole_squares, first = nodes.weight[node], 0.0, nodes.first_case[node]
        for case in range(first, first + int(total)):
            cells, counts = block[cases.row[case]], table[int(cases.answer[case])]
            for column in range(width):
                counts[cells[column]] += 1
        for label in range(nodes.sums.shape[1]):
            count = nodes.sums[node, label]
            if count > 0:
                whole_squares += count * count
                _add_class(table[label], count, width, sizes, squares, products)
        whole, slack, gains = whole_squares / total, nodes.slack[node] * total, products
        for cell in range(n_cells):
            below, above = sizes[cell], total - sizes[cell]
            squares_above = whole_squares - 2 * products[cell] + squares[cell]
            gain = squares[cell] / below + squares_above / above - whole
            gains[cell] = gain if (below >= least_side) & (above >= least_side) else -math.inf
        for column in range(width):
            best, cut = -math.inf, 0
            for level in range(n_cells // width - 1):
                at = (level * width + column) & CASE_MASK
                gain = gains[at]
                is_better = gain > best + slack
                best, cut = gain if is_better else best, max(cut, at * is_better)
            found.gain[features[column], node] = best / total
            found.cut[features[column], node] = cut
        for row in range(len(table) - 3, len(table)):
            _clear(table[row])


@inlined
def _add_class(
    counts: Floats, count: float, width: int, sizes: Floats, squares: Floats, products: Floats
) -> None:
    """Add its cases up to each level to the three sums. The counts are used up."""
    higher = counts[width:]
    for cell in range(len(higher)):
        higher[cell] += counts[cell]
    for cell in range(len(counts)):
        below, counts[cell] = counts[cell], 0.0
        sizes[cell] += below
        squares[cell] += below * below
        products[cell] += below * count


@inlined
def _clear(row: Floats) -> None:
    for cell in range(len(row)):
        row[cell] = 0.0


@kernel
def route(
    block: Levels, columns: Ints, chosen: Longs, found: Candidates, nodes: Nodes, routes: Routes
) -> None:
    for node in chosen:
        cut, first = found.cut[routes.feature[node], node], nodes.first_case[node]
        column, low, high = np.int64(columns[node]) & CASE_MASK, 0, 1 << 62
        for case in range(first, first + int(nodes.weight[node])):
            cell = np.int64(block[np.int64(routes.row[case]) & CASE_MASK, column])
            # All ones above the cut. A branch here would be mispredicted half of the time.
            entry, is_above = cell << 32 | case, (cut - cell) >> 63
            routes.branch[case] = -is_above
            low, high = max(low, entry & ~is_above), min(high, entry | ~is_above & 1 << 62)
        routes.n_branches[node] = 2
        routes.low_case[node], routes.high_case[node] = low & CASE_MASK, high & CASE_MASK
