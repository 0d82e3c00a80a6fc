"""The tables of the walk, which takes any tree. templates/fast/walk.hpp.j2 explains them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.exporters.cpp.fast.graph import NO_SET, Graph
from treegen.exporters.cpp.fast.keys import Keys
from treegen.ir import Tree
from treegen.ir.tree import LEAF

LANES = 10  # rows in step; with their pointers they fill the registers of x86-64
TREE_LANES = 20  # trees in step; one row waits longer for memory, so more pay
_SET_PADDING = bytes(16)  # the sweep reads this many bytes of any set
_USUAL_SHARE = 0.85  # of rows; one of the lanes most likely goes deeper than that


@dataclass(frozen=True)
class Walk:
    nodes: NDArray[np.uint64]
    words: NDArray[np.uint64]  # the same by vertex
    column_bits: int
    test_bits: int
    bits: bytes  # empty if the model has no set
    test: NDArray[np.int64]  # by vertex


def build_walk(graph: Graph, keys: Keys) -> Walk:
    vertices = graph.vertices
    is_leaf = vertices.feature == LEAF
    splits = np.flatnonzero(~is_leaf)
    # The slots: the roots, enough more of the last to fill the lanes, then each split's children.
    roots = np.pad(graph.starts[:-1], (0, TREE_LANES - 1), mode="edge")
    children = np.column_stack([vertices.left[splits], vertices.right[splits]])
    in_slot = np.concatenate([roots, children.ravel()])
    next_slot = np.empty(len(vertices), np.int64)
    next_slot[in_slot] = np.arange(len(in_slot))  # a leaf leads to itself
    next_slot[splits] = len(roots) + 2 * np.arange(len(splits))

    test, test_bits, bits = _tests(graph, keys)
    test[is_leaf] = np.concatenate([np.arange(len(tree.leaves)) for tree in graph.trees])
    column_bits = (keys.n_columns - 1).bit_length()
    side_bits = int(keys.missing_bit > 0)
    slot_bits = len(in_slot).bit_length()
    if slot_bits + test_bits + side_bits + column_bits > 64:
        raise TreegenError("the model is too large for the fast style; use --style nodes")
    # A whole byte or two take one instruction less to read.
    whole_bytes = 8 if column_bits <= 8 else max(column_bits, 16)
    if slot_bits + test_bits + side_bits + whole_bytes <= 64:
        column_bits = whole_bytes
    slot, test_field, column = (part.astype(np.uint64) for part in (next_slot, test, keys.column))
    side = (vertices.missing_left & bool(side_bits)).astype(np.uint64)
    words = (slot << np.uint64(test_bits) | test_field) << np.uint64(side_bits) | side
    words = words << np.uint64(column_bits) | column
    return Walk(words[in_slot], words, column_bits, test_bits, bits, test)


def _tests(graph: Graph, keys: Keys) -> tuple[NDArray[np.int64], int, bytes]:
    """Each split's test; the width of that field; and the bits that it points into, if any."""
    span = max(keys.largest + 1, *(len(tree.leaves) for tree in graph.trees))
    if not graph.sets:
        width = (span - 1).bit_length()
        return (1 << width) - 1 - keys.limit, width, b""
    zeros, ones = bytes(span // 8 + 1), b"\xff" * (keys.largest // 8 + 1)
    set_starts = 8 * np.cumsum([len(zeros) + len(ones), *map(len, graph.sets)])
    sets = graph.vertices.set_number
    test = np.where(sets == NO_SET, 8 * len(zeros) - 1 - keys.limit, set_starts[sets])
    bits = b"".join([zeros, ones, *graph.sets, _SET_PADDING])
    return test, int(set_starts[-1]).bit_length(), bits


def usual_steps(tree: Tree) -> int:
    """The depth by which most rows are at a leaf. Without weights, each split halves the rows."""
    depths, weights = tree.node_depth[tree.is_leaf], tree.leaves.weights
    if not weights.max() > 0:  # NaN where none is stated
        weights = np.exp2(-depths.clip(max=64))
    arrived = np.bincount(depths, weights / weights.max()).cumsum()
    return max(1, int(np.searchsorted(arrived, _USUAL_SHARE * arrived[-1])))
