"""The tree operators of both generations."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy import concatenate
from numpy.typing import DTypeLike
from onnx.numpy_helper import from_array

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.jumps import Jump
from treegen.exporters.onnx.nodes import WeightedTree, answering_tree
from treegen.ir.floats import Precision
from treegen.ir.tree import LEAF
from treegen.lower.jumps import HOLDS

Opset = Literal[3, 5]

_OPSET_3_MODES = np.array([b"BRANCH_LEQ", b"BRANCH_GT", b"LEAF"])
_OPSET_5_LEQ = 0
# A tree of one leaf, written as opset 5 specifies, takes another tree's weight in onnxruntime.
_DUMMY_SPLIT = answering_tree([Jump(0, np.inf, True, HOLDS, HOLDS)], 0).nodes
# onnxruntime 1.23 takes a root for a leaf if its children, a leaf and a split, have the same index.
# With two unused leaves in front, the leaf's index is always the higher.
_UNUSED_LEAVES = 2


def add_tree_operator(
    graph: GraphBuilder,
    role: str,
    columns: str,
    trees: Sequence[WeightedTree],
    n_targets: int,
    precision: Precision,
    opset: Opset,
    dtype: DTypeLike,
) -> str:
    """The sums of the trees' weights, as `dtype`: [rows, n_targets]."""
    if opset == 3:
        operator, result_type = "TreeEnsembleRegressor", "float32"
        attributes = opset_3_attributes(trees, precision)
    else:
        operator, result_type = "TreeEnsemble", precision
        attributes = opset_5_attributes(trees, precision)
    sums = graph.node(operator, columns, role=role, n_targets=n_targets, **attributes)
    return graph.convert(sums, result_type, dtype)


def opset_3_attributes(trees: Sequence[WeightedTree], precision: Precision) -> dict[str, Any]:
    """For TreeEnsembleRegressor."""
    nodes = concatenate([tree.nodes for tree in trees])
    leaf_nodes, targets, weights = [], [], []
    for tree in trees:
        kept = tree.weights != 0
        kept[:, 0] |= ~kept.any(axis=1)  # every leaf keeps one entry
        leaves, columns = np.nonzero(kept)
        leaf_nodes.append(np.flatnonzero(tree.nodes["column"] == LEAF)[leaves])
        targets.append(tree.first_target + columns)
        weights.append(tree.weights[kept])
    thresholds: dict[str, Any] = {"nodes_values": nodes["threshold"]}
    if precision == "float64":
        thresholds = {"nodes_values_as_tensor": from_array(nodes["threshold"])}
    numbers = np.arange(len(trees))
    return {
        "nodes_treeids": np.repeat(numbers, [len(tree.nodes) for tree in trees]),
        "nodes_nodeids": concatenate([np.arange(len(tree.nodes)) for tree in trees]),
        "nodes_modes": _OPSET_3_MODES[np.where(nodes["column"] == LEAF, -1, nodes["above"])],
        "nodes_featureids": nodes["column"].clip(min=0),
        **thresholds,
        "nodes_missing_value_tracks_true": nodes["missing"],
        "nodes_truenodeids": nodes["on_true"],
        "nodes_falsenodeids": nodes["on_false"],
        "target_treeids": np.repeat(numbers, [len(each) for each in weights]),
        "target_nodeids": concatenate(leaf_nodes),
        "target_ids": concatenate(targets),
        "target_weights": concatenate(weights),
    }


def opset_5_attributes(trees: Sequence[WeightedTree], precision: Precision) -> dict[str, Any]:
    """For TreeEnsemble, which numbers splits and leaves apart and has one weight a leaf."""
    trees = [
        tree
        if len(tree.nodes) > 1
        else tree._replace(nodes=_DUMMY_SPLIT, weights=tree.weights[[0, 0]])
        for tree in trees
    ]
    nodes = concatenate([tree.nodes for tree in trees])
    sizes = np.array([len(tree.nodes) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    is_leaf = nodes["column"] == LEAF
    index = np.where(is_leaf, _UNUSED_LEAVES + np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
    splits, root_of_split = nodes[~is_leaf], np.repeat(roots, sizes)[~is_leaf]
    on_true, on_false = splits["on_true"] + root_of_split, splits["on_false"] + root_of_split
    unused = np.zeros(_UNUSED_LEAVES, np.int64)
    targets = [np.full(len(tree.weights), tree.first_target) for tree in trees]
    weights = [tree.weights[:, 0] for tree in trees]
    return {
        "tree_roots": index[roots],
        "nodes_modes": from_array(np.full(len(splits), _OPSET_5_LEQ, np.uint8)),
        "nodes_featureids": splits["column"],
        "nodes_splits": from_array(splits["threshold"].astype(precision)),
        "nodes_missing_value_tracks_true": splits["missing"],
        "nodes_truenodeids": index[on_true],
        "nodes_trueleafs": is_leaf[on_true],
        "nodes_falsenodeids": index[on_false],
        "nodes_falseleafs": is_leaf[on_false],
        "leaf_targetids": concatenate([unused, *targets]),
        "leaf_weights": from_array(concatenate([unused, *weights]).astype(precision)),
    }
