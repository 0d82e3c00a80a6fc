"""ONNX. docs/onnx.md lists the faults of runtimes that give the graph its shape."""
