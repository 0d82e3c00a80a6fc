"""The tables of the row sweep. templates/fast/row_sweep.hpp.j2 explains them."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.keys import Keys

GROUP = 64
_FIELDS = ("plane", "cut", "jump", "advance", "mask")
_MAX_PLANES = 256
_KEYS_A_PLANE = 7  # the eighth bit is the sign
_CUTS_A_PLANE = 255


class Plane(NamedTuple):
    column: int
    first_key: int
    kind: str
    cleared: int = 0  # from the key: the missing bit, for splits that send NaN left


@dataclass(frozen=True)
class RowSweep:
    planes: list[Plane]
    fields: tuple[str, ...]
    rounds: NDArray[np.uint8]  # [round, field, tree in the group]
    first_round: list[int]  # by group, and one more


def build_row_sweep(graph: Graph, keys: Keys) -> RowSweep | None:
    """For a model whose trees can all be swept whole. None if a byte cannot number its planes."""
    planes: dict[Plane, int] = {}

    def number_of(plane: Plane) -> int:
        return planes.setdefault(plane, len(planes))

    masks_of = cache(_masks)
    two_sided = {
        n for n, each in enumerate(keys.numbers, 1) if each.missing_key == keys.missing_bit
    }
    at, jumps, advances = _splits(graph)
    vertices = graph.vertices[at]
    tests = keys.column[at], keys.limit[at], vertices["set_number"], vertices["missing_left"]
    splits = np.column_stack([*tests, vertices["left"] != at + 1, jumps, advances])
    steps, counts = [], []
    for column, limit, set_number, missing_left, falls, jump, advance in splits.tolist():
        if set_number == NO_SET:
            cut = limit % _CUTS_A_PLANE
            cleared = keys.missing_bit if missing_left and column in two_sided else 0
            number = number_of(
                Plane(column, limit - cut, "falling" if falls else "rising", cleared)
            )
            signed_cut = (_CUTS_A_PLANE - 1 - cut if falls else cut) - 128
            steps.append((number, signed_cut, jump, advance, 0xFF))
            counts.append(1)
        else:
            masks = masks_of(graph.sets[set_number])
            for first_key, mask in masks:
                number = number_of(Plane(column, first_key, "seven_keys"))
                steps.append((number, 0, jump, advance if first_key == masks[-1][0] else 0, mask))
            counts.append(len(masks))
        if len(planes) > _MAX_PLANES:
            return None

    fields = _FIELDS if (vertices["set_number"] != NO_SET).any() else _FIELDS[:-1]
    ends = np.cumsum([len(tree.leaves) - 1 for tree in graph.trees])
    by_tree = np.split(np.array(steps), np.cumsum([0, *counts])[ends[:-1]])
    groups = []
    for first in range(0, len(by_tree), GROUP):
        trees = by_tree[first : first + GROUP]
        groups.append(np.zeros((max(map(len, trees)), len(fields), GROUP), np.uint8))
        for lane, tree in enumerate(trees):
            groups[-1][: len(tree), :, lane] = tree[:, : len(fields)] % 256
    first_round = np.cumsum([0, *map(len, groups)]).tolist()
    return RowSweep(list(planes), fields, np.concatenate(groups), first_round)


def _splits(graph: Graph) -> NDArray[np.int64]:
    """The vertex, jump and advance of every split, in pre-order."""
    parts = []
    for start, tree in zip(graph.starts, graph.trees, strict=False):
        nodes = np.flatnonzero(~tree.is_leaf)
        first_leaf = tree.leaf_number[nodes]
        jump = tree.leaf_number[tree.false_child[nodes]] - first_leaf
        advance = np.diff(first_leaf, append=0) % 256  # the last goes back to leaf 0
        parts.append(np.array([start + nodes, jump, advance]))
    return np.concatenate(parts, axis=1)


def _masks(bits: bytes) -> list[tuple[int, int]]:
    """The first key and the mask of each plane that has a key in the set; at least one."""
    whole = int.from_bytes(bits, "little")
    firsts = range(0, whole.bit_length(), _KEYS_A_PLANE)
    masks = [(first, whole >> first & (1 << _KEYS_A_PLANE) - 1) for first in firsts]
    return [(first, mask) for first, mask in masks if mask] or [(0, 0)]
