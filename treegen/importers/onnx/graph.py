"""An ONNX graph as something to match patterns against."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from treegen.errors import TreegenError

# A pattern is (operator, [attributes,] operand, ...). An operand is a pattern; a name, which
# captures any tensor; or the number or list that a constant must hold.
Pattern = tuple[Any, ...]

TREE_OPERATORS = ("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor")
_ML_OPERATORS = (*TREE_OPERATORS, "LabelEncoder", "ZipMap")
_LISTS = {AttributeProto.INTS: ("ints", np.int64), AttributeProto.FLOATS: ("floats", np.float64)}


@dataclass(frozen=True, eq=False)
class Node:
    operator: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]

    def array(self, key: str, kinds: str, length: int | None = None) -> NDArray[Any]:
        """A list attribute, or its `_as_tensor` twin, of these numpy kinds. Empty if absent."""
        found = self.attributes.get(f"{key}_as_tensor", self.attributes.get(key))
        if found is None:
            found = np.zeros(0, {"i": np.int64, "f": np.float64, "O": object}[kinds[0]])
        if not isinstance(found, np.ndarray) or found.ndim != 1 or found.dtype.kind not in kinds:
            raise TreegenError(f"{self}: the attribute {key} has the wrong type")
        if length is not None and len(found) != length:
            raise TreegenError(
                f"{self}: the attribute {key} has {len(found)} entries, not {length}"
            )
        return found

    def __str__(self) -> str:
        return f"the {self.operator!r} node" + (f" {self.name!r}" if self.name else "")


class Graph:
    """Identity nodes are left out: a tensor goes by the name of the one that it copies."""

    def __init__(self, proto: onnx.ModelProto) -> None:
        if proto.functions:
            raise TreegenError("a graph with functions of its own is not supported")
        self._metadata = {entry.key: entry.value for entry in proto.metadata_props}
        self._constants = {each.name: _array_of(each) for each in proto.graph.initializer}
        self._producers: dict[str, Node] = {}
        self.nodes: list[Node] = []
        self.inputs = {
            each.name: each.type.tensor_type
            for each in proto.graph.input
            if each.name not in self._constants
        }
        known = {name: name for name in (*self._constants, *self.inputs)}
        for each in proto.graph.node:
            self._add(each, known)
        names = [output.name for output in proto.graph.output]
        if not all(names):
            raise TreegenError("an output of the graph has no name")
        self.outputs = dict(zip(names, _resolved(names, known, "an output"), strict=True))

    def _add(self, proto: onnx.NodeProto, known: dict[str, str]) -> None:
        domains = ("ai.onnx.ml",) if proto.op_type in _ML_OPERATORS else ("", "ai.onnx")
        operator = proto.op_type if proto.domain in domains else f"{proto.domain}.{proto.op_type}"
        inputs = _resolved(proto.input, known, f"the {operator!r} node")
        attributes = {each.name: _value_of(each) for each in proto.attribute}
        node = Node(operator, proto.name, inputs, tuple(proto.output), attributes)
        self.nodes.append(node)
        for name in filter(None, node.outputs):
            if name in known:
                raise TreegenError(f"the tensor {name!r} is defined twice")
            known[name] = inputs[0] if operator == "Identity" and inputs else name
            self._producers[name] = node
            if operator == "Constant" and isinstance(attributes.get("value"), np.ndarray):
                self._constants[name] = attributes["value"]

    def producer(self, tensor: str, *operators: str) -> Node | None:
        """The node that makes the tensor, if it is one of these operators and has an input."""
        node = self._producers.get(tensor)
        return node if node and node.operator in operators and node.inputs else None

    def constant(self, tensor: str, kinds: str) -> NDArray[Any]:
        array = self._constants.get(tensor)
        if array is None or array.dtype.kind not in kinds:
            raise self.refusal(tensor)
        return array

    def is_constant(self, tensor: str) -> bool:
        return tensor in self._constants

    def number(self, tensor: str) -> float:
        array = self.constant(tensor, "f")
        if array.size != 1 or array.ndim > 2:
            raise self.refusal(tensor)
        return float(array.item())

    def match(self, tensor: str, pattern: Pattern) -> dict[str, str] | None:
        """The tensors that the pattern's names capture, or None if it does not fit."""
        captured: dict[str, str] = {}
        waiting: list[tuple[str, Any]] = [(tensor, pattern)]
        while waiting:
            tensor, wanted = waiting.pop()
            if isinstance(wanted, str):
                fits = captured.setdefault(wanted, tensor) == tensor
            elif isinstance(wanted, tuple):
                operator, *operands = wanted
                attributes = operands.pop(0) if isinstance(operands[0], dict) else {}
                node = self.producer(tensor, operator)
                if not node or len(node.inputs) != len(operands) or not _has(node, attributes):
                    return None
                waiting += zip(node.inputs, operands, strict=True)
                fits = True
            else:
                fits = self.is_constant(tensor) and self._constants[tensor].tolist() == wanted
            if not fits:
                return None
        return captured

    def uncast(self, tensor: str, *types: int) -> str:
        """The tensor before any casts to these types."""
        while (node := self.producer(tensor, "Cast")) and cast_type(node) in types:
            tensor = node.inputs[0]
        return tensor

    def names(self, key: str, count: int) -> list[str] | None:
        """The names that the metadata lists under this key."""
        if key not in self._metadata:
            return None
        try:
            names = json.loads(self._metadata[key])
        except (ValueError, RecursionError):
            names = None
        if not isinstance(names, list) or [type(name) for name in names] != [str] * count:
            raise TreegenError(f"the metadata {key} is not a list of {count} name(s)")
        return names

    def refusal(self, tensor: str) -> TreegenError:
        culprit = self._producers.get(tensor) or f"the tensor {tensor!r}"
        return TreegenError(
            f"{culprit} is not supported where it stands: treegen imports its own graphs, and "
            "plain tree graphs with no other steps before or after the trees"
        )


