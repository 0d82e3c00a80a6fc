import lightgbm as lgb
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn.ensemble import (
    AdaBoostRegressor,
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

import treegen
from importers.oracle import classes_of, numbers
from treegen import TreegenError, convert

X, VALUE = numbers(100, missing=False)
Y = classes_of(VALUE, 2)


def test_a_pipeline_without_preprocessing_is_its_last_step():
    pipeline = Pipeline([("none", "passthrough"), ("tree", DecisionTreeClassifier())]).fit(X, Y)
    assert convert(pipeline) == convert(pipeline[-1])


def test_a_search_is_its_best_estimator():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2]}, cv=2)
    with pytest.raises(TreegenError, match="GridSearchCV is not fitted"):
        convert(search)
    assert convert(search.fit(X, Y)) == convert(search.best_estimator_)


def test_our_own_estimators_and_models():
    estimator = treegen.sklearn.CARTClassifier(max_depth=2)
    with pytest.raises(TreegenError, match="CARTClassifier: it is not fitted"):
        convert(estimator)
    model = convert(estimator.fit(X, Y))
    assert model is estimator.model_
    assert convert(model) is model


def test_an_onnx_proto(tmp_path):
    import onnx

    model = convert(DecisionTreeClassifier(max_depth=3).fit(X, Y))
    treegen.export(model, tmp_path / "model.onnx")
    for again in convert(onnx.load(tmp_path / "model.onnx")), treegen.load(tmp_path / "model.onnx"):
        assert again.predict_proba(X).tolist() == model.predict_proba(X).tolist()


def test_a_forest_that_predicts_on_threads_is_checked_quietly(capfd):
    forest = RandomForestClassifier(10, n_jobs=2, min_samples_leaf=3).fit(X, Y)
    assert len(convert(forest.set_params(verbose=1)).trees) == 10
    assert capfd.readouterr() == ("", "")
    assert (forest.n_jobs, forest.verbose) == (2, 1)


@pytest.mark.parametrize(
    "kind",
    [
        DecisionTreeClassifier,
        RandomForestClassifier,
        GradientBoostingClassifier,
        HistGradientBoostingRegressor,
        xgb.XGBClassifier,
        lgb.LGBMRegressor,
        CatBoostClassifier,
    ],
)
def test_an_unfitted_model_is_refused(kind):
    with pytest.raises(TreegenError, match=f"{kind.__name__}: it is not fitted"):
        convert(kind())


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (AdaBoostRegressor(), "this AdaBoostRegressor: treegen imports"),
        (None, "this NoneType"),
        ("model.json", "treegen.load"),
    ],
)
def test_anything_else_is_refused_by_name(obj, message):
    with pytest.raises(TreegenError, match=message):
        convert(obj)
