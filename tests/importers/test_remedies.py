"""Following the advice of an import's message gives the library's own answers."""

import json
import sys

import joblib
import lightgbm as lgb
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor, Pool
from scipy.sparse import csr_matrix
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen
from importers.oracle import assert_close, classes_of, numbers
from treegen import TreegenError, TreegenWarning, convert, load

X, VALUE = numbers(200, missing=False)
TWO_LABELS = np.c_[classes_of(VALUE, 2), X[:, 0] > 0]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def small_lightgbm(kind=lgb.LGBMRegressor, **options):
    return kind(n_estimators=3, verbose=-1, n_jobs=1, **options)


def test_a_sparse_matrix():
    sparse = csr_matrix(X)
    for fitted, absent in (xgb.XGBRegressor(n_estimators=3), np.nan), (small_lightgbm(), 0):
        model = convert(fitted.fit(sparse, VALUE))
        with pytest.raises(TreegenError, match=r"NaN .* if XGBoost .* 0 if not"):
            model.predict(sparse)
        assert_close(model.predict(np.where(X == 0, absent, X)), fitted.predict(sparse), 1e-5)


def test_a_dump_in_place_of_a_saved_model(tmp_path):
    fitted = xgb.XGBRegressor(n_estimators=3).fit(X, VALUE)
    for form in "json", "text":
        fitted.get_booster().dump_model(f"dump.{form}", dump_format=form)
        with pytest.raises(TreegenError, match=r"booster.save_model\('model.json'\)"):
            load(f"dump.{form}")
    fitted.get_booster().save_model("model.json")
    assert_close(load("model.json").predict(X), fitted.predict(X), 1e-5)
    booster = small_lightgbm().fit(X, VALUE).booster_
    (tmp_path / "dump.json").write_text(json.dumps(booster.dump_model()))
    with pytest.raises(TreegenError, match=r"booster.save_model\('model.txt'\)"):
        load("dump.json")
    booster.save_model("model.txt")
    assert_close(load("model.txt").predict(X), booster.predict(X))


def test_a_classifier_with_a_custom_objective():
    fitted = small_lightgbm(lgb.LGBMClassifier, objective=lambda y, raw: (raw - y, np.ones(len(y))))
    with pytest.raises(TreegenError, match="convert its booster_ for the raw scores"):
        convert(fitted.fit(X, TWO_LABELS[:, 0]))
    assert_close(convert(fitted.booster_).predict(X), fitted.predict(X, raw_score=True))


def test_several_labels_a_row():
    fitted = xgb.XGBClassifier(n_estimators=3).fit(X, TWO_LABELS)
    with pytest.raises(TreegenError, match=r"convert its get_booster\(\)"):
        convert(fitted)
    assert_close(convert(fitted.get_booster()).predict(X), fitted.predict_proba(X), 1e-5)
    with pytest.raises(TreegenError, match="fit one for each output"):
        convert(DecisionTreeClassifier().fit(X, TWO_LABELS))
    for labels in TWO_LABELS.T:
        assert convert(DecisionTreeClassifier().fit(X, labels)).predict(X).tolist() == list(labels)


def test_the_best_round_of_a_pickled_booster():
    fitted = xgb.XGBRegressor(early_stopping_rounds=2, learning_rate=1)
    fitted.fit(X[:99], VALUE[:99], eval_set=[(X[99:], VALUE[99:])], verbose=False)
    joblib.dump(fitted.get_booster(), "booster.pkl")
    assert_close(load("booster.pkl", "best", trust_pickle=True).predict(X), fitted.predict(X), 1e-5)


