"""A model of 20 million nodes, and one a tenth of that: loading its text, and exporting it.

Each step runs as a command of its own, under a cap on memory. It takes about half an hour.
"""

import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from text import classifier
from timing import print_table

import treegen
from treegen.ir import Leaves

LEAVES = 251
TREE_COUNTS = (4_000, 40_000)
MEMORY_CAP = 16 << 30
STEPS = {
    "load": ["show", "--tree", "0"],
    "load, and write .tree": ["export", "-o", "out.tree"],
    "load, and write .hpp": ["export", "-o", "out.hpp"],
    "load, and write .onnx": ["export", "-o", "out.onnx"],
}


def write_model(path, n_trees):
    """Trees of one shape, with 255 thresholds a feature and values that never repeat."""
    rng = np.random.default_rng(0)
    single = classifier(LEAVES)
    (shape,) = single.trees
    cuts = rng.normal(size=255).round(4)
    trees = [
        replace(
            shape,
            threshold=rng.choice(cuts, len(shape)),
            leaves=Leaves.of_scores(rng.normal(size=LEAVES)),
        )
        for _ in range(n_trees)
    ]
    treegen.export(replace(single, classes=None, trees=tuple(trees), sums=()), path)


def measure(step, path):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    command = [sys.executable, "-m", "treegen", *step, path]
    child = subprocess.Popen(
        command, cwd=path.parent, stdout=subprocess.DEVNULL, preexec_fn=cap_memory
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        return "failed"
    return f"{usage.ru_utime + usage.ru_stime:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main():
    columns = {}
    with tempfile.TemporaryDirectory() as folder, Pool(1, maxtasksperchild=1) as fresh:
        path = Path(folder, "model.tree")
        for n_trees in TREE_COUNTS:
            fresh.apply(write_model, (path, n_trees))  # a child's peak starts at its parent's
            title = f"{n_trees * (2 * LEAVES - 1):,} nodes, {path.stat().st_size / 1e6:,.0f} MB"
            columns[title] = [measure(step, path) for step in STEPS.values()]
    print_table(
        ["CPU time, peak memory", *columns], list(zip(STEPS, *columns.values(), strict=True))
    )


if __name__ == "__main__":
    main()
