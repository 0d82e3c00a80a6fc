"""The tables of the sweep, for small trees. templates/fast/sweep.hpp.j2 explains them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.keys import Keys
from treegen.exporters.cpp.fast.walk import Walk

_MAX_LEAVES = 256  # a row's place in the tree is one byte
_MAX_SET_BYTES = 16  # one byte shuffle looks a key up
_CUTS_A_PLANE = 255
# The sweep makes every test and the walk one a level, but a test costs the walk this much more.
_SPLITS_A_LEVEL = 32

_PLANE_KINDS = ("rising", "falling", "set_byte", "set_bit")
_RISING, _FALLING, _SET_BYTE, _SET_BIT = range(4)


class Plane(NamedTuple):
    column: int
    first_key: int
    kind: str


@dataclass(frozen=True)
class Sweep:
    planes: list[Plane]
    splits: NDArray[np.int64]  # a row each: plane, cut, jump, advance, set
    vertex: NDArray[np.int64]  # by split
    first_split: NDArray[np.int64]  # by tree, and one more; a tree that is not swept has none
    widest_set: int  # in bytes


def sweepable(graph: Graph) -> NDArray[np.bool_]:
    """By tree: whether the sweep can take it, and is then faster than the walk."""
    widest_set = np.maximum.reduceat(_set_bytes(graph), graph.starts[:-1])
    suits = [
        n_vertices == len(tree)
        and len(tree.leaves) <= min(_MAX_LEAVES, 1 + _SPLITS_A_LEVEL * tree.depth)
        for tree, n_vertices in zip(graph.trees, np.diff(graph.starts), strict=True)
    ]
    return np.asarray(np.array(suits) & (widest_set <= _MAX_SET_BYTES))


def build_sweep(graph: Graph, keys: Keys, walk: Walk, swept: NDArray[np.bool_]) -> Sweep:
    counts = np.zeros(len(graph.trees), np.int64)
    parts = [np.empty((3, 0), np.int64)]
    for number in np.flatnonzero(swept):
        tree = graph.trees[number]
        nodes = np.flatnonzero(~tree.is_leaf)
        first_leaf = tree.leaf_number[nodes]
        jump = tree.leaf_number[tree.false_child[nodes]] - first_leaf
        advance = np.diff(first_leaf, append=0) % 256  # the last goes back to leaf 0
        parts.append(np.array([graph.starts[number] + nodes, jump, advance]))
        counts[number] = len(nodes)
    at, jump, advance = np.concatenate(parts, axis=1)

    is_set = graph.vertices.set_number[at] != NO_SET
    falls = graph.vertices.left[at] != at + 1
    page, cut = np.divmod(keys.limit[at], _CUTS_A_PLANE)
    kind = np.select([is_set, falls], [_SET_BYTE, _FALLING], _RISING)
    shape = (keys.n_columns, keys.largest // _CUTS_A_PLANE + 1, len(_PLANE_KINDS))
    wanted = np.ravel_multi_index((keys.column[at], page, kind), shape)
    distinct = np.union1d(wanted, wanted[is_set] + (_SET_BIT - _SET_BYTE))
    planes = [
        Plane(int(column), int(page) * _CUTS_A_PLANE, _PLANE_KINDS[kind])
        for column, page, kind in zip(*np.unravel_index(distinct, shape), strict=True)
    ]
    signed_cut = np.where(falls, _CUTS_A_PLANE - 1 - cut, cut) - 128
    set_start = np.where(is_set, walk.test[at] // 8, 0)
    fields = [np.searchsorted(distinct, wanted), signed_cut, jump, advance, set_start]
    widest_set = int(_set_bytes(graph)[at].max(initial=0))
    return Sweep(planes, np.column_stack(fields), at, np.cumsum([0, *counts]), widest_set)


def _set_bytes(graph: Graph) -> NDArray[np.int64]:
    """By vertex; 0 where it tests no set."""
    return np.asarray(np.take([*map(len, graph.sets), 0], graph.vertices.set_number))
