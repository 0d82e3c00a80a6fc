"""The default form on onnxruntime 1.16, in the interpreter that TREEGEN_OLD_ORT_PYTHON names."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

from onnx_format.test_derived import tempting_arithmetic, wide_table
from support import needs
from support.agreement import assert_agrees
from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows
from treegen.exporters.onnx.bounds import Bounds
from treegen.exporters.onnx.graph import build_model
from treegen.exporters.onnx.runner import feeds_for, outcomes_of


def test_the_default_form_is_exact_on_onnxruntime_1_16(tmp_path):
    python = os.environ.get("TREEGEN_OLD_ORT_PYTHON") or needs.absent(
        "TREEGEN_OLD_ORT_PYTHON does not name a Python with onnxruntime 1.16"
    )
    models = [make() for make in HAZARDS.values()] + [random_model(seed) for seed in range(80)]
    models += [make() for make in (*DERIVED_HAZARDS.values(), tempting_arithmetic, wide_table)]
    models += map(random_derived_model, range(40))
    cases = []
    for number, model in enumerate(models):
        input_type = [None, "float32", "float64"][number % 3]
        proto = build_model(model, name="m", input_type=input_type, onnx_leaves=number % 2 == 1)
        feeds, rows = feeds_for(model, proto, random_rows(model))
        onnx.save(proto, tmp_path / f"{number}.onnx")
        arrays = [feed.astype(str) if feed.dtype == object else feed for feed in feeds.values()]
        np.savez(tmp_path / f"{number}.in.npz", *arrays)
        cases.append((model, rows, [output.name for output in proto.graph.output]))

    script = Path(__file__).with_name("score_files.py")
    done = subprocess.run([python, script, tmp_path], capture_output=True, text=True, check=False)
    assert done.stdout.startswith("1.16."), done.stderr

    for number, (model, rows, names) in enumerate(cases):
        with np.load(tmp_path / f"{number}.out.npz") as saved:
            found = {name: saved[f"arr_{n}"] for n, name in enumerate(names)}
        assert_agrees(model, outcomes_of(model, rows, found, Bounds(0, 0, 0)))
