"""Runs an ONNX file in onnxruntime."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from treegen.exporters.onnx.bounds import Bounds
from treegen.exporters.onnx.graph import LEAF_COLUMNS_KEY, RAW_ROLE
from treegen.exporters.onnx.sums import LEAVES_ROLE
from treegen.exporters.running import Outcome
from treegen.files import read_model_file
from treegen.ir import Feature, Model
from treegen.ir.floats import Floats, round_nearest
from treegen.ir.transforms import unused_name
from treegen.toolchain import DidNotRun, ToolMissing

Tensors = dict[str, NDArray[Any]]

_BATCH_ROWS = 8192
_FIRST_RUNTIME_FOR_OPSET_5 = (1, 22)
_FATAL_ONLY = 4  # a failure comes as an exception, and need not be logged as well


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    """Run the file as it is, then once more with its inner leaves and raw scores as outputs."""
    content = read_model_file(path)
    try:
        proto = onnx.load_model_from_string(content)
    except DecodeError:
        raise DidNotRun("it is not an ONNX file, or it is cut short") from None
    _check_runtime(proto)
    bounds = _stated_bounds(proto)
    feeds, rows = feeds_for(model, proto, rows)
    outcomes = outcomes_of(model, rows, _evaluate(content, feeds), bounds)

    leaves, raw = _inner_tensors(proto, LEAVES_ROLE), _inner_tensors(proto, RAW_ROLE)
    if leaves or raw:
        del proto.graph.output[:]
        proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in leaves + raw)
        found = _evaluate(proto.SerializeToString(), feeds)
        inner = Outcome(
            "inside the graph",
            rows,
            leaves=_leaves(proto, [found[name] for name in leaves]) if leaves else None,
            raw=found[raw[0]] if raw else None,
            error_bound=bounds.raw_error_bound,
        )
        outcomes.append(inner)
    given = (
        feeds.get(each.name, feeds.get("X")) for each in model.features if each.kind == "number"
    )
    is_narrow = any(feed is not None and feed.dtype == np.float32 for feed in given)
    return [replace(each, input_type="float32" if is_narrow else None) for each in outcomes]


def feeds_for(model: Model, proto: onnx.ModelProto, rows: Floats) -> tuple[Tensors, Floats]:
    """The rows as the graph's inputs take them, and as numeric rows that say the same."""
    types = {each.name: each.type.tensor_type.elem_type for each in proto.graph.input}
    if len(types) == 1 and all(feature.categories is None for feature in model.features):
        [(name, element)] = types.items()
        matrix = _numbers(rows, element)
        return {name: matrix}, matrix.astype(np.float64)
    feeds, sent = {}, np.array(rows, np.float64)
    for column, feature in enumerate(model.features):
        if feature.name not in types:
            raise DidNotRun(f"it has no input {feature.name!r}")
        if feature.kind == "text":
            feeds[feature.name] = _texts(feature, rows[:, [column]])
        else:
            feeds[feature.name] = _numbers(rows[:, [column]], types[feature.name])
            sent[:, [column]] = feeds[feature.name]
    return feeds, sent


def outcomes_of(model: Model, rows: Floats, found: Tensors, bounds: Bounds) -> list[Outcome]:
    """What the declared outputs say."""
    # An output whose name a feature has taken ends in underscores.
    named = {name.rstrip("_"): tensor for name, tensor in found.items()}
    needed = ["value"] if model.classes is None else ["label", "probabilities"]
    for name in needed:
        if name not in named:
            raise DidNotRun(f"it has no output {name!r}")
    if not isinstance(outputs := named[needed[-1]], np.ndarray) or outputs.dtype.kind != "f":
        raise DidNotRun(f"its output {needed[-1]!r} does not hold numbers")
    outcome = Outcome(
        "onnxruntime",
        rows,
        leaves=named.get("leaves"),
        raw=named.get("raw"),
        outputs=outputs.astype(np.float64),
        labels=None if model.classes is None else named["label"].tolist(),
        error_bound=bounds.raw_error_bound,
    )
    if not any(bounds):
        return [outcome]
    largest = float(np.abs(outputs[np.isfinite(outputs)]).max(initial=0))
    bound = bounds.output_error_bound + bounds.output_relative_error_bound * largest
    lossy = [Outcome(outcome.call, rows, outputs=outcome.outputs, error_bound=bound)]
    if outcome.labels is not None or outcome.leaves is not None or outcome.raw is not None:
        lossy.append(replace(outcome, outputs=None))
    return lossy


def _numbers(values: Floats, element: int) -> NDArray[Any]:
    if element == onnx.TensorProto.FLOAT:
        return round_nearest(values, "float32").astype(np.float32)
    return np.asarray(values, np.float64)


def _texts(feature: Feature, codes: Floats) -> NDArray[Any]:
    unseen = unused_name("unseen", feature.position_of)
    return np.array([*(feature.categories or ()), unseen, ""], object)[feature.positions(codes)]


def _inner_tensors(proto: onnx.ModelProto, role: str) -> list[str]:
    named = re.compile(rf"{role}_\d+_*")
    return [name for node in proto.graph.node if named.fullmatch(node.name) for name in node.output]


def _leaves(proto: onnx.ModelProto, reached: list[NDArray[Any]]) -> NDArray[Any]:
    stated = {entry.key: entry.value for entry in proto.metadata_props}.get(LEAF_COLUMNS_KEY)
    try:
        columns, offsets = json.loads(stated) if stated else (slice(None), 0)
        return np.asarray(np.hstack(reached)[:, columns] - np.asarray(offsets))
    except (ValueError, TypeError, IndexError):
        raise DidNotRun(f"its metadata {LEAF_COLUMNS_KEY} does not fit its trees") from None


def _stated_bounds(proto: onnx.ModelProto) -> Bounds:
    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    try:
        bounds = Bounds(*(float(metadata.get(key, 0)) for key in Bounds._fields))
        if all(0 <= bound < math.inf for bound in bounds):
            return bounds
    except ValueError:
        pass
    raise DidNotRun("the error bound that it states is not a number")


def _check_runtime(proto: onnx.ModelProto) -> None:
    installed = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
    if installed < _FIRST_RUNTIME_FOR_OPSET_5 and any(
        node.op_type == "TreeEnsemble" for node in proto.graph.node
    ):
        raise ToolMissing(f"opset 5 needs onnxruntime 1.22 or later, not {onnxruntime.__version__}")


def _evaluate(content: bytes, feeds: Tensors) -> Tensors:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    count = len(next(iter(feeds.values())))
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        batches = [
            session.run(None, {name: feed[at : at + _BATCH_ROWS] for name, feed in feeds.items()})
            for at in range(0, max(count, 1), _BATCH_ROWS)
        ]
        columns = map(np.concatenate, zip(*batches, strict=True))
        return dict(zip((output.name for output in session.get_outputs()), columns, strict=True))
    except Exception as error:  # onnxruntime's errors have no base class of their own
        raise DidNotRun(f"onnxruntime cannot run it: {error}") from None
