import json

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

from importers.oracle import (
    COLOURS,
    assert_close,
    assert_same_leaves,
    classes_of,
    hard_rows,
    mixed_frame,
    numbers,
    outputs_of,
)
from treegen import TreegenError, TreegenWarning, convert, load

TOLERANCE = 1e-5  # XGBoost adds in float32
X, VALUE = numbers()
POSITIVE, BINARY, THREE = np.exp(VALUE / 4), classes_of(VALUE, 2), classes_of(VALUE, 3)


def train(y, data=X, rounds=4, **parameters):
    matrix = xgb.DMatrix(data, y, enable_categorical=True)
    if parameters.get("objective") == "survival:aft":
        matrix.set_info(label_lower_bound=y, label_upper_bound=y)
    return xgb.train({"max_depth": 4, "nthread": 1, **parameters}, matrix, rounds)


def assert_same_answers(model, booster, rows, **matrix_options):
    matrix = xgb.DMatrix(rows, enable_categorical=True, **matrix_options)
    assert_same_leaves(model.apply(rows), booster.predict(matrix, pred_leaf=True))
    assert_close(model.predict_raw(rows), booster.predict(matrix, output_margin=True), TOLERANCE)
    assert_close(outputs_of(model, rows), booster.predict(matrix), TOLERANCE)


