"""Training and `model.predict` beside scikit-learn and Weka's J48.

    python benchmarks/training.py [exact] [shapes] [c45] [scale] [categories] [predict] [start]

Without arguments it runs them all, which takes a few minutes. `shapes start` takes about one.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_regression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import best_time, best_times, data_table, print_table

import treegen

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

# Runs in a process of its own, so that the peak is that of one training. Linux only.
MEASURE_MEMORY = """
import sys, time, numpy, pandas, treegen
from timing import peak_megabytes
frame = pandas.DataFrame(numpy.load(sys.argv[1]), copy=False).assign(y=numpy.load(sys.argv[2]))
treegen.train(frame[:1000])
before, start = peak_megabytes(), time.perf_counter()
treegen.train(frame, threads=1)
print(time.perf_counter() - start, before, peak_megabytes())
"""


def made_up(task, rows, columns=28):
    if task == "regression":
        X, y = make_regression(rows, columns, n_informative=20, noise=10, random_state=0)
    else:
        shape = {"n_informative": 20, "n_clusters_per_class": 8, "flip_y": 0.03}
        X, y = make_classification(rows, columns, **shape, random_state=0)
    return pd.DataFrame(X.astype(np.float32)).add_prefix("x"), y


def race(name, X, y, task, turns=3):
    """Unlimited depth, from the frame to the model."""
    frame = X.assign(y=y)
    peer = (DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier)(
        random_state=0
    )
    model = treegen.train(frame, task=task, threads=1)
    assert model == treegen.train(frame, task=task, threads=2)
    ours = [lambda n=n: treegen.train(frame, task=task, threads=n) for n in (1, 2)]
    theirs, one, two = best_times([lambda: peer.fit(X, y), *ours], turns)
    # Small nodes tie, and the two break ties differently, so only the sizes are close.
    assert abs(len(model.trees[0].leaves) / peer.get_n_leaves() - 1) < 0.1
    assert (model.predict(X) == y).all()
    times = [f"{seconds:.3f}" for seconds in (theirs, one)]
    return [name, *times, f"{theirs / one:.1f}x", f"{two:.2f}", f"{one / two:.2f}x"]


def print_races(rows):
    print_table(["CART", "scikit-learn, s", "treegen, s", "ratio", "two threads, s", "gain"], rows)


def exact():
    tasks = ("classification", "regression")
    print_races([race(f"200,000 x 28, {task}", *made_up(task, 200_000), task) for task in tasks])


def shapes():
    letter = pd.read_csv(data_table("letter.csv"))
    labels = letter.pop("lettr").to_numpy()
    wide = made_up("classification", 500, 5000)
    print_races(
        [
            race("letter: 20,000 x 16, 26 classes", letter, labels, "classification", 20),
            race("500 x 5,000", *wide, "classification"),
        ]
    )


def c45():
    from support.learning import differences_from_j48
    from support.weka import j48_output, j48_tree

    frame = pd.read_csv(data_table("adult.csv"))
    with tempfile.TemporaryDirectory() as folder:
        model = treegen.train(frame, algorithm="c4.5")
        assert not differences_from_j48(model, j48_tree(frame, [], Path(folder)))
        reports = [j48_output(frame, [], Path(folder)) for _ in range(3)]
    theirs = min(float(re.search(r"build model: ([\d.]+)", report)[1]) for report in reports)
    ours = best_time(lambda: treegen.train(frame, algorithm="c4.5", threads=1))
    row = ["adult", f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x"]
    print_table(["C4.5", "J48's own build time, s", "treegen, s", "ratio"], [row])


def scale():
    rows = []
    for task in ("classification", "regression"):
        X, y = made_up(task, 2_000_000)
        small, _, _ = time_and_peak(X[:200_000], y[:200_000])
        large, before, peak = time_and_peak(X, y)
        allowed = 10 * np.log(2_000_000) / np.log(200_000)
        times = [f"{large:.1f}", f"{large / small:.1f}x", f"{allowed:.1f}x"]
        sizes = [f"{size / (X.size * 4):.1f}x" for size in (peak - before, peak)]
        rows.append([task, *times, *sizes])
    print_table(
        [
            "2,000,000 x 28",
            "s",
            "of 200,000 rows",
            "n log n",
            "memory added / table",
            "whole process",
        ],
        rows,
    )


def time_and_peak(X, y):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("X.npy", "y.npy")]
        np.save(paths[0], X.to_numpy())
        np.save(paths[1], y)
        command = [sys.executable, "-c", MEASURE_MEMORY, *paths]
        said = subprocess.check_output(command, cwd=ROOT / "benchmarks")
    seconds, before, peak = map(float, said.split())
    return seconds, before * 2**20, peak * 2**20


def categories():
    """Ten times the categories and the rows: quadratic work would take a hundred times as long."""
    rows = []
    for algorithm, n_classes in [("cart", 2), ("cart", 5), ("c4.5", 5), ("id3", 5)]:
        times = []
        for count in (5_000, 50_000):
            rng = np.random.default_rng(0)
            codes = np.arange(4 * count) % count
            labels = np.where(rng.random(len(codes)) < 0.9, codes, codes + 1) % n_classes
            frame = pd.DataFrame({"x": pd.Categorical(codes), "y": labels})
            times.append(best_time(lambda f=frame, a=algorithm: treegen.train(f, algorithm=a), 2))
        ratio = f"{times[1] / times[0]:.0f}x"
        rows.append([f"{algorithm}, {n_classes} classes", *(f"{t:.2f}" for t in times), ratio])
    print_table(["one column", "5,000 categories, s", "50,000, s", "ratio"], rows)


def predict():
    rows = []
    for task, depth in [
        ("classification", 3),
        ("classification", 10),
        ("classification", None),
        ("regression", None),
    ]:
        X, y = made_up(task, 1_000_000)
        kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
        X = X.to_numpy().copy(order="C")
        peer = kind(max_depth=depth, random_state=0).fit(X[:30_000], y[:30_000])
        model = treegen.convert(peer)
        assert np.array_equal(model.predict(X), peer.predict(X))
        theirs, ours = best_times([lambda m=m, X=X: m.predict(X) for m in (peer, model)])
        times = [f"{seconds * 1000:.0f}" for seconds in (theirs, ours)]
        rows.append([f"{task}, depth {peer.get_depth()}", *times, f"{theirs / ours:.1f}x"])
    print_table(["predict, 1,000,000 rows", "scikit-learn, ms", "treegen, ms", "ratio"], rows)


def start():
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments, cache="warm"):
            environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{cache}"}
            # With bytecode, as an install has it: without, the imports take three times as long.
            environment |= {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True, check=True
            )
            return time.perf_counter() - began

        train = ["-m", "treegen", "train", "-o", f"{folder}/m.tree"]
        examples, adult = ROOT / "examples", data_table("adult.csv")
        jobs = {
            "ID3 on weather": [examples / "weather.csv", "--algorithm", "id3"],
            "CART on iris": [examples / "iris.csv"],
            "C4.5 on iris": [examples / "iris.csv", "--algorithm", "c4.5"],
            "CART on adult, compiled": [adult],
        }
        run(*train, examples / "iris.csv")  # writes the bytecode
        run("-c", "import numba")
        rows = []
        for number, (name, job) in enumerate(jobs.items()):
            first, *others = (run(*train, *job, cache=number) for _ in range(4))
            rows.append([name, f"{first:.2f}", f"{min(others):.2f}", f"{first / min(others):.1f}x"])
    print_table(["treegen train", "first run, s", "a later one, s", "ratio"], rows)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (exact, shapes, c45, scale, categories, predict, start)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
        print(flush=True)
