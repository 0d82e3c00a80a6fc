"""From raw scores to outputs and labels, in float64.

The tree operators' own `post_transform` is of no use: onnxruntime ignores some settings and swaps
others. Its Sigmoid returns 0 too early, so that is spelt out too.
"""

import numpy as np

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.ir import Model
from treegen.ir.floats import round_nearest
from treegen.ir.output import link_of


def add_outputs(graph: GraphBuilder, model: Model, raw: str) -> str:
    """Class probabilities, or a regression's values: [rows, outputs]."""
    link = link_of(model.output)
    linked = _add_link(graph, model, _scaled(graph, raw, link.scale))
    if link.cutoff is None:
        return linked
    return graph.side_by_side([graph.node("Sub", _one(graph), linked), linked])


def add_labels(graph: GraphBuilder, model: Model, raw: str) -> str:
    link = link_of(model.output)
    if link.cutoff is None:
        positions = graph.node("ArgMax", raw, axis=1, keepdims=0)
    else:
        above = graph.node("Greater", raw, graph.constant("cutoff", link.cutoff, np.float64))
        axis = graph.constant("axis", [1], np.int64)
        positions = graph.node("Squeeze", graph.cast(above, np.int64), axis)
    classes = graph.constant("classes", model.class_array, model.class_array.dtype)
    return graph.node("Gather", classes, positions)


def _scaled(graph: GraphBuilder, raw: str, scale: float) -> str:
    if scale == 1:
        return raw
    if round_nearest(scale, "float32") != 1:
        return graph.node("Mul", raw, graph.constant("scale", scale, np.float64))
    # onnxruntime drops a multiplication by anything that is 1 as a float32.
    return graph.node("Neg", graph.node("Mul", raw, graph.constant("scale", -scale, np.float64)))


def _add_link(graph: GraphBuilder, model: Model, scores: str) -> str:
    node = graph.node
    match link_of(model.output).name:
        case "identity":
            return scores
        case "sigmoid":
            return node("Div", _one(graph), _one_plus_exp_of_minus(graph, scores))
        case "softmax":
            return node("Softmax", scores, axis=1)
        case "exp":
            return node("Exp", scores)
        case "softplus":
            excess = node("Log", _one_plus_exp_of_minus(graph, node("Abs", scores)))
            return node("Add", node("Max", scores, _zero(graph)), excess)
        case "signed_square":
            return node("Mul", scores, node("Abs", scores))
        case "step":
            return graph.cast(node("Greater", scores, _zero(graph)), np.float64)


def _one_plus_exp_of_minus(graph: GraphBuilder, scores: str) -> str:
    return graph.node("Add", _one(graph), graph.node("Exp", graph.node("Neg", scores)))


def _one(graph: GraphBuilder) -> str:
    return graph.constant("one", 1, np.float64)


def _zero(graph: GraphBuilder) -> str:
    return graph.constant("zero", 0, np.float64)
