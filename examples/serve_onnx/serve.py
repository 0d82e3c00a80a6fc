"""Answer JSON requests, one a line, from an exported model. It needs onnxruntime, not treegen.

Usage: python serve.py MODEL.onnx < requests.jsonl
"""

import json
import sys

import numpy as np
import onnxruntime

NUMBER_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class Scorer:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.features = json.loads(metadata["feature_names"])

    def answer(self, request):
        """`request` maps each feature's name to its value, or to None if that is missing."""
        inputs = self.session.get_inputs()
        cells = [request[name] for name in self.features]
        # A model of numbers has one input for the whole row; any other has one for each feature.
        groups = [cells] if len(inputs) == 1 else [[cell] for cell in cells]
        feeds = {each.name: tensor(each, group) for each, group in zip(inputs, groups, strict=True)}
        results = zip(self.session.get_outputs(), self.session.run(None, feeds), strict=True)
        return {output.name: result.tolist()[0] for output, result in results}


def tensor(declared, cells):
    if declared.type in NUMBER_TYPES:
        return np.array([cells], NUMBER_TYPES[declared.type])  # None becomes NaN
    if not all(cell is None or isinstance(cell, str) for cell in cells):
        raise TypeError(f"{declared.name!r} must be text")
    return np.array([[cell or "" for cell in cells]], object)


if __name__ == "__main__":
    scorer = Scorer(sys.argv[1])
    for line in sys.stdin:
        try:
            reply = scorer.answer(json.loads(line))
        except KeyError as error:
            reply = {"error": f"the request has no {error}"}
        except (TypeError, ValueError) as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
