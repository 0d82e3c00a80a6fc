"""The keywords of `load` and `convert`, and their flags. Each is a remedy that a message names."""

import pickle

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from importers.oracle import assert_close, classes_of, mixed_frame, numbers
from support.commands import run
from treegen import TreegenError, TreegenWarning, convert, load

X, VALUE = numbers(200, missing=False)
FRAME, FRAME_VALUE = mixed_frame()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matrix(rows=slice(None)):
    return xgb.DMatrix(FRAME[rows], FRAME_VALUE[rows], enable_categorical=True)


@pytest.fixture(scope="module")
def stopped_early():
    evals = [(matrix(slice(300, None)), "held")]
    return xgb.train(
        {}, matrix(slice(300)), 99, evals=evals, early_stopping_rounds=3, verbose_eval=False
    )


def test_the_advice_for_an_early_stopped_booster(stopped_early):
    stopped_early.save_model("full.json")
    with pytest.warns(TreegenWarning, match="--n-rounds best"):
        load("full.json")
    best = stopped_early.predict(matrix(), iteration_range=(0, stopped_early.best_iteration + 1))
    assert_close(load("full.json", n_rounds="best").predict(FRAME), best, 1e-5)
    FRAME.to_csv("rows.csv", index=False)
    printed = run("predict", "full.json", "rows.csv", "--n-rounds", "best").output
    assert_close(np.array(printed.split()[1:], float), best, 1e-5)


def test_the_advice_for_a_slice_that_lost_its_category_names(stopped_early):
    stopped_early[:4].save_model("cut.json")
    with pytest.warns(TreegenWarning, match="training frame as data="):
        coded = load("cut.json")
    expected = stopped_early.predict(matrix(), iteration_range=(0, 4))
    assert_close(load("cut.json", data=FRAME).predict(FRAME), expected, 1e-5)
    assert_close(convert(stopped_early[:4], data=FRAME).predict(FRAME), expected, 1e-5)
    codes = {name: FRAME[name].cat.codes.replace(-1, np.nan) for name in ("colour", "zone")}
    assert_close(coded.predict(FRAME.assign(**codes)), expected, 1e-5)


def test_rounds_are_counted_as_each_library_counts_them():
    y = classes_of(VALUE, 3)
    fitted = xgb.XGBClassifier(n_estimators=4, num_parallel_tree=2, subsample=0.7).fit(X, y)
    fitted.save_model("x.ubj")
    expected = fitted.predict_proba(X, iteration_range=(0, 2))
    assert_close(load("x.ubj", 2).predict_proba(X), expected, 1e-5)
    fitted = lgb.LGBMClassifier(n_estimators=4, verbose=-1).fit(X, y)
    fitted.booster_.save_model("l.txt")
    assert_close(load("l.txt", 2).predict_proba(X), fitted.predict_proba(X, num_iteration=2))
    fitted = CatBoostRegressor(4, verbose=0, allow_writing_files=False).fit(X, VALUE)
    fitted.save_model("c.cbm")
    assert_close(load("c.cbm", 2).predict(X), fitted.predict(X, ntree_end=2))
    joblib.dump(fitted := GradientBoostingClassifier(n_estimators=4).fit(X, y), "s.joblib")
    expected = list(fitted.staged_predict_proba(X))[1]
    assert_close(load("s.joblib", 2, trust_pickle=True).predict_proba(X), expected)
    for n_rounds in 0, 5, 1.5, True, "last":
        with pytest.raises(TreegenError, match="a number from 1 to 4"):
            load("l.txt", n_rounds)
    with pytest.raises(TreegenError, match="records no best round"):
        load("l.txt", "best")


def test_classes_restore_the_labels_that_a_file_lacks():
    fitted = lgb.LGBMClassifier(n_estimators=3, verbose=-1).fit(X, classes_of(VALUE, 2) + 1)
    fitted.booster_.save_model("m.txt")
    assert load("m.txt", classes=fitted.classes_).predict(X).tolist() == fitted.predict(X).tolist()
    run("export", "m.txt", "--classes", "1,2", "-o", "m.tree")
    assert load("m.tree").classes == (1, 2)
    assert load("m.txt", classes=["no", "yes"]).classes == ("no", "yes")
    with pytest.raises(TreegenError, match=r"m.txt: --classes gives 3 label.*has 2"):
        load("m.txt", classes=[1, 2, 3])
    with pytest.raises(TreegenError, match="other libraries' files"):
        load("m.tree", classes=["a", "b"])
    assert "not .tree" in run("show", "m.tree", "--n-rounds", "1", status=2).output


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize("name", ["m.pkl", "m.joblib", "m.joblib.gz", "m.bin"])
def test_a_pickle_opens_only_when_it_is_trusted(name, tmp_path):
    joblib.dump(Trap(), name)
    assert "--trust-pickle" in run("show", name, status=2).output
    assert not (tmp_path / "sprung").exists()
    joblib.dump(fitted := DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"]), name)
    run("export", name, "--trust-pickle", "-o", "m.tree")
    assert load("m.tree") == load(name, trust_pickle=True) == convert(fitted)
    with pytest.raises(TreegenError, match="labels of its own"):
        load(name, classes=["yes", "no"], trust_pickle=True)
    (tmp_path / name).write_bytes(pickle.dumps(fitted)[:-9])
    with pytest.raises(TreegenError, match="damaged"):
        load(name, trust_pickle=True)


def test_every_command_that_loads_a_model_has_the_flags():
    for name in [
        "show",
        "eval",
        "predict",
        "explain",
        "check",
        "diff",
        "refit",
        "export",
        "verify",
        "bench",
    ]:
        text = " ".join(run(name, "--help").output.split())
        assert all(each in text for each in ("--n-rounds", "--classes", "--data", "run any code"))


def test_feature_names_name_the_columns_of_an_array():
    fitted = DecisionTreeClassifier(max_depth=3).fit(X, VALUE > 0)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = convert(fitted, feature_names=frame.columns)
    assert model.predict(frame[list("dcba")]).tolist() == fitted.predict(X).tolist()
    with pytest.raises(TreegenError, match=r"3 name.*4 features"):
        convert(fitted, list("abc"))
    with pytest.raises(TreegenError, match="'d' where the model was fitted on a column named 'a'"):
        convert(fitted.fit(frame, VALUE > 0), list("dcba"))


def test_the_labels_that_xgboost_1_saved_come_along():
    fitted = xgb.XGBClassifier(n_estimators=2).fit(X, VALUE > 0)
    notes = '{"_estimator_type": "classifier", "n_classes_": 2, "classes_": ["no", "yes"]}'
    fitted.get_booster().set_attr(scikit_learn=notes)
    fitted.get_booster().save_model("m.json")
    assert (load("m.json").predict(X) == "yes").tolist() == (fitted.predict(X) == 1).tolist()
