"""Trees as tables of threshold tests, which the operators of both generations can hold.

No equality or membership test is used. onnxruntime merges chains of those wrongly, and some
versions copy a subtree for each member of a set.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.onnx.jumps import Jump
from treegen.ir.floats import Floats
from treegen.ir.tree import LEAF
from treegen.lower.jumps import FAILS, HOLDS
from treegen.lower.thresholds import PlainTree

Nodes = NDArray[Any]

_NODE = np.dtype(
    [
        ("column", np.int32),  # LEAF at a leaf
        ("threshold", np.float64),
        ("above", np.bool_),  # the test is `column > threshold`, not `<=`
        ("missing", np.bool_),  # the answer for NaN
        ("on_true", np.int32),
        ("on_false", np.int32),
    ]
)
_A_LEAF = (LEAF, 0.0, False, False, 0, 0)
ONE_LEAF = np.array([_A_LEAF], _NODE)


class WeightedTree(NamedTuple):
    nodes: Nodes  # the root first
    weights: Floats  # [leaves, width], in the order of the nodes
    first_target: int  # the operator's output column that the first weight adds to


def plain_nodes(tree: PlainTree) -> Nodes:
    nodes = np.zeros(len(tree.column), _NODE)
    nodes["column"], nodes["threshold"] = tree.column, tree.threshold
    nodes["missing"], nodes["on_true"], nodes["on_false"] = tree.missing_left, tree.left, tree.right
    nodes[tree.source.is_leaf] = _A_LEAF
    return nodes


def with_jumps(nodes: Nodes, jumps_at: Mapping[int, Sequence[Jump]]) -> Nodes:
    """Put each condition's own tests in place of the split on its 0/1 column.

    Their branches meet again. onnxruntime lets a node be shared only through true edges, so each
    test is turned to make its false edge lead to the next.
    """
    nodes = nodes.copy()
    further: list[tuple[Any, ...]] = []
    for node, jumps in jumps_at.items():
        exits = {HOLDS: nodes["on_false"][node], FAILS: nodes["on_true"][node]}
        tests = []
        # The first test takes the node's own place, and the others go after the tree.
        for place, jump in enumerate(jumps, start=len(nodes) + len(further) - 1):
            ways = [exits.get(way, place + way) for way in (jump.left, jump.right)]
            above = jump.left == 1
            answer = jump.missing_left != above
            tests.append((jump.column, jump.threshold, above, answer, *ways[:: -1 if above else 1]))
        nodes[node] = tests[0]
        further += tests[1:]
    return np.concatenate([nodes, np.array(further, _NODE)])


def answering_tree(jumps: Sequence[Jump], target: int) -> WeightedTree:
    """A tree that gives 1 where the tests end in HOLDS, and else 0. No two may jump to one test."""
    tests = []
    answers: list[list[float]] = []
    for place, jump in enumerate(jumps):
        children = []
        for way in (jump.left, jump.right):
            if way in (HOLDS, FAILS):
                children.append(len(jumps) + len(answers))
                answers.append([float(way == HOLDS)])
            else:
                children.append(place + way)
        tests.append((jump.column, jump.threshold, False, jump.missing_left, *children))
    nodes = np.array(tests + [_A_LEAF] * len(answers), _NODE)
    return WeightedTree(nodes, np.array(answers), target)


def searching_tree(thresholds: Sequence[float]) -> WeightedTree:
    """A tree that counts the ascending thresholds which column 0 is above. NaN is above all."""
    nodes: list[tuple[Any, ...]] = []
    waiting = [(0, len(thresholds))]
    while waiting:
        low, high = waiting.pop()
        if low == high:
            nodes.append(_A_LEAF)
            continue
        middle, left = (low + high) // 2, len(nodes) + 1
        nodes.append((0, thresholds[middle], False, False, left, left + 2 * (middle - low) + 1))
        waiting += (middle + 1, high), (low, middle)
    return WeightedTree(np.array(nodes, _NODE), np.arange(len(thresholds) + 1.0)[:, None], 0)
