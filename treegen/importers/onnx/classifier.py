"""TreeEnsembleClassifier, which skl2onnx and onnxmltools write.

With two classes and one score its meaning differs between versions of onnxruntime, so the
installed one is asked, on a small copy of the operator.
"""

import itertools
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from treegen.errors import TreegenError
from treegen.importers.imported import Head, classification
from treegen.importers.onnx.graph import Node
from treegen.importers.onnx.operators import class_labels
from treegen.importers.onnx.self_check import run_graph
from treegen.importers.onnx.sums import Sums, Total, base_values
from treegen.ir import Tree
from treegen.ir.floats import Floats
from treegen.ir.output import Link, LinkName

_LINKS: dict[str, LinkName] = {"NONE": "identity", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}
_TRIAL_BASES = (0.125, 0.375)


def read_classifier(operator: Node, sums: Sums) -> tuple[Total, Head]:
    labels = class_labels(operator)
    transform = str(operator.attributes.get("post_transform", "NONE"))
    if transform not in _LINKS:
        raise TreegenError(f"{operator}: post_transform {transform!r} is not supported")
    if len(labels) != 2 or len(np.unique(operator.array("class_ids", "i"))) != 1:
        trees = sums.of_operator(operator, len(labels))
        head = classification(labels, len(labels), _LINKS[transform])
        return Total(trees, base_values(operator, len(labels))), head
    trees = sums.of_operator(operator, 1)
    link, cutoff, base = _binary_rule(operator, transform)
    if link == "identity" and not base:
        cutoff = _cutoff_for_votes(trees, cutoff)
    return Total(trees, np.array([base])), classification(labels, 1, link).with_cutoff(cutoff)


def _binary_rule(operator: Node, transform: str) -> tuple[LinkName, float, float]:
    """The link, the cutoff and the base by which the installed runtime goes."""
    bases = operator.array("base_values", "f").tolist()
    signed = bool((operator.array("class_weights", "f") < 0).any())
    scores = np.arange(-8 if signed else 0, 9) / 8
    labels, probabilities = _try_out(operator, transform, scores, len(bases))
    links: tuple[LinkName, ...] = ("identity", "sigmoid")
    shifts = [*zip(_TRIAL_BASES, bases, strict=False), (0.0, 0.0)]
    for link, cutoff, (trial_base, base) in itertools.product(links, (0.0, 0.5), shifts):
        raw = scores + trial_base
        second = Link(link).values_of(raw)
        if np.array_equal(labels, class_labels(operator)[(raw > cutoff).astype(int)]) and (
            np.allclose(probabilities, np.column_stack([1 - second, second]), atol=1e-5)
        ):
            return link, cutoff, base
    raise TreegenError(
        f"{operator}: for these two classes the installed onnxruntime gives labels or scores "
        "that treegen cannot express"
    )


def _try_out(operator: Node, transform: str, scores: Floats, n_bases: int) -> list[Any]:
    """The operator's answers if its trees added up to each of these scores."""
    count = len(scores)
    ids = np.arange(2 * count - 1)  # a chain: the splits, then the leaves
    is_split = ids < count - 1
    labels = class_labels(operator)
    is_text = labels.dtype == object
    attributes: dict[str, Any] = {
        "classlabels_strings" if is_text else "classlabels_int64s": labels.tolist(),
        "post_transform": transform,
        "base_values": list(_TRIAL_BASES[:n_bases]) or None,
        "nodes_treeids": [0] * len(ids),
        "nodes_nodeids": ids.tolist(),
        "nodes_featureids": [0] * len(ids),
        "nodes_modes": np.where(is_split, "BRANCH_LEQ", "LEAF").tolist(),
        "nodes_values": ids.astype(float).tolist(),
        "nodes_truenodeids": np.where(is_split, ids + count - 1, 0).tolist(),
        "nodes_falsenodeids": [*range(1, count - 1), len(ids) - 1, *[0] * count],
        "class_treeids": [0] * count,
        "class_nodeids": ids[~is_split].tolist(),
        "class_ids": [int(operator.array("class_ids", "i")[0])] * count,
        "class_weights": scores.tolist(),
    }
    node = helper.make_node(operator.operator, ["X"], ["y", "p"], domain="ai.onnx.ml", **attributes)
    graph = helper.make_graph(
        [node],
        "trial",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, None)],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
    )
    opsets = [helper.make_opsetid("", 15), helper.make_opsetid("ai.onnx.ml", 1)]
    proto = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    return run_graph(proto, {"X": np.arange(count, dtype=np.float32)[:, None]})


def _cutoff_for_votes(trees: list[Tree], cutoff: float) -> float:
    """Settle a forest's tied vote as the runtime does.

    Each vote is 1/n rounded to float32. Half of them add up to a little more or less than one
    half, and not always on the same side in float64 as in float32.
    """
    vote = max(float(tree.leaves.scores.max()) for tree in trees)
    if len(trees) % 2 or not np.isclose(vote * len(trees), 2 * cutoff, rtol=1e-6, atol=0):
        return cutoff
    half = np.full(len(trees) // 2, vote)
    tie = float(half.sum())
    if np.cumsum(half.astype(np.float32))[-1] > cutoff:
        return min(cutoff, float(np.nextafter(tie, -np.inf)))
    return max(cutoff, tie)
