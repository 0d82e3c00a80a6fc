"""Holding an imported model against what the installed onnxruntime makes of the graph."""

from copy import deepcopy
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.onnx.graph import Graph
from treegen.importers.self_check import rows_to_check
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats
from treegen.runtime import agreement

_FATAL_ONLY = 4
_LINK_TOLERANCE = 2e-6  # the runtime approximates its sigmoid and softmax in float32


def run_graph(proto: onnx.ModelProto, feeds: dict[str, NDArray[Any]]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    try:
        content = proto.SerializeToString()
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        return list(session.run(None, feeds))
    except Exception as error:  # onnxruntime's errors have no base class of their own
        raise TreegenError(f"onnxruntime cannot run the graph: {str(error)!r}") from None


def check_against_runtime(model: Model, proto: onnx.ModelProto, graph: Graph) -> None:
    """For graphs with numeric inputs. The runtime adds in float32, and is allowed that rounding."""
    feeds, rows = _feeds(graph, rows_to_check(model))
    found = run_graph(_for_any_batch(proto, graph), feeds)[: 1 if model.classes is None else 2]
    reached = evaluate.leaves(model, rows)
    raw = evaluate.raw_scores(model, reached)
    slack = agreement.summing_error(model, reached, np.float32)
    outputs = evaluate.outputs(model, raw)
    theirs = found[-1]
    if isinstance(theirs, list):  # from ZipMap
        theirs = np.array([[row[label] for label in model.classes or ()] for row in theirs])
    allowed = agreement.output_error(model, raw, slack)
    allowed = allowed + agreement.rounding_error(outputs, _LINK_TOLERANCE)
    agree = np.size(theirs) == outputs.size and np.all(
        agreement.is_within(allowed, outputs, theirs.reshape(outputs.shape))
        | (np.abs(outputs) > np.finfo(np.float32).max)
    )
    if agree and model.classes is not None:
        possible = agreement.possible_classes(model, raw, slack)
        agree = agreement.is_possible(model, possible, found[0]).all()
    if not agree:
        raise TreegenError(
            f"onnxruntime {onnxruntime.__version__} does not give the answers that the graph's "
            "trees spell out, so there is no one model to import. It is known to misread chains "
            "of equality tests, and classifiers with weights for both of two classes"
        )


def _feeds(graph: Graph, rows: Floats) -> tuple[dict[str, NDArray[Any]], Floats]:
    feeds, start = {}, 0
    for name, declared in graph.inputs.items():
        part = rows[:, start : (start := start + declared.shape.dim[1].dim_value)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        with np.errstate(over="ignore"):
            whole = np.nan_to_num(part).clip(-(2**30), 2**30)
            feeds[name] = (part if dtype.kind == "f" else whole).astype(dtype)
    return feeds, np.hstack(list(feeds.values())).astype(np.float64)


def _for_any_batch(proto: onnx.ModelProto, graph: Graph) -> onnx.ModelProto:
    """A copy without the promise, common in converted files, that there is only one row."""
    copy = deepcopy(proto)
    del copy.graph.value_info[:]
    for each in copy.graph.input:
        if each.name in graph.inputs:
            each.type.tensor_type.shape.dim[0].dim_param = "N"
    for each in copy.graph.output:
        each.ClearField("type")
    return copy
