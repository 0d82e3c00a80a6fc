"""The sweep's splits laid out for one row. templates/fast/row_sweep.hpp.j2 explains them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.sweep import Plane, Sweep

GROUP = 64
_FIELDS = ("plane", "cut", "jump", "advance", "mask")
_MAX_PLANES = 256
_KEYS_A_PLANE = 7  # the eighth bit is the sign


@dataclass(frozen=True)
class RowSweep:
    planes: list[Plane]
    fields: tuple[str, ...]
    rounds: NDArray[np.uint8]  # [round, field, tree in the group]
    first_round: list[int]  # by group, and one more


def build_row_sweep(graph: Graph, sweep: Sweep) -> RowSweep | None:
    """For a model whose trees are all swept. None if a byte cannot number its planes."""
    planes: dict[Plane, int] = {}

    def number_of(plane: Plane) -> int:
        return planes.setdefault(plane, len(planes))

    masks_of = cache(_masks)
    sets = graph.vertices.set_number[sweep.vertex].tolist()
    steps, counts = [], []
    for (plane, cut, jump, advance, _), set_number in zip(sweep.splits.tolist(), sets, strict=True):
        if set_number == NO_SET:
            steps.append((number_of(sweep.planes[plane]), cut, jump, advance, 0xFF))
            counts.append(1)
            continue
        masks = masks_of(graph.sets[set_number])
        for first_key, mask in masks:
            number = number_of(Plane(sweep.planes[plane].column, first_key, "seven_keys"))
            steps.append((number, 0, jump, advance if first_key == masks[-1][0] else 0, mask))
        counts.append(len(masks))
    if len(planes) > _MAX_PLANES:
        return None

    fields = _FIELDS if sweep.widest_set else _FIELDS[:-1]
    by_tree = np.split(np.array(steps), np.cumsum([0, *counts])[sweep.first_split[1:-1]])
    groups = []
    for first in range(0, len(by_tree), GROUP):
        trees = by_tree[first : first + GROUP]
        groups.append(np.zeros((max(map(len, trees)), len(fields), GROUP), np.uint8))
        for lane, tree in enumerate(trees):
            groups[-1][: len(tree), :, lane] = tree[:, : len(fields)] % 256
    first_round = np.cumsum([0, *map(len, groups)]).tolist()
    return RowSweep(list(planes), fields, np.concatenate(groups), first_round)


def _masks(bits: bytes) -> list[tuple[int, int]]:
    """The first key and the mask of each plane that has a key in the set; at least one."""
    whole = int.from_bytes(bits, "little")
    firsts = range(0, whole.bit_length(), _KEYS_A_PLANE)
    masks = [(first, whole >> first & (1 << _KEYS_A_PLANE) - 1) for first in firsts]
    return [(first, mask) for first, mask in masks if mask] or [(0, 0)]
