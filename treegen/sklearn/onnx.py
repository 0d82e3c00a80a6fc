"""Teaches skl2onnx our estimators, by splicing the graph of treegen's own exporter into its own."""

from collections.abc import Iterable
from typing import Any

import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.base import is_classifier

from treegen.errors import TreegenError
from treegen.ir import Model
from treegen.ir.features import kind_of
from treegen.ir.transforms import as_shipped
from treegen.proofs.proving import insist_on_requirements
from treegen.sklearn.inputs import column_names

_AXES_ARE_AN_INPUT_SINCE = 13  # the opset
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def register(estimator_types: Iterable[type]) -> None:
    for kind in estimator_types:
        options = _CLASSIFIER_OPTIONS if is_classifier(kind()) else None
        alias = f"Treegen{kind.__name__}"
        update_registered_converter(kind, alias, _declare_outputs, _convert, options=options)


def _declare_outputs(operator: Any) -> None:
    model, n_rows = operator.raw_operator.model_, operator.inputs[0].get_first_dimension()
    is_wide = isinstance(operator.inputs[0].type, DoubleTensorType) and not _is_zipped(operator)
    operator.outputs[-1].type = (DoubleTensorType if is_wide else FloatTensorType)(
        [n_rows, model.n_outputs]
    )
    if model.classes is not None:
        is_text = kind_of(model.classes) == "text"
        operator.outputs[0].type = (StringTensorType if is_text else Int64TensorType)([n_rows])


def _is_zipped(operator: Any) -> bool:
    """Whether the probabilities go on to a ZipMap, which takes only float32."""
    estimator = operator.raw_operator
    if not is_classifier(estimator):
        return False
    return operator.scope_inst.get_options(estimator, {"zipmap": True})["zipmap"] is True


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """skl2onnx insists on these three names."""
    from treegen.exporters.onnx.graph import build_model

    model = operator.raw_operator.model_
    insist_on_requirements(model)
    proto = build_model(as_shipped(model), name="tree", input_type="float64")
    graph = onnx.compose.add_prefix(proto, scope.get_unique_operator_name("treegen") + "_").graph
    _feed(graph, model, column_names(operator.raw_operator), operator.inputs, scope, container)
    if container.target_opset < _AXES_ARE_AN_INPUT_SINCE:
        _make_axes_attributes(graph)
    for tensor in graph.initializer:
        is_text = tensor.data_type == TensorProto.STRING  # which it cannot copy from a tensor
        content = list(tensor.string_data) if is_text else tensor
        container.add_initializer(tensor.name, tensor.data_type, list(tensor.dims), content)
    for node in graph.node:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        container.add_node(
            node.op_type,
            list(node.input),
            list(node.output),
            op_domain=node.domain,
            op_version=3 if node.domain else None,
            name=scope.get_unique_operator_name(node.op_type),
            **attributes,
        )
    for ours, theirs in zip(graph.output, operator.outputs, strict=True):
        element_type = theirs.type.to_onnx_type().tensor_type.elem_type
        _add(scope, container, "Cast", [ours.name], theirs.full_name, to=element_type)


def _make_axes_attributes(graph: onnx.GraphProto) -> None:
    """All that an older opset needs; onnx's own version converter stops at Identity."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Squeeze":
            axes = numpy_helper.to_array(constants[node.input.pop()]).tolist()
            node.attribute.append(helper.make_attribute("axes", axes))
    for name in constants.keys() - {name for node in graph.node for name in node.input}:
        graph.initializer.remove(constants[name])


def _feed(
    graph: onnx.GraphProto, model: Model, names: list[str], given: Any, scope: Any, container: Any
) -> None:
    """Connect the tensors that skl2onnx gives, whose columns in order have these names."""
    columns = [(each, at) for each in given for at in range(_width(each, len(names), given))]
    if len(columns) != len(names):
        raise TreegenError(f"the tree has {len(names)} features, not {len(columns)}")
    by_name = dict(zip(names, columns, strict=True))
    columns = [by_name[feature.name] for feature in model.features]  # identifiers were left out
    for feature, (tensor, _) in zip(model.features, columns, strict=True):
        if isinstance(tensor.type, StringTensorType) != (feature.kind == "text"):
            raise TreegenError(
                f"the feature {feature.name!r} is {feature.kind}, but its ONNX input is a "
                f"{type(tensor.type).__name__}: text, and only text, needs a StringTensorType"
            )
    is_numeric = all(feature.categories is None for feature in model.features)
    if is_numeric and len(columns) == len(names):
        parts = [
            _add(scope, container, "Cast", [each.full_name], to=TensorProto.DOUBLE)
            for each in given
        ]
    else:
        parts = []
        for number, (tensor, position) in enumerate(columns):
            index = scope.get_unique_variable_name("column")
            container.add_initializer(index, TensorProto.INT64, [1], [position])
            column = _add(scope, container, "Gather", [tensor.full_name, index], axis=1)
            wanted = graph.input[0 if is_numeric else number]
            output, kind = "" if is_numeric else wanted.name, wanted.type.tensor_type.elem_type
            parts.append(_add(scope, container, "Cast", [column], output, to=kind))
    if is_numeric:
        _add(scope, container, "Concat", parts, graph.input[0].name, axis=1)


def _width(tensor: Any, n_columns: int, given: Any) -> int:
    return int(tensor.type.shape[-1] or (n_columns if len(given) == 1 else 1))


def _add(
    scope: Any, container: Any, kind: str, inputs: list[str], output: str = "", **attributes: Any
) -> str:
    output = output or scope.get_unique_variable_name(kind.lower())
    container.add_node(
        kind, inputs, output, name=scope.get_unique_operator_name(kind), **attributes
    )
    return output
