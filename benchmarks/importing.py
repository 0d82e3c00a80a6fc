"""Importing 1,000 trees of 255 leaves and exporting them: time, memory, and growth from 100 trees.

    python benchmarks/importing.py [--prepare]

The models are trained once, on synthetic data, and kept in the cache folder; `--prepare` stops
after that. Each source is measured in a process of its own, so that its peak memory is its own.
The peer is Treelite, reading the same file or object.
"""

import pickle
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import platformdirs
from timing import best_time, peak_megabytes, print_table

import treegen

FOLDER = platformdirs.user_cache_path("treegen") / "benchmarks" / "importing"
# The file that holds each source, and Treelite's reader for it.
SOURCES = {
    "LightGBM text": ("lightgbm.txt", "frontend.load_lightgbm_model"),
    "XGBoost JSON": ("xgboost.json", "frontend.load_xgboost_model"),
    "XGBoost UBJSON": ("xgboost.ubj", "frontend.load_xgboost_model"),
    "LightGBM object": ("lightgbm.pkl", "frontend.from_lightgbm"),
    "XGBoost object": ("xgboost.pkl", "frontend.from_xgboost"),
    "scikit-learn forest": ("forest.pkl", "sklearn.import_model"),
}
FEW, MANY, LEAVES = 100, 1000, 255
STEPS = ("import", "to .hpp", "to .onnx")


def table(count):
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 20))
    return X, X[:, 0] * X[:, 1] + np.sin(X[:, 2:].sum(axis=1)) + random.normal(size=count)


def train(n_trees):
    import lightgbm
    import xgboost
    from sklearn.ensemble import RandomForestRegressor

    X, y = table(5000)
    slowly = {"learning_rate": 0.002, "max_leaves": LEAVES, "max_bin": 63, "nthread": 1}
    for_lightgbm = {**slowly, "min_data_in_leaf": 2, "verbose": -1}
    for_xgboost = {**slowly, "grow_policy": "lossguide", "max_depth": 0}
    fitted = {
        "lightgbm": lightgbm.train(for_lightgbm, lightgbm.Dataset(X, y), n_trees),
        "xgboost": xgboost.train(for_xgboost, xgboost.DMatrix(X, y), n_trees),
        "forest": RandomForestRegressor(
            n_trees, max_leaf_nodes=LEAVES, max_features=3, max_samples=1000, random_state=0
        ).fit(X, y),
    }
    for name, _ in SOURCES.values():
        path, source = FOLDER / f"{n_trees}-{name}", fitted[Path(name).stem]
        if path.suffix == ".pkl":
            path.write_bytes(pickle.dumps(source))
        else:
            source.save_model(path)


def measure(name, peer):
    """Seconds for each step with few and with many trees, Treelite's seconds, and megabytes."""
    few, many = (opened(FOLDER / f"{n_trees}-{name}") for n_trees in (FEW, MANY))
    steps(few)  # so that loading modules is not timed
    seconds_for_few = steps(few)[1]
    model, seconds_for_many = steps(many)
    megabytes = peak_megabytes()
    return seconds_for_few, seconds_for_many, treelite_seconds(peer, many, model), megabytes


def opened(path):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pkl" else path


def steps(source):
    start = time.perf_counter()
    model = treegen.load(source) if isinstance(source, Path) else treegen.convert(source)
    seconds = [time.perf_counter() - start]
    assert {len(tree.leaves) for tree in model.trees} == {LEAVES}
    with tempfile.TemporaryDirectory() as folder:
        for name in "model.hpp", "model.onnx":
            seconds.append(best_time(partial(treegen.export, model, Path(folder, name)), repeats=1))
    return model, seconds


def treelite_seconds(reader, source, model):
    import treelite

    start = time.perf_counter()
    theirs = attrgetter(reader)(treelite)(source)
    seconds = time.perf_counter() - start
    rows = table(50)[0].astype(np.float32)
    expected = treelite.gtil.predict(theirs, rows, nthread=1).ravel()
    np.testing.assert_allclose(model.predict(rows), expected, atol=1e-5)
    return seconds


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for n_trees in FEW, MANY:
            if not all((FOLDER / f"{n_trees}-{name}").exists() for name, _ in SOURCES.values()):
                pool.submit(train, n_trees).result()
        if "--prepare" in sys.argv:
            return
        for source, (name, peer) in SOURCES.items():
            few, many, theirs, megabytes = pool.submit(measure, name, peer).result()
            times = [f"{b:.1f} s ({b / a:.0f}x)" for a, b in zip(few, many, strict=True)]
            rows.append([source, *times, f"{megabytes:.0f} MB", f"{many[0] / theirs:.1f}x"])
    print(f"{MANY} trees of {LEAVES} leaves; in brackets, against {FEW} trees\n")
    print_table(["source", *STEPS, "peak memory", "import / Treelite's"], rows)


if __name__ == "__main__":
    main()
