"""The tables of the sweep. templates/fast/sweep.hpp.j2 explains them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.keys import Keys
from treegen.exporters.cpp.fast.tops import Tops
from treegen.exporters.cpp.fast.walk import Walk

_MAX_CUTS = (1 << 14) - 1  # on a scale, so that its digits stay clear of the missing rank
_MISSING_RANK = 1 << 15
_SPARE_BOUNDS = 8  # the bounds are read eight at a time
_MASKS_A_CATEGORY = 16  # two bytes a row take as much room

Numbers = NDArray[np.int64]


class Scale(NamedTuple):
    column: int
    first_rank: int  # 0 if the keys are the ranks
    n_keys: int
    first_mask: int
    low_bits: int
    n_high: int


class Ranking(NamedTuple):
    """The cuts that the tops make on one column, in one direction."""

    column: int
    falls: bool
    splits: Numbers
    limits: Numbers  # distinct and ascending
    low_bits: int

    @property
    def n_high(self) -> int:
        return (len(self.limits) >> self.low_bits) + 2


@dataclass(frozen=True)
class Layout:
    """What a block of rows must hold, which is quicker to work out than the tables."""

    tops: Tops
    rankings: list[Ranking]
    set_columns: Numbers
    first_masks: list[int]  # by ranking, and then of the sets of the tree at hand
    n_masks: int
    n_bounds: int

    @property
    def bits_a_row(self) -> float:
        if any(len(ranking.limits) > _MAX_CUTS for ranking in self.rankings):
            return np.inf
        return self.n_masks + self.n_bounds + _MASKS_A_CATEGORY * len(self.set_columns)


@dataclass(frozen=True)
class Sweep:
    layout: Layout
    rows: int  # in a block
    scales: list[Scale]
    ranks: Numbers
    splits: Numbers  # a row each: the masks high and low; the bounds first, middle and end; missing
    sets: Numbers  # a row each: its place in `set_columns`, and where it starts in the walk's bits
    first_split: Numbers  # by tree, and one more
    first_set: Numbers
    exits: NDArray[np.uint64]  # the walk's nodes; empty if every tree is swept whole
    first_exit: Numbers
    widest_set: int  # in bytes

    @property
    def walks(self) -> bool:
        return bool(self.layout.tops.steps.any())


def lay_out(graph: Graph, keys: Keys, tops: Tops) -> Layout:
    at, tree = tops.splits.vertex, tops.splits.tree
    is_set = graph.vertices.set_number[at] != NO_SET
    cuts = np.flatnonzero(~is_set)
    kinds = 2 * keys.column[at[cuts]] + (graph.vertices.left[at[cuts]] != at[cuts] + 1)
    order = np.argsort(kinds, kind="stable")
    distinct, firsts = np.unique(kinds[order], return_index=True)
    rankings, first_masks = [], [1]  # mask 0 has no row
    for kind, splits in zip(distinct.tolist(), np.split(cuts[order], firsts[1:]), strict=False):
        limits = np.unique(keys.limit[at[splits]])
        low_bits = len(limits).bit_length() // 2
        rankings.append(Ranking(kind // 2, bool(kind % 2), splits, limits, low_bits))
        count = (1 << low_bits) + rankings[-1].n_high + bool(keys.missing_bit)
        first_masks.append(first_masks[-1] + count)
    n_masks = first_masks[-1] + int(np.bincount(tree[is_set]).max(initial=0))
    n_bounds = int(np.bincount(tree).max(initial=0)) + 1 + _SPARE_BOUNDS
    set_columns = np.unique(keys.column[at[is_set]])
    return Layout(tops, rankings, set_columns, first_masks, n_masks, n_bounds)


def build_sweep(graph: Graph, keys: Keys, walk: Walk, layout: Layout, rows: int) -> Sweep:
    top = layout.tops.splits
    tree_numbers = np.arange(len(graph.trees) + 1)
    scales, ranks, masks = _cuts(graph, keys, layout)

    sets = np.flatnonzero(graph.vertices.set_number[top.vertex] != NO_SET)
    first_set = np.searchsorted(top.tree[sets], tree_numbers)
    # With no row in its low mask, a split reads the mask after its high one.
    masks[sets, 0] = layout.first_masks[-1] - 1 + np.arange(len(sets)) - first_set[top.tree[sets]]
    set_vertices = top.vertex[sets]
    set_places = np.searchsorted(layout.set_columns, keys.column[set_vertices])

    bounds = _bounds(graph, top)
    exits, first_exit = _exits(graph, walk, layout.tops, bounds)
    return Sweep(
        layout,
        rows,
        scales,
        ranks,
        splits=np.hstack([masks[:, :2], bounds, masks[:, 2:]]),
        sets=np.column_stack([set_places, walk.test[set_vertices] // 8]),
        first_split=np.searchsorted(top.tree, tree_numbers),
        first_set=first_set,
        exits=exits,
        first_exit=first_exit,
        widest_set=int(graph.set_bytes[set_vertices].max(initial=0)),
    )


def _cuts(graph: Graph, keys: Keys, layout: Layout) -> tuple[list[Scale], Numbers, Numbers]:
    """The scales, their tables of ranks, and the three masks of each split that is a cut."""
    masks = np.zeros((len(layout.tops.splits), 3), np.int64)
    scales, tables, n_ranks = [], [np.zeros(1, np.int64)], 1
    for ranking, first_mask in zip(layout.rankings, layout.first_masks, strict=False):
        column, falls, splits, limits, low_bits = ranking
        at, n_keys = layout.tops.splits.vertex[splits], keys.counts[column]
        ranks = np.searchsorted(limits, np.arange(n_keys))
        failing = np.searchsorted(limits, keys.limit[at]) + 1  # the least rank that fails
        if falls:
            ranks, failing = len(limits) - ranks, len(limits) + 1 - failing
        first_high = first_mask + (1 << low_bits)
        masks[splits, 0] = first_high + (failing >> low_bits)
        masks[splits, 1] = first_mask + failing % (1 << low_bits)
        if keys.missing_bit:
            masks[splits[graph.vertices.missing_left[at] == falls], 2] = first_high + ranking.n_high
        first_rank = 0
        if falls or len(limits) + 1 < n_keys:
            first_rank, n_ranks = n_ranks, n_ranks + n_keys + 1
            tables.append(np.append(ranks, _MISSING_RANK))
        scales.append(Scale(column, first_rank, n_keys, first_mask, low_bits, ranking.n_high))
    return scales, np.concatenate(tables), masks


def _bounds(graph: Graph, top: np.recarray) -> Numbers:
    """By split: its first, middle and end, counted in exits where they were counted in leaves."""
    starts = np.cumsum([0, *(len(tree.leaves) for tree in graph.trees)])
    start = starts[top.tree, None]
    leaves = start + np.column_stack([top.first, top.middle, top.end])
    edges = np.union1d(starts, leaves[:, 1])
    return np.asarray(np.searchsorted(edges, leaves) - np.searchsorted(edges, start))


def _exits(
    graph: Graph, walk: Walk, tops: Tops, bounds: Numbers
) -> tuple[NDArray[np.uint64], Numbers]:
    """The node at each exit of the trees that are walked on, and where each tree's exits start."""
    top, is_walked = tops.splits, tops.steps > 0
    counts = is_walked * (1 + np.bincount(top.tree, minlength=len(graph.trees)))
    first_exit = np.cumsum([0, *counts])
    vertices = np.repeat(graph.starts[:-1], counts)  # a top without splits ends at the root
    at, start = top.vertex, first_exit[top.tree]
    false_child = graph.vertices.left[at] + graph.vertices.right[at] - (at + 1)
    first, middle, end = bounds.T
    for child, low, high in ((at + 1, first, middle), (false_child, middle, end)):
        is_exit = is_walked[top.tree] & (high - low == 1)
        vertices[(start + low)[is_exit]] = child[is_exit]
    return walk.words[vertices], first_exit
