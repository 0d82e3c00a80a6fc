"""The peers. Each takes a case and gives a scorer on one thread, or None if it cannot run it."""

import ctypes
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scoring_models import Case
from scoring_native import Scorer, cpu_seconds, row_by_row


def _built_once(path: Path, build: Callable[[], object]) -> float:
    """The CPU seconds that it took to make the file, in this run or an earlier one."""
    record = path.with_name(f"{path.name}.seconds")
    if not record.exists():
        path.unlink(missing_ok=True)
        start = cpu_seconds()
        build()
        record.write_text(str(cpu_seconds() - start))
    return float(record.read_text())


def own_library(case: Case) -> Scorer:
    if case.library == "xgboost":
        return Scorer(lambda: case.fitted.get_booster().inplace_predict(case.rows))
    if case.library == "lightgbm":
        return Scorer(lambda: case.fitted.booster_.predict(case.rows, num_threads=1))
    predict = getattr(case.fitted, "predict_proba", case.fitted.predict)
    return Scorer(lambda: predict(case.rows))


def onnxruntime(case: Case) -> Scorer:
    import onnxruntime as runtime

    path = case.path(".onnx")
    _built_once(path, lambda: path.write_bytes(_as_onnx(case)))
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = runtime.InferenceSession(path, options)
    wanted = [session.get_outputs()[-1].name]
    return Scorer(lambda: session.run(wanted, {"X": case.rows})[0])


def _as_onnx(case: Case) -> bytes:
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("X", FloatTensorType([None, case.rows.shape[1]]))]
    if case.library == "xgboost":
        graph = onnxmltools.convert_xgboost(case.fitted, initial_types=inputs)
    elif case.library == "lightgbm":
        graph = onnxmltools.convert_lightgbm(case.fitted, initial_types=inputs, zipmap=False)
    else:
        options = {"zipmap": False} if hasattr(case.fitted, "classes_") else None
        graph = skl2onnx.to_onnx(case.fitted, case.rows[:1], options=options)
    return graph.SerializeToString()


def onedal(case: Case) -> Scorer | None:
    # Its converter takes no category sets, and fails on the infinite thresholds of `housing`.
    if case.name in ("adult", "housing") or not find_spec("daal4py"):
        return None
    import daal4py

    daal4py.daalinit(1)
    if case.library == "sklearn":  # a forest comes in as a regression of one class's share
        with warnings.catch_warnings(action="ignore"):
            predict = daal4py.mb.convert_model(_as_treelite(case)).predict
    else:
        predict = daal4py.mb.convert_model(case.fitted).predict_proba
    return Scorer(lambda: predict(case.rows))


def lleaves(case: Case) -> Scorer | None:
    from lleaves import Model

    if case.library != "lightgbm":
        return None
    case.fitted.booster_.save_model(case.path(".txt"))
    path = case.path(".lleaves.o")
    seconds = _built_once(path, lambda: Model(str(case.path(".txt"))).compile(cache=str(path)))
    model = Model(str(case.path(".txt")))
    model.compile(cache=str(path))
    rows = case.rows.astype(np.float64)
    one_by_one = row_by_row("lleaves", model._c_entry_func, rows, 1)
    return Scorer(lambda: model.predict(rows, n_jobs=1), one_by_one, seconds)


def ydf(case: Case) -> Scorer:
    """YDF trains its own boosted model of the same shape. Forests it imports, inexactly."""
    import ydf as library

    library.verbose(0)
    path = case.path(".ydf")
    _built_once(path, lambda: path.write_bytes(_train_ydf(case).serialize()))
    model = library.deserialize_model(path.read_bytes())
    columns = _ydf_columns(case, case.rows)
    return Scorer(lambda: model.predict(columns, num_threads=1), same_model=False)


def _ydf_columns(case: Case, rows: np.ndarray) -> dict[str, np.ndarray]:
    if case.library == "sklearn":
        return {"features": rows}
    return {f"x{n}": np.ascontiguousarray(column) for n, column in enumerate(rows.T)}


def _train_ydf(case: Case) -> object:
    import ydf as library

    if case.library == "sklearn":
        return library.from_sklearn(case.fitted)
    if case.library == "xgboost":
        shape = {"max_depth": case.fitted.max_depth + 1}  # YDF counts the leaves as a level
    else:
        shape = {
            "growing_strategy": "BEST_FIRST_GLOBAL",
            "max_num_nodes": case.fitted.num_leaves,
            "max_depth": -1,
        }
    learner = library.GradientBoostedTreesLearner(
        label="y",
        num_trees=case.fitted.n_estimators,
        early_stopping="NONE",
        validation_ratio=0.0,
        discretize_numerical_columns=True,
        num_threads=1,
        **shape,
    )
    return learner.train({**_ydf_columns(case, case.train), "y": case.answers.astype(int)})


def _as_treelite(case: Case) -> object:
    import treelite

    if case.library == "xgboost":
        return treelite.frontend.from_xgboost(case.fitted.get_booster())
    if case.library == "lightgbm":
        return treelite.frontend.from_lightgbm(case.fitted.booster_)
    return treelite.sklearn.import_model(case.fitted)


def tl2cgen(case: Case) -> Scorer | None:
    import tl2cgen as library

    if case.name not in ("xgboost", "lightgbm", "forest"):  # each build takes minutes
        return None
    path = case.path(".tl2cgen.so")
    options = {"params": {"parallel_comp": 16}, "nthread": 1, "options": ["-march=native"]}
    seconds = _built_once(
        path, lambda: library.export_lib(_as_treelite(case), "gcc", path, **options)
    )
    predictor = library.Predictor(path, nthread=1)
    dtype = predictor.threshold_type
    rows = case.rows.astype(dtype)
    matrix = library.DMatrix(rows)
    entry = ctypes.CDLL(str(path)).predict
    one_by_one = row_by_row(f"tl2cgen_{dtype}", entry, rows, int(predictor.num_class[0]), dtype)
    return Scorer(lambda: predictor.predict(matrix), one_by_one, seconds)


PEERS = {
    "Its own library": own_library,
    "onnxruntime": onnxruntime,
    "oneDAL": onedal,
    "lleaves": lleaves,
    "YDF": ydf,
    "tl2cgen": tl2cgen,
}
