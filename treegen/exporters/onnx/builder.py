"""A graph under construction, in which no tensor takes a name that belongs to a feature."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import AttributeProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble", "TreeEnsembleRegressor")
_ROWS = "N"


class GraphBuilder:
    """Adds to `graph`. Methods take and return the names of tensors."""

    def __init__(self, graph: onnx.GraphProto, reserved: Iterable[str]) -> None:
        self._graph = graph
        self._taken = set(reserved)
        self._uses: Counter[str] = Counter()
        self._renamed: dict[str, str] = {}

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._taken.add(name)
        self._graph.input.append(_declaration(name, dtype, width))
        return name

    def output(self, name: str, tensor: str, dtype: DTypeLike, *row_shape: int) -> None:
        """Call it when all the nodes are there: the tensor takes the output's name."""
        name = self._free(name)
        if tensor in self._renamed:
            self._graph.node.add(op_type="Identity", input=[self._renamed[tensor]], output=[name])
        else:
            self._renamed[tensor] = name
            for node in self._graph.node:
                for names in (node.input, node.output):
                    names[:] = [name if each == tensor else each for each in names]
        self._graph.output.append(_declaration(name, dtype, *row_shape))

    def constant(self, role: str, values: ArrayLike, dtype: DTypeLike) -> str:
        name = self._numbered(role)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def node(self, operator: str, *inputs: str, role: str = "", **attributes: Any) -> str:
        """Add an operator with one output. Both are named after `role`, with a number."""
        name = self._numbered(role or operator.lower())
        node = self._graph.node.add(op_type=operator, name=name, input=inputs, output=[name])
        if operator in _ML_OPERATORS:
            node.domain = ML_DOMAIN
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                _fill_list(node.attribute.add(name=key), value)
            else:
                node.attribute.append(helper.make_attribute(key, value))
        return name

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def convert(self, tensor: str, source: DTypeLike, dtype: DTypeLike) -> str:
        return tensor if np.dtype(source) == np.dtype(dtype) else self.cast(tensor, dtype)

    def name_last_node(self, role: str) -> None:
        self._graph.node[-1].name = self._numbered(role)

    def column(self, matrix: str, column: int) -> str:
        return self.node("Gather", matrix, self.constant("column", [column], np.int64), axis=1)

    def side_by_side(self, tensors: list[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.node("Concat", *tensors, axis=1)

    def _numbered(self, role: str) -> str:
        self._uses[role] += 1
        return self._free(f"{role}_{self._uses[role]}")

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _declaration(name: str, dtype: DTypeLike, *row_shape: int) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, [_ROWS, *row_shape])


def _fill_list(attribute: AttributeProto, values: NDArray[Any]) -> None:
    """`make_attribute` inspects each element, which takes seconds for a large ensemble."""
    if values.dtype.kind == "f":
        attribute.type = AttributeProto.FLOATS
        attribute.floats.extend(values.tolist())
    elif values.dtype.kind == "S":
        attribute.type = AttributeProto.STRINGS
        attribute.strings.extend(values.tolist())
    else:
        attribute.type = AttributeProto.INTS
        attribute.ints.extend(values.astype(np.int64).tolist())
