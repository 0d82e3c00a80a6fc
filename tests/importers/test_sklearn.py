from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from importers.oracle import (
    assert_close,
    assert_same_leaves,
    classes_of,
    hard_rows,
    mixed_frame,
    numbers,
    with_unseen,
)
from treegen import TreegenError, convert

# scikit-learn sums a table to see if it is finite, and the edge rows make that sum overflow.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:(numpy|sklearn)")


def assert_same_answers(model, fitted, rows, tolerance):
    if hasattr(fitted, "apply"):
        assert_same_leaves(model.apply(rows), fitted.apply(rows))
    if model.classes is None:
        assert_close(model.predict(rows), fitted.predict(rows), tolerance)
    else:
        assert_close(model.predict_proba(rows), fitted.predict_proba(rows), tolerance)
        assert model.predict(rows).tolist() == fitted.predict(rows).tolist()


@pytest.mark.parametrize("missing", [True, False])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced"),
        ExtraTreeClassifier(max_depth=6),
        RandomForestClassifier(6, min_samples_leaf=3),
        RandomForestClassifier(5, max_depth=4, class_weight="balanced_subsample"),
        ExtraTreesClassifier(4, max_depth=6),
    ],
    ids=repr,
)
def test_classifiers_match_bit_for_bit(estimator, missing):
    X, value = numbers(missing=missing)
    fitted = estimator.set_params(random_state=0).fit(X, classes_of(value, 3))
    model = convert(fitted)
    assert_same_answers(model, fitted, hard_rows(model, X), tolerance=0)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeRegressor(ccp_alpha=0.01),
        ExtraTreeRegressor(max_depth=6),
        RandomForestRegressor(5, max_depth=5),
        ExtraTreesRegressor(3, max_depth=5),
    ],
    ids=repr,
)
def test_regressors_match_bit_for_bit(estimator, outputs):
    X, value = numbers()
    y = value if outputs == 1 else np.c_[value, value**2, -value]
    fitted = estimator.set_params(random_state=0).fit(X, y)
    model = convert(fitted)
    assert model.n_outputs == outputs
    assert_same_answers(model, fitted, hard_rows(model, X), tolerance=0)


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (GradientBoostingRegressor(), None),
        (GradientBoostingRegressor(loss="huber", init="zero"), None),
        (GradientBoostingRegressor(loss="quantile", alpha=0.2, subsample=0.5), None),
        (GradientBoostingClassifier(), 2),
        (GradientBoostingClassifier(loss="exponential"), 2),
        (GradientBoostingClassifier(n_iter_no_change=1, tol=0.1), 3),
    ],
    ids=repr,
)
def test_gradient_boosting(estimator, n_classes):
    X, value = numbers(missing=False)
    y = value if n_classes is None else classes_of(value, n_classes)
    fitted = estimator.set_params(n_estimators=8, random_state=0).fit(X, y)
    model = convert(fitted)
    assert_same_answers(model, fitted, np.nan_to_num(hard_rows(model, X)), 1e-12)


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (HistGradientBoostingRegressor(), None),
        (HistGradientBoostingRegressor(loss="poisson"), None),
        (HistGradientBoostingRegressor(loss="gamma"), None),
        (HistGradientBoostingRegressor(loss="quantile", quantile=0.8), None),
        (HistGradientBoostingRegressor(categorical_features=[2]), None),
        (HistGradientBoostingClassifier(), 2),
        (HistGradientBoostingClassifier(categorical_features=[2], early_stopping=True), 3),
    ],
    ids=repr,
)
def test_histogram_boosting(estimator, n_classes):
    X, value = numbers()
    y = np.exp(value / 4) if n_classes is None else classes_of(value, n_classes)
    fitted = estimator.set_params(max_iter=5, random_state=0).fit(X, y)
    model = convert(fitted)
    assert_same_answers(model, fitted, hard_rows(model, X), 1e-12)


