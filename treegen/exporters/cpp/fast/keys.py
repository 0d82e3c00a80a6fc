"""Columns of small integer keys, which the kernels test in place of the features' values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import FIRST_CATEGORY_KEY, MISSING_KEY, Graph
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.ir.tree import LEAF

FANOUT = 16  # the cuts in one node of a search tree
_LIKE_NO_NUMBER = -1


class Column(NamedTuple):
    feature: int
    first: int  # of its search tree in `cuts`, or of its codes in `codes`
    end: int  # the number of the first node under the search tree, or the count of the codes
    missing_key: int


@dataclass(frozen=True)
class Keys:
    """Column 0, which leaves read, is always 0. The numbers follow it, then the categories."""

    numbers: list[Column]
    categories: list[Column]
    cuts: Floats
    codes: Floats
    counts: list[int]  # by column: its keys run from 0 up to this, but for `missing_bit`
    # A power of two above all other keys. It is the key of NaN where no number goes the same way
    # at every split, and 0 if the model has no such column.
    missing_bit: int
    column: NDArray[np.int64]  # by vertex
    limit: NDArray[np.int64]  # by vertex: the largest key that goes left, unless it tests a set

    @property
    def largest(self) -> int:
        return self.missing_bit or max(self.counts) - 1

    @property
    def n_columns(self) -> int:
        return 1 + len(self.numbers) + len(self.categories)

    @property
    def bytes_each(self) -> int:
        return 2 if self.largest < 1 << 16 else 4

    @property
    def bytes_a_row(self) -> int:
        return self.n_columns * self.bytes_each


def build_keys(model: Model, graph: Graph) -> Keys:
    threshold, missing_left = graph.vertices.threshold, graph.vertices.missing_left
    column, limit = np.zeros((2, len(graph.vertices)), np.int64)
    by_feature = _vertices_by_feature(graph)
    numbers: list[Column] = []
    categories: list[Column] = []
    cuts, codes = [np.empty(0)], [np.empty(0)]
    counts, n_cuts, n_codes = [1], 0, 0
    for feature, vertices in by_feature.items():
        if model.columns[feature].categories is not None:
            continue
        distinct, limit[vertices] = np.unique(threshold[vertices], return_inverse=True)
        missing_key = _missing_key(limit[vertices], missing_left[vertices])
        nodes, end = _search_tree(distinct)
        numbers.append(Column(feature, n_cuts, end, missing_key))
        column[vertices] = len(numbers)
        cuts.append(nodes)
        counts.append(len(distinct) + 1)
        n_cuts += len(nodes)
    for feature, vertices in by_feature.items():
        if model.columns[feature].categories is None:
            continue
        codes.append(np.sort(model.columns[feature].codes))
        count = len(codes[-1])
        categories.append(Column(feature, n_codes, count, MISSING_KEY))
        column[vertices], limit[vertices] = len(numbers) + len(categories), threshold[vertices]
        counts.append(FIRST_CATEGORY_KEY + count)
        n_codes += count
    missing_bit = 0
    for number, each in enumerate(numbers):
        if each.missing_key == _LIKE_NO_NUMBER:
            missing_bit = missing_bit or 1 << (max(counts) - 1).bit_length()
            numbers[number] = each._replace(missing_key=missing_bit)
    tables = np.concatenate(cuts), np.concatenate(codes)
    return Keys(numbers, categories, *tables, counts, missing_bit, column, limit)


def _vertices_by_feature(graph: Graph) -> dict[int, NDArray[np.intp]]:
    order = np.argsort(graph.vertices.feature, kind="stable")
    features, firsts = np.unique(graph.vertices.feature[order], return_index=True)
    groups = zip(features.tolist(), np.split(order, firsts[1:]), strict=True)
    return {feature: vertices for feature, vertices in groups if feature != LEAF}


def _missing_key(limits: NDArray[np.int64], missing_left: NDArray[np.bool_]) -> int:
    """The key of a number that goes where NaN does at each of a column's splits."""
    key = int(limits[~missing_left].max(initial=-1)) + 1
    return key if (key <= limits[missing_left]).all() else _LIKE_NO_NUMBER


def _search_tree(cuts: Floats) -> tuple[Floats, int]:
    """The levels from the top. Entry i of node n is the largest cut in node FANOUT * n + 1 + i."""
    levels = [
        _padded(cuts, (len(cuts) // FANOUT + 1) * FANOUT)
    ]  # ends in inf, which nothing is above
    height = 1
    while FANOUT**height < len(levels[0]):
        height += 1
    for level in range(height - 1, 0, -1):
        levels.append(_padded(levels[-1][FANOUT - 1 :: FANOUT], FANOUT**level))
    return np.concatenate(levels[::-1]), (FANOUT**height - 1) // (FANOUT - 1)


def _padded(cuts: Floats, size: int) -> Floats:
    return np.concatenate([cuts, np.full(size - len(cuts), np.inf)])
