import pickle
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import treegen
from support.learning import table
from treegen.sklearn import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

CLASSIFIERS = [ID3Classifier, C45Classifier, CARTClassifier]
ESTIMATORS = [*CLASSIFIERS, CARTRegressor]


def parts(name):
    frame = table(name)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def mixed_table_for(kind):
    return parts("cpu" if kind is CARTRegressor else "credit_g")


def run(proto, inputs):
    onnx.checker.check_model(proto, full_check=True)
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, inputs)


def by_column(X):
    is_number = {name: X[name].dtype.kind in "if" for name in X}
    types = [
        (name, (FloatTensorType if is_number[name] else StringTensorType)([None, 1])) for name in X
    ]
    return types, {
        name: X[[name]].to_numpy(np.float32 if is_number[name] else object) for name in X
    }


def assert_same_answers(estimator, X, outputs):
    if hasattr(estimator, "classes_"):
        assert outputs[0].tolist() == estimator.predict(X).tolist()
        shares = (
            outputs[1]
            if isinstance(outputs[1], np.ndarray)
            else pd.DataFrame(outputs[1])[estimator.classes_]
        )
        np.testing.assert_array_equal(np.float32(shares), np.float32(estimator.predict_proba(X)))
    else:
        np.testing.assert_array_equal(
            np.float32(outputs[0][:, 0]), np.float32(estimator.predict(X))
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_passes_scikit_learns_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ID3Classifier, {"algorithm": "id3", "bins": 10}),
        (C45Classifier, {"algorithm": "c4.5"}),
        (CARTClassifier, {}),
        (CARTRegressor, {}),
    ],
)
def test_learns_the_tree_of_train_from_text_columns_and_pickles(kind, options):
    X, y = mixed_table_for(kind)
    before = X.copy()
    estimator = pickle.loads(pickle.dumps(kind().fit(X, y)))
    assert X.equals(before)
    assert estimator.model_ == treegen.train(X.join(y), **options) == treegen.convert(estimator)
    assert estimator.predict(X).tolist() == estimator.model_.predict(X).tolist()
    assert estimator.feature_importances_.sum() == pytest.approx(1)


def test_a_grid_search_over_a_pipeline_that_turns_the_frame_into_objects():
    X, y = parts("credit_g")
    pipeline = make_pipeline(SimpleImputer(strategy="most_frequent"), CARTClassifier())
    search = GridSearchCV(pipeline, {"cartclassifier__max_depth": [3, None]}, cv=3).fit(X, y)
    assert search.best_params_ == {"cartclassifier__max_depth": 3}
    kinds = [feature.kind for feature in search.best_estimator_[-1].model_.features]
    assert kinds[:3] == ["text", "number", "text"]


def test_a_sparse_matrix_is_learnt_from_as_its_dense_form():
    X, y = parts("weather")
    sparse, dense = (
        make_pipeline(OneHotEncoder(sparse_output=each), CARTClassifier()).fit(X, y)
        for each in (True, False)
    )
    assert sparse[-1].model_ == dense[-1].model_
    assert sparse.predict(X).tolist() == y.tolist()


def test_boosting_improves_on_a_stump():
    X, y = parts("iris")
    assert (
        AdaBoostClassifier(CARTClassifier(max_depth=1), n_estimators=10).fit(X, y).score(X, y) > 0.9
    )


def test_categorical_takes_positions_and_the_unseen_label_is_a_class():
    estimator = CARTClassifier(categorical=[0], unseen_label="Unknown")
    estimator.fit([[1], [2], [3]], ["a", "b", "a"])
    assert estimator.classes_.tolist() == ["a", "b", "Unknown"]
    assert estimator.predict([[2], [3], [9]]).tolist() == ["b", "a", "Unknown"]


def test_a_bad_parameter_is_both_kinds_of_error():
    with pytest.raises(ValueError, match="max_depth must be") as caught:
        CARTRegressor(max_depth=-1).fit([[0], [1]], [0, 1])
    assert isinstance(caught.value, treegen.TreegenError)


@pytest.mark.parametrize("opset", [None, 12])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_scaled_pipeline_runs_in_onnxruntime(kind, opset):
    X, y = parts("iris")
    X, y = X.to_numpy(np.float32), y.factorize()[0] * 3 - 1
    X[::7, 2] = np.nan
    pipeline = make_pipeline(StandardScaler(), kind()).fit(X, y)
    # By default skl2onnx multiplies by the inverse scale, which moves values by a last bit.
    proto = to_onnx(pipeline, X[:1], target_opset=opset, options={StandardScaler: {"div": "div"}})
    assert_same_answers(pipeline, X, run(proto, {"X": X}))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_text_columns_reach_the_tree_as_strings_in_onnxruntime(kind):
    X, y = mixed_table_for(kind)
    pipeline = make_pipeline(kind()).fit(X[::2], y[::2])
    types, inputs = by_column(X)
    assert_same_answers(pipeline, X, run(convert_sklearn(pipeline, initial_types=types), inputs))


def test_a_column_transformer_runs_in_onnxruntime():
    X, y = parts("credit_g")
    X = X[["checking_status", "purpose", "duration", "age"]]
    encode = (OneHotEncoder(sparse_output=False), ["checking_status", "purpose"])
    pipeline = make_pipeline(
        make_column_transformer(encode, remainder="passthrough"), C45Classifier()
    )
    types, inputs = by_column(X)
    proto = convert_sklearn(pipeline.fit(X, y), initial_types=types, options={"zipmap": False})
    assert_same_answers(pipeline, X, run(proto, inputs))


@pytest.mark.parametrize("zipmap", [None, False])
def test_a_classifier_of_float64_inputs_runs_in_onnxruntime(zipmap):
    X, y = np.array([[1.0], [1 + 1e-12], [1 + 1e-12], [1 + 1e-12]]), ["a", "b", "b", "a"]
    pipeline = make_pipeline(CARTClassifier()).fit(X, y)
    options = None if zipmap is None else {"zipmap": zipmap}
    outputs = run(to_onnx(pipeline, X[:1], options=options), {"X": X})
    assert_same_answers(pipeline, X, outputs)
    if zipmap is False:
        assert outputs[1][1].tolist() == [1 / 3, 2 / 3]


def test_float64_inputs_keep_their_precision_in_onnxruntime():
    X, y = np.array([[1.0], [1 + 1e-12]]), [0.1, 0.2]
    types = [("X", DoubleTensorType([None, 1]))]
    proto = convert_sklearn(CARTRegressor().fit(X, y), initial_types=types)
    assert run(proto, {"X": X})[0][:, 0].tolist() == y


def test_the_estimators_load_beside_a_broken_skl2onnx(tmp_path):
    (tmp_path / "skl2onnx.py").write_text("from sklearn import something_removed")
    script = "from treegen.sklearn import CARTClassifier"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_skl2onnx_takes_the_columns_of_a_tree_that_left_identifiers_out():
    X = pd.DataFrame({"id": range(20), "a": [0, 1] * 10, "b": [0, 0, 1, 1] * 5}, dtype="float32")
    y = X["a"] + 2 * X["b"]
    with pytest.warns(match="left out column 'id'"):
        fitted = CARTRegressor().fit(X, y)
    graph = to_onnx(fitted, X.to_numpy()[:1])
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    assert session.run(None, {"X": X.to_numpy()})[0].ravel().tolist() == y.tolist()
