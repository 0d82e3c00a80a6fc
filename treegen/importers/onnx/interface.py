"""A graph's inputs and outputs, without those that say nothing about its trees."""

import warnings
from copy import deepcopy

import onnx

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.onnx.graph import TREE_OPERATORS, Graph
from treegen.importers.sample import Sample


def without_copied_inputs(proto: onnx.ModelProto, graph: Graph) -> onnx.ModelProto:
    """ML.NET passes each input through to an output, even the target column that nothing reads."""
    copies = {name: source for name, source in graph.outputs.items() if source in graph.inputs}
    if not copies or len(copies) == len(graph.outputs):
        return proto
    read = {name for node in graph.nodes if node.operator != "Identity" for name in node.inputs}
    spare = set(copies.values()) - read
    trimmed = deepcopy(proto)
    for node in list(trimmed.graph.node):
        if spare.intersection(node.input):
            spare.update(node.output)
            trimmed.graph.node.remove(node)
    for declared, names in (trimmed.graph.output, set(copies)), (trimmed.graph.input, spare):
        for each in [each for each in declared if each.name in names]:
            declared.remove(each)
    return trimmed


def with_stated_width(
    proto: onnx.ModelProto, graph: Graph, sample: Sample | None
) -> onnx.ModelProto:
    """One input of shape [?, ?] gets the sample's columns, or else as many as the trees read."""
    if len(graph.inputs) != 1:
        return proto
    ((name, declared),) = graph.inputs.items()
    if len(declared.shape.dim) != 2 or declared.shape.dim[1].dim_value > 0:
        return proto
    operators = [node for node in graph.nodes if node.operator in TREE_OPERATORS]
    least = 1 + max(int(each.array("nodes_featureids", "iu").max(initial=0)) for each in operators)
    width = sample.width() if sample else None
    if width is None:
        warnings.warn(
            f"the input {name!r} does not state its number of columns, so it gets the {least} that "
            "the trees reach. If your rows have more, pass some as data=",
            TreegenWarning,
            stacklevel=2,
        )
    elif width < least:
        raise TreegenError(f"the data has {width} column(s), but the trees reach {least}")
    stated = deepcopy(proto)
    for each in stated.graph.input:
        if each.name == name:
            each.type.tensor_type.shape.dim[1].dim_value = width or least
    return stated
