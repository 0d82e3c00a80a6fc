"""One tree of depth 10: each C++ style's `predict_batch` against scikit-learn and onnxruntime.

The target for `fast` is twice the speed of the faster peer. Everything runs on one thread.
"""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from timing import best_times, print_table

import treegen
from treegen.toolchain import find_compiler

N_TRAINING_ROWS, N_ROWS = 50_000, 100_000
WRAPPER = """
#include "model.hpp"
extern "C" void score(const float* rows, std::size_t n, double* out) {
    model::predict_batch(rows, n, out);
}
"""

Scorer = Callable[[], np.ndarray]


def compiled(model: treegen.Model, style: str, rows: np.ndarray, folder: Path) -> Scorer:
    treegen.export(model, folder / "model.hpp", style=style)
    source, library = folder / "wrapper.cpp", folder / f"{style}.so"
    source.write_text(WRAPPER)
    flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility-inlines-hidden"]
    subprocess.run([*find_compiler("CXX"), *flags, source, "-o", library], check=True)
    score = ctypes.CDLL(str(library)).score
    score.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]

    def run() -> np.ndarray:
        out = np.empty((len(rows), model.n_outputs))
        score(rows.ctypes.data, len(rows), out.ctypes.data)
        return out

    return run


def in_onnxruntime(fitted: DecisionTreeClassifier, rows: np.ndarray) -> Scorer:
    graph = to_onnx(fitted, rows[:1], options={"zipmap": False}).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    return lambda: session.run(["probabilities"], {"X": rows})[0]


def main() -> None:
    table, labels = make_classification(
        N_TRAINING_ROWS + N_ROWS,
        28,
        n_informative=20,
        n_clusters_per_class=8,
        flip_y=0.03,
        random_state=0,
    )
    training, rows = np.split(table.astype(np.float32), [N_TRAINING_ROWS])
    fitted = DecisionTreeClassifier(max_depth=10, random_state=0)
    fitted.fit(training, labels[:N_TRAINING_ROWS])
    model = treegen.convert(fitted)
    peers = {
        "scikit-learn": lambda: fitted.predict_proba(rows),
        "onnxruntime": in_onnxruntime(fitted, rows),
    }
    with TemporaryDirectory() as folder:
        styles = ("nodes", "branches", "fast")
        ours = {f"`{style}`": compiled(model, style, rows, Path(folder)) for style in styles}
        expected = fitted.predict_proba(rows)
        scorers = peers | ours
        for name, scorer in scorers.items():
            # onnxruntime's probabilities are float32.
            np.testing.assert_allclose(scorer(), expected, atol=1e-6 if name in peers else 1e-15)
        seconds = dict(zip(scorers, best_times(scorers.values(), 100), strict=True))
    best_peer = min(seconds[name] for name in peers)
    print(f"{fitted.get_n_leaves()} leaves, {N_ROWS:,} rows of 28 floats")
    print_table(
        ["", "ns a row", "speed against the faster peer"],
        [[name, f"{t / N_ROWS * 1e9:.0f}", f"{best_peer / t:.1f}x"] for name, t in seconds.items()],
    )


if __name__ == "__main__":
    main()