def test_an_onnx_graph_in_several_files():
    fitted = DecisionTreeRegressor(max_depth=2).fit(X, VALUE)
    treegen.export(convert(fitted), "whole.onnx")
    proto = onnx.load("whole.onnx")
    onnx.save(proto, "parted.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(TreegenError, match="save the model as one file"):
        load("parted.onnx")
    onnx.save(onnx.load("parted.onnx"), "joined.onnx")
    assert_close(load("joined.onnx").predict(X), fitted.predict(X))


@pytest.mark.filterwarnings("error::treegen.TreegenWarning")
@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("start", [2**24, 2**24 - 20, -(2**25) - 30, 100_000_000])
def test_lightgbm_rounds_an_array_of_integers_and_not_one_of_floats(start, kind):
    steps = np.arange(600) % 61
    rows = (start + steps)[:, None].astype(kind)
    fitted = small_lightgbm(min_child_samples=1).fit(rows, np.sin(steps))
    assert (fitted.predict(rows.astype(int)) != fitted.predict(rows.astype(float))).any()
    assert_close(convert(fitted).predict(rows), fitted.predict(rows))


def test_too_few_large_integers_to_tell_whether_lightgbm_rounded_them():
    integers = 2**24 + np.arange(400)[:, None] % 41
    fitted = small_lightgbm().fit(integers, integers[:, 0] > 2**24 + 21)
    with pytest.raises(TreegenError, match=r"does not show which .* data="):
        convert(fitted)
    assert_close(convert(fitted, data=integers).predict(integers), fitted.predict(integers))


@pytest.mark.parametrize("unit", [1_000_000, 2**20])
def test_large_round_numbers_need_no_rounding(unit):
    prices = unit * (np.arange(400)[:, None] % 40)
    fitted = small_lightgbm().fit(prices, np.sin(np.arange(400) % 40))
    with pytest.warns(TreegenWarning, match="pass such an array as data="):
        assert_close(convert(fitted).predict(prices), fitted.predict(prices))
    assert_close(convert(fitted, data=prices).predict(prices + 1), fitted.predict(prices + 1))


@pytest.mark.filterwarnings("error::treegen.TreegenWarning")
def test_a_file_says_that_it_lacks_the_labels():
    two = classes_of(VALUE, 2)
    fitted = small_lightgbm(lgb.LGBMClassifier).fit(X, two + 1)
    fitted.booster_.save_model("model.txt")
    with pytest.warns(TreegenWarning, match="saves no labels.*--classes"):
        assert load("model.txt").classes == (0, 1)
    assert (load("model.txt", classes=[1, 2]).predict(X) == fitted.predict(X)).all()
    # These two train on nothing but 0 and 1.
    lgb.train({"objective": "binary", "verbose": -1}, lgb.Dataset(X, two), 2).save_model("own.txt")
    xgb.XGBClassifier(n_estimators=2).fit(X, two).save_model("own.json")
    assert load("own.txt").classes == load("own.json").classes == (0, 1)
    with pytest.raises(ValueError, match="Invalid classes"):
        xgb.XGBClassifier().fit(X, two + 1)


@pytest.mark.filterwarnings("ignore:XGBoost did not save the category names")
def test_integer_categories_where_xgboost_saved_only_codes():
    frame = pd.DataFrame({"zone": pd.Categorical([10, 20, 30, 40] * 25)})
    fitted = xgb.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, [0, 5, 1, 7] * 25)
    fitted.get_booster()[:].save_model("sliced.json")
    frame.to_csv("zones.csv", index=False)
    for data in "zones.csv", frame.astype(int):
        with pytest.raises(TreegenError, match=r"only as codes .* such as 10"):
            load("sliced.json", data=data)
    codes = frame.assign(zone=frame.zone.cat.codes)
    for data in frame, codes:
        assert_close(load("sliced.json", data=data).predict(data), fitted.predict(frame), 1e-5)


def test_catboost_names_where_its_package_is_absent(monkeypatch):
    frame = pd.DataFrame({"kind": classes_of(VALUE, 3).astype(str), "size": X[:, 0]})
    pool = Pool(frame, VALUE, cat_features=["kind"])
    fitted = CatBoostRegressor(3, verbose=0, allow_writing_files=False).fit(pool)
    fitted.save_model("hashed.json", format="json")
    fitted.save_model("named.json", format="json", pool=pool)
    expected = fitted.predict(pool)
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(TreegenError, match=r"pip install catboost, or .*pool=training_pool"):
        load("hashed.json", data=frame)
    for data in None, frame:
        assert_close(load("named.json", data=data).predict(frame), expected)


def test_a_category_column_is_not_taken_for_the_codes_of_a_slice():
    frame = pd.DataFrame({"shop": pd.Categorical([10, 20, 30, 40] * 25)})
    fitted = xgb.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, frame.shop == 20)
    fitted.get_booster()[:].save_model("sliced.json")
    with pytest.warns(TreegenWarning, match="category names"):
        model = load("sliced.json")
    with pytest.raises(TreegenError, match=r"'shop' only as codes.*\.cat\.codes"):
        model.predict(frame)
    codes = frame.assign(shop=frame.shop.cat.codes)
    assert_close(model.predict(codes), fitted.predict(frame), 1e-5)
