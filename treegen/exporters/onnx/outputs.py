"""From raw scores to outputs and labels, in float64 and in few nodes, as each costs a call.

The tree operators' own `post_transform` is of no use: onnxruntime ignores some settings and swaps
others. Its Sigmoid returns 0 too early, so that is spelt out too.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from treegen.exporters.onnx.arithmetic import Arithmetic, Term, scaled
from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.operators import Opset
from treegen.ir import Formula, Link, Model
from treegen.ir.expressions import Expression
from treegen.ir.output import LinkName
from treegen.lower.formulas import steps_behind


def add_outputs(graph: GraphBuilder, model: Model, raw: str, opset: Opset) -> tuple[str, str]:
    """The probabilities or values, [rows, outputs]; and a classifier's labels, [rows]."""
    if isinstance(model.output, Formula):
        return _of_formula(graph, model, model.output, raw, Arithmetic(graph, opset))
    return _of_link(graph, model, model.output, raw)


def _of_link(graph: GraphBuilder, model: Model, link: Link, raw: str) -> tuple[str, str]:
    @cache
    def after(first: float, column: str) -> str:
        if first == 0:  # quicker than Pad, and raw scores are finite
            return graph.node("Mul", column, graph.constant("second", [0, 1], np.float64))
        pads = graph.constant("pads", [0, 1, 0, 0], np.int64)
        return graph.node("Pad", column, pads, graph.constant("first", first, np.float64))

    scores = scaled(graph, "Mul", raw, link.scale)
    if link.cutoff is None:
        outputs = _add_link(graph, link.name, scores)
        return outputs, _add_labels(graph, model, raw) if model.classes else ""
    if link.name == "sigmoid":
        outputs = graph.node("Softmax", after(0.0, scores), axis=1)
    else:
        second = _add_link(graph, link.name, scores)
        outputs = graph.side_by_side([graph.node("Sub", _one(graph), second), second])
    return outputs, _add_labels(graph, model, after(link.cutoff, raw))


def _of_formula(
    graph: GraphBuilder, model: Model, formula: Formula, raw: str, arithmetic: Arithmetic
) -> tuple[str, str]:
    steps: dict[int, Term] = {}

    @cache
    def known(index: int) -> Term:
        if index < model.n_scores:
            return raw if model.n_scores == 1 else graph.column(raw, index)
        return steps[index - model.n_scores]

    def matrix(expressions: Sequence[Expression]) -> str:
        terms = (arithmetic.term(each, known) for each in expressions)
        return graph.side_by_side([arithmetic.column(each, raw) for each in terms])

    for number in steps_behind(formula, (*formula.values, *formula.ranks), model.n_scores):
        steps[number] = arithmetic.term(formula.steps[number][1], known)
    outputs = matrix(formula.values)
    if model.classes is None:
        return outputs, ""
    # NaN counts as the largest, which ArgMax does not promise. So marks for it stand first.
    ranks = matrix(formula.ranks) if formula.ranks else outputs
    marks = map(arithmetic.tensor, (math.inf, -math.inf))
    marked = graph.side_by_side([graph.node("Where", graph.node("IsNaN", ranks), *marks), ranks])
    return outputs, _add_labels(graph, model, marked, repeats=2)


def _add_labels(graph: GraphBuilder, model: Model, ranks: str, repeats: int = 1) -> str:
    positions = graph.node("ArgMax", ranks, axis=1, keepdims=0)
    classes = np.tile(model.class_array, repeats)
    if classes.dtype == np.int64 and np.array_equal(classes, np.arange(len(classes))):
        return positions
    return graph.node("Gather", graph.constant("classes", classes, classes.dtype), positions)


def _add_link(graph: GraphBuilder, name: LinkName, scores: str) -> str:
    node = graph.node
    match name:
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
