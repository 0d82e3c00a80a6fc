"""Run by another interpreter, with only numpy and onnxruntime: NAME.onnx + NAME.in -> NAME.out."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime

for path in Path(sys.argv[1]).glob("*.onnx"):
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    with np.load(path.with_suffix(".in.npz")) as given:
        feeds = [given[f"arr_{number}"] for number in range(len(given))]
    found = session.run(
        None, {each.name: feed for each, feed in zip(session.get_inputs(), feeds, strict=True)}
    )
    arrays = [array.astype(str) if array.dtype == object else array for array in found]
    np.savez(path.with_suffix(".out.npz"), *arrays)
print(onnxruntime.__version__)
