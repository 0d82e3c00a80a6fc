"""Our ONNX files beside skl2onnx's and onnxmltools' in onnxruntime, and how export scales.

    python benchmarks/onnx_runtime.py prepare FOLDER   # train the models and write the files
    python benchmarks/onnx_runtime.py run FOLDER       # time the files
    python benchmarks/onnx_runtime.py scale            # time export and import

With no arguments it does all three.
"""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from timing import best_time, best_times, peak_megabytes, print_table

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


def make_frame(count, seed):
    """Eight numbers and four columns of 5 to 40 categories."""
    rng = np.random.default_rng(seed)
    rows, values = make_data(count, seed)
    frame = pd.DataFrame(rows[:, :8]).add_prefix("x")
    for size in (5, 10, 20, 40):
        codes = rng.integers(size, size=count)
        frame[f"c{size}"] = np.char.add("kind", codes.astype(str)).astype(object)
        values += np.sin(codes**2)
    return frame, values > np.median(values)


def frame_models():
    """Each as its name, what treegen converts, and the pipeline that skl2onnx converts.

    skl2onnx takes text only through an encoder, so the two of the first pair are fitted apart.
    """
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    frame, labels = make_frame(TRAINING_ROWS, seed=0)
    numbers, texts = list(frame.columns[:8]), list(frame.columns[8:])

    def pipeline(of_numbers, estimator):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer((of_numbers, numbers), (encoder, texts))
        return make_pipeline(columns, estimator).fit(frame, labels)

    own = treegen.train(frame.assign(y=labels.astype(int)), target="y", max_depth=10)
    tree = DecisionTreeClassifier(max_depth=10, random_state=0)
    yield "Tree of depth 10, with categories", own, pipeline("passthrough", tree)
    forest = RandomForestClassifier(100, max_depth=10, max_samples=0.3, random_state=0)
    boosting = GradientBoostingClassifier(max_depth=4, max_features=0.2, random_state=0)
    for name, estimator in ("forest of 100", forest), ("boosting, 100 x depth 4", boosting):
        fitted = pipeline(make_pipeline(SimpleImputer(), StandardScaler()), estimator)
        yield f"Pipeline, {name}", fitted, fitted


def prepare_frames(folder):
    import skl2onnx

    frame, _ = make_frame(10, seed=0)
    for number, (name, ours, theirs) in enumerate(frame_models(), 6):
        try:
            model = ours if isinstance(ours, Model) else treegen.convert(ours)
        except treegen.TreegenError as refusal:
            print(f"{name} is left out: {refusal}", file=sys.stderr)
            continue
        case = folder / f"{number} {name}"
        case.mkdir(parents=True, exist_ok=True)
        options = {id(theirs[-1]): {"zipmap": False}}
        peer = skl2onnx.to_onnx(theirs, frame, options=options, target_opset=15)
        (case / "peer.onnx").write_bytes(peer.SerializeToString())
        write_forms(model, case)


def write_forms(model, case):
    for form, options in FORMS.items():
        treegen.export(model, case / f"{form}.onnx", input_type="float32", **options)


def prepare(folder):
    prepare_frames(folder)
    for number, (name, estimator, convert) in enumerate(fitted_models()):
        case = folder / f"{number} {name}"
        case.mkdir(parents=True, exist_ok=True)
        (case / "peer.onnx").write_bytes(convert(estimator).SerializeToString())
        write_forms(treegen.convert(estimator, check=False), case)


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # onnxmltools declares one label, whatever the batch
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def times_in_turn(sessions, feeds, turns):
    """Each runs twice in a row, the second time with its trees in the cache."""
    calls = [partial(session.run, None, feeds) for session in sessions]
    return best_times(calls, turns, repeats=2)


def run(folder):
    rows, _ = make_data(TIMED_ROWS, seed=1)
    frame, _ = make_frame(TIMED_ROWS, seed=1)
    by_name = {"X": rows} | {name: frame[[name]].to_numpy() for name in frame}
    table = []
    for case in sorted(folder.iterdir()):
        sessions = [open_session(case / f"{form}.onnx") for form in ("peer", *FORMS)]
        feeds = {each.name: by_name[each.name] for each in sessions[0].get_inputs()}
        theirs, *ours = (session.run(None, feeds)[-1] for session in sessions)
        for found in [] if "with categories" in case.name else ours:
            # The peers round thresholds to the nearest float32, which can move a rare row.
            assert np.isclose(found, theirs, atol=1e-4).all(axis=1).mean() > 0.995, case.name
        turns = max(5, min(50, int(0.2 / times_in_turn(sessions[:1], feeds, 1)[0])))
        peer, *batch = times_in_turn(sessions, feeds, turns)
        first = {name: feed[:1] for name, feed in feeds.items()}
        alone, *single = times_in_turn(sessions[:3], first, 500)
        table.append(
            [
                case.name[2:],
                f"{peer / len(rows) * 1e9:,.0f}",
                *(f"{seconds / peer:.2f}" for seconds in batch),
                f"{alone * 1e6:.1f}",
                *(f"{seconds / alone:.2f}" for seconds in single),
            ]
        )
    ratios = [f"{form} / peer" for form in FORMS]
    header = ["Model", "Peer, ns a row", *ratios, "Peer, us for one row", *ratios[:2]]
    print_table(header, table)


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
    peak = peak_megabytes()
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
