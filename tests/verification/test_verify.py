"""`verify` passes what is right, and catches the smallest slips, in every target."""

from dataclasses import replace

import numpy as np
import pytest

import treegen
from support.commands import run
from support.derived_models import DERIVED_HAZARDS
from support.hazards import HAZARDS
from support.needs import tool
from support.servers import ON_SPARK
from treegen.exporters import registry
from treegen.exporters.python import runner as run_python
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Tree
from treegen.ir.floats import next_above, round_nearest

TARGETS = {
    "text": (".tree", {}),
    "nodes": (".hpp", {"style": "nodes"}),
    "branches": (".hpp", {"style": "branches"}),
    "fast": (".hpp", {"style": "fast"}),
    "c99": (".h", {}),
    "python": (".py", {}),
    "onnx3": (".onnx", {"onnx_opset": 3}),
    "onnx5": (".onnx", {"onnx_opset": 5}),
}
CUT = float(round_nearest(0.1, "float32"))


def garden(threshold=CUT, missing=False, winners=(0, 1, 2, 0)):
    features = (Feature("rain"), Feature("sun"), Feature("soil", ("clay", "sand")))
    nodes = [Cut(1, 5.0), Member(2, (1,)), Cut(0, threshold, missing=missing), *[None] * 4]
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(np.eye(3)[list(winners)]))
    return Model(features, ("crop",), ("corn", "oats", "rye"), (tree,), "float32")


SLIPS = {
    "one ulp": garden(threshold=float(next_above(CUT, "float32"))),
    "missing side": garden(missing=True),
    "swapped label": garden(winners=(1, 0, 2, 0)),
}


@pytest.mark.parametrize("target", TARGETS)
def test_slips_are_caught_and_the_right_file_passes(target, tmp_path):
    tool("g++")
    suffix, options = TARGETS[target]
    paths = [tmp_path / f"m{number}{suffix}" for number in range(4)]
    for model, path in zip([garden(), *SLIPS.values()], paths, strict=True):
        treegen.export(model, path, **options)
    right, *wrong = treegen.verify(garden(), *paths).checks
    assert (right.status, right.leaves_covered, right.disagreements) == ("agrees", 4, 0)
    assert [check.status for check in wrong] == ["disagrees"] * 3
    for check, slip in zip(wrong, SLIPS.values(), strict=True):
        assert garden().predict([check.first.row]) != slip.predict([check.first.row])


@pytest.mark.thorough
@ON_SPARK
def test_every_target_is_tried_when_no_file_is_named():
    tool("g++")
    report = treegen.verify(HAZARDS["weather"]())
    assert report, report
    forms = [form for target in registry.TARGETS.values() for form in target.forms]
    assert len(report.checks) >= len(TARGETS)
    assert [form for form in forms if form not in str(report)] == []


def test_a_missing_compiler_is_never_a_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(garden(), "m.tree", "m.hpp")
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "not checked" in run("verify", "m.tree", "m.hpp", status=1).stdout
    run("export", "m.tree", "-o", "other.hpp", "--verify", status=1)
    assert not (tmp_path / "other.hpp").exists()


