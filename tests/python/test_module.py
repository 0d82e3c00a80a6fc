import ast
import math
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support.agreement import assert_agrees
from support.cells import CASES, ERROR, KINDS, UNSEEN, model_of, outcomes_of
from support.hazards import HAZARDS, chain, regression, stump
from support.needs import absent
from support.random_models import random_model, random_rows
from support.tables import with_warnings
from treegen.exporters.python.runner import run
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Tree
from treegen.ir.conditions import combine, compare
from treegen.limits import MAX_CONDITION_DEPTH, MAX_NESTING
from treegen.toolchain import DidNotRun


def check(model, folder, rows=None, **options):
    treegen.export(model, folder / "m.py")
    rows = random_rows(model, 80) if rows is None else rows
    assert_agrees(model, run(model, folder / "m.py", rows, **options))


def load(model, folder):
    treegen.export(model, folder / "m.py")
    return runpy.run_path(str(folder / "m.py"))


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6))
def test_random_models(tmp_path_factory, seed):
    check(random_model(seed), tmp_path_factory.mktemp("random"))


def test_a_large_tree_is_cut_into_functions(tmp_path):
    rows = np.random.default_rng(0).normal(size=(1500, 3))
    model = treegen.train(pd.DataFrame(rows, columns=["a", "b", "y"]))
    check(model, tmp_path, rows[:, :2])
    assert "def _tree_from_" in (tmp_path / "m.py").read_text()


def at_the_limits():
    """The deepest nesting, a long chain, and the deepest brackets at the end of 190 `elif`s."""
    brackets = Cut(0, 0.0)
    for level in range(MAX_CONDITION_DEPTH):
        brackets = combine(("and", "or")[level % 2], [Cut(0, level - 25.0), brackets])
    elifs = chain(Cut(0, -1e4) for _ in range(160))[:-1]
    shapes = [
        [Cut(0, float(-n)) for n in range(MAX_NESTING)] + [None] * (MAX_NESTING + 1),
        chain(Cut(0, float(n)) for n in range(5000)),
        [*elifs, *[Cut(0, 1e4)] * 31, brackets, *[None] * 33],
    ]
    return Model((Feature("x"),), ("y",), None, tuple(regression(s).trees[0] for s in shapes))


