import onnx
import pytest

import treegen
from support.agreement import assert_agrees
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows
from treegen.verification.run_onnx import run

both_opsets = pytest.mark.parametrize("opset", [3, 5])


def check(model, folder, rows=None, **options):
    path = folder / "m.onnx"
    treegen.export(model, path, **options)
    onnx.checker.check_model(path, full_check=True)
    outcomes = run(model, path, random_rows(model) if rows is None else rows)
    assert_agrees(model, outcomes)
    return outcomes


@both_opsets
@pytest.mark.parametrize("hazard", HAZARDS)
def test_hazards(hazard, opset, tmp_path):
    check(HAZARDS[hazard](), tmp_path, onnx_opset=opset)


@both_opsets
@pytest.mark.parametrize("scores", ["float64", "float32"])
def test_random_models(opset, scores, tmp_path):
    for seed in range(120):
        options = {"input_type": [None, "float32", "float64"][seed % 3], "onnx_leaves": seed % 2}
        check(random_model(seed), tmp_path, onnx_opset=opset, scores=scores, **options)