@pytest.mark.parametrize("suffix", [".hpp", ".h", ".py", ".onnx"])
def test_a_damaged_file_did_not_run(suffix, tmp_path):
    tool("g++")
    path = tmp_path / f"m{suffix}"
    treegen.export(garden(), path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert treegen.verify(garden(), path).checks[0].status == "did not run"


@pytest.mark.parametrize("suffix", [".tree", ".hpp", ".h", ".py", ".onnx"])
def test_another_models_file_does_not_pass(suffix, tmp_path):
    treegen.export(HAZARDS["weather"](), tmp_path / f"m{suffix}")
    assert not treegen.verify(garden(), tmp_path / f"m{suffix}")


@pytest.mark.parametrize("suffix", [".tree", ".hpp", ".py", ".onnx"])
def test_a_renamed_class_is_caught(suffix, tmp_path):
    tool("g++")
    treegen.export(replace(garden(), classes=("corn", "oats", "rice")), tmp_path / f"m{suffix}")
    assert not treegen.verify(garden(), tmp_path / f"m{suffix}")


def test_python_reads_a_part_of_many_rows_in_their_other_forms(tmp_path, monkeypatch):
    monkeypatch.setattr(run_python, "_ROWS_IN_EVERY_FORM", 50)
    path = tmp_path / "garden.py"
    treegen.export(garden(), path)
    assert treegen.verify(garden(), path)
    path.write_text(path.read_text().replace("return float(text)", "return -float(text)"))
    assert treegen.verify(garden(), path).checks[0].first.call == "predict(text)"


def test_the_smallest_row_limit_still_tries_a_row(tmp_path):
    treegen.export(garden(winners=(1, 2, 0, 1)), tmp_path / "other.tree")
    (check,) = treegen.verify(garden(), tmp_path / "other.tree", max_rows=1).checks
    assert (check.rows, check.status) == (1, "disagrees")


def test_the_users_rows_are_tried_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(garden(), "m.tree", "m.py")
    (tmp_path / "rows.csv").write_text("soil,sun,rain\nclay,1,2\nsand,3,4\n")
    (without,), (with_data,) = (
        treegen.verify("m.tree", "m.py", data=d).checks for d in (None, "rows.csv")
    )
    assert with_data.rows == without.rows + 2
    assert f"{with_data.rows:,}" in run("verify", "m.tree", "m.py", "--data", "rows.csv").stdout


def test_the_command_shows_the_first_row_that_disagrees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(garden(), "m.tree")
    treegen.export(SLIPS["missing side"], "m.py")
    assert "rain = missing" in run("verify", "m.tree", "m.py", status=1).stdout
    assert "gone.py" in run("verify", "m.tree", "gone.py", status=2).stderr


def test_a_simplified_export_is_verified_and_is_the_same_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(garden(winners=(1, 1, 2, 0)), "m.tree")
    assert (
        "as --simplify numbers"
        in run("export", "m.tree", "-o", "s.py", "--simplify", "--verify").stdout
    )
    assert treegen.verify("m.tree", "s.py")


@pytest.mark.parametrize("slip", ["leaf", "link"])
def test_a_slip_of_a_billionth_is_caught(slip, tmp_path):
    def model(leaf=0.5, scale=1.0):
        tree = Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([leaf, 2]))
        return Model((Feature("x"),), ("y",), None, (tree,), output=Link("sigmoid", scale=scale))

    wrong = model(leaf=0.5 + 1e-9) if slip == "leaf" else model(scale=1 + 1e-9)
    treegen.export(wrong, tmp_path / "m.py")
    (check,) = treegen.verify(model(), tmp_path / "m.py").checks
    assert (check.status, check.first.what) == (
        "disagrees",
        {"leaf": "raw scores", "link": "outputs"}[slip],
    )


@pytest.mark.parametrize(
    ("test", "cell"),
    [
        ('row["rain"] == 777', ("rain", 777)),
        ('row["sun"] == -12.5 and row["rain"] == 3', ("sun", -12.5)),
        ('row["soil"] == "peat"', ("soil", "peat")),
    ],
)
def test_a_branch_added_for_a_value_that_the_model_never_mentions(test, cell, tmp_path):
    path = tmp_path / "m.py"
    treegen.export(garden(), path)
    assert "fresh export" not in str(treegen.verify(garden(), path))
    added = f"""
old = predict
def predict(row):
    return "oats" if isinstance(row, dict) and {test} else old(row)
"""
    path.write_text(path.read_text() + added)
    (check,) = treegen.verify(garden(), path).checks
    assert check.status == "disagrees"
    assert cell in check.first.row.items()


@pytest.mark.parametrize("suffix", [".py", ".h", ".hpp"])
def test_a_harmless_edit_agrees_and_is_pointed_out(suffix, tmp_path):
    tool("g++")
    path = tmp_path / f"m{suffix}"
    treegen.export(garden(), path)
    comment = "#" if suffix == ".py" else "//"
    path.write_text(f'{comment} signed off by "QA" in 2031\n{path.read_text()}')
    report = treegen.verify(garden(), path)
    assert report, report
    assert "1 of its lines, from line 1," in str(report)


def test_swapped_classes_in_python_are_caught(tmp_path):
    path = tmp_path / "m.py"
    treegen.export(garden(), path)
    path.write_text(path.read_text().replace('("corn", "oats"', '("oats", "corn"', 1))
    assert treegen.verify(garden(), path).checks[0].status == "disagrees"


@pytest.mark.parametrize(("name", "has_band"), [("mean_of_sigmoids", True), ("two_forests", False)])
def test_the_band_around_a_tie_is_stated_where_there_is_one(name, has_band, tmp_path):
    treegen.export(DERIVED_HAZARDS[name](), tmp_path / "m.onnx")
    report = treegen.verify(DERIVED_HAZARDS[name](), tmp_path / "m.onnx")
    assert report
    assert ("within 1e-12 of a tie" in str(report)) == has_band
