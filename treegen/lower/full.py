"""Shallow trees padded to full ones, which compiled code walks twice as fast as `lower.flat`'s.

The search of each slot's edges is the same, but it fills an answer for every distinct test: true
from `first_edges[slot]` up to `edge_keys[at]`. A tree is then `1 << depth` tests in the order of a
heap, and needs no children:

    node = 1
    node = 2 * node + answers[tests[(tree << depth) + node]]       # `depth` times
    place = (tree << depth) + node - (1 << depth)                  # in `scores` and `leaf_numbers`
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Floats, Ints
from treegen.lower.flat import FlatTrees

_DEEPEST = 8  # so that a leaf's number is a byte
_MOST_PADDING = 4  # full trees' nodes over the real ones
_FEW_NODES = 1024  # which may be padded by any factor
_MOST_ANSWERS = 1 << 15  # they lie on the stack, and their number must fit in a test's type
_MOST_ANSWERS_A_STEP = 16  # filling that many costs about as much as one step


@dataclass(frozen=True)
class FullTrees:
    lanes: int  # how many trees to walk abreast; `tests` is padded to a multiple of them
    depth: int
    n_answers: int  # a power of two, so that a mask can stand for a bounds check
    edge_keys: Ints
    tests: NDArray[np.uint16]
    scores: Floats
    leaf_numbers: NDArray[np.uint8]


def filled_out(flat: FlatTrees, most_lanes: int = 8) -> FullTrees | None:
    """None where it would not pay, or where there are sets or leaves of several numbers."""
    n_answers = 1 << max(len(flat.edges) - 1, 0).bit_length()
    if len(flat.answers) or flat.widths.max() > 1 or n_answers > _MOST_ANSWERS:
        return None
    n_trees = len(flat.widths)
    level = flat.nodes[:n_trees, None]
    levels = [np.zeros_like(level)]  # a heap does not use its first place
    while (is_test := (words := level & 0xFFFFFFFF) >= flat.first_test).any():
        if len(levels) > _DEEPEST or 4 * level.size > max(
            _MOST_PADDING * len(flat.nodes), _FEW_NODES
        ):
            return None
        slots, positions = np.divmod(np.maximum(words - flat.first_test, 0), 1 << flat.slot_shift)
        levels.append(flat.first_edges[slots].astype(np.int64) + positions)
        children = np.stack([level >> 32, (level >> 32) - is_test], axis=-1)
        level = flat.nodes[children.reshape(n_trees, -1)]
    depth = len(levels) - 1
    if not depth or n_answers > _MOST_ANSWERS_A_STEP * depth * n_trees:
        return None
    slots = np.repeat(np.arange(len(flat.slot_columns)), np.diff(flat.first_edges))
    n_below = -(flat.edge_keys + flat.first_test + (slots << flat.slot_shift))
    lanes = min(n_trees, most_lanes)
    return FullTrees(
        lanes=lanes,
        depth=depth,
        n_answers=n_answers,
        edge_keys=(flat.first_edges[slots] + n_below).astype(np.int32),
        tests=np.pad(np.hstack(levels), [(0, -n_trees % lanes), (0, 0)]).astype(np.uint16).ravel(),
        scores=flat.scores[words].ravel(),
        leaf_numbers=(words - flat.score_starts[:, None]).astype(np.uint8).ravel(),
    )
