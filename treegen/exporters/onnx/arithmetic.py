"""Expressions as float64 nodes, in a form that onnxruntime's optimiser leaves alone.

It drops an `Add` or `Sub` of a number that is 0 as a float32, and a `Mul` or `Div` by one that
is 1. It turns `1 / a * b` into `b / a`, and 1.16 drops a cast to float32 and back.
"""

import math
from collections.abc import Callable

import numpy as np

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.nodes import searching_tree
from treegen.exporters.onnx.operators import Opset, add_tree_operator
from treegen.ir.expressions import (
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    evaluate_expression,
    fold_expression,
)
from treegen.ir.floats import next_below, round_nearest
from treegen.lower.formulas import expanded

Term = str | float  # a tensor of [rows, 1], or the same number for all rows

_PLAIN = {"negate": "Neg", "abs": "Abs", "exp": "Exp", "log": "Log"}
_SPELLED = {*_PLAIN, "add", "subtract", "multiply", "divide", "float32"}
_SPELLED |= {"min", "max", "step", "interpolate"}


class Arithmetic:
    def __init__(self, graph: GraphBuilder, opset: Opset) -> None:
        self._graph, self._opset = graph, opset

    def term(self, expression: Expression, known: Callable[[int], Term]) -> Term:
        def of_step(step: Step, operands: list[Term]) -> Term:
            if isinstance(step, Read):
                return known(step.index)
            if isinstance(step, Number):
                return step.value
            numbers = [Number(each) for each in operands if not isinstance(each, str)]
            if len(numbers) == len(operands):  # or the runtime would fold it, and then drop it
                return float(evaluate_expression((*numbers, step), [np.zeros(1)])[0])
            if isinstance(step, Interpolate):
                return self._interpolated(self.tensor(operands[0]), step)
            return self._applied(step.operation, operands[0], operands[-1])

        return fold_expression(expanded(expression, _SPELLED, "ONNX"), of_step)

    def tensor(self, term: Term) -> str:
        return term if isinstance(term, str) else self._graph.constant("number", term, np.float64)

    def column(self, term: Term, like: str) -> str:
        """The term for each row of the matrix `like`, even if it is a number."""
        if isinstance(term, str):
            return term
        graph = self._graph
        rows = graph.node("Shape", like, end=1)
        shape = graph.node("Concat", rows, graph.constant("one", [1], np.int64), axis=0)
        return graph.node("Expand", self.tensor(term), shape)

    def rounded(self, tensor: str) -> str:
        """To float32 and back."""
        graph = self._graph
        negated = graph.node("Neg", graph.cast(tensor, np.float32))
        return graph.node("Neg", graph.cast(negated, np.float64))

    def missing_where(self, condition: str, otherwise: str) -> str:
        return self._node("Where", condition, math.nan, otherwise)

    def _node(self, operator: str, *terms: Term) -> str:
        return self._graph.node(operator, *map(self.tensor, terms))

    def _applied(self, operation: str, a: Term, b: Term) -> Term:
        node = self._node
        match operation:
            case "add":
                return node("Sum", a, b)
            case "subtract":
                return node("Sub", a, b) if isinstance(b, str) else node("Sum", a, -b)
            case "multiply":
                return scaled(self._graph, "Mul", *((a, b) if isinstance(a, str) else (b, a)))
            case "divide" if isinstance(b, str):
                return self.missing_where(node("Equal", b, 0.0), node("Div", a, b))
            case "divide":
                return scaled(self._graph, "Div", a, b) if b else math.nan
            case "float32":
                return self.rounded(self.tensor(a))
            case "step":
                return self._graph.cast(node("Greater", a, 0.0), np.float64)
            case "min" | "max":  # what Min and Max make of NaN depends on the version
                wins = node("Less" if operation == "min" else "Greater", a, b)
                return node("Where", node("Or", wins, node("IsNaN", a)), a, b)
        return node(_PLAIN[operation], a)

    def _interpolated(self, x: str, curve: Interpolate) -> Term:
        """A tree finds the segment. One lies before the points, one after, and NaN has its own."""
        if len(curve.xs) == 1:
            return curve.ys[0]
        graph, (xs, ys) = self._graph, np.array([curve.xs, curve.ys])
        tree = searching_tree([*next_below(xs, "float64"), math.inf])
        found = add_tree_operator(graph, "segment", x, [tree], 1, "float64", self._opset, np.int32)
        slope, left, start = (
            graph.node("Gather", graph.constant(role, values, np.float64), found)
            for role, values in (
                ("slopes", np.r_[0, np.diff(ys) / np.diff(xs), 0, 0]),
                ("xs", np.r_[xs[0], xs, 0]),
                ("ys", np.r_[ys[0], ys, math.nan]),
            )
        )
        line = self._node("Add", self._node("Mul", slope, self._node("Sub", x, left)), start)
        return self._node("Where", self._node("Equal", slope, 0.0), start, line)


def scaled(graph: GraphBuilder, operator: str, tensor: Term, factor: Term) -> str:
    """`Mul` or `Div`, of a tensor by a tensor or a number."""
    assert isinstance(tensor, str)
    if isinstance(factor, str):
        return graph.node(operator, tensor, factor)
    if factor == 1:
        return tensor
    if round_nearest(factor, "float32") != 1:
        return graph.node(operator, tensor, graph.constant("scale", factor, np.float64))
    negated = graph.node(operator, tensor, graph.constant("scale", -factor, np.float64))
    return graph.node("Neg", negated)