def other_python(version):
    """One that pyenv has, or else one on the PATH that really starts."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for python in filter(None, found):
        if subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return str(python)
    return absent(f"Python {version} is not installed")


@pytest.mark.parametrize("version", ["this", "3.8", "3.13"])
def test_the_limits_of_the_model_are_within_those_of_each_python(tmp_path, version):
    python = sys.executable if version == "this" else other_python(version)
    rows = np.array([[-1e5], [-3999.5], [-32], [-31.5], [-3], [20], [4998.5], [1e5], [math.nan]])
    check(at_the_limits(), tmp_path, rows, python=python)
    for model in (HAZARDS["nasty_names"](), random_model(1, n_trees=3, precision="float32")):
        check(model, tmp_path, python=python)


def test_it_reads_as_a_person_would_write_it(tmp_path):
    features = (Feature("wind speed"), Feature("sky", ("clear", "grey")))
    nodes = chain([compare(0, "<", 0.1, "float32"), Member(1, (1,))])
    treegen.export(regression(nodes, features, "float32"), tmp_path / "m.py")
    text = (tmp_path / "m.py").read_text()
    assert '    if x["wind speed"] < 0.1:\n' in text
    assert '    elif x["sky"] == "grey":\n' in text
    imports = [each for each in ast.walk(ast.parse(text)) if "Import" in type(each).__name__]
    modules = {getattr(each, "module", None) or each.names[0].name for each in imports}
    assert {"math", "array"} <= modules <= sys.stdlib_module_names


def test_rows_by_name_and_by_position(tmp_path):
    module = load(HAZARDS["weather"](), tmp_path)
    row = {"windy": "False", "humidity": "High", "temperature": "Cool", "outlook": "Sunny", "id": 1}
    for form in (row, pd.Series(row), ["Sunny", "Cool", "High", "False"], np.array([2, 0, 0, 0])):
        assert module["predict"](form) == "No"
    with pytest.warns(UserWarning, match="outlook: 'Foggy' is an unseen category"):
        assert module["predict_proba"](["Foggy", None, "", math.nan]) == [5 / 14, 9 / 14]
    assert module["predict"](["Rainy", None, None, True]) == "No"


@pytest.mark.parametrize("categories", KINDS)
def test_the_table_of_cells(tmp_path, categories):
    predict = load(model_of(categories), tmp_path)["predict"]
    for case in (each for each in CASES if each.categories == categories):
        for row, expected in (({"x": case.cell}, case.by_name), ([case.cell], case.by_position)):
            if expected == ERROR:
                with pytest.raises(ValueError, match=r"^x: "):
                    predict(row)
            else:
                leaf, warned = with_warnings(predict, row)
                assert outcomes_of(categories)[int(leaf)] == expected, case
                assert ("unseen" in warned) == (expected == UNSEEN), case


def test_names_are_matched_as_the_model_matches_them(tmp_path):
    features = (Feature("petal_width"), Feature("PETAL_WIDTH"), Feature("owner", ("Ann", "Bo")))
    predict = load(regression(chain([Cut(0, 1.0)]), features), tmp_path)["apply"]
    assert predict({"petal_width": 2}) == predict([2, "?", 7]) == [1]
    assert predict({"petal width": 2, "PETAL_WIDTH": 0}) == [1]
    with pytest.warns(UserWarning, match="took 'Petal Width' for 'petal_width'"):
        assert predict({"Petal Width": 2, "PETAL_WIDTH": 0}) == [1]
    for row in ({"PETAL_WIDTH": 2}, {"Petal Width": 2}):
        with pytest.raises(ValueError, match="no value for 'petal_width'"):
            predict(row)


CELLS = [None, "", math.nan, pd.NA, "nan", 0, 1, 1.0, 0.5, -1, 7, True, False, np.True_, 10**400]
CELLS += [
    "1",
    "1.0",
    " 7 ",
    "1_0",
    "７",
    "TRUE",
    "false",
    "a",
    "inf",
    np.float32(1),
    np.int64(7),
    pd.Timestamp("2024-01-01"),
    pd.NaT,
    pd.Interval(0, 5),
    b"1",
    [],
]


@pytest.mark.filterwarnings("ignore:.*unseen category")
@pytest.mark.parametrize(
    "categories",
    [
        None,
        ("a", "7"),
        ("2024-01-01", "(0, 5]"),
        ("FALSE", "TRUE"),
        ("true",),
        (1, 7),
        (False, True),
    ],
)
def test_cells_mean_what_they_mean_to_the_model(tmp_path, categories):
    tests = [Cut(0, 0.0), Cut(0, 1.0), Cut(0, math.inf)]
    if categories:
        tests = [*(Member(0, (n,)) for n in range(len(categories))), Member(0, (), missing=True)]
    model = regression(chain(tests), (Feature("x", categories),))
    module = load(model, tmp_path)
    for cell in CELLS:
        try:
            expected = model.apply([{"x": cell}])[0].tolist()
        except treegen.TreegenError:
            with pytest.raises(ValueError, match=r"^x: "):
                module["apply"]({"x": cell})
        else:
            assert module["apply"]({"x": cell}) == expected, cell


@pytest.mark.parametrize(
    ("row", "message"),
    [({"y": 1}, "no value for 'x'"), ([], "1 features"), ([1, 2], "1 features"), ("1", "row")],
)
def test_a_row_of_the_wrong_shape_is_refused(tmp_path, row, message):
    with pytest.raises(ValueError, match=message):
        load(stump(Cut(0, 1.0)), tmp_path)["predict"](row)


@pytest.mark.parametrize("link", ["exp", "sigmoid", "softplus"])
def test_a_link_does_not_overflow(tmp_path, link):
    tree = Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([-1000, 1000]))
    check(Model((Feature("x"),), ("y",), None, (tree,), output=Link(link)), tmp_path)


def test_the_runner_runs_the_file_as_edited_and_leaves_nothing_beside_it(tmp_path):
    model, path, rows = stump(Cut(0, 1.0)), tmp_path / "odd name.py", np.zeros((1, 1))
    treegen.export(model, path)
    path.write_text(path.read_text().replace('return "no"', 'return "yes"') + "print('hello')\n")
    assert [each.labels for each in run(model, path, rows) if each.labels] == [["yes"]] * 3
    assert list(tmp_path.iterdir()) == [path]
    path.write_text("def predict(:")
    with pytest.raises(DidNotRun, match="SyntaxError"):
        run(model, path, rows)
