"""An input type that is narrower than the model's precision."""

import numpy as np
import pytest

import treegen
from support.commands import run
from support.hazards import chain, regression, stump
from support.needs import tool
from treegen.ir import Cut, Feature, Member
from treegen.ir.conditions import compare, is_missing

SECONDS = 1_700_000_000 + np.arange(40.0)[:, None]  # all of them are one float32


@pytest.mark.parametrize("suffix", [".h", ".onnx"])
def test_the_default_type_loses_nothing_and_float32_fails_on_the_users_rows(suffix, tmp_path):
    tool("cc")
    model, path = stump(Cut(0, 1_700_000_019.5)), tmp_path / f"m{suffix}"
    treegen.export(model, path)
    assert treegen.verify(model, path, data=SECONDS)
    assert "rounding to float32" in treegen.export(model, path, input_type="float32")[-1]
    assert treegen.verify(model, path)
    report = treegen.verify(model, path, data=SECONDS)
    assert (report.checks[0].status, report.checks[0].disagreements) == ("disagrees", 20)
    assert "float32 inputs change the label of 20 of your 40 rows" in str(report)


def test_the_default_type_follows_the_precision(tmp_path):
    large = stump(Member(0, (1,)), features=(Feature("id", (5, 2**24 + 1)),), precision="float32")
    models = [stump(Cut(0, 0.5), precision=each) for each in ("float32", "float64")]
    for model, c_type in zip([*models, large], ["float", "double", "double"], strict=True):
        treegen.export(model, tmp_path / "m.h")
        assert f"m_predict(const {c_type} *x)" in (tmp_path / "m.h").read_text()


def test_an_export_that_changes_the_users_values_is_not_written(tmp_path, monkeypatch):
    tool("cc")
    monkeypatch.chdir(tmp_path)
    treegen.export(regression(chain([Cut(0, 0.3)])), "m.tree")
    command = ["export", "m.tree", "-o", "m.h", "--input-type", "int16", "--verify"]
    (tmp_path / "rows.csv").write_text("x\n0\n0.4\n7\n")
    assert "outputs of 1 of your 3 rows" in run(*command, "--data", "rows.csv", status=1).stdout
    assert not (tmp_path / "m.h").exists()
    (tmp_path / "rows.csv").write_text("x\n0\n1\n7\n")
    run(*command, "--data", "rows.csv")


def test_an_unseen_category_stays_unseen_as_an_integer(tmp_path):
    tool("cc")
    model = stump(Member(0, (0,)), features=(Feature("soil", ("clay", "sand")),))
    treegen.export(model, tmp_path / "m.h", input_type="uint8")
    assert treegen.verify(model, tmp_path / "m.h", data=np.array([[-0.5], [0.0]]))
    assert not treegen.verify(model, tmp_path / "m.h", data=np.array([[np.nan]])), (
        "a missing value would become clay"
    )


def test_export_and_verify_name_the_thresholds_that_the_type_blurs(tmp_path):
    tool("cc")
    model = regression(chain(Cut(0, each) for each in (-300, 0.1, 0.3, 1.5, 126.5, 127)))
    notes = treegen.export(model, tmp_path / "m.h", input_type="int8")
    for text in ("\n".join(notes), str(treegen.verify(model, tmp_path / "m.h"))):
        assert "int8 cannot tell these thresholds apart: 0.1 and 0.3 of x\n" in text
        assert "fresh export" not in text
        assert text.endswith("no int8 value crosses these thresholds: -300 of x; 127 of x")


@pytest.mark.parametrize(
    ("condition", "input_type"),
    [
        (Cut(0, 750.0), "int8"),
        (Cut(0, -0.5), "uint16"),
        (compare(0, "==", 0.5, "float64"), "int32"),
        (compare(0, "==", 1_700_000_001, "float64"), "float32"),
        (is_missing(0, categorical=False), "int16"),
    ],
)
def test_a_type_that_makes_the_model_constant_is_refused(condition, input_type, tmp_path):
    with pytest.raises(treegen.TreegenError, match=f"with {input_type} inputs .* constant"):
        treegen.export(stump(condition), tmp_path / "m.h", input_type=input_type)
    treegen.export(stump(condition), tmp_path / "m.h")
