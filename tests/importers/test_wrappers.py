"""Wrappers and ensembles of whole models, against their own predictions."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import Dataset, LGBMClassifier, LGBMRegressor, cv
from scipy.special import expit, logit
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import treegen
from importers.oracle import assert_close, classes_of, hard_rows, mixed_frame, numbers
from treegen.ir import Link
from treegen.ir.bounds import has_exact_label

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

X, VALUE = numbers(240, missing=False)
WORDS = np.array(["ash", "elm", "oak"])
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
CLASSIFIERS = {
    "tree": lambda: DecisionTreeClassifier(max_depth=3, random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(4, max_depth=3, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=3, max_depth=2),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=3, max_depth=2),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=4, random_state=0),
    "lightgbm": lambda: LGBMClassifier(n_estimators=3, num_leaves=4, verbose=-1, n_jobs=1),
    "lightgbm_forest": lambda: CLASSIFIERS["lightgbm"]().set_params(
        boosting_type="rf", subsample=0.7, subsample_freq=1
    ),
    "xgboost": lambda: XGBClassifier(n_estimators=3, max_depth=2, n_jobs=1),
    "catboost": lambda: CatBoostClassifier(3, depth=2, **QUIET),
}
REGRESSORS = {
    "tree": lambda: DecisionTreeRegressor(max_depth=3, random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(3, max_depth=3, random_state=0),
    "poisson": lambda: LGBMRegressor(n_estimators=3, objective="poisson", verbose=-1, n_jobs=1),
    "xgboost": lambda: XGBRegressor(n_estimators=3, max_depth=2, n_jobs=1),
    "catboost": lambda: CatBoostRegressor(3, depth=2, **QUIET),
}
POSITIVE = np.exp(VALUE / 3)


def thorough(*values):
    return [pytest.param(each, marks=pytest.mark.thorough) for each in values]


def checked(fitted, rows=None, **options):
    """Its import, which agrees with it on real rows and on edge rows."""
    model = treegen.convert(fitted, **options)
    rows = np.nan_to_num(hard_rows(model, X)).clip(-1e30, 1e30) if rows is None else rows
    tolerance = 1e-5 if "XGB" in repr(fitted.get_params()) else 1e-12
    if model.classes is None:
        assert_close(model.predict(rows), fitted.predict(rows), tolerance)
    else:
        assert model.predict(rows).tolist() == np.ravel(fitted.predict(rows)).tolist()
        assert_close(model.predict_proba(rows), fitted.predict_proba(rows), tolerance)
    return model


def labels(count):
    return classes_of(VALUE, count)


def is_exact(model):
    return has_exact_label(model.output, model.n_scores)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("folds", [False, *thorough(True)])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize(
    "inner",
    ["forest", "boosting", *thorough("adaboost", "lightgbm_forest", "xgboost", "catboost")],
)
def test_calibration(inner, method, folds, n_classes):
    fitted = CalibratedClassifierCV(CLASSIFIERS[inner](), method=method, cv=2, ensemble=folds)
    model = checked(fitted.fit(X, labels(n_classes)))
    if not folds and (n_classes == 2 or method == "temperature"):
        assert is_exact(model)
        assert isinstance(model.output, Link) == ((inner, method) == ("boosting", "temperature"))


def test_an_isotonic_step_at_one_half_goes_to_the_first_class():
    rows = np.repeat([0.0, 1, 2], 4)[:, None]
    y = ["no"] * 4 + ["no", "yes"] * 2 + ["yes"] * 4
    inner = FrozenEstimator(CLASSIFIERS["boosting"]().fit(rows, y))
    fitted = CalibratedClassifierCV(inner, method="isotonic", cv=2).fit(rows, y)
    model = checked(fitted, rows)
    assert model.predict_proba([[1]]).tolist() == [[0.5, 0.5]]
    assert model.predict([[0], [1], [2]]).tolist() == ["no", "no", "yes"]
    assert is_exact(model)


def test_a_calibration_that_turns_the_model_round():
    inner = FrozenEstimator(CLASSIFIERS["histogram"]().fit(X, labels(2)))
    fitted = CalibratedClassifierCV(inner).fit(X, 1 - labels(2))
    assert fitted.calibrated_classifiers_[0].calibrators[0].a_ > 0
    assert is_exact(checked(fitted))


def test_a_fold_that_missed_a_class():
    y = labels(4)
    folds = [(np.flatnonzero(y != 1), np.arange(len(y))), (np.arange(len(y)),) * 2]
    checked(CalibratedClassifierCV(CLASSIFIERS["forest"](), cv=folds).fit(X, y))


@pytest.mark.parametrize("positive", [None, "ash"])
@pytest.mark.parametrize(
    ("inner", "method"),
    [
        ("forest", "auto"),
        ("histogram", "predict_proba"),
        ("lightgbm", "predict_proba"),
        ("boosting", "decision_function"),
        ("adaboost", "decision_function"),
    ],
)
def test_a_row_on_the_threshold_is_positive(inner, method, positive):
    inner = CLASSIFIERS[inner]().fit(X, WORDS[labels(2)])
    if method == "decision_function":
        scores = inner.decision_function(X) * (-1 if positive else 1)
    else:
        scores = inner.predict_proba(X)[:, 0 if positive else 1]
    for row in (0, 1, 2):
        for threshold in (scores[row], np.nextafter(scores[row], np.inf)):
            fitted = FixedThresholdClassifier(
                inner, threshold=threshold, pos_label=positive, response_method=method
            )
            model = checked(fitted, X, check=row == 0)
            assert (model.predict(X)[row] == (positive or "elm")) == (threshold == scores[row])
    assert is_exact(model)
    assert isinstance(model.output, Link) == hasattr(inner, "decision_function")


@pytest.mark.parametrize("positive", [0, 1])
def test_a_threshold_that_is_one_of_xgboosts_own_probabilities(positive):
    inner = CLASSIFIERS["xgboost"]().fit(X, labels(2))
    for threshold in np.unique(inner.predict_proba(X)[:, positive])[:6]:
        checked(FixedThresholdClassifier(inner, threshold=threshold, pos_label=positive), X)


@pytest.mark.parametrize("threshold", ["auto", 0.0, 1.0, 2.0])
@pytest.mark.parametrize("inner", ["tree", "boosting"])
def test_thresholds_at_the_ends(inner, threshold):
    checked(FixedThresholdClassifier(CLASSIFIERS[inner](), threshold=threshold).fit(X, labels(2)))


@pytest.mark.parametrize("folds", [False, True])
def test_a_tuned_threshold_on_calibrated_probabilities(folds):
    inner = CalibratedClassifierCV(CLASSIFIERS["forest"](), method="isotonic", cv=2, ensemble=folds)
    fitted = TunedThresholdClassifierCV(inner, cv=0.3, thresholds=9, random_state=0)
    assert is_exact(checked(fitted.fit(X, WORDS[labels(2)]))) != folds


@pytest.mark.parametrize("n_classes", [2, *thorough(3)])
def test_soft_voting_over_every_library(n_classes):
    members = [(name, make()) for name, make in CLASSIFIERS.items()]
    members.insert(1, ("unused", "drop"))
    fitted = ensemble.VotingClassifier(members, voting="soft", weights=range(len(members)))
    checked(fitted.fit(X, WORDS[labels(n_classes)]))


def test_tied_votes_go_to_the_first_class():
    members = [(f"t{n}", DecisionTreeClassifier(max_features=1, random_state=n)) for n in range(2)]
    fitted = ensemble.VotingClassifier(members, voting="soft").fit(X, labels(2))
    rows = numbers(200, seed=1)[0]
    assert (fitted.predict_proba(rows) == 0.5).any()
    assert checked(fitted, rows).is_average


def test_voters_keep_their_own_categories_and_missing_rules():
    frame, value = mixed_frame(300)
    frame = frame.rename(columns={"size": "the size"})
    frame.loc[::7, "the size"] = np.nan
    members = [
        ("light", LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)),
        ("x", REGRESSORS["xgboost"]().set_params(enable_categorical=True)),
        ("sum", ensemble.HistGradientBoostingRegressor(max_iter=3)),
    ]
    fitted = ensemble.VotingRegressor(members, weights=[1, 2, 0.5]).fit(frame, value)
    model = checked(fitted, frame, data=frame)
    assert [feature.name for feature in model.features] == list(frame)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("inner", ["forest", "histogram", *thorough("tree", "xgboost", "adaboost")])
def test_one_against_the_rest(inner, n_classes):
    fitted = OneVsRestClassifier(CLASSIFIERS[inner]()).fit(X, WORDS[labels(n_classes)])
    assert is_exact(checked(fitted))


@pytest.mark.parametrize("inner", REGRESSORS)
def test_one_regression_for_each_target(inner):
    fitted = MultiOutputRegressor(REGRESSORS[inner]()).fit(X, np.c_[POSITIVE, X[:, 0] ** 2])
    assert isinstance(checked(fitted).output, Link)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log1p, "inverse_func": np.expm1},
        {"func": np.sqrt, "inverse_func": np.square},
        {"func": np.cbrt, "inverse_func": lambda y: y**3},
        {"func": lambda y: np.log10(y + 1), "inverse_func": lambda y: 10**y - 1},
        {"func": lambda y: logit(y / 99), "inverse_func": lambda y: 99 * expit(y)},
        {"transformer": preprocessing.StandardScaler()},
        {"transformer": preprocessing.RobustScaler()},
        {"transformer": preprocessing.PowerTransformer()},
        {"transformer": preprocessing.PowerTransformer("box-cox")},
        {"transformer": preprocessing.QuantileTransformer(n_quantiles=20)},
        {"transformer": make_pipeline(preprocessing.MaxAbsScaler(), preprocessing.MinMaxScaler())},
    ],
)
def test_a_transformed_target(options):
    fitted = TransformedTargetRegressor(REGRESSORS["forest"](), **options)
    model = checked(fitted.fit(X, POSITIVE))
    assert isinstance(model.output, Link) == (not options or options.get("func") is np.log)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("inner", ["tree", "forest"])
def test_adaboost(inner, n_classes):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = ensemble.AdaBoostClassifier(CLASSIFIERS[inner](), n_estimators=4, random_state=0)
    model = checked(fitted.fit(frame, WORDS[labels(n_classes)]), frame)
    assert isinstance(model.output, Link) == (inner == "tree")
    assert [feature.name for feature in model.features] == list("abcd")


@pytest.mark.parametrize("inner", ["tree", "forest", "lightgbm"])
def test_bags_of_some_columns(inner):
    options = {"max_features": 3, "bootstrap_features": True, "random_state": 0}
    fitted = ensemble.BaggingClassifier(CLASSIFIERS[inner](), 4, **options)
    model = checked(fitted.fit(X, WORDS[labels(3)]))
    assert model.is_average == (inner == "tree")
    holes, value = numbers(100)
    frame = pd.DataFrame(holes, columns=list("abcd"))
    regressor = REGRESSORS["poisson" if inner == "lightgbm" else inner]()
    checked(ensemble.BaggingRegressor(regressor, 3, **options).fit(frame, np.abs(value)), frame)


def test_a_bag_that_missed_a_class():
    y = np.r_[0, 1 + labels(2)[1:]]
    inner = FixedWeights(max_depth=2)
    fitted = ensemble.BaggingClassifier(inner, 4, max_samples=0.5, random_state=0).fit(X, y)
    assert {len(each.classes_) for each in fitted.estimators_} == {2, 3}
    checked(fitted)


class FixedWeights(DecisionTreeClassifier):
    """Bagging draws rows for an estimator that takes no weights."""

    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize(
    "options", [{}, {"contamination": 0.1, "max_features": 2}, {"max_samples": 2}]
)
def test_isolation_forest(options):
    rows = numbers(201)[0]  # so that the tenth percentile is the score of a row
    fitted = ensemble.IsolationForest(n_estimators=7, random_state=0, **options).fit(rows)
    assert "contamination" not in options or (fitted.decision_function(rows) == 0).any()
    model = treegen.convert(fitted)
    rows = hard_rows(model, rows)
    assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    assert_close(model.predict_proba(rows)[:, model.classes.index(-1)], -fitted.score_samples(rows))


@pytest.mark.parametrize("objective", ["binary", "poisson"])
def test_the_folds_of_lightgbm_are_averaged(objective):
    parameters = {"objective": objective, "verbose": -1, "num_threads": 1}
    folds = cv(parameters, Dataset(X, labels(2)), 3, nfold=3, return_cvbooster=True)["cvbooster"]
    model = treegen.convert(folds)
    ours = model.predict_proba(X)[:, 1] if model.classes else model.predict(X)
    assert_close(ours, np.mean(folds.predict(X), axis=0))


@pytest.mark.parametrize("n_classes", [2, *thorough(3)])
def test_a_decision_function_passes_through_other_wrappers(n_classes, tmp_path):
    bags = ensemble.BaggingClassifier(CLASSIFIERS["adaboost"](), 2, random_state=0)
    inner = make_pipeline(OneVsRestClassifier(bags))
    search = GridSearchCV(CalibratedClassifierCV(inner, cv=2), {"method": ["sigmoid"]}, cv=2)
    model = checked(search.fit(X, WORDS[labels(n_classes)]))
    treegen.export(model, tmp_path / "nested.tree")
    assert_close(treegen.load(tmp_path / "nested.tree").predict_proba(X), search.predict_proba(X))


TREE, TWO = CLASSIFIERS["tree"](), np.c_[labels(2), X[:, 0] > 0]
NORMAL = preprocessing.QuantileTransformer(n_quantiles=9, output_distribution="normal")


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (ensemble.VotingClassifier([("t", TREE)]), labels(2), "voting='hard'"),
        (
            ensemble.VotingClassifier([("t", TREE), ("k", KNeighborsClassifier())], voting="soft"),
            labels(2),
            "the estimator 'k', a KNeighborsClassifier",
        ),
        (CalibratedClassifierCV(LogisticRegression(), cv=2), labels(2), "LogisticRegression"),
        (ensemble.StackingClassifier([("t", TREE)], cv=2), labels(2), "StackingClassifier"),
        (ensemble.AdaBoostRegressor(n_estimators=2), VALUE, "AdaBoostRegressor"),
        (OneVsOneClassifier(TREE), labels(3), "OneVsOneClassifier"),
        (MultiOutputClassifier(TREE), TWO, "MultiOutputClassifier"),
        (OneVsRestClassifier(TREE), TWO, "several labels a row"),
        (OneVsRestClassifier(REGRESSORS["tree"]()), labels(3), "must be a classifier"),
        (TransformedTargetRegressor(REGRESSORS["tree"](), transformer=NORMAL), VALUE, "uniform"),
        (
            TransformedTargetRegressor(REGRESSORS["tree"](), func=np.arctan, inverse_func=np.tan),
            VALUE,
            "inverse_func 'tan'",
        ),
        (CalibratedClassifierCV(TREE), None, "not fitted"),
        (FixedThresholdClassifier(TREE), None, "not fitted"),
        (ensemble.IsolationForest(), None, "not fitted"),
    ],
)
def test_the_rest_is_refused_by_name(estimator, y, message):
    if y is not None:
        estimator.fit(X, y)
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.convert(estimator)
