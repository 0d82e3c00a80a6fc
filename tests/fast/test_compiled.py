"""`treegen.compile` and `treegen bench`."""

import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import platformdirs
import pytest

import treegen
from support import needs
from support.commands import run
from support.hazards import HAZARDS
from support.kernel_models import KERNEL_MODELS, kernel_rows
from treegen import TreegenError
from treegen.exporters.cpp import library


@pytest.fixture(scope="module")
def compiled():
    needs.tool("c++")
    return treegen.compile(KERNEL_MODELS["small_trees"]())


def tiny_source(answer):
    return f'extern "C" [[gnu::visibility("default")]] int f() {{ return {answer}; }}'.encode()


@pytest.mark.parametrize("n_jobs", [None, 3, -1])
@pytest.mark.parametrize("count", [0, 1, 1700])
def test_it_gives_the_models_answers(compiled, count, n_jobs):
    rows = kernel_rows(compiled.model, count)
    for method in ("apply", "predict_raw", "predict_proba", "predict"):
        found = getattr(compiled, method)(rows, n_jobs=n_jobs)
        np.testing.assert_array_equal(found, getattr(compiled.model, method)(rows), strict=True)


def test_it_takes_rows_in_any_layout(compiled):
    rows = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    misaligned = np.frombuffer(b"?" + rows.tobytes(), np.float32, offset=1).reshape(rows.shape)
    by_name = pd.DataFrame(rows, columns=["x0", "x1", "x2"]).iloc[:, ::-1]
    spaced = rows.repeat(2, axis=0)[::2]
    for same in (misaligned, by_name, spaced, np.asfortranarray(rows), rows.astype(">f4")):
        np.testing.assert_array_equal(compiled.predict_raw(same), compiled.model.predict_raw(rows))


def test_python_runs_while_it_scores(compiled):
    rows, out = np.zeros((300_000, 3)), np.zeros((300_000, 3))
    scoring = threading.Thread(target=compiled._library.call, args=("scores_one_by_one", rows, out))
    scoring.start()
    seen_half_done = False
    while scoring.is_alive():
        seen_half_done |= bool(out[0, 0] and not out[-1, 0])
        time.sleep(0.001)
    assert seen_half_done


def test_it_survives_pickling(compiled):
    rows = kernel_rows(compiled.model, 5)
    copy = pickle.loads(pickle.dumps(compiled))
    np.testing.assert_array_equal(copy.predict(rows), compiled.model.predict(rows))


def test_bad_arguments_are_named(compiled):
    with pytest.raises(TreegenError, match="rows of 3 features"):
        compiled.predict(np.zeros((2, 4)))
    for n_jobs in (0, -2, 1.5, "2"):
        with pytest.raises(TreegenError, match="n_jobs must be"):
            compiled.predict(np.zeros((2, 3)), n_jobs=n_jobs)
    with pytest.raises(TreegenError, match="expected a treegen model"):
        treegen.compile(7)


def test_a_missing_or_failing_compiler_is_named(cache, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(TreegenError, match="no-such-compiler"):
        treegen.compile(HAZARDS["weather"]())
    monkeypatch.setenv("CXX", f"{needs.tool('g++')} -ffast-math")
    with pytest.raises(TreegenError, match="-fno-fast-math"):
        treegen.compile(HAZARDS["weather"]())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", needs.tool("g++"))
    return platformdirs.user_cache_path("treegen")


def test_the_cache_has_one_library_for_each_source_and_compiler(cache, monkeypatch):
    library.cached_library(tiny_source(1))
    (first,) = cache.iterdir()
    made = first.stat()
    library.cached_library(tiny_source(1))
    assert first.stat().st_ino == made.st_ino
    library.cached_library(tiny_source(2))
    monkeypatch.setenv("CXX", needs.tool("clang++"))
    library.cached_library(tiny_source(1))
    assert len(list(cache.iterdir())) == 3


def test_a_warm_cache_needs_no_compiler_but_the_same_cpu(cache, monkeypatch):
    library.cached_library(tiny_source(6))
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert library.cached_library(tiny_source(6))._functions.f() == 6
    monkeypatch.setattr(library, "_this_cpu", lambda: b"an older one")
    with pytest.raises(TreegenError, match="no-such-compiler"):
        library.cached_library(tiny_source(6))


def test_processes_can_build_the_same_library_at_once(cache):
    script = f"from {library.__name__} import *; cached_library({tiny_source(3)!r})"
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(list(cache.iterdir())) == 1


def test_without_a_cache_the_library_is_built_elsewhere(cache):
    cache.write_text("in the way")
    library.cached_library(tiny_source(4))
    assert cache.read_text() == "in the way"


def test_a_damaged_library_is_built_again(cache):
    script = f"from {library.__name__} import *; cached_library({tiny_source(5)!r})"
    subprocess.run([sys.executable, "-c", script], check=True)
    (path,) = cache.iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:5000], whole[:4096] + bytes(len(whole) - 4096)):
        path.write_bytes(damaged)
        subprocess.run([sys.executable, "-c", script], check=True)
        assert path.read_bytes() == whole


def test_bench_times_each_style(tmp_path):
    needs.tool("c++")
    treegen.export(HAZARDS["weather"](), tmp_path / "m.tree")
    lines = run("bench", tmp_path / "m.tree").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["fast", "nodes", "branches"]
    assert all(float(figure) > 0 for line in lines[2:] for figure in line.split()[1:])
    table = needs.ROOT / "examples" / "weather.csv"
    assert "14 rows" in run("bench", tmp_path / "m.tree", table, "--style", "branches").stdout


def test_all_cores_are_those_that_the_process_may_use(monkeypatch):
    from treegen.runtime import native

    monkeypatch.setattr(native.os, "sched_getaffinity", lambda _: {4, 5, 7}, raising=False)
    assert native._thread_count(-1) == 3
