"""From a graph's outputs back to its raw scores: labels, the link and the scale."""

from dataclasses import replace

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto

from treegen.errors import TreegenError
from treegen.importers.imported import Head, as_labels, regression
from treegen.importers.onnx.classifier import read_classifier
from treegen.importers.onnx.columns import Columns
from treegen.importers.onnx.graph import TREE_OPERATORS, Graph, Pattern
from treegen.importers.onnx.interface import with_stated_width, without_copied_inputs
from treegen.importers.onnx.operators import class_labels
from treegen.importers.onnx.self_check import check_against_runtime
from treegen.importers.onnx.sums import Sums, Total
from treegen.importers.sample import Sample
from treegen.ir import Leaves, Link, Model, Sum, Tree
from treegen.ir.output import LinkName, scores_for

_AXIS_1 = {"axis": 1}
_LINKS: list[tuple[LinkName, Pattern]] = [
    ("sigmoid", ("Div", 1, ("Add", 1, ("Exp", ("Neg", "z"))))),
    ("sigmoid", ("Sigmoid", "z")),
    ("softmax", ("Softmax", _AXIS_1, "z")),
    ("exp", ("Exp", "z")),
    ("softplus", ("Add", ("Max", "z", 0), ("Log", ("Add", 1, ("Exp", ("Neg", ("Abs", "z"))))))),
    ("signed_square", ("Mul", "z", ("Abs", "z"))),
    ("step", ("Cast", {"to": TensorProto.DOUBLE}, ("Greater", "z", 0))),
]
_TWO_CLASSES = ("Concat", _AXIS_1, ("Sub", 1, "second"), "second")
_LARGEST = ("ArgMax", {"axis": 1, "keepdims": 0}, "ranks")
_AFTER_CUTOFF = ("Pad", "raw", [0, 1, 0, 0], "cutoff")
_AFTER_ZERO = ("Mul", "raw", [0, 1])
_TWO_BY_SIGMOID = ("Softmax", _AXIS_1, ("Mul", "z", [0, 1]))
_ABOVE = ("Cast", {"to": TensorProto.INT64}, ("Greater", "raw", "cutoff"))
_BY_CUTOFF = ("Squeeze", _ABOVE, [1])


def import_onnx(
    source: onnx.ModelProto | bytes, sample: Sample | None = None, *, check: bool = True
) -> Model:
    try:
        proto = onnx.load_model_from_string(source) if isinstance(source, bytes) else source
        graph = Graph(proto)
    except (DecodeError, UnicodeDecodeError):
        raise TreegenError("this is not an ONNX file, or it is cut short or damaged") from None
    if not any(node.operator in TREE_OPERATORS for node in graph.nodes):
        operators = ", ".join(repr(each) for each in sorted({n.operator for n in graph.nodes})[:8])
        raise TreegenError(f"the graph holds no trees (its operators: {operators or 'none'})")
    if not proto.opset_import:
        raise TreegenError("the file names no operator sets: it is cut short or damaged")
    if (trimmed := without_copied_inputs(proto, graph)) is not proto:
        proto, graph = trimmed, Graph(trimmed)
    if (stated := with_stated_width(proto, graph, sample)) is not proto:
        proto, graph = stated, Graph(stated)
    _check_is_plain(proto)
    columns = Columns(graph)
    sums = Sums(graph, columns)
    total, head = _read_outputs(graph, sums)
    if names := graph.names("target_names", len(head.targets)):
        head = head._replace(targets=tuple(names))
    if len(total.base) != (wanted := scores_for(head.output, len(head.classes or head.targets))):
        raise TreegenError(f"the graph has {len(total.base)} score(s), not {wanted}")
    holds_shares = (
        head.classes is not None and head.output.name == "identity" and head.output.cutoff is None
    )
    model = Model(
        features=columns.features(),
        trees=tuple(
            _with_class_weights(tree, len(total.base)) if holds_shares else tree
            for tree in total.trees
        ),
        precision=columns.precision(),
        sums=(Sum(tuple(total.base), total.average),),
        **head._asdict(),
    )
    has_text = any(each.elem_type == TensorProto.STRING for each in graph.inputs.values())
    if check and sums.added_by_runtime and not has_text:
        check_against_runtime(model, proto, graph)
    return model


def _check_is_plain(proto: onnx.ModelProto) -> None:
    stated = {entry.key: entry.value for entry in proto.metadata_props}
    if proto.producer_name == "treegen" and ("lets" in stated or "output" in stated):
        what = f"the lets {stated['lets'][:200]}" if "lets" in stated else "its output by a formula"
        raise TreegenError(
            f"the graph computes {what}, which treegen writes to ONNX but does not read back: "
            "keep the model as a .tree file"
        )


