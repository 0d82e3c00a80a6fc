import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import treegen
from support.needs import ROOT


def test_the_example_ships_a_model_with_the_new_rule(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ROOT / "examples/edit_by_hand/run.sh"
    subprocess.run(["sh", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
    loans = pd.read_csv(tmp_path / "loans.csv").query("credit_amount >= 10000 and duration > 24")
    assert set(treegen.load(tmp_path / "trained.tree").predict(loans)) == {"bad", "good"}
    assert set(treegen.load(tmp_path / "credit.tree").predict(loans)) == {"bad"}
    assert (tmp_path / "credit.onnx").exists()
