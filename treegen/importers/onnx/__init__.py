"""ONNX tree graphs: treegen's own, and the plain ones of skl2onnx and onnxmltools.

The graph is read backwards from its outputs, and every operator on the way must fit a known
pattern. Metadata supplies only names, so an edited graph is imported as it now is, or refused.
"""

from treegen.importers.onnx.outputs import import_onnx

__all__ = ["import_onnx"]
