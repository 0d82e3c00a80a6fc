"""SHAP values, held to the libraries' own and to Shapley's definition."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import treegen
from support.derived_models import random_derived_model
from support.needs import ROOT
from support.random_models import random_model, random_rows
from support.texts import parse_model
from treegen.ir import Cut, Feature, Leaves, Model, Tree, conditions, evaluate
from treegen.ir.lets import inputs_behind


def table(n_classes, *, categories=False, blanks=True):
    rng = np.random.default_rng(n_classes)
    frame = pd.DataFrame(rng.normal(size=(300, 4)).round(2), columns=list("abcd"))
    kind = rng.integers(6, size=len(frame))
    signal = frame.a * frame.b + frame.c + kind % 3 + rng.normal(size=len(frame)) / 2
    frame = frame.mask(rng.random(frame.shape) < 0.15 * blanks)
    frame["kind"] = pd.Categorical.from_codes(kind, list("uvwxyz")) if categories else kind
    return frame, pd.qcut(signal, n_classes, labels=False) if n_classes else signal


def assert_agrees(fitted, frame, expected, tolerance, folder):
    model = treegen.convert(fitted)
    found = model.contributions(frame)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    np.testing.assert_allclose(found.sum(axis=1), model.predict_raw(frame), rtol=0, atol=1e-12)
    treegen.export(model, folder / "model.tree")
    assert np.array_equal(treegen.load(folder / "model.tree").contributions(frame), found)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_xgboost(n_classes, tmp_path):
    import xgboost

    frame, y = table(n_classes, categories=True)
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    fitted = kind(n_estimators=5, max_depth=7, enable_categorical=True, n_jobs=1).fit(frame, y)
    rows = xgboost.DMatrix(frame, enable_categorical=True)
    theirs = fitted.get_booster().predict(rows, pred_contribs=True, strict_shape=True)
    assert_agrees(fitted, frame, theirs.transpose(0, 2, 1), 1e-5, tmp_path)  # theirs are float32


@pytest.mark.parametrize(("n_classes", "zero_as_missing"), [(0, True), (2, False), (3, False)])
def test_lightgbm(n_classes, zero_as_missing, tmp_path):
    import lightgbm

    frame, y = table(n_classes, categories=True)
    kind = lightgbm.LGBMClassifier if n_classes else lightgbm.LGBMRegressor
    small = {"min_child_samples": 5, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    fitted = kind(n_estimators=5, zero_as_missing=zero_as_missing, **small).fit(frame, y)
    theirs = fitted.predict(frame, pred_contrib=True).reshape(len(frame), -1, frame.shape[1] + 1)
    assert_agrees(fitted, frame, theirs.transpose(0, 2, 1), 1e-12, tmp_path)


@pytest.mark.parametrize(
    ("name", "n_classes", "options"),
    [
        ("DecisionTreeClassifier", 3, {"class_weight": {0: 1, 1: 2.5, 2: 1}}),
        ("RandomForestClassifier", 2, {"n_estimators": 4}),
        ("ExtraTreesRegressor", 0, {"n_estimators": 2}),
        ("GradientBoostingClassifier", 2, {"n_estimators": 5, "subsample": 0.7}),
        ("HistGradientBoostingClassifier", 3, {"max_iter": 4}),
    ],
)
def test_the_shap_package_on_scikit_learn(name, n_classes, options, tmp_path):
    import shap
    from sklearn import ensemble, tree

    frame, y = table(n_classes, blanks=not name.startswith("Gradient"))
    fitted = getattr(tree if name.startswith("Decision") else ensemble, name)(**options)
    explainer = shap.TreeExplainer(fitted.set_params(random_state=0).fit(frame, y))
    theirs = explainer.shap_values(frame).reshape(*frame.shape, -1)
    base = np.broadcast_to(explainer.expected_value, theirs[:, :1].shape)
    assert_agrees(fitted, frame, np.hstack([theirs, base]), 1e-10, tmp_path)


def by_definition(model, rows):
    """Shapley's sum over every coalition of the sets of features behind a tree's tests."""
    compared, behind = evaluate.as_compared(model, rows), inputs_behind(model)
    found = np.zeros((len(rows), len(model.features) + 1, model.n_scores))
    found[:, -1] = model.base
    for tree in model.trees:
        splits = {at: tree.condition(at) for at in np.flatnonzero(~tree.is_leaf)}
        holds = {at: evaluate.holds(model, each, compared) for at, each in splits.items()}
        player_at = {
            at: frozenset(n for test in conditions.tests_in(each) for n in behind[test.feature])
            for at, each in splits.items()
        }
        weights = np.nan_to_num(tree.leaves.weights)[tree.leaf_number] * tree.is_leaf
        weight = [weights[at:end].sum() for at, end in enumerate(tree.subtree_end)]
        players = set(player_at.values())
        worth = {}
        for size in range(len(players) + 1):
            for known in map(frozenset, combinations(players, size)):
                values = list(tree.leaves.scores[tree.leaf_number])
                for at in reversed(splits):
                    share = weight[at + 1] / weight[at] if weight[at] else 0.5
                    share = holds[at][:, None] if player_at[at] in known else share
                    values[at] = share * values[at + 1] + (1 - share) * values[tree.false_child[at]]
                worth[known] = values[0]
        found[:, -1, tree.score_columns] += worth[frozenset()]
        for known, without in worth.items():
            for player in players - known:
                orders = len(players) * math.comb(len(players) - 1, len(known))
                gain = (worth[known | {player}] - without) / orders
                for feature in player or [-1]:
                    found[:, feature, tree.score_columns] += gain / max(len(player), 1)
    return found / model.divisors


@pytest.mark.parametrize("make", [random_model, random_derived_model])
@pytest.mark.parametrize("seed", range(12))
def test_random_models_follow_the_definition(make, seed):
    model = make(seed, max_leaves=8)
    rows = random_rows(model, 270)
    expected = by_definition(model, rows)
    tolerance = 1e-12 * np.abs(expected).max()
    np.testing.assert_allclose(model.contributions(rows), expected, rtol=0, atol=tolerance)


def regression(body):
    features = "".join(f"feature {name}: number\n" for name in "abc")
    return parse_model(f"format 2\n{features}target y: number\nlet ratio = a / b\ntree:\n{body}")


@pytest.mark.parametrize("test", ["ratio > 1", "a > 1 and b < 2"])
def test_the_features_behind_a_test_share_its_credit(test):
    model = regression(f"  if {test}:\n    return 8 weight 1\n  return 0 weight 3\n")
    assert model.contributions({"a": 2, "b": 1}).tolist() == [[3], [3], [0], [2]]


def test_a_rule_changes_nothing_for_the_rows_that_pass_it():
    learnt = "  if a > 0:\n    return 8 weight 1\n  return 0 weight 3\n"
    ruled = regression("  if c > 0:\n    return 100\n" + learnt)
    assert ruled.contributions({"a": 1, "c": 0})[:, 0] == pytest.approx([6, 0, 0, 2])


def test_a_split_without_weights_counts_both_sides_alike():
    model = regression("  if c > 0:\n    return 10\n  return 0\n")
    assert model.contributions({"c": 1})[:, 0] == pytest.approx([0, 0, 5, 5])


def test_the_base_of_a_multiway_tree_is_the_share_in_training():
    model = treegen.train(ROOT / "examples/weather.csv", algorithm="id3")
    found = model.contributions(pd.read_csv(ROOT / "examples/weather.csv"))
    assert found[0, -1] == pytest.approx([5 / 14, 9 / 14])


def test_a_path_of_many_features_needs_no_table():
    """Only the leaf under every test is worth anything, so the features earn alike."""
    count = 400
    nodes = [*(Cut(number, 0.0) for number in range(count)), *[None] * (count + 1)]
    leaves = Leaves.of_scores([1.0] + [0.0] * count)
    features = tuple(Feature(f"x{number}") for number in range(count))
    model = Model(features, ("y",), None, (Tree.from_preorder(nodes, leaves),))
    found = model.contributions(np.zeros((1, count)))
    np.testing.assert_allclose(found[0, :-1, 0], 1 / count, rtol=1e-10)
    assert model.contributions(np.zeros((0, count))).shape == (0, count + 1, 1)