def cast_type(node: Node) -> int | None:
    to = node.attributes.get("to")
    return to if isinstance(to, int) else None


def _has(node: Node, attributes: dict[str, Any]) -> bool:
    return node.attributes.keys() == attributes.keys() and all(
        np.array_equal(node.attributes[key], value) for key, value in attributes.items()
    )


def _resolved(names: Iterable[str], known: dict[str, str], reader: str) -> tuple[str, ...]:
    try:
        return tuple(known[name] for name in names if name)
    except KeyError as error:
        raise TreegenError(
            f"{reader} reads {error.args[0]!r}, which nothing before it makes: "
            "the graph has a cycle or is incomplete"
        ) from None


def _value_of(attribute: AttributeProto) -> Any:
    if attribute.type in _LISTS:
        field, dtype = _LISTS[attribute.type]
        values = getattr(attribute, field)
        return np.fromiter(values, dtype, len(values))
    if attribute.type == AttributeProto.STRINGS:
        return np.array([each.decode() for each in attribute.strings], object)
    if attribute.type == AttributeProto.TENSOR:
        return _array_of(attribute.t)
    if attribute.type == AttributeProto.STRING:
        return attribute.s.decode()
    is_scalar = attribute.type in (AttributeProto.INT, AttributeProto.FLOAT)
    return (
        helper.get_attribute_value(attribute) if is_scalar and not attribute.ref_attr_name else None
    )


def _array_of(tensor: TensorProto) -> NDArray[Any]:
    if tensor.data_location == TensorProto.EXTERNAL or tensor.external_data:
        raise TreegenError(
            f"the tensor {tensor.name!r} is stored in another file, which treegen does not open: "
            "save the model as one file"
        )
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):
        raise TreegenError(f"the tensor {tensor.name!r} is damaged") from None
