"""Each test breaks an importer in one small way, and `convert` must notice."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from importers.oracle import classes_of, mixed_frame, numbers
from treegen import TreegenError, convert
from treegen.importers.catboost import columns as catboost
from treegen.importers.lightgbm import models as lightgbm
from treegen.importers.lightgbm import trees as lightgbm_trees
from treegen.importers.sklearn import models as sklearn
from treegen.importers.xgboost import models as xgboost
from treegen.importers.xgboost import trees as xgboost_trees
from treegen.ir import Cut, Member
from treegen.ir.floats import round_nearest

X, VALUE = numbers()
BINARY = classes_of(VALUE, 2)
FRAME, FRAME_VALUE = mixed_frame()


def assert_caught(fitted, what):
    convert(fitted, check=False)
    with pytest.raises(TreegenError, match=f"does not agree with the original: the {what} differ"):
        convert(fitted)


def test_a_threshold_rounded_to_nearest_instead_of_down(monkeypatch):
    monkeypatch.setattr(sklearn, "round_down", round_nearest)
    assert_caught(DecisionTreeRegressor(max_depth=4).fit(X, VALUE), "leaves")


def test_less_than_taken_for_at_most(monkeypatch):
    monkeypatch.setattr(xgboost_trees, "next_below", round_nearest)
    assert_caught(xgb.XGBRegressor(n_estimators=1, max_depth=1).fit(X, VALUE), "leaves")


def test_zero_as_missing_ignored(monkeypatch):
    monkeypatch.setattr(lightgbm_trees, "cut_with_missing_range", lambda cut, *_: cut)
    fitted = lgb.LGBMRegressor(n_estimators=2, zero_as_missing=True, verbose=-1).fit(X, VALUE)
    assert_caught(fitted, "leaves")


def test_missing_sent_the_wrong_way(monkeypatch):
    monkeypatch.setattr(catboost, "Cut", lambda feature, border, **_: Cut(feature, border))
    fitted = CatBoostRegressor(iterations=2, verbose=0, allow_writing_files=False).fit(X, VALUE)
    assert_caught(fitted, "leaves")


def test_an_unseen_category_not_taken_as_missing(monkeypatch):
    def plain_member(feature, holds, missing):
        return Member(feature, tuple(np.flatnonzero(holds).tolist()), missing=missing)

    monkeypatch.setattr(sklearn, "member_with_unseen_as_missing", plain_member)
    assert_caught(HistGradientBoostingRegressor(max_iter=3).fit(FRAME, FRAME_VALUE), "raw scores")


def test_a_base_score_slightly_off(monkeypatch):
    right = xgboost._base
    monkeypatch.setattr(xgboost, "_base", lambda *arguments: right(*arguments) + 1e-4)
    assert_caught(xgb.XGBClassifier(n_estimators=5).fit(X, BINARY), "raw scores")


def test_a_lost_link(monkeypatch):
    monkeypatch.setitem(lightgbm._LINKS, "poisson", "identity")
    fitted = lgb.LGBMRegressor(n_estimators=1, objective="poisson", verbose=-1).fit(X, BINARY)
    assert_caught(fitted, "outputs")


def test_the_wrong_rule_at_even_odds(monkeypatch):
    monkeypatch.setattr(sklearn, "next_below", lambda value, _: value)
    fitted = GradientBoostingClassifier(n_estimators=1).fit(np.zeros((2, 1)), [0, 1])
    assert_caught(fitted, "labels")


def test_a_subclass_that_predicts_in_its_own_way():
    class Cautious(DecisionTreeClassifier):
        def predict(self, X):
            return (self.predict_proba(X)[:, 1] > 0.99).astype(int)

    assert_caught(Cautious(max_depth=3).fit(X, BINARY), "labels")


def test_a_library_that_cannot_be_asked():
    class Broken(DecisionTreeClassifier):
        def predict(self, X):
            raise RuntimeError("no device")

    with pytest.raises(TreegenError, match=r"could not be checked.*no device.*check=False"):
        convert(Broken().fit(X, BINARY))


def test_rounding_in_a_long_float32_sum_is_no_disagreement():
    fitted = xgb.XGBRegressor(n_estimators=500, max_depth=1, learning_rate=0.01, n_jobs=1)
    assert len(convert(fitted.fit(X, 1e6 + VALUE)).trees) == 500
