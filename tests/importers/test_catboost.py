import numpy as np
import pandas as pd
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostRanker, CatBoostRegressor, sum_models

from importers.oracle import assert_close, assert_same_leaves, classes_of, hard_rows, numbers
from treegen import TreegenError, convert, load

X, VALUE = numbers()
POSITIVE, BINARY, THREE = np.exp(VALUE / 4), classes_of(VALUE, 2), classes_of(VALUE, 3)
SMALL = {"iterations": 4, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def assert_same_answers(fitted, tmp_path):
    model = convert(fitted)
    rows = hard_rows(model, X)
    assert_same_leaves(model.apply(rows), fitted.calc_leaf_indexes(rows))
    if model.classes is None:
        assert_close(model.predict(rows), fitted.predict(rows))
    else:
        assert_close(model.predict_proba(rows), fitted.predict_proba(rows))
        assert model.predict(rows).tolist() == fitted.predict(rows).ravel().tolist()
    fitted.save_model(str(tmp_path / "model.json"), format="json")
    assert load(tmp_path / "model.json") == model
    return model


def option_ids(each):
    return str(list(each.values())) if isinstance(each, dict) else ""


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (VALUE, {}),
        (VALUE, {"nan_mode": "Max"}),
        (VALUE, {"depth": 0}),
        (VALUE, {"ignored_features": [0]}),
        (VALUE, {"grow_policy": "Depthwise", "min_data_in_leaf": 80, "depth": 5}),
        (VALUE, {"grow_policy": "Lossguide", "max_leaves": 6, "nan_mode": "Max"}),
        (VALUE, {"loss_function": "Quantile:alpha=0.2"}),
        (VALUE, {"loss_function": "MultiQuantile:alpha=0.2,0.8"}),
        (POSITIVE, {"loss_function": "Poisson"}),
        (POSITIVE, {"loss_function": "Tweedie:variance_power=1.5"}),
        (POSITIVE, {"loss_function": "Cox"}),
        (np.c_[POSITIVE, POSITIVE * 2], {"loss_function": "SurvivalAft"}),
        (np.c_[VALUE, POSITIVE], {"loss_function": "MultiRMSE"}),
    ],
    ids=option_ids,
)
def test_regressors(y, options, tmp_path):
    assert_same_answers(CatBoostRegressor(**SMALL | options).fit(X, y), tmp_path)


@pytest.mark.parametrize(
    ("y", "options", "classes"),
    [
        (BINARY, {}, (0, 1)),
        (BINARY == 1, {}, (False, True)),
        (BINARY * 5.0 - 1, {}, (-1, 4)),
        (np.array(["b", "a"])[BINARY], {"class_names": ["b", "a"]}, ("b", "a")),
        (POSITIVE / POSITIVE.max(), {"loss_function": "CrossEntropy"}, (0, 1)),
        (VALUE, {"loss_function": "Logloss", "target_border": 1}, (0, 1)),
        (THREE * 10, {}, (0, 10, 20)),
        (np.array(["x", "y", "é"])[THREE], {"grow_policy": "Depthwise"}, ("x", "y", "é")),
        (THREE, {"loss_function": "MultiClassOneVsAll"}, (0, 1, 2)),
    ],
    ids=option_ids,
)
def test_classifiers(y, options, classes, tmp_path):
    model = assert_same_answers(CatBoostClassifier(**SMALL | options).fit(X, y), tmp_path)
    assert repr(model.classes) == repr(classes)


def test_probability_threshold(tmp_path):
    fitted = CatBoostClassifier(**SMALL).fit(X, BINARY)
    before = fitted.predict(X)
    fitted.set_probability_threshold(0.2)
    assert (fitted.predict(X) != before).any()
    assert_same_answers(fitted, tmp_path)


def test_scale_and_bias(tmp_path):
    fitted = CatBoostRegressor(**SMALL).fit(X, VALUE)
    fitted.set_scale_and_bias(-1.7, 0.3)
    assert_same_answers(fitted, tmp_path)


def test_ranker_and_plain_model(tmp_path):
    ranker = CatBoostRanker(**SMALL).fit(X, THREE, group_id=np.arange(len(X)) // 20)
    assert_same_answers(ranker, tmp_path)
    assert_same_answers(CatBoost(SMALL).fit(X, VALUE), tmp_path)


def test_feature_names_come_along():
    frame = pd.DataFrame(X, columns=["a b", "é", "c", "d"])
    model = convert(CatBoostRegressor(**SMALL).fit(frame, VALUE))
    assert [feature.name for feature in model.features] == list(frame.columns)


def test_refusals_name_their_cause(tmp_path):
    frame = pd.DataFrame({"size": VALUE, "kind": THREE.astype(str)})
    with_counters = CatBoostRegressor(cat_features=["kind"], **SMALL).fit(frame, VALUE)
    uncertain = CatBoostRegressor(loss_function="RMSEWithUncertainty", **SMALL)
    multilabel = CatBoostClassifier(loss_function="MultiLogloss", **SMALL)
    padded = CatBoostClassifier(loss_function="MultiClass", classes_count=5, **SMALL)
    for cause, fitted in {
        "categorical features": with_counters,
        "'RMSEWithUncertainty' is not supported": uncertain.fit(X, VALUE),
        "several labels": multilabel.fit(X, np.c_[BINARY, 1 - BINARY]),
        "loss function, as after sum_models": sum_models([CatBoost(SMALL).fit(X, VALUE)]),
        "never occurred": padded.fit(X, THREE),
    }.items():
        with pytest.raises(TreegenError, match=cause):
            convert(fitted)
    with_counters.save_model(str(tmp_path / "model.json"), format="json")
    with pytest.raises(TreegenError, match=r"categorical features .* counters"):
        load(tmp_path / "model.json")
    with_counters.save_model(str(tmp_path / "model.cbm"))
    with pytest.raises(TreegenError, match="format='json'"):
        load(tmp_path / "model.cbm")
