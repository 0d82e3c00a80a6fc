import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treegen
from support.tables import EXAMPLES


def test_a_model_pickles_after_it_has_scored_a_large_table():
    frame = pd.read_csv(EXAMPLES / "cpu.csv")
    model = treegen.train(frame)
    model.predict(pd.concat([frame] * 1000))
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model
    np.testing.assert_array_equal(copy.predict(frame), model.predict(frame))


@pytest.mark.thorough
def test_the_dask_example_scores_every_row_as_the_model_does(tmp_path):
    frame = pd.read_csv(EXAMPLES / "credit_g.csv")
    model = treegen.train(frame, max_depth=6)
    assert "purpose" in [model.features[used].name for used in model.used_features]
    treegen.export(model, tmp_path / "m.tree")
    frame.assign(row=range(len(frame))).to_parquet(tmp_path / "in", partition_cols=["purpose"])
    script = EXAMPLES / "dask_scoring" / "score.py"
    subprocess.run([sys.executable, script, "m.tree", "in", "out"], cwd=tmp_path, check=True)
    assert len(list((tmp_path / "out").iterdir())) > 1
    scored = pd.read_parquet(tmp_path / "out").sort_values("row")
    assert scored["prediction"].tolist() == model.predict(frame).tolist()
