"""What the columns that a tree operator reads stand for, traced back to the graph's inputs."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from treegen import limits
from treegen.errors import TreegenError
from treegen.importers.onnx.graph import TREE_OPERATORS, Graph, Node, cast_type
from treegen.importers.onnx.merging import (
    Subset,
    Term,
    answers_for,
    as_condition,
    merged_splits,
    negated,
    number_test,
)
from treegen.importers.onnx.operators import (
    EQ,
    LEAF,
    MEMBER,
    RawTree,
    count_targets,
    is_plain_sum,
    trees_of,
)
from treegen.ir import Condition, Feature, Label
from treegen.ir.conditions import steps_of
from treegen.ir.floats import Floats, Precision, round_nearest
from treegen.limits import check_limit

_PRECISIONS: dict[int | None, Precision] = {
    TensorProto.FLOAT: "float32",
    TensorProto.DOUBLE: "float64",
}
_NUMBERS = {**_PRECISIONS, TensorProto.INT32: "float32", TensorProto.INT64: "float32"}
# Columns listed, categories tested and tests repeated: each can grow far beyond the file's size.
_MAX_STEPS = 20_000_000
_CATEGORIES_A_STEP = 50
_ANY_TEXT = (
    "any"  # a text feature needs a category, and one that no test reads is written with none
)


class Number(NamedTuple):
    feature: int
    rounded: bool = False  # it has been cast to float32


class Codes(NamedTuple):
    feature: int
    values: Floats  # for each category, then for an unseen one, then for a missing one


class Answer(NamedTuple):
    """1 where the condition holds, else 0."""

    condition: Condition


Column = Number | Codes | Answer


class Matrix(NamedTuple):
    columns: list[Column]
    precision: Precision


class Columns:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._matrices: dict[str, Matrix] = {}
        self._spans: dict[str, range] = {}  # by input: its features
        self._categories: dict[int, tuple[Label, ...] | None] = {}
        self._precisions: set[Precision] = set()
        self._has_one_operator = sum(node.operator in TREE_OPERATORS for node in graph.nodes) == 1
        self._steps = 0
        count = 0
        for name, declared in graph.inputs.items():
            width = declared.shape.dim[1].dim_value if len(declared.shape.dim) == 2 else 0
            if width < 1:
                raise TreegenError(f"the input {name!r} is not rows of a stated number of columns")
            self._spans[name] = range(count, count := count + width)
            check_limit(count, limits.MAX_FEATURES, "the number of features")

    def features(self) -> tuple[Feature, ...]:
        """Call it last: categories are found while the trees are read."""
        spans = self._spans
        names = [
            name if len(span) == 1 else f"{name}_{n}"
            for name, span in spans.items()
            for n in range(len(span))
        ]
        if len(spans) == 1 and not any(
            node.operator == "LabelEncoder" for node in self._graph.nodes
        ):
            count = len(names)
            names = self._graph.names("feature_names", count) or [f"x{n}" for n in range(count)]
        return tuple(Feature(name, self._categories.get(n)) for n, name in enumerate(names))

    def precision(self) -> Precision:
        if len(self._precisions) != 1:
            raise TreegenError("the graph's trees compare in different precisions")
        return next(iter(self._precisions))

    def read_by(self, operator: Node, trees: list[RawTree]) -> Matrix:
        waiting = [operator.inputs[0]]
        while waiting:
            node = self._graph.producer(waiting[-1], "Cast", "Concat", *TREE_OPERATORS)
            if unknown := [
                each for each in (node.inputs if node else ()) if each not in self._matrices
            ]:
                waiting += unknown
            elif (tensor := waiting.pop()) not in self._matrices:
                self._matrices[tensor] = self._matrix_of(tensor, node)
                self._spend(len(self._matrices[tensor].columns))
        matrix = self._checked(operator, trees)
        self._spend(len(matrix.columns))
        return self._with_categories(matrix, trees) if self._has_one_operator else matrix

    def test_of(self, matrix: Matrix, tree: RawTree, node: int) -> Term:
        column = matrix.columns[tree.column[node]]
        if isinstance(column, Number):
            return number_test(tree, node, column.feature, matrix.precision)
        if isinstance(column, Codes):
            self._spend(len(column.values) // _CATEGORIES_A_STEP)
            return Subset(column.feature, answers_for(tree, node, column.values))
        for_zero, for_one = answers_for(tree, node, np.array([0.0, 1.0]))
        if for_zero == for_one:
            raise TreegenError("a split on a computed condition always takes the same branch")
        self._spend(len(steps_of(column.condition)))
        return column.condition if for_one else negated(column.condition)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        check_limit(self._steps, _MAX_STEPS, "the steps to expand the graph's columns")

    def _checked(self, operator: Node, trees: list[RawTree]) -> Matrix:
        matrix = self._matrices[operator.inputs[0]]
        self._precisions.add(matrix.precision)
        read = np.unique(np.concatenate([tree.column[tree.mode != LEAF] for tree in trees]))
        if len(read) and not 0 <= read[0] <= read[-1] < len(matrix.columns):
            raise TreegenError(f"{operator}: a split reads a column that is out of range")
        return matrix

    def _matrix_of(self, tensor: str, node: Node | None) -> Matrix:
        if node is None:
            return self._source_of(tensor)
        parts = [self._matrices[each] for each in node.inputs]
        if node.operator == "Concat" and str(node.attributes.get("axis")) in ("1", "-1"):
            self._spend(sum(len(part.columns) for part in parts))
            if len({part.precision for part in parts}) == 1:
                return Matrix([each for part in parts for each in part.columns], parts[0].precision)
        elif node.operator == "Cast" and cast_type(node) == TensorProto.FLOAT:
            return Matrix([_rounded(each) for each in parts[0].columns], "float32")
        elif node.operator == "Cast" and cast_type(node) == TensorProto.DOUBLE:
            if not any(isinstance(each, Number) and each.rounded for each in parts[0].columns):
                return Matrix(parts[0].columns, "float64")
        elif node.operator in ("TreeEnsemble", "TreeEnsembleRegressor") and is_plain_sum(node):
            return self._answers_of(node)
        raise self._graph.refusal(tensor)

    def _source_of(self, tensor: str) -> Matrix:
        graph = self._graph
        if tensor in graph.inputs and graph.inputs[tensor].elem_type in _NUMBERS:
            precision = _PRECISIONS.get(graph.inputs[tensor].elem_type, "float32")
            return Matrix([Number(n) for n in self._spans[tensor]], precision)
        if (
            encoder := graph.producer(tensor, "LabelEncoder")
        ) and "keys_strings" in encoder.attributes:
            code_of = _mapping_of(encoder, "keys_strings", "O")
            default = _default_of(encoder)
            missing = code_of.pop("", default)
            code_of = code_of or {_ANY_TEXT: default}
            return self._encoded(encoder.inputs[0], code_of, [default, missing])
        # An integer category travels in a float, so that it can be NaN.
        whole = ("Cast", {"to": TensorProto.INT64}, "input")
        for element in _PRECISIONS:
            is_whole = ("Equal", ("Cast", {"to": element}, whole), "input")
            other = ("Where", ("IsNaN", "input"), "missing", "unseen")
            found = graph.match(tensor, ("Where", is_whole, "codes", other))
            encoder = graph.producer(found["codes"], "LabelEncoder") if found else None
            if (
                found
                and encoder
                and graph.match(encoder.inputs[0], whole) == {"input": found["input"]}
            ):
                code_of = _mapping_of(encoder, "keys_int64s", "i")
                if encoder.name.startswith("boolean") and code_of.keys() <= {0, 1}:
                    code_of = {bool(key): code for key, code in code_of.items()}
                rest = [graph.number(found["unseen"]), graph.number(found["missing"])]
                if rest[0] == _default_of(encoder):
                    return self._encoded(found["input"], code_of, rest)
        raise graph.refusal(tensor)

    def _encoded(self, source: str, code_of: dict[Label, float], rest: list[float]) -> Matrix:
        if len(self._spans.get(source, ())) != 1 or self._spans[source][0] in self._categories:
            raise self._graph.refusal(source)
        feature = self._spans[source][0]
        self._categories[feature] = tuple(code_of)
        return Matrix([Codes(feature, np.array([*code_of.values(), *rest]))], "float32")

    def _answers_of(self, operator: Node) -> Matrix:
        """The columns of an operator whose trees each answer one condition with 0 or 1."""
        trees = trees_of(operator)
        matrix = self._checked(operator, trees)
        targets = [set(tree.target.tolist()) for tree in trees]
        if targets != [{n} for n in range(count_targets(operator))]:
            raise self._graph.refusal(operator.outputs[0])
        answers: list[Column] = [
            Answer(self._condition_of(matrix, tree, target)) for target, tree in enumerate(trees)
        ]
        return Matrix(
            answers, matrix.precision if operator.operator == "TreeEnsemble" else "float32"
        )

    def _condition_of(self, matrix: Matrix, tree: RawTree, target: int) -> Condition:
        """With all its 0 leaves as one node and all its 1 leaves as another, it merges into one."""
        weights, count = tree.weights(range(target, target + 1))[:, 0], len(tree.mode)
        is_leaf = tree.mode == LEAF
        place = np.where(is_leaf, count + (weights == 1), np.arange(count))
        pairs = zip(place[tree.on_true].tolist(), place[tree.on_false].tolist(), strict=True)
        children = [None if leaf else pair for leaf, pair in zip(is_leaf, pairs, strict=True)]
        splits = merged_splits([*children, None, None], lambda n: self.test_of(matrix, tree, n))
        is_answer = len(splits) == 1 and splits[0].on_true != splits[0].on_false
        if not is_answer or not np.isin(weights[is_leaf], (0, 1)).all():
            raise TreegenError(
                "trees that feed other trees must each answer one `and`, `or` or set"
            )
        return as_condition(splits[0].term_towards(count + 1))

    def _with_categories(self, matrix: Matrix, trees: list[RawTree]) -> Matrix:
        """A number that is only ever compared with whole numbers for equality is a category."""
        compared: dict[int, list[float]] = {}
        ordered: set[int] = set()
        for tree in trees:
            asks_equal = np.isin(tree.mode, (EQ, MEMBER))
            ordered.update(tree.column[~asks_equal & (tree.mode != LEAF)].tolist())
            for node in np.flatnonzero(asks_equal).tolist():
                values = tree.members.get(node, [tree.threshold[node]])
                compared.setdefault(int(tree.column[node]), []).extend(values)
        columns = list(matrix.columns)
        if len({each.feature for each in columns if isinstance(each, Number)}) == len(columns):
            for place in compared.keys() - ordered:
                codes, column = np.unique(compared[place]), columns[place]
                is_code = (np.abs(codes) < 2**24) & (codes == codes.round())
                if isinstance(column, Number) and len(codes) and is_code.all():
                    self._categories[column.feature] = tuple(codes.astype(int).tolist())
                    columns[place] = Codes(column.feature, np.append(codes, [0.5, np.nan]))
        return Matrix(columns, matrix.precision)


def _rounded(column: Column) -> Column:
    if isinstance(column, Codes):
        return Codes(column.feature, round_nearest(column.values, "float32"))
    return Number(column.feature, rounded=True) if isinstance(column, Number) else column


def _mapping_of(encoder: Node, keys: str, kind: str) -> dict[Label, float]:
    listed = encoder.array(keys, kind).tolist()
    code_of = dict(zip(listed, encoder.array("values_floats", "f", len(listed)), strict=True))
    if len(code_of) != len(listed) or not listed:
        raise TreegenError(f"{encoder} must list each category once")
    return code_of


def _default_of(encoder: Node) -> float:
    default = encoder.attributes.get("default_float", 0.0)
    if not isinstance(default, float) or "default_tensor" in encoder.attributes:
        raise TreegenError(f"{encoder}: its default is not supported")
    return default
