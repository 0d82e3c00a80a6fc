"""Graphs that other tools wrote. onnxruntime is the oracle."""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pytest
import skl2onnx
import xgboost
from onnx import TensorProto, helper
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, linear_model, pipeline, preprocessing, tree

import treegen
from support.commands import run
from support.hazards import weather
from support.random_models import random_rows
from treegen.exporters.onnx.graph import build_model

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(300, 3)), RNG.integers(0, 40, 300)]).astype(np.float32)
VALUES = np.exp(X[:, 0] / 2) + X[:, 1] ** 2 + 2 * (X[:, 3] % 3 == 0)
TWO = (VALUES + RNG.normal(size=300) > 2.5).astype(int)
THREE = np.digitize(VALUES, [1.8, 3.2])
WORDS = np.array(["low", "middle", "high"])[THREE]
FEW = {"n_estimators": 6}
XGB = {**FEW, "n_jobs": 1, "max_depth": 3}
LGBM = {**XGB, "verbose": -1, "min_data_per_group": 3, "cat_smooth": 1}
BAGGED = {**LGBM, "boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
CASES = {
    "tree": (tree.DecisionTreeClassifier(), TWO * 10 + 10),
    "tree of words": (tree.DecisionTreeClassifier(), WORDS),
    "tree of two values": (tree.DecisionTreeRegressor(max_depth=4), np.c_[VALUES, TWO]),
    "forest with ties": (ensemble.RandomForestClassifier(10, random_state=0), TWO),
    "forest of three": (ensemble.RandomForestClassifier(**FEW, random_state=0), THREE),
    "extra trees": (ensemble.ExtraTreesRegressor(**FEW, max_depth=4, random_state=0), VALUES),
    "boosting": (ensemble.GradientBoostingRegressor(**FEW), VALUES),
    "boosting of two": (ensemble.GradientBoostingClassifier(**FEW), TWO),
    "boosting of words": (ensemble.GradientBoostingClassifier(**FEW), WORDS),
    "xgboost logistic": (xgboost.XGBRegressor(**XGB, objective="reg:logistic"), TWO),
    "xgboost": (xgboost.XGBRegressor(**XGB), VALUES),
    "xgboost poisson": (xgboost.XGBRegressor(**XGB, objective="count:poisson"), VALUES),
    "xgboost of two": (xgboost.XGBClassifier(**XGB), TWO),
    "xgboost of three": (xgboost.XGBClassifier(**XGB), THREE),
    "lightgbm": (lightgbm.LGBMRegressor(**LGBM), VALUES),
    "lightgbm poisson": (lightgbm.LGBMRegressor(**LGBM, objective="poisson"), VALUES),
    "lightgbm forest": (lightgbm.LGBMRegressor(**BAGGED), VALUES),
    "lightgbm of two": (lightgbm.LGBMClassifier(**LGBM), TWO),
    "lightgbm of words": (lightgbm.LGBMClassifier(**LGBM), WORDS),
}


def converted(case):
    estimator, answers = CASES[case]
    types = [("X", FloatTensorType([None, 4]))]
    if case.startswith("xgboost"):
        return onnxmltools.convert_xgboost(estimator.fit(X, answers), initial_types=types)
    if case.startswith("lightgbm"):
        estimator.fit(X, answers, categorical_feature=[3])
        return onnxmltools.convert_lightgbm(estimator, initial_types=types)
    return skl2onnx.to_onnx(estimator.fit(X, answers), X[:1])


def assert_same_as_runtime(model, proto):
    with np.errstate(over="ignore"):
        rows = np.vstack([X[:, : len(model.features)], random_rows(model)]).astype(np.float32)
    found = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"X": rows})
    if model.classes is None:
        assert model.predict(rows).ravel() == pytest.approx(found[0].ravel(), abs=1e-5)
        return
    labels, shares = found
    if isinstance(shares, list):
        shares = np.array([[row[label] for label in model.classes] for row in shares])
    assert model.predict(rows).tolist() == labels.tolist()
    assert model.predict_proba(rows) == pytest.approx(shares, abs=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_converted_models(case):
    proto = converted(case)
    assert_same_as_runtime(treegen.convert(proto), proto)


def test_chains_of_equality_tests_become_sets():
    model = treegen.convert(converted("lightgbm"))
    assert [feature.kind for feature in model.features] == ["number"] * 3 + ["integer"]


@pytest.mark.parametrize(
    ("steps", "culprit"),
    [
        ([preprocessing.StandardScaler(), tree.DecisionTreeClassifier(max_depth=2)], "Scaler"),
        ([linear_model.LinearRegression()], "no trees .*LinearRegressor"),
    ],
)
def test_other_operators_are_refused_by_name(steps, culprit):
    proto = skl2onnx.to_onnx(pipeline.make_pipeline(*steps).fit(X, TWO), X[:1])
    with pytest.raises(treegen.TreegenError, match=culprit):
        treegen.convert(proto)


def by_hand(splits, n_leaves, before=(), **changes):
    """One tree on one column. A split is (mode, threshold, true child, false child)."""
    modes, thresholds, on_true, on_false = zip(
        *splits, *[("LEAF", 0.0, 0, 0)] * n_leaves, strict=True
    )
    ids = list(range(len(modes)))
    attributes = {
        "n_targets": 1,
        "nodes_treeids": [0] * len(ids),
        "nodes_nodeids": ids,
        "nodes_featureids": [0] * len(ids),
        "nodes_modes": modes,
        "nodes_values": thresholds,
        "nodes_truenodeids": on_true,
        "nodes_falsenodeids": on_false,
        "target_treeids": [0] * n_leaves,
        "target_nodeids": ids[len(splits) :],
        "target_ids": [0] * n_leaves,
        "target_weights": [float(n + 1) for n in range(n_leaves)],
    } | changes
    source = before[-1].output[0] if before else "X"
    node = helper.make_node(
        "TreeEnsembleRegressor", [source], ["y"], domain="ai.onnx.ml", **attributes
    )
    given, result = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [None, 1]) for n in "Xy")
    opsets = [helper.make_opsetid("", 15), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph([*before, node], "by hand", [given], [result])
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
def test_every_node_mode(mode):
    for threshold in (0.1, 2.0, -np.inf, np.inf):
        for missing in (0, 1):
            splits = [(f"BRANCH_{mode}", threshold, 1, 2)]
            proto = by_hand(splits, 2, nodes_missing_value_tracks_true=[missing, 0, 0])
            assert_same_as_runtime(treegen.convert(proto), proto)


STUMP = [("BRANCH_LEQ", 0.5, 1, 2)]
LATTICE = [("BRANCH_LEQ", 0.5, n // 2 * 2 + 2, n // 2 * 2 + 3) for n in range(120)]
DOUBLING = [
    helper.make_node("Concat", [f"c{n - 1}" if n else "X"] * 2, [f"c{n}"], axis=1)
    for n in range(60)
]
BROKEN = {
    "cycle": by_hand([("BRANCH_LEQ", 0.5, 1, 2), ("BRANCH_LEQ", 0.5, 0, 3)], 2),
    "node 9 is out of range": by_hand([("BRANCH_LEQ", 0.5, 1, 9)], 2),
    "column that is out of range": by_hand(STUMP, 2, nodes_featureids=[4, 0, 0]),
    "target that is out of range": by_hand(STUMP, 2, target_ids=[0, 3]),
    "has 2 entries, not 3": by_hand(STUMP, 2, nodes_values=[0.5, 0.0]),
    "aggregate_function 'MAX'": by_hand(STUMP, 2, aggregate_function="MAX"),
    "post_transform 'PROBIT'": by_hand(STUMP, 2, post_transform="PROBIT"),
    "shares nodes": by_hand(LATTICE, 2),
    "past treegen's limit": by_hand(STUMP, 2, before=DOUBLING),
    "graph has a cycle": by_hand(STUMP, 2, before=[helper.make_node("Neg", ["y"], ["z"])]),
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_graphs(message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.convert(BROKEN[message])


def test_a_graph_that_the_runtime_misreads_is_never_imported_with_other_answers():
    """The natural way to write an ID3 split: 1 adds to one target and 2 to the other."""
    splits = [("BRANCH_EQ", 1.0, 2, 1), ("BRANCH_EQ", 2.0, 3, 4)]
    proto = by_hand(splits, 3, n_targets=2, target_ids=[0, 1, 0], target_weights=[1.0, 1.0, 0.5])
    proto.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 2
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    if session.run(None, {"X": np.float32([[2]])})[0].tolist() == [[0, 1]]:
        assert_same_as_runtime(treegen.convert(proto), proto)
    else:
        with pytest.raises(treegen.TreegenError, match="does not give the answers"):
            treegen.convert(proto)
    assert treegen.convert(proto, check=False).predict([[1], [2]]).tolist() == [[1, 0], [0, 1]]


def test_external_data_is_not_followed(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(build_model(weather(), name="m"), path, save_as_external_data=True, size_threshold=0)
    with pytest.raises(treegen.TreegenError, match="stored in another file"):
        treegen.load(path)


def test_damaged_files_never_give_a_traceback(tmp_path):
    content, path = build_model(weather(), name="m").SerializeToString(), tmp_path / "m.onnx"
    for end in range(0, len(content), 41):
        path.write_bytes(content[:end])
        assert "m.onnx: " in run("show", path, status=2).stderr
    rng, refused = np.random.default_rng(0), 0
    for _ in range(400):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            treegen.load(path)
        except treegen.TreegenError:
            refused += 1
    assert refused > 100
