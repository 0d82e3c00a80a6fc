"""Our ONNX files beside skl2onnx's and onnxmltools' in onnxruntime, and how export scales.

    python benchmarks/onnx_runtime.py prepare FOLDER   # train the models and write the files
    python benchmarks/onnx_runtime.py run FOLDER       # time the files
    python benchmarks/onnx_runtime.py scale            # time export and import

With no arguments it does all three.
"""

import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from timing import best_time, print_table

import treegen
from treegen.ir import Cut, Feature, Leaves, Model, Tree

N_FEATURES, TRAINING_ROWS, TIMED_ROWS = 28, 12_000, 5_000
FORMS = {"exact": {}, "float32": {"scores": "float32"}, "opset 5": {"onnx_opset": 5}}


def make_data(count, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, N_FEATURES)).astype(np.float32)
    values = np.sin(2 * rows[:, :14]).sum(axis=1) + (rows[:, 14:21] * rows[:, 21:]).sum(axis=1)
    return rows, values + rng.normal(size=count)


def fitted_models():
    """Each as its name, the estimator and the peer's converter."""
    import lightgbm
    import onnxmltools
    import skl2onnx
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    rows, values = make_data(TRAINING_ROWS, seed=0)
    two, five = (np.argsort(np.argsort(values)) * n // len(values) for n in (2, 5))
    types = [("X", FloatTensorType([None, N_FEATURES]))]
    of_sklearn = partial(skl2onnx.to_onnx, X=rows[:1], options={"zipmap": False}, target_opset=15)
    of_lightgbm = partial(onnxmltools.convert_lightgbm, initial_types=types, zipmap=False)
    of_xgboost = partial(onnxmltools.convert_xgboost, initial_types=types)
    booster = partial(lightgbm.LGBMRegressor, n_jobs=1, max_bin=31, min_child_samples=5, verbose=-1)
    large = booster(n_estimators=1000, num_leaves=255, colsample_bytree=0.5)
    xgb = partial(xgboost.XGBClassifier, n_jobs=1, max_bin=32)
    forest = RandomForestClassifier(100, max_depth=10, max_samples=0.3, random_state=0)
    for name, estimator, answers, convert in [
        ("Tree of depth 10", DecisionTreeClassifier(max_depth=10, random_state=0), two, of_sklearn),
        ("Forest of 100, 5 classes", forest, five, of_sklearn),
        ("XGBoost, 100 x depth 6", xgb(), two, of_xgboost),
        ("XGBoost, 500 x depth 6, 5 classes", xgb(), five, of_xgboost),
        ("LightGBM, 100 x 31 leaves", booster(), values, of_lightgbm),
        ("LightGBM, 1,000 x 255 leaves", large, values, of_lightgbm),
    ]:
        yield name, estimator.fit(rows, answers), convert


def prepare(folder):
    for number, (name, estimator, convert) in enumerate(fitted_models()):
        case = folder / f"{number} {name}"
        case.mkdir(parents=True, exist_ok=True)
        (case / "peer.onnx").write_bytes(convert(estimator).SerializeToString())
        model = treegen.convert(estimator, check=False)
        for form, options in FORMS.items():
            treegen.export(model, case / f"{form}.onnx", input_type="float32", **options)


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # onnxmltools declares one label, whatever the batch
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def times_in_turn(sessions, rows, turns):
    """The files take turns, so that a slow spell of the machine falls on all alike."""
    calls = [partial(session.run, None, {"X": rows}) for session in sessions]
    return np.min([[best_time(call, repeats=2) for call in calls] for _ in range(turns)], axis=0)


def run(folder):
    rows, _ = make_data(TIMED_ROWS, seed=1)
    table = []
    for case in sorted(folder.iterdir()):
        sessions = [open_session(case / f"{form}.onnx") for form in ("peer", *FORMS)]
        theirs, *ours = (session.run(None, {"X": rows})[-1] for session in sessions)
        for found in ours:
            # The peers round thresholds to the nearest float32, which can move a rare row.
            assert np.isclose(found, theirs, atol=1e-4).all(axis=1).mean() > 0.995, case.name
        turns = max(2, min(50, int(0.2 / times_in_turn(sessions[:1], rows, 1)[0])))
        peer, *batch = times_in_turn(sessions, rows, turns)
        single = times_in_turn(sessions[:3], rows[:1], 200)
        ratios = [f"{seconds / peer:.2f}" for seconds in batch]
        one_row = " / ".join(f"{seconds * 1e6:.0f}" for seconds in single)
        table.append([case.name[2:], f"{peer / len(rows) * 1e9:,.0f}", *ratios, one_row])
    one_row = "One row, us: peer / exact / float32"
    print_table(["Model", "Peer, ns a row", *(f"{form} / peer" for form in FORMS), one_row], table)


def random_ensemble(n_trees, n_leaves=255):
    rng = np.random.default_rng(0)
    trees = []
    for _ in range(n_trees):
        nodes, waiting = [], [n_leaves]
        while waiting:
            count = waiting.pop()
            nodes.append(Cut(int(rng.integers(N_FEATURES)), rng.normal()) if count > 1 else None)
            waiting += [count // 2, count - count // 2] if count > 1 else []
        trees.append(Tree.from_preorder(nodes, Leaves.of_scores(rng.normal(size=n_leaves))))
    return Model(tuple(Feature(f"x{n}") for n in range(N_FEATURES)), ("y",), None, tuple(trees))


def measure_scale(n_trees, opset):
    model = random_ensemble(n_trees)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "m.onnx"
        writing = best_time(lambda: treegen.export(model, path, onnx_opset=opset), repeats=2)
        reading = best_time(lambda: treegen.load(path), repeats=2)
        assert treegen.load(path) == model
        megabytes = path.stat().st_size / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [n_trees, opset, f"{writing:.2f}", f"{reading:.2f}", f"{megabytes:.1f}", f"{peak:.0f}"]


def scale():
    fresh = multiprocessing.get_context("spawn")  # a process for each, to see its own peak
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        table = list(pool.map(measure_scale, [100, 1000, 100, 1000], [3, 3, 5, 5]))
    header = ["Trees of 255 leaves", "Opset", "Export, s", "Import, s", "File, MB", "Peak, MB"]
    print_table(header, table)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", folder]:
            prepare(Path(folder))
        case ["run", folder]:
            run(Path(folder))
        case ["scale"]:
            scale()
        case []:
            with tempfile.TemporaryDirectory() as folder:
                prepare(Path(folder))
                run(Path(folder))
            scale()
        case _:
            sys.exit(__doc__)