@pytest.mark.parametrize(
    ("y", "parameters"),
    [
        (VALUE, {"objective": "reg:squarederror"}),
        (VALUE, {"objective": "reg:absoluteerror"}),
        (VALUE, {"objective": "reg:pseudohubererror"}),
        (VALUE, {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
        (POSITIVE, {"objective": "reg:squaredlogerror"}),
        (POSITIVE, {"objective": "count:poisson"}),
        (POSITIVE, {"objective": "reg:gamma"}),
        (POSITIVE, {"objective": "reg:tweedie"}),
        (POSITIVE, {"objective": "survival:cox"}),
        (POSITIVE, {"objective": "survival:aft"}),
        (BINARY, {"objective": "reg:logistic"}),
        (BINARY, {"objective": "binary:logistic"}),
        (BINARY, {"objective": "binary:logistic", "base_score": 0.9999999}),
        (BINARY, {"objective": "binary:logistic", "base_score": 1e-9}),
        (BINARY, {"objective": "binary:logitraw"}),
        (BINARY, {"objective": "binary:hinge"}),
        (BINARY, {"objective": "rank:pairwise"}),
        (BINARY, {"objective": "rank:ndcg"}),
        (BINARY, {"objective": "rank:map"}),
        (BINARY, {"objective": "multi:softprob", "num_class": 2}),
        (THREE, {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}),
        (VALUE, {"booster": "dart", "rate_drop": 0.5}),
        (VALUE, {"tree_method": "exact", "gamma": 30}),
        (VALUE, {"tree_method": "approx", "grow_policy": "lossguide", "max_leaves": 7}),
        (VALUE, {"gamma": 1e9}),
        (np.c_[VALUE, POSITIVE], {}),
        (np.c_[BINARY, THREE == 1], {"objective": "binary:logistic"}),
        (np.c_[VALUE, POSITIVE], {"multi_strategy": "multi_output_tree"}),
        (
            THREE,
            {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
        ),
    ],
    ids=lambda each: str(list(each.values())) if isinstance(each, dict) else "",
)
def test_boosters_and_their_files(y, parameters, tmp_path):
    booster = train(y, **parameters)
    model = convert(booster)
    assert_same_answers(model, booster, hard_rows(model, X))
    for name in "model.json", "model.ubj":
        booster.save_model(tmp_path / name)
        assert load(tmp_path / name) == model


def test_softmax_gives_the_labels():
    booster = train(THREE, objective="multi:softmax", num_class=3)
    assert convert(booster).predict(X).tolist() == booster.predict(xgb.DMatrix(X)).tolist()


@pytest.mark.parametrize(
    ("wrapper", "y"),
    [
        (xgb.XGBClassifier(), BINARY),
        (xgb.XGBClassifier(), THREE),
        (xgb.XGBClassifier(objective="multi:softmax"), THREE),
        (xgb.XGBClassifier(objective="binary:logitraw"), BINARY),
        (xgb.XGBClassifier(booster="dart", rate_drop=0.3), BINARY),
        (xgb.XGBRFClassifier(), THREE),
        (xgb.XGBRegressor(), VALUE),
        (xgb.XGBRegressor(objective="binary:logistic"), BINARY),
        (xgb.XGBRFRegressor(), VALUE),
    ],
    ids=lambda each: type(each).__name__,
)
def test_wrappers_and_their_files(wrapper, y, tmp_path):
    wrapper.set_params(n_estimators=4, max_depth=3, n_jobs=1).fit(X, y)
    model = convert(wrapper)
    rows = hard_rows(model, X)
    assert_close(model.predict(rows), wrapper.predict(rows), TOLERANCE)
    if hasattr(wrapper, "predict_proba"):
        assert_close(model.predict_proba(rows), wrapper.predict_proba(rows), TOLERANCE)
    wrapper.save_model(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model


def test_ranker():
    ranker = xgb.XGBRanker(n_estimators=3, n_jobs=1).fit(X, THREE, qid=np.arange(len(X)) // 20)
    assert_close(convert(ranker).predict(X), ranker.predict(X), TOLERANCE)


def test_early_stopping_cuts_a_wrapper_but_not_its_booster(tmp_path):
    wrapper = xgb.XGBClassifier(learning_rate=1, early_stopping_rounds=3, n_jobs=1)
    wrapper.fit(X[:300], THREE[:300], eval_set=[(X[300:], THREE[300:])], verbose=False)
    booster = wrapper.get_booster()
    cut, whole = convert(wrapper), convert(booster)
    assert len(cut.trees) == 3 * (wrapper.best_iteration + 1) == len(whole.trees) - 9
    assert_close(cut.predict_proba(X), wrapper.predict_proba(X), TOLERANCE)
    assert_same_answers(whole, booster, X)
    wrapper.save_model(tmp_path / "wrapper.json")
    booster.save_model(tmp_path / "booster.json")
    assert load(tmp_path / "wrapper.json") == cut
    with pytest.warns(TreegenWarning, match="but all .* are used"):
        assert load(tmp_path / "booster.json") == whole


@pytest.mark.parametrize("marker", [-999, 0, 1])
def test_a_wrappers_own_marker_for_missing(marker):
    marked = np.where(np.isnan(X), marker, X)
    wrapper = xgb.XGBRegressor(n_estimators=6, max_depth=4, missing=marker, n_jobs=1)
    model = convert(wrapper.fit(marked, VALUE))
    assert_same_answers(model, wrapper.get_booster(), hard_rows(model, marked), missing=marker)


@pytest.mark.parametrize("max_cat_to_onehot", [1, 10])
def test_categories_by_name(max_cat_to_onehot, tmp_path):
    frame, value = mixed_frame()
    booster = train(value, frame, max_cat_to_onehot=max_cat_to_onehot)
    model = convert(booster)
    assert model.features[1].categories == ("blue", "green", "plum", "red", "teal")
    assert model.features[2].categories == (5, 9, 70, 300)
    reordered = frame.assign(colour=frame.colour.cat.reorder_categories(COLOURS))
    assert_same_answers(model, booster, reordered)
    booster.save_model(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint8"])
def test_integer_categories_of_other_widths(dtype):
    frame = pd.DataFrame({"c": pd.Categorical((X[:, 2] * 10 + 20).astype(dtype))})
    booster = train(VALUE, frame)
    assert_same_answers(convert(booster), booster, frame)


def test_categories_by_code_and_unseen_codes():
    types = {"feature_types": ["q", "q", "c", "q"]}
    coded = X + np.array([0, 0, 2, 0])
    matrix = xgb.DMatrix(coded, VALUE, enable_categorical=True, **types)
    booster = xgb.train({"nthread": 1, "max_cat_to_onehot": 1}, matrix, 4)
    model = convert(booster)
    coded[::2, 2] = np.resize([-1, 5, 64, 1e9, np.nan], len(X) // 2)
    assert_same_answers(model, booster, hard_rows(model, coded), **types)


def test_a_float64_just_below_the_threshold_rounds_onto_it():
    booster = train([0, 1], np.array([[0], [0.1]]), rounds=1, min_child_weight=0)
    rows = np.array([[0.09999999], [0.0999999999], [0.1]])
    assert convert(booster).apply(rows).ravel().tolist() == [0, 1, 1]
    assert booster.predict(xgb.DMatrix(rows), pred_leaf=True).ravel().tolist() == [1, 2, 2]


def test_refusals_name_their_cause():
    frame, value = mixed_frame(100)
    small = {"n_estimators": 2, "n_jobs": 1}
    marked = xgb.XGBRegressor(missing=-1, enable_categorical=True, **small)
    for cause, fitted in {
        "'gblinear' is not supported": xgb.XGBRegressor(booster="gblinear", **small).fit(X, VALUE),
        "several labels": xgb.XGBClassifier(**small).fit(X, np.c_[BINARY, BINARY]),
        "missing=-1.0 is not supported with categorical": marked.fit(frame, value),
        "not trained": xgb.Booster(),
    }.items():
        with pytest.raises(TreegenError, match=cause):
            convert(fitted)


def load_as_saved_by(version, booster, folder):
    document = json.loads(booster.save_raw("json")) | {"version": version}
    (folder / "model.json").write_text(json.dumps(document))
    return load(folder / "model.json")


def test_names_that_xgboost_cut_short_are_refused(tmp_path):
    frame, value = mixed_frame(100)
    accented = frame.assign(colour=frame.colour.cat.rename_categories({"red": "röd"}))
    with pytest.raises(TreegenError, match="not ASCII"):
        load_as_saved_by([3, 3, 0], train(value, accented), tmp_path)
    booster = train(value, frame)
    expected = booster.predict(xgb.DMatrix(frame, enable_categorical=True))
    assert_close(load_as_saved_by([3, 3, 0], booster, tmp_path).predict(frame), expected, TOLERANCE)


def test_several_quantiles_are_refused_once_xgboost_sorts_them(tmp_path):
    booster = train(VALUE, objective="reg:quantileerror", quantile_alpha=[0.49, 0.51])
    unsorted = booster.predict(xgb.DMatrix(X), output_margin=True)
    assert_close(load_as_saved_by([3, 3, 0], booster, tmp_path).predict(X), unsorted, TOLERANCE)
    with pytest.raises(TreegenError, match="several quantiles"):
        load_as_saved_by([3, 4, 0], booster, tmp_path)
    single = train(VALUE, objective="reg:quantileerror", quantile_alpha=0.49)
    expected = single.predict(xgb.DMatrix(X))
    assert_close(load_as_saved_by([3, 4, 0], single, tmp_path).predict(X), expected, TOLERANCE)


def test_a_file_from_an_unknown_release_warns(tmp_path):
    with pytest.warns(TreegenWarning, match=r"XGBoost 9\.1 saved this file"):
        load_as_saved_by([9, 1, 0], train(VALUE), tmp_path)


def test_an_unknown_objective_is_refused(tmp_path):
    document = json.loads(train(VALUE).save_raw("json"))
    document["learner"]["objective"]["name"] = "reg:novel"
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(TreegenError, match=r"model\.json: .*'reg:novel' is not supported"):
        load(tmp_path / "model.json")
