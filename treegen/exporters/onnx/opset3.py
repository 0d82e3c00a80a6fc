"""Trees as a TreeEnsembleRegressor, the operator of ai.onnx.ml 3.

Equality tests are avoided: onnxruntime merges chains of them wrongly. Sets and compounds become
thresholds whose branches meet again. The runtime lets a node be shared only through true edges,
so in such a row of tests the false edge always leads to the next.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.jumps import FAILS, HOLDS, Jump, jumps_of
from treegen.exporters.onnx.weights import LeafWeights
from treegen.ir import Model
from treegen.ir.lowering import PlainTree, lower

_NODE = np.dtype(
    [
        ("mode", "S10"),
        ("column", np.int32),
        ("threshold", np.float64),
        ("missing", np.bool_),
        ("on_true", np.int32),
        ("on_false", np.int32),
    ]
)


class Opset3Trees:
    output_type = "float32"

    def __init__(self, graph: GraphBuilder, model: Model, columns: str) -> None:
        self._graph, self._model, self._columns = graph, model, columns
        lowered = lower(model)
        self._trees = lowered.trees
        self._jumps = [jumps_of(model, condition) for condition in lowered.derived]

    def can_add_scores(self) -> bool:
        return True

    def add(self, role: str, trees: Sequence[LeafWeights], n_targets: int) -> str:
        """An operator that adds up these trees' weights: [rows, n_targets]."""
        tables = [self._nodes_of(self._trees[each.tree]) for each in trees]
        nodes = np.concatenate(tables)
        entries = [self._entries_of(each) for each in trees]
        leaf_nodes, targets, weights = map(np.concatenate, zip(*entries, strict=True))
        numbers = np.arange(len(trees))
        thresholds: dict[str, Any] = {"nodes_values": nodes["threshold"]}
        if self._model.precision == "float64":
            thresholds = {"nodes_values_as_tensor": numpy_helper.from_array(nodes["threshold"])}
        return self._graph.node(
            "TreeEnsembleRegressor",
            self._columns,
            role=role,
            n_targets=n_targets,
            nodes_treeids=np.repeat(numbers, [len(table) for table in tables]),
            nodes_nodeids=np.concatenate([np.arange(len(table)) for table in tables]),
            nodes_modes=nodes["mode"],
            nodes_featureids=nodes["column"],
            nodes_missing_value_tracks_true=nodes["missing"],
            nodes_truenodeids=nodes["on_true"],
            nodes_falsenodeids=nodes["on_false"],
            target_treeids=np.repeat(numbers, [len(entry[0]) for entry in entries]),
            target_nodeids=leaf_nodes,
            target_ids=targets,
            target_weights=weights,
            **thresholds,
        )

    def _entries_of(self, tree: LeafWeights) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Node, target and weight. Zeros are left out, but every leaf keeps one entry."""
        kept = tree.weights != 0
        kept[:, 0] |= ~kept.any(axis=1)
        leaves, columns = np.nonzero(kept)
        leaf_nodes = np.flatnonzero(self._trees[tree.tree].source.is_leaf)
        return leaf_nodes[leaves], tree.first_target + columns, tree.weights[kept]

    def _nodes_of(self, tree: PlainTree) -> NDArray[Any]:
        """The tree's nodes under their own numbers, then the further tests of its conditions."""
        nodes = np.zeros(len(tree.column), _NODE)
        fields = (tree.column, tree.threshold, tree.missing_left, tree.left, tree.right)
        for field, values in zip(_NODE.names or (), (b"BRANCH_LEQ", *fields), strict=True):
            nodes[field] = values
        nodes[tree.source.is_leaf] = (b"LEAF", 0, 0.0, False, 0, 0)
        n_features = len(self._model.features)
        further: list[tuple[Any, ...]] = []
        for node in np.flatnonzero(tree.column >= n_features):
            exits = {HOLDS: tree.right[node], FAILS: tree.left[node]}
            jumps = self._jumps[tree.column[node] - n_features]
            start = len(nodes) + len(further) - 1  # the first test takes the node's own place
            nodes[node], *rest = (_node_of(jump, start + n, exits) for n, jump in enumerate(jumps))
            further += rest
        return np.concatenate([nodes, np.array(further, _NODE)])


def _node_of(jump: Jump, place: int, exits: dict[int, int]) -> tuple[Any, ...]:
    left, right = (exits.get(way, place + way) for way in (jump.left, jump.right))
    if jump.left == 1:
        return b"BRANCH_GT", jump.column, jump.threshold, not jump.missing_left, right, left
    return b"BRANCH_LEQ", jump.column, jump.threshold, jump.missing_left, left, right