def _read_outputs(graph: Graph, sums: Sums) -> tuple[Total, Head]:
    names = list(graph.outputs)
    while names[1:] and names[-1].rstrip("_") in ("leaves", "raw"):
        names.pop()
    tensors = [graph.outputs[name] for name in names]
    if len(tensors) == 1:
        return _read_regression(graph, sums, _unwrapped(graph, tensors[0]))
    if len(tensors) != 2:
        raise TreegenError(
            f"the graph has {len(names)} outputs, and not a value or else a label and probabilities"
        )
    label = graph.uncast(tensors[0], TensorProto.INT64)
    zipped = graph.producer(tensors[1], "ZipMap")
    probabilities = _unwrapped(graph, zipped.inputs[0] if zipped else tensors[1])
    if operator := graph.producer(label, "TreeEnsembleClassifier"):
        if zipped and not np.array_equal(class_labels(zipped), class_labels(operator)):
            raise graph.refusal(tensors[1])
        if (label, probabilities) != operator.outputs:
            raise graph.refusal(probabilities)
        return read_classifier(operator, sums)
    return _read_own_classifier(graph, sums, tensors[0], _unwrapped(graph, tensors[1]))


def _read_regression(graph: Graph, sums: Sums, value: str) -> tuple[Total, Head]:
    # onnxmltools applies XGBoost's base score after the exp link, as a factor.
    found = graph.match(value, ("Mul", ("Exp", "raw"), "factor"))
    if found and (factor := graph.number(found["factor"])) > 0:
        total = sums.read(found["raw"])
        return total._replace(base=total.base + np.log(factor)), regression(len(total.base), "exp")
    raw, link, scale = _read_link(graph, value)
    total = sums.read(raw)
    return total, regression(len(total.base), link, scale)


def _read_own_classifier(graph: Graph, sums: Sums, label: str, outputs: str) -> tuple[Total, Head]:
    named = graph.match(label, ("Gather", "classes", "position"))
    position = named["position"] if named else label
    picked = graph.match(position, _BY_CUTOFF)
    after_zero = None
    if largest := graph.match(position, _LARGEST):
        ranks = largest["ranks"]
        after_zero = graph.match(ranks, _AFTER_ZERO)
        picked = after_zero or graph.match(ranks, _AFTER_CUTOFF) or {"raw": ranks}
    if not picked or (named and graph.constant(named["classes"], "Oib").ndim != 1):
        raise graph.refusal(label)
    cutoff = graph.number(picked["cutoff"]) if "cutoff" in picked else None
    cutoff = 0.0 if after_zero else cutoff
    link: LinkName
    if cutoff is None:
        raw, link, scale = _read_link(graph, outputs)
    elif pair := graph.match(outputs, _TWO_CLASSES):
        raw, link, scale = _read_link(graph, pair["second"])
    elif pair := graph.match(outputs, _TWO_BY_SIGMOID):
        link, (raw, scale) = "sigmoid", _read_scale(graph, pair["z"])
    else:
        raise graph.refusal(outputs)
    if raw != picked["raw"]:
        raise graph.refusal(raw)
    total = sums.read(raw)
    positions = np.arange(len(total.base) if cutoff is None else 2)
    classes = graph.constant(named["classes"], "Oib") if named else positions
    return total, Head(("label",), as_labels(classes, "the classes"), Link(link, scale, cutoff))


def _unwrapped(graph: Graph, tensor: str) -> str:
    """An output before its cast to float32, and onnxmltools' multiplication by one."""
    tensor = graph.uncast(tensor, TensorProto.FLOAT)
    found = graph.match(tensor, ("Mul", "scores", [1.0])) or graph.match(
        tensor, ("Mul", "scores", 1)
    )
    return found["scores"] if found else tensor


def _read_link(graph: Graph, outputs: str) -> tuple[str, LinkName, float]:
    """The tensor of the raw scores, the link and the scale."""
    link: LinkName = "identity"
    scaled = outputs
    for candidate, pattern in _LINKS:
        if found := graph.match(outputs, pattern):
            link, scaled = candidate, found["z"]
    raw, scale = _read_scale(graph, scaled)
    return raw, link, scale


def _read_scale(graph: Graph, scaled: str) -> tuple[str, float]:
    product = ("Mul", "raw", "scale")
    for sign, pattern in ((1, product), (-1, ("Neg", product))):
        if found := graph.match(scaled, pattern):
            return found["raw"], sign * graph.number(found["scale"])
    return scaled, 1.0


def _with_class_weights(tree: Tree, n_classes: int) -> Tree:
    """Leaves that hold each class's share read best as class weights, where that changes no bit."""
    scores = tree.leaves.scores
    if scores.shape[1] != n_classes or (scores < 0).any() or (scores > 1).any():
        return tree
    if not np.all(np.cumsum(scores, axis=1)[:, -1] == 1):
        return tree
    leaves = Leaves.of_class_weights(scores, np.count_nonzero(scores, axis=1) == 1)
    return replace(tree, leaves=leaves)
