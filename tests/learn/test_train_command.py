import os
import pty
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import treegen
from support import needs
from support.commands import run
from support.learning import noisy_table

EXAMPLES = needs.ROOT / "examples"


def words(result):
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_the_or_table_is_learnt_exactly(algorithm, tmp_path):
    (tmp_path / "or.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,1\n")
    run("train", tmp_path / "or.csv", "--algorithm", algorithm, "-o", tmp_path / "or.tree")
    rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert treegen.load(tmp_path / "or.tree").predict(rows).tolist() == [0, 1, 1, 1]


def test_cart_cuts_at_1_75_and_the_cpp_returns_the_integer_1(tmp_path):
    frame = pd.DataFrame({"a": [2.5, 1.0, 2.5, 0.5], "b": [1.0, 2.0, 2.0, 1.0], "y": [0, 1, 0, 1]})
    model = treegen.train(frame)
    assert (model.trees[0].feature[0], model.trees[0].threshold[0]) == (0, 1.75)
    treegen.export(model, tmp_path / "m.hpp")
    (tmp_path / "main.cpp").write_text(
        '#include "m.hpp"\n#include <type_traits>\n'
        "static_assert(std::is_integral_v<m::Label>);\n"
        "int main() { return m::predict({1.5, 1.0}) == 1 ? 0 : 1; }\n"
    )
    subprocess.run([needs.tool("g++"), "-std=c++17", "main.cpp"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


def test_the_summary_names_the_task_the_column_types_and_the_scores():
    said = words(
        run("train", EXAMPLES / "cpu.csv", "--max-depth", 1, "--test-size", 0.2, "--cv", 3)
    )
    for part in ["class: regression", "MMAX number", "vendor category (text, 30 values)"]:
        assert part in said
    assert "on 42 held-out rows cv RMSE" in said
    assert "tree: if " in said
    assert "Nothing was saved" in said


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--algorithm C4.5 --confidence 0.1", {"algorithm": "c4.5", "confidence": 0.1}),
        ("--impute --max-leaves 9", {"impute": True, "max_leaves": 9}),
        ("--impute mode --max-depth 0", {"impute": "mode", "max_depth": 0}),
        ("--bins 3 --binning quantile", {"bins": 3, "binning": "quantile"}),
        ("--ccp-alpha 0.01 --criterion entropy", {"ccp_alpha": 0.01, "criterion": "entropy"}),
        ("--ccp-alpha cv --seed 3", {"prune": "cost-complexity", "seed": 3}),
        ("--validation 0.5 --unseen-label ?", {"validation": 0.5, "unseen_label": "?"}),
        ("--class-weight k0=3 --class-weight k2=.5", {"class_weight": {"k0": 3, "k2": 0.5}}),
    ],
)
def test_the_command_writes_the_model_that_the_function_returns(flags, options, tmp_path):
    frame = noisy_table(0, rows=150)
    frame.to_csv(tmp_path / "t.csv", index=False)
    run("train", tmp_path / "t.csv", *flags.split(), "-o", tmp_path / "m.tree", "--verify")
    assert treegen.load(tmp_path / "m.tree") == treegen.train(frame, **options)


def test_a_bad_output_is_refused_before_the_table_is_read():
    assert "suffix" in run("train", "absent.csv", "-o", "m.cobol", status=2).stderr


def test_rank():
    said = words(run("rank", EXAMPLES / "iris.csv"))
    assert "gini index threshold petallength 0.667 0.918 1.000 0.333 2.45 petalwidth" in said


@pytest.mark.thorough
def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    """A file in the place of each __pycache__ stops even root from writing there."""
    package = Path(treegen.__file__).parent
    shutil.copytree(package, tmp_path / "treegen", ignore=shutil.ignore_patterns("__pycache__"))
    for module in (tmp_path / "treegen").rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)

    def messages(*arguments):
        command = [sys.executable, "-m", "treegen", "train", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, check=True
        )
        return done.stderr.decode()

    assert messages(EXAMPLES / "iris.csv") == ""
    assert "Compiling" in messages(EXAMPLES / "credit_g.csv")
    assert messages(EXAMPLES / "credit_g.csv", "--min-samples-leaf", "3") == ""


def test_long_training_shows_progress_on_a_terminal_and_ctrl_c_stops_it(tmp_path):
    noisy_table(0, rows=20_000).to_csv(tmp_path / "t.csv", index=False)
    terminal, child_end = pty.openpty()
    command = [sys.executable, "-m", "treegen", "train", "t.csv", "--cv", "20000", "-o", "m.tree"]
    environment = os.environ | {"TERM": "xterm"}
    # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=child_end, env=environment, preexec_fn=heed_ctrl_c
    ) as child:
        os.close(child_end)
        try:
            shown = b""
            while b"of 20000: growing: depth" not in shown:
                shown += os.read(terminal, 1000)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=200) == 130
            assert b"Traceback" not in os.read(terminal, 100_000)
        finally:
            child.kill()
            os.close(terminal)
    assert not (tmp_path / "m.tree").exists()


def test_numba_still_compiles_a_function_without_a_module(monkeypatch):
    import numba

    from treegen.runtime import dispatchers

    monkeypatch.setattr(dispatchers._ANNOUNCER, "announced", False)  # as with a warm cache
    made = {}
    exec("def f(x): return x + 1", made)
    assert numba.njit(made["f"])(1) == 2
