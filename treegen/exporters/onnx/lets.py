"""A model's lets, as further columns of the matrix that the trees read.

A table's keys are the digits of one number, which a LabelEncoder turns into the entry's position.
"""

import numpy as np

from treegen.exporters.onnx.arithmetic import Arithmetic
from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.inputs import FIRST_CODE
from treegen.exporters.onnx.operators import Opset
from treegen.ir import Cut, Model, Table, Test

_WHOLE_NUMBERS = 1 << 53  # that a float64 holds


def add_lets(graph: GraphBuilder, model: Model, features: str, opset: Opset) -> str:
    """Returns all the columns, in the model's precision."""
    return _Lets(graph, model, features, opset).columns() if model.lets else features


class _Lets:
    def __init__(self, graph: GraphBuilder, model: Model, features: str, opset: Opset) -> None:
        self._graph, self._model, self._features = graph, model, features
        self._arithmetic = Arithmetic(graph, opset)
        self._values: dict[int, str] = {}  # by let's column, before it is rounded
        self._operands: dict[int, str] = {}
        self._answers: dict[Test, str] = {}

    def columns(self) -> str:
        graph, model, arithmetic = self._graph, self._model, self._arithmetic
        for column in model.used_lets:
            value = model.lets[column - len(model.features)].value
            if isinstance(value, Table):
                self._values[column] = self._looked_up(value)
            else:
                term = arithmetic.term(value, self._operand)
                self._values[column] = arithmetic.column(term, self._features)
        # Any column will do in the place of a let that nothing reads.
        lets = range(len(model.features), len(model.columns))
        joined = graph.side_by_side([self._values.get(n) or self._operand(0) for n in lets])
        narrowed = graph.convert(joined, np.float64, model.precision)
        return graph.side_by_side([self._features, narrowed])

    def _operand(self, column: int) -> str:
        """A column as the trees see it, as float64."""
        if column not in self._operands:
            graph, precision = self._graph, self._model.precision
            if value := self._values.get(column):
                found = self._arithmetic.rounded(value) if precision == "float32" else value
            else:
                found = graph.convert(graph.column(self._features, column), precision, np.float64)
            self._operands[column] = found
        return self._operands[column]

    def _looked_up(self, table: Table) -> str:
        """A missing category makes the number NaN, and with it the value."""
        graph, number = self._graph, self._arithmetic.tensor
        key, count = "", 1
        listed = [0] * len(table.entries)
        for place, part in enumerate(table.keys):
            if isinstance(part, int):
                digit, first = self._operand(part), FIRST_CODE
                size = first + len(self._model.columns[part].codes)
            else:
                digit, first, size = self._answer(part), 0, 2
            if count * size > _WHOLE_NUMBERS:  # number only those beginnings that are listed
                places = {each: n for n, each in enumerate(dict.fromkeys(listed))}
                count = len(places) + 1
                key = self._mapped(key, list(places), list(map(float, range(count))))
                listed = [places[each] for each in listed]
            key = graph.node("Add", graph.node("Mul", key, number(size)), digit) if key else digit
            count *= size
            pairs = zip(listed, table.entries, strict=True)
            listed = [each * size + first + entry[place] for each, (entry, _) in pairs]
        return self._mapped(key, listed, [*(value for _, value in table.entries), table.default])

    def _mapped(self, key: str, listed: list[int], values: list[float]) -> str:
        """The value at the key's place in the list, or else the last one."""
        graph = self._graph
        places = graph.node(
            "LabelEncoder",
            graph.cast(key, np.int64),
            role="entries",
            keys_int64s=np.array(listed or [-1], np.int64),  # the list may not be empty
            values_int64s=np.arange(len(listed) or 1),
            default_int64=len(listed),
        )
        found = graph.node("Gather", graph.constant("table", values, np.float64), places)
        return self._arithmetic.missing_where(graph.node("IsNaN", key), found)

    def _answer(self, test: Test) -> str:
        """As 0.0 or 1.0."""
        if test not in self._answers:
            graph, x, number = self._graph, self._operand(test.feature), self._arithmetic.tensor
            if isinstance(test, Cut):
                operator = "Less" if test.missing != test.negated else "GreaterOrEqual"
                answer = graph.node(operator, number(test.threshold), x)  # false for NaN
                answer = graph.cast(
                    graph.node("Not", answer) if test.missing else answer, "float64"
                )
            else:
                codes = np.arange(-FIRST_CODE, len(self._model.columns[test.feature].codes))
                answers = [*(np.isin(codes, test.members) != test.negated), test.missing]
                code = graph.node("Where", graph.node("IsNaN", x), number(len(codes)), x)
                table = graph.constant("answers", answers, np.float64)
                answer = graph.node("Gather", table, graph.cast(code, np.int64))
            self._answers[test] = answer
        return self._answers[test]
