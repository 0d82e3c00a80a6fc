"""Small tables run the kernels as plain Python, which must change nothing but the wait."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

import treegen
from support import needs
from support.learning import noisy_table
from treegen.learn import methods, workers
from treegen.runtime import jit

CLASSIFYING = [
    {},
    {"criterion": "entropy", "min_samples_leaf": 3},
    {"criterion": "gain-ratio", "weight": "w"},
    {"criterion": "gini", "weight": "w", "min_weight_fraction_leaf": 0.05},
    {"class_weight": "balanced", "max_leaves": 12, "unseen_label": "other"},
    {"costs": {("k0", "k1"): 4.5}, "min_gain": 0.02},
    {"bins": 4, "prune": "error-based"},
    {"prune": "reduced-error", "trace": True},
    {"prune": "cost-complexity", "max_depth": 2},
]


def table(n_classes):
    """With a column of more categories than CART tries every subset of."""
    frame = noisy_table(5, rows=70, n_classes=n_classes)
    return frame.assign(c1=np.random.default_rng(1).choice(list("abcdefghijklmno"), 70))


def train_both_ways(monkeypatch, frame, options):
    if "weight" in options:
        frame = frame.assign(w=np.random.default_rng(0).uniform(0.1, 3, len(frame)))
    reports = []
    with monkeypatch.context() as patch:
        patch.setattr(jit._Kernel, "__call__", jit._Part.__call__)
        with np.errstate(all="ignore"):
            plain = treegen.train(frame, "y", report=reports.append, **options)
    monkeypatch.setattr(workers, "_MOST_STEPS_UNCOMPILED", -1)
    assert plain == treegen.train(frame, "y", report=reports.append, **options)
    assert str(reports[0]) == str(reports[1])
    assert len(plain.trees[0]) > 1 or "prune" in options


@pytest.mark.parametrize("options", CLASSIFYING, ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_both_ways_give_the_same_cart_tree(monkeypatch, n_classes, options):
    train_both_ways(monkeypatch, table(n_classes), options)


@pytest.mark.parametrize("options", CLASSIFYING, ids=str)
def test_both_ways_give_the_same_c45_tree(monkeypatch, options):
    train_both_ways(monkeypatch, noisy_table(5, rows=120), {"algorithm": "c4.5", **options})


@pytest.mark.parametrize("options", CLASSIFYING, ids=str)
def test_both_ways_give_the_same_id3_tree(monkeypatch, options):
    frame = noisy_table(5, rows=70)
    train_both_ways(monkeypatch, frame, {"algorithm": "id3", "bins": 3, **options})


def test_both_ways_count_levels_alike(monkeypatch):
    monkeypatch.setattr(methods, "_FEWEST_ROWS_COUNTED", 0)
    frame = noisy_table(5, rows=70, blanks=0)
    train_both_ways(monkeypatch, frame.assign(n0=(frame["n0"] * 5).round(), n1=1.0), {})


@pytest.mark.parametrize("scale", [1, 1e-300, 1e307])
@pytest.mark.parametrize("options", [{}, {"weight": "w", "min_samples_leaf": 2}], ids=str)
def test_both_ways_give_the_same_regression(monkeypatch, scale, options):
    frame = table(None)
    train_both_ways(monkeypatch, frame.assign(y=frame["y"] * scale), options)


@pytest.mark.parametrize(("spent", "is_compiled"), [(0.0, False), (math.inf, True)])
def test_small_jobs_do_not_stay_uncompiled_for_ever(monkeypatch, spent, is_compiled):
    monkeypatch.setattr(jit._Kernel, "seconds_uncompiled", spent)
    monkeypatch.setattr(jit._Kernel, "compiled", lambda _: lambda: True)
    with jit.small_job():
        assert jit.kernel(lambda: False)() == is_compiled


def test_a_small_table_needs_no_numba(tmp_path):
    program = """
import sys, treegen
for algorithm, name in [("cart", "iris"), ("c4.5", "iris"), ("id3", "weather")]:
    treegen.train(f"examples/{name}.csv", algorithm=algorithm, test_size=0.3)
treegen.rank("examples/iris.csv")
assert "numba" not in sys.modules
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=needs.ROOT, env=environment, check=True)
