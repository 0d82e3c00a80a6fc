"""ONNX. docs/onnx.md lists the faults of runtimes that give the graph its shape."""

from treegen.exporters.target import NAME, Option, Target, deferred

_PRECISIONS = ("float32", "float64")
_OPTIONS = (
    NAME,
    Option("input_type", "The type of the numeric inputs.", choices=_PRECISIONS),
    Option("scores", "float32 adds scores faster, within a stated bound.", choices=_PRECISIONS),
    Option("onnx_opset", "The version of ai.onnx.ml, 3 or 5.  [default: 3]", int),
    Option("onnx_leaves", "Add the ONNX outputs `leaves` and `raw`.", bool),
)

TARGETS = (
    Target(
        ".onnx",
        deferred("onnx.graph:render"),
        deferred("onnx.runner:run"),
        _OPTIONS,
        forms={f"ONNX opset {opset}": {"onnx_opset": opset} for opset in (3, 5)},
        signature=rb"(?s)\A\x08.\x12\x07treegen",  # the fields ir_version and producer_name
    ),
)
