"""What every algorithm shares: limits, pruning, bins, imputation, weights and held-out scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen
from support.learning import noisy_table, table
from treegen import TreegenError, TreegenWarning
from treegen.learn.holding_out import folds
from treegen.lower.multiway import node_weights
from treegen.tables.training import read_dataset

METHODS = {"id3": {"algorithm": "id3", "bins": 4}, "c4.5": {"algorithm": "c4.5"}, "cart": {}}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def n_leaves(model, frame):
    return len(np.unique(model.apply(frame)))


def report_of(frame, **options):
    reports = []
    treegen.train(frame, report=reports.append, **options)
    return reports[0]


@every_method
def test_limits_hold(method):
    frame = noisy_table(0, blanks=0)
    assert report_of(frame, max_depth=2, **method).depth == 2
    assert len(treegen.train(frame, max_depth=0, **method).trees[0]) == 1
    assert 1 < n_leaves(treegen.train(frame, max_leaves=12, **method), frame) <= 12
    tree = treegen.train(frame, min_samples_split=100, max_depth=9, **method).trees[0]
    first_links = np.flatnonzero(~tree.is_leaf & np.append(True, ~tree.is_leaf[:-1]))
    assert node_weights(tree).sum(axis=1)[first_links].min() >= 100


@pytest.mark.parametrize("method", [METHODS["id3"], METHODS["cart"]])
def test_no_leaf_has_fewer_than_min_samples_leaf(method):
    frame = noisy_table(0)
    sizes = np.unique(
        treegen.train(frame, min_samples_leaf=9, **method).apply(frame), return_counts=True
    )[1]
    assert len(sizes) > 5
    assert sizes.min() >= 9


def test_min_gain_is_in_the_criterions_units_at_the_node():
    weather = table("weather")
    sizes = [
        len(treegen.train(weather, algorithm="id3", min_gain=gain).trees[0].leaves)
        for gain in (0.246, 0.247)
    ]
    assert sizes == [8, 1]
    steps = pd.DataFrame({"x": [1, 2], "y": [0.5, 20.5]})
    assert [len(treegen.train(steps, min_gain=gain).trees[0]) for gain in (100, 100.1)] == [3, 1]


@every_method
@pytest.mark.parametrize("prune", ["error-based", "cost-complexity", "reduced-error"])
def test_pruning_gives_a_smaller_tree_that_is_no_worse_on_new_rows(method, prune):
    frame = table("credit_g")
    full, pruned = (report_of(frame, prune=each, cv=3, **method) for each in ("none", prune))
    assert len(pruned.model.trees[0]) < len(full.model.trees[0])
    assert pruned.cv.accuracy > full.cv.accuracy


@pytest.mark.parametrize("n_classes", [2, None])
def test_the_one_standard_error_rule_against_retraining_at_every_alpha(n_classes):
    frame = noisy_table(1, rows=200, blanks=0, n_classes=n_classes)[["n0", "n1", "y"]]
    frame[["n0", "n1"]] += np.random.default_rng(0).normal(0, 0.01, (200, 2))
    limits = {"max_depth": 3}

    peer = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(**limits)
    steps = np.unique(peer.cost_complexity_pruning_path(frame[["n0", "n1"]], frame["y"]).ccp_alphas)
    alphas = [*np.sqrt(steps[1:] * steps[:-1]), 1e9]
    numbered = read_dataset(frame.assign(n0=np.arange(200.0)), target="y")
    losses = np.empty((len(alphas), 200))
    for _, aside in folds(numbered, 10, seed=0):
        held = frame.index.isin(aside.columns[0])
        for number, alpha in enumerate(alphas):
            said = treegen.train(frame[~held], ccp_alpha=alpha, **limits).predict(frame[held])
            truth = frame["y"][held].to_numpy()
            losses[number, held] = said != truth if n_classes else (said - truth) ** 2
    means = losses.mean(axis=1)
    bar = means.min() + losses[means.argmin()].std() / np.sqrt(200)
    expected = treegen.train(frame, ccp_alpha=alphas[np.flatnonzero(means <= bar)[-1]], **limits)
    assert treegen.train(frame, ccp_alpha="cv", **limits) == expected


def test_reduced_error_pruning_keeps_only_what_the_validation_rows_bear_out(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": list("aaabba")})
    doubting = pd.DataFrame({"y": list("abb"), "x": [1, 4, 6]})
    assert treegen.train(frame, validation=frame).predict(frame).tolist() == list("aaabba")
    assert treegen.train(frame, validation=doubting).predict(frame).tolist() == list("aaabbb")
    doubting.assign(y="a").to_csv(tmp_path / "a.csv", index=False)
    assert len(treegen.train(frame, validation=tmp_path / "a.csv").trees[0]) == 1


@pytest.mark.parametrize("algorithm", METHODS)
@pytest.mark.parametrize(("binning", "cut"), [("width", pd.cut), ("quantile", pd.qcut)])
def test_bins_are_those_of_pandas_and_become_thresholds(algorithm, binning, cut):
    frame = table("glass")[["Na", "Al", "Si", "Type"]]
    model = treegen.train(frame, algorithm=algorithm, bins=5, binning=binning)
    tree, binned = model.trees[0], frame.copy()
    for number, name in enumerate(frame.columns[:-1]):
        binned[name], edges = cut(frame[name], 5, labels=False, retbins=True)
        used = tree.threshold[tree.feature == number]
        assert np.abs(used[:, None] - edges[1:-1]).min(axis=1).max() < 1e-5
    by_hand = treegen.train(binned, algorithm=algorithm)
    assert np.array_equal(model.predict_proba(frame), by_hand.predict_proba(binned))


@every_method
@pytest.mark.parametrize("impute", [True, "mode"])
def test_imputing_is_folded_into_the_missing_sides(method, impute):
    frame, fresh = noisy_table(0), noisy_table(1, blanks=0.4)
    frame["n2"] = frame["n2"].fillna(0.5)  # a column can be complete in training only
    fills = frame.mode().iloc[0].to_dict()
    if impute is True:
        fills |= frame.mean(numeric_only=True).to_dict()
    model, by_hand = (
        treegen.train(frame, impute=impute, **method),
        treegen.train(frame.fillna(fills), **method),
    )
    assert np.array_equal(model.apply(fresh), by_hand.apply(fresh.fillna(fills)))


@every_method
def test_the_unseen_label_answers_for_a_category_that_the_node_never_saw(method):
    rows = [("in", "red", "p"), ("in", "blue", "q")] * 4 + [("out", "green", "r")] * 4
    rows += [("out", "red", "r"), ("out", "blue", "r")] * 4 + [("in", "red", "p")]
    frame = pd.DataFrame(rows, columns=["place", "colour", "y"])
    model = treegen.train(frame, unseen_label="Unknown", **method)
    asked = [["in", "green"], ["in", "pink"], ["moon", "red"], ["out", "pink"], ["in", None]]
    assert model.classes == ("p", "q", "r", "Unknown")
    assert model.predict(asked).tolist() == ["Unknown", "Unknown", "Unknown", "r", "p"]
    assert treegen.train(frame, **method).predict(asked).tolist() == ["p", "p", "r", "r", "p"]


def test_the_unseen_label_has_the_type_of_the_classes():
    frame = pd.DataFrame({"x": ["a", "b"], "y": [0, 1]})
    assert treegen.train(frame, unseen_label="-1").predict([["c"]]).tolist() == [-1]
    assert treegen.train(frame, unseen_label=0).classes == (0, 1)
    with pytest.raises(TreegenError, match="the classes of 'y' are integers"):
        treegen.train(frame, unseen_label="Unknown")


@every_method
def test_a_whole_weight_is_that_many_copies_of_the_row(method):
    frame = noisy_table(2, rows=200, blanks=0)
    counts = np.random.default_rng(0).integers(0, 4, len(frame))
    weighted = treegen.train(frame.assign(w=counts), target="y", weight="w", **method)
    assert weighted == treegen.train(frame.loc[frame.index.repeat(counts)], **method)


def test_c45_warns_of_weights_that_sum_to_one():
    with pytest.warns(TreegenWarning, match="150 rows count as 1"):
        treegen.train(table("iris").assign(w=1 / 150), target="class", weight="w", algorithm="c4.5")


def test_held_out_scores_come_from_rows_that_the_tree_has_not_seen(capsys):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({"x": rng.random(1000), "y": rng.permutation([0] * 500 + [1] * 500)})
    report = report_of(noise, test_size=0.2, cv=4)
    assert (report.n_rows, report.test.n_rows, report.cv.n_rows) == (800, 200, 800)
    assert [sum(row) for row in report.test.confusion] == [100, 100]
    assert [report.test.accuracy, report.cv.accuracy] == pytest.approx([0.5, 0.5], abs=0.1)
    assert report.model.trees[0].leaves.weights.sum() == 800
    assert report_of(noise, test_size=0.2, seed=1).model != report.model
    assert capsys.readouterr().out == ""
    assert treegen.train(noise, test_size=0.2) == report.model
    assert f"accuracy {report.test.accuracy:.4f} on 200" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_dept": 3}, "unknown option 'max_dept'. Did you mean 'max_depth'"),
        ({"algorithm": "card"}, "Did you mean 'cart'"),
        ({"max_depth": 2.5}, "max_depth must be a whole number"),
        ({"min_samples_leaf": 0}, "at least 1"),
        ({"min_gain": float("nan")}, "min_gain must be"),
        ({"bins": 1}, "at least 2"),
        ({"binning": "quantile"}, "binning needs bins"),
        ({"confidence": 0.9}, "at most 0.5"),
        ({"ccp_alpha": "best"}, "or cv"),
        ({"ccp_alpha": 0.1, "prune": "none"}, "ccp_alpha belongs to cost-complexity"),
        ({"ccp_alpha": 0.1, "confidence": 0.1}, "ccp_alpha belongs to cost-complexity"),
        ({"validation": 2}, "between 0 and 1"),
        ({"test_size": 30}, "between 0 and 1"),
        ({"cv": 151}, "151 folds need as many rows"),
        ({"algorithm": "c4.5", "criterion": "variance"}, "C4.5 only classifies"),
        ({"criterion": "variance"}, "column 'class'"),
        ({"task": "regression", "criterion": "gini"}, "the criterion gini is for classification"),
        ({"target": "sepallength", "algorithm": "c4.5"}, "a number with 35 values"),
        ({"class_weight": {"Iris-setossa": 2}}, "Did you mean 'Iris-setosa'"),
        ({"class_weight": {"Iris-setosa": -1}}, "0 or more"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(TreegenError, match=message):
        treegen.train(table("iris"), **options)
