import sys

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
        (POSITIVE, {"loss_function": "RMSPE"}),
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


@pytest.mark.parametrize("threshold", [0.2, 0.0, 1.0])
def test_probability_threshold(threshold, tmp_path):
    fitted = CatBoostClassifier(**SMALL).fit(X, BINARY)
    fitted.set_probability_threshold(threshold)
    assert (fitted.predict(X) == (fitted.predict_proba(X)[:, 1] > threshold)).all()
    assert_same_answers(fitted, tmp_path)


def test_scale_and_bias(tmp_path):
    fitted = CatBoostRegressor(**SMALL).fit(X, VALUE)
    fitted.set_scale_and_bias(-1.7, 0.3)
    assert_same_answers(fitted, tmp_path)


def test_ranker_and_plain_model(tmp_path):
    ranker = CatBoostRanker(**SMALL).fit(X, THREE, group_id=np.arange(len(X)) // 20)
    assert_same_answers(ranker, tmp_path)
    ranker = CatBoostRanker(loss_function="GroupQuantile", **SMALL)
    assert_same_answers(ranker.fit(X, THREE, group_id=np.arange(len(X)) // 20), tmp_path)
    assert_same_answers(CatBoost(SMALL).fit(X, VALUE), tmp_path)


def test_feature_names_come_along():
    frame = pd.DataFrame(X, columns=["a b", "é", "c", "d"])
    model = convert(CatBoostRegressor(**SMALL).fit(frame, VALUE))
    assert [feature.name for feature in model.features] == list(frame.columns)


def test_refusals_name_their_cause():
    uncertain = CatBoostRegressor(loss_function="RMSEWithUncertainty", **SMALL)
    multilabel = CatBoostClassifier(loss_function="MultiLogloss", **SMALL)
    padded = CatBoostClassifier(loss_function="MultiClass", classes_count=5, **SMALL)
    for cause, fitted in {
        "'RMSEWithUncertainty' is not supported": uncertain.fit(X, VALUE),
        "several labels": multilabel.fit(X, np.c_[BINARY, 1 - BINARY]),
        "loss function, as after sum_models": sum_models([CatBoost(SMALL).fit(X, VALUE)]),
        "never occurred": padded.fit(X, THREE),
    }.items():
        with pytest.raises(TreegenError, match=cause):
            convert(fitted)


def test_a_plain_model_gives_its_raw_score_as_its_own_predict_does():
    fitted = CatBoost(SMALL | {"loss_function": "Poisson"}).fit(X, POSITIVE)
    assert_close(convert(fitted).predict(X), fitted.predict(X))


def test_a_model_that_dropped_its_unused_features_takes_the_same_rows():
    wide = np.c_[np.ones(len(X)), X, np.ones(len(X))]
    fitted = CatBoostRegressor(**SMALL).fit(wide, VALUE)
    fitted.drop_unused_features()
    assert_close(convert(fitted).predict(wide), fitted.predict(wide))


@pytest.mark.parametrize("nan_mode", [None, "Min", "Max"])
def test_a_split_at_minus_infinity(nan_mode, tmp_path):
    levels = np.resize([-np.inf, 0, 1, np.nan if nan_mode else 2], 200)[:, None]
    fitted = CatBoostRegressor(**SMALL, nan_mode=nan_mode).fit(levels, np.resize([9, 0, 1, 4], 200))
    assert -np.inf in fitted.get_borders()[0]
    rows = np.array([-np.inf, -1e39, np.finfo("f").min, -3e38, -1, 0, 1, 2, np.inf, np.nan])[
        :, None
    ]
    fitted.save_model(str(tmp_path / "model.cbm"))
    for model in convert(fitted), load(tmp_path / "model.cbm"):
        assert_close(model.predict(rows), fitted.predict(rows))


def test_the_remedy_for_several_labels_a_row(tmp_path):
    fitted = CatBoostClassifier(loss_function="MultiLogloss", **SMALL)
    fitted.fit(X, np.c_[BINARY, THREE == 1]).save_model(str(tmp_path / "m.cbm"))
    assert_close(load(tmp_path / "m.cbm").predict(X), fitted.predict_proba(X))


@pytest.mark.parametrize("name", ["m.cbm", "m.bin", "m.json", "m"])
def test_the_binary_format_under_any_name(name, tmp_path, monkeypatch):
    fitted = CatBoostRegressor(loss_function="Poisson", **SMALL).fit(X, POSITIVE)
    fitted.save_model(str(path := tmp_path / name))
    assert_close(load(path).predict(X), fitted.predict(X))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(TreegenError, match="cut short"):
        load(path)
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(TreegenError, match=r"pip install catboost.*format='json'"):
        load(path)
