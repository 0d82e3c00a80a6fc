"""The text format: how soon `check` and `fmt` answer, and how long loading takes.

python benchmarks/text.py [LEAVES ...]
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import best_times, peak_megabytes, print_table

import treegen
from treegen.ir import Feature, Leaves, Model, Tree
from treegen.ir.tree import LEAF

N_FEATURES = 20


def classifier(n_leaves):
    """A tree of random shape, with thresholds and weights that hardly ever repeat."""
    rng = np.random.default_rng(0)
    is_split, waiting = [], [n_leaves]
    while waiting:
        count = waiting.pop()
        is_split.append(count > 1)
        if count > 1:
            on_true = 1 + int(rng.random() * (count - 1))
            waiting += [count - on_true, on_true]
    size = len(is_split)
    feature = np.where(is_split, rng.integers(N_FEATURES, size=size), LEAF)
    leaves = Leaves.of_class_weights(rng.integers(1, 10_000, (n_leaves, 2)))
    tree = Tree(feature, rng.normal(size=size), rng.random(size) < 0.3, {}, leaves)
    features = tuple(Feature(f"x{n}") for n in range(N_FEATURES))
    return Model(features, ("y",), ("no", "yes"), (tree,))


def run(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def start_up(path):
    treegen.export(classifier(72), path)
    untidy = path.read_text().replace("    ", "  ")
    commands = {
        "import numpy": lambda: run("-c", "import numpy"),
        "treegen check": lambda: run("-m", "treegen", "check", path),
        "treegen fmt": lambda: (path.write_text(untidy), run("-m", "treegen", "fmt", path)),
    }
    times = dict(zip(commands, best_times(commands.values(), 7), strict=True))
    print_table(
        [f"On {len(untidy.splitlines())} lines", "ms", "x importing numpy"],
        [
            [name, f"{took * 1e3:.0f}", f"{took / times['import numpy']:.2f}"]
            for name, took in times.items()
        ],
    )


def write(path, n_leaves):
    treegen.export(classifier(n_leaves), path)


def load(path, n_leaves):
    treegen.load(path.with_name("small.tree"))  # so that imports are not timed
    start = time.perf_counter()
    model = treegen.load(path)
    took = time.perf_counter() - start
    peak = peak_megabytes()
    assert model == classifier(n_leaves)
    lines, size = path.read_bytes().count(b"\n"), path.stat().st_size / 1e6
    return [f"{lines:,}", f"{size:.1f}", f"{took:.2f}", f"{lines / took:,.0f}", f"{peak:.0f}"]


def loading(path, sizes):
    rows = []
    with multiprocessing.Pool(1, maxtasksperchild=1) as fresh:  # each has its own peak of memory
        for n_leaves in sizes:
            fresh.apply(write, (path, n_leaves))
            rows.append(fresh.apply(load, (path, n_leaves)))
    print_table(["Lines loaded", "File, MB", "Seconds", "Lines a second", "Peak memory, MB"], rows)


def beside_lightgbm(path, n_trees=400):
    import lightgbm  # here, so that it is not in the memory that `load` measures

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, N_FEATURES))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2:].sum(axis=1)) + rng.normal(size=len(X)) > 0
    X[rng.random(X.shape) < 0.05] = np.nan
    settings = {"objective": "binary", "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), n_trees)
    own, model = path.with_suffix(".txt"), treegen.convert(booster)
    booster.save_model(own)
    treegen.export(model, path)
    assert treegen.load(path) == model
    peer, ours = best_times(
        [lambda: lightgbm.Booster(model_file=own), lambda: treegen.load(path)], 15
    )
    times = {"LightGBM, its own text": peer, "treegen, the .tree file": ours}
    n_lines = path.read_bytes().count(b"\n")
    print_table(
        [f"Loading {n_trees} trees, {n_lines:,} lines", "ms", "x LightGBM's time"],
        [[name, f"{took * 1e3:.1f}", f"{took / peer:.1f}"] for name, took in times.items()],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder, "small.tree"))
        print()
        loading(Path(folder, "large.tree"), list(map(int, sys.argv[1:])) or [4000, 40_000, 400_000])
        print()
        beside_lightgbm(Path(folder, "boosted.tree"))
