"""A model as an ONNX graph: inputs, trees, their sum, then outputs and labels."""

import json
from typing import Any

import numpy as np
import onnx

from treegen.errors import TreegenError
from treegen.exporters.input_types import find_input_type
from treegen.exporters.onnx import sums
from treegen.exporters.onnx.bounds import float32_bounds
from treegen.exporters.onnx.builder import ML_DOMAIN, GraphBuilder
from treegen.exporters.onnx.ensembles import Ensembles
from treegen.exporters.onnx.inputs import add_inputs
from treegen.exporters.onnx.lets import add_lets
from treegen.exporters.onnx.operators import Opset
from treegen.exporters.onnx.outputs import add_outputs
from treegen.exporters.target import Rendered
from treegen.ir import Formula, Model
from treegen.ir.features import FLOAT32_INTEGERS
from treegen.ir.floats import Precision
from treegen.limits import MAX_ONNX_BYTES, check_limit
from treegen.lower.notation import label_text, name_text

# The onnx library's defaults are newer than any released runtime.
MAIN_OPSET = 15
_IR_VERSION = {3: 8, 5: 10}

RAW_ROLE = "raw"
LEAF_COLUMNS_KEY = "leaf_columns"  # for `verify`, which reads leaves from inside the graph


def render(model: Model, **options: Any) -> Rendered:
    proto = build_model(model, **options)
    check_limit(proto.ByteSize(), MAX_ONNX_BYTES, "the size of the graph in bytes")
    notes = [float32_bounds(model).sentence] if options.get("scores") == "float32" else []
    notes += find_input_type(model, options.get("input_type")).notes_on(model)
    return Rendered(proto.SerializeToString(deterministic=True), tuple(notes))


def build_model(
    model: Model,
    *,
    name: str,
    onnx_opset: Opset = 3,
    input_type: Precision | None = None,
    scores: Precision | None = None,
    onnx_leaves: bool = False,
) -> onnx.ModelProto:
    """The graph with its versions and metadata, for callers that embed it in a larger one."""
    _check_choice("onnx_opset", onnx_opset, (3, 5))
    input_type, scores = input_type or model.precision, scores or "float64"
    _check_choice("input_type", input_type, ("float32", "float64"))
    _check_choice("scores", scores, ("float32", "float64"))
    _check_sizes(model)
    proto = onnx.ModelProto(ir_version=_IR_VERSION[onnx_opset], producer_name="treegen")
    proto.opset_import.add(domain="", version=MAIN_OPSET)
    proto.opset_import.add(domain=ML_DOMAIN, version=onnx_opset)
    proto.graph.name = name_text(str(name))
    _describe(proto, model, scores)

    graph = GraphBuilder(proto.graph, (feature.name for feature in model.features))
    columns = add_lets(graph, model, add_inputs(graph, model, input_type), onnx_opset)
    ensembles = Ensembles(graph, model, columns, onnx_opset)
    # In opset 5 a leaf holds one weight, so wider leaves always go through a table.
    fits_leaves = onnx_opset == 3 or all(tree.leaves.width == 1 for tree in model.trees)
    is_exact = scores == "float64" or not fits_leaves
    blocks = sums.add_blocks(model, ensembles) if is_exact or onnx_leaves else []
    if blocks:
        proto.metadata_props.add(key=LEAF_COLUMNS_KEY, value=json.dumps(sums.leaf_columns(blocks)))
    leaves = sums.add_leaves(graph, blocks) if onnx_leaves else ""
    if is_exact:
        pairs = zip(blocks, model.sums, strict=True)
        raw = graph.side_by_side(
            [sums.add_exact_sum(graph, own, each.width) for own, each in pairs]
        )
    else:
        raw = sums.add_float32_sum(graph, model, ensembles)
    if any(each.average for each in model.sums):
        divisors = model.divisors[0] if model.is_average else model.divisors
        raw = graph.node("Div", raw, graph.constant("trees", divisors, np.float64))
    graph.name_last_node(RAW_ROLE)

    outputs, labels = add_outputs(graph, model, raw, onnx_opset)
    outputs = graph.convert(outputs, np.float64, scores)
    if model.classes is not None:
        graph.output("label", labels, model.class_array.dtype)
    outputs_name = "value" if model.classes is None else "probabilities"
    graph.output(outputs_name, outputs, scores, model.n_outputs)
    if onnx_leaves:
        graph.output("leaves", leaves, np.int32, len(model.trees))
        graph.output("raw", raw, np.float64, model.n_scores)
    return proto


def _check_choice(option: str, value: object, choices: tuple[object, object]) -> None:
    if value not in choices or not isinstance(value, int | str):
        raise TreegenError(
            f"for ONNX, {option} must be {choices[0]} or {choices[1]}, not {value!r}"
        )


def _check_sizes(model: Model) -> None:
    """Leaf numbers, and the halves between category codes, pass through float32."""
    leaves = max(len(tree.leaves) for tree in model.trees)
    check_limit(leaves, FLOAT32_INTEGERS, "the leaves of one tree in ONNX")
    categories = max(len(feature.codes) for feature in model.features)
    check_limit(categories, FLOAT32_INTEGERS // 2 - 1, "the categories of one feature in ONNX")


def _describe(proto: onnx.ModelProto, model: Model, scores: Precision) -> None:
    features = [feature.name for feature in model.features]
    metadata: dict[str, object] = {"feature_names": features, "target_names": model.targets}
    trees = "A decision tree" if len(model.trees) == 1 else f"{len(model.trees)} decision trees"
    lines = [
        f"{trees} for {', '.join(map(name_text, model.targets))}, written by treegen.",
        f"Features: {', '.join(map(name_text, features))}.",
        "A missing value is NaN, or the empty string for text.",
    ]
    if model.classes is not None:
        metadata["classes"] = model.classes
        lines.append(f"Classes, in the order of the probabilities: {_classes_text(model)}.")
    if model.lets:
        metadata["lets"] = [let.name for let in model.lets]
    if isinstance(model.output, Formula):
        metadata["output"] = "formula"
    if scores == "float32":
        bounds = float32_bounds(model)
        metadata |= bounds._asdict()
        lines.append(f"{bounds.sentence}.")
    proto.doc_string = "\n".join(lines)
    for key, value in metadata.items():
        proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))


def _classes_text(model: Model) -> str:
    return ", ".join(map(label_text, model.classes or ()))
