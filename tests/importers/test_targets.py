"""Every target takes every kind of imported model."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeRegressor

import treegen
from importers.oracle import SAVED, classes_of, mixed_frame, numbers
from support import needs

X, VALUE = numbers()
FRAME, FRAME_VALUE = mixed_frame()
LABELS = np.array(["low", "mid", "high"])[classes_of(VALUE, 3)]
FEW = {"n_estimators": 3, "max_depth": 3}

FITTED = {
    "tree": lambda: DecisionTreeRegressor(max_depth=5).fit(X, np.c_[VALUE, -VALUE]),
    "forest": lambda: RandomForestClassifier(**FEW, random_state=0).fit(X, LABELS),
    "boosting": lambda: GradientBoostingClassifier(**FEW).fit(np.nan_to_num(X), VALUE > 1),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=3).fit(FRAME, FRAME_VALUE > 0),
    "marker": lambda: xgb.XGBClassifier(**FEW, missing=0).fit(np.nan_to_num(X), VALUE > 1),
    "square": lambda: lgb.LGBMRegressor(**FEW, reg_sqrt=True, verbose=-1).fit(FRAME, FRAME_VALUE),
}
FILES = [
    "xgboost-3.2.0/categories.ubj",
    "xgboost-3.2.0/softprob.json",
    "lightgbm-4.7.0/zero_as_missing.txt",
    "lightgbm-4.7.0/poisson_forest.txt",
    "catboost-1.2.10/symmetric.json",
]


@pytest.mark.parametrize("name", [*FITTED, *FILES])
@pytest.mark.thorough
def test_every_target_agrees_and_the_text_is_lossless(name, tmp_path):
    needs.tool("c++")
    model = treegen.convert(FITTED[name]()) if name in FITTED else treegen.load(SAVED / name)
    paths = [tmp_path / f"model.{suffix}" for suffix in ("tree", "hpp", "h", "py", "onnx")]
    treegen.export(model, *paths)
    report = treegen.verify(model, *paths)
    assert report.ok, str(report)
    assert treegen.load(paths[0]) == model
