"""Ordinary models with odd categories, odd graphs and files from other people's tools."""

import json
import warnings

import lightgbm as lgb
import numpy as np
import onnx
import pandas as pd
import pytest
import skl2onnx
import xgboost as xgb
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from importers.oracle import assert_close, outputs_of
from support.needs import data_file
from treegen import TreegenError, TreegenWarning, convert, load

Y = [0.5, 0.5, 3.5, 3.5] * 25
LIBRARIES = {
    "lightgbm": lambda: lgb.LGBMRegressor(n_estimators=3, verbose=-1),
    "sklearn": lambda: HistGradientBoostingRegressor(max_iter=3),
    "xgboost": lambda: xgb.XGBRegressor(n_estimators=3, enable_categorical=True),
}


@pytest.mark.parametrize(
    ("library", "column"),
    [
        ("sklearn", pd.cut([1, 2, 8, 9] * 25, [0, 5, 10])),
        ("lightgbm", pd.Categorical([1, 1, "more", "more"] * 25)),
    ],
    ids=["intervals", "mixed"],
)
def test_categories_that_go_by_their_text(library, column):
    frame = pd.DataFrame({"c": column})
    fitted = LIBRARIES[library]().fit(frame, Y)
    assert_close(convert(fitted).predict(frame), fitted.predict(frame))


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_empty_category_is_a_missing_value(library):
    frame = pd.DataFrame({"c": pd.Categorical(["", "", "a", "b"] * 25)})
    fitted = LIBRARIES[library]().fit(frame, Y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TreegenWarning)
        model = convert(fitted)
    assert model.features[0].categories == ("a", "b")
    assert_close(model.predict(frame), fitted.predict(frame), 1e-6)
    missing = frame.assign(c=frame.c.where(frame.c != ""))
    are_parted = not np.allclose(fitted.predict(missing), fitted.predict(frame))
    assert are_parted == any("rename it" in str(each.message) for each in caught)


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_empty_category_beside_missing_values_must_be_renamed(library):
    frame = pd.DataFrame({"c": pd.Categorical(["", "a", None, None] * 25)})
    with pytest.raises(TreegenError, match="rename that category"):
        # Only XGBoost keeps no trace of having seen a missing value.
        convert(LIBRARIES[library]().fit(frame, Y), data=frame if library == "xgboost" else None)
    frame = frame.assign(c=frame.c.cat.rename_categories({"": "none"}))
    fitted = LIBRARIES[library]().fit(frame, Y)
    assert_close(convert(fitted).predict(frame), fitted.predict(frame), 1e-6)


X = np.float32([[0, 5], [1, 5], [2, 5]])
TREE = DecisionTreeRegressor().fit(X, [0, 1, 2])


def test_a_graph_of_unstated_width():
    proto = skl2onnx.convert_sklearn(TREE, initial_types=[("X", FloatTensorType([None, None]))])
    with pytest.warns(TreegenWarning, match="gets the 1 that the trees reach.*data="):
        assert convert(proto).predict(X[:, :1]).tolist() == [0, 1, 2]
    assert convert(proto, data=X).predict(X).tolist() == [0, 1, 2]


def test_a_graph_that_passes_its_inputs_through():
    proto = skl2onnx.to_onnx(TREE, X)
    proto.graph.input.append(onnx.helper.make_tensor_value_info("Target", 1, [None, 1]))
    for name, width in ("X", 2), ("Target", 1):
        proto.graph.node.append(onnx.helper.make_node("Identity", [name], [f"{name}.out"]))
        proto.graph.output.insert(
            0, onnx.helper.make_tensor_value_info(f"{name}.out", 1, [None, width])
        )
    assert convert(proto).predict(X).tolist() == [0, 1, 2]


def test_files_from_public_repositories():
    index = data_file("foreign/index.json")
    for name, about in json.loads(index.read_text()).items():
        outputs = outputs_of(load(index.parent / name), np.array(about["rows"], float))
        assert_close(outputs, about["answers"], about["tolerance"])