def test_histogram_boosting_keeps_category_names_and_takes_unseen_ones_as_missing():
    frame, value = mixed_frame()
    fitted = HistGradientBoostingRegressor(max_iter=8).fit(frame, value)
    model = convert(fitted)
    assert [(each.name, each.categories) for each in model.features] == [
        ("size", None),
        ("colour", ("blue", "green", "plum", "red", "teal")),
        ("zone", (5, 9, 70, 300)),
    ]
    assert_same_answers(model, fitted, with_unseen(frame), 1e-12)


def test_a_split_of_missing_from_present_has_an_infinite_threshold():
    X = [[0], [1], [np.nan], [np.nan]]
    model = convert(DecisionTreeClassifier().fit(X, [0, 0, 1, 1]))
    assert model.predict([[1e30], [np.nan]]).tolist() == [0, 1]


def test_tied_votes_give_the_same_label():
    X, value = numbers()
    fitted = RandomForestClassifier(6, min_samples_leaf=2, random_state=0)
    fitted.fit(X, np.array(["c", "a", "b"])[classes_of(value, 3)])
    rows = numbers(20_000, seed=5)[0]
    top_two = np.sort(fitted.predict_proba(rows), axis=1)[:, -2:]
    tied = rows[np.ptp(top_two, axis=1) < 1e-15]
    assert len(tied) > 20
    assert convert(fitted).predict(tied).tolist() == fitted.predict(tied).tolist()


def test_a_raw_score_of_zero_follows_each_boosters_own_rule():
    X, y = np.zeros((4, 1)), [0, 1, 0, 1]
    for estimator, label in (
        (GradientBoostingClassifier(n_estimators=1), 1),
        (
            HistGradientBoostingClassifier(max_iter=1),
            0,
        ),
    ):
        model = convert(estimator.fit(X, y))
        assert model.predict_raw(X[:1]).tolist() == [[0]]
        assert model.predict(X[:1]).tolist() == estimator.predict(X[:1]).tolist() == [label]


def test_leaves_hold_the_class_counts():
    model = convert(DecisionTreeClassifier().fit(np.zeros((7, 1)), [0] * 3 + [1] * 4))
    assert model.trees[0].leaves.class_weights.tolist() == [[3, 4]]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([7, -1], (-1, 7)),
        ([1.0, 0.0], (0, 1)),
        ([True, False], (False, True)),
        (["はい", "no"], ("no", "はい")),
        (["only", "only"], ("only",)),
    ],
)
def test_labels_keep_their_type(labels, classes):
    frame = pd.DataFrame({"wind speed": [0, 1]})
    model = convert(DecisionTreeClassifier().fit(frame, labels))
    assert repr(model.classes) == repr(classes)
    assert model.features[0].name == "wind speed"
    assert model.predict(frame).tolist() == labels


def test_refusals_name_their_cause():
    X, value = numbers(50, missing=False)
    y = classes_of(value, 2)
    with_sets = DecisionTreeRegressor().fit(X, y)
    with_sets.is_categorical_ = np.array([False, False, True, False])
    odd_loss = GradientBoostingRegressor(n_estimators=1, init="zero").fit(X, y)
    odd_loss._loss = SimpleNamespace(link=object())
    random_start = DummyClassifier(strategy="stratified")
    for cause, fitted in {
        "several outputs": DecisionTreeClassifier().fit(X, np.c_[y, y]),
        "init=LinearRegression": GradientBoostingRegressor(init=LinearRegression()).fit(X, y),
        "init=DummyClassifier": GradientBoostingClassifier(init=random_start).fit(X, y),
        "only one class": HistGradientBoostingClassifier(max_iter=1).fit(X, y * 0),
        "categorical splits": with_sets,
        "link object": odd_loss,
        "categories of 'x0' must be text, whole numbers": HistGradientBoostingRegressor(
            max_iter=1, categorical_features=[0]
        ).fit(X, y),
    }.items():
        with pytest.raises(TreegenError, match=cause):
            convert(fitted)
