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
    largest: int
    column: NDArray[np.int64]  # by vertex
    limit: NDArray[np.int64]  # by vertex: the largest key that goes left, unless it tests a set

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
    n_cuts = n_codes = largest = 0
    for feature, vertices in by_feature.items():
        if model.columns[feature].categories is not None:
            continue
        for group in _sharing_a_missing_key(vertices, threshold, missing_left):
            distinct, limit[group] = np.unique(threshold[group], return_inverse=True)
            missing_key = int(limit[group][missing_left[group]].min(initial=len(distinct)))
            nodes, end = _search_tree(distinct)
            numbers.append(Column(feature, n_cuts, end, missing_key))
            column[group] = len(numbers)
            cuts.append(nodes)
            n_cuts, largest = n_cuts + len(nodes), max(largest, len(distinct))
    for feature, vertices in by_feature.items():
        if model.columns[feature].categories is None:
            continue
        codes.append(np.sort(model.columns[feature].codes))
        count = len(codes[-1])
        categories.append(Column(feature, n_codes, count, MISSING_KEY))
        column[vertices], limit[vertices] = len(numbers) + len(categories), threshold[vertices]
        n_codes, largest = n_codes + count, max(largest, FIRST_CATEGORY_KEY + count - 1)
    return Keys(
        numbers, categories, np.concatenate(cuts), np.concatenate(codes), largest, column, limit
    )


def _vertices_by_feature(graph: Graph) -> dict[int, NDArray[np.intp]]:
    order = np.argsort(graph.vertices.feature, kind="stable")
    features, firsts = np.unique(graph.vertices.feature[order], return_index=True)
    groups = zip(features.tolist(), np.split(order, firsts[1:]), strict=True)
    return {feature: vertices for feature, vertices in groups if feature != LEAF}


def _sharing_a_missing_key(
    vertices: NDArray[np.intp], threshold: Floats, missing_left: NDArray[np.bool_]
) -> list[NDArray[np.intp]]:
    """One column serves a feature if NaN behaves there as some number would; else each side."""
    left, right = vertices[missing_left[vertices]], vertices[~missing_left[vertices]]
    if len(left) and len(right) and threshold[right].max() >= threshold[left].min():
        return [left, right]
    return [vertices]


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
