import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen
from support.learning import noisy_table, reference, table
from treegen import measures
from treegen.ir.evaluate import as_compared, holds
from treegen.ir.floats import format_number
from treegen.learn import growing, methods
from treegen.learn.columns import group_features
from treegen.runtime.rows import encode_rows
from treegen.tables.training import read_dataset

RPART_SETS = [
    "weather",
    "weather_numeric",
    "contact_lenses",
    "iris",
    "credit_g",
    "diabetes",
    "glass",
]
RPART_SETS += ["segment", "cpu", "letter", "servo_uci", "watermelon3", "watermelon2", "loan"]


def numbers(criterion, n_classes=2, rows=1500):
    if criterion == "variance":
        X, y = make_regression(rows, 6, noise=20, random_state=0)
    else:
        X, y = make_classification(
            rows, 6, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=0
        )
    return X.astype(np.float32), y


def both(X, y, criterion, ours, theirs, weights=None):
    frame = pd.DataFrame(X).assign(w=1 if weights is None else weights, y=y)
    weighing = {"ignore": ["w"]} if weights is None else {"weight": "w"}
    peer = (
        DecisionTreeRegressor()
        if criterion == "variance"
        else DecisionTreeClassifier(criterion=criterion)
    )
    model = treegen.train(frame, criterion=criterion, **weighing, **ours)
    return model, peer.set_params(random_state=0, **theirs).fit(X, y, weights)


def assert_same_partition(model, peer, X):
    ours, theirs = model.apply(X)[:, 0], peer.apply(X)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 3
    if model.classes is None:
        np.testing.assert_allclose(model.predict(X), peer.predict(X), rtol=1e-12)
    else:
        np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), rtol=1e-12)


def impurity_left(y, side):
    """The Gini impurity or the variance of the two sides, times their rows."""
    if y.dtype.kind in "if":
        return sum(len(part) * part.var(ddof=0) for part in (y[side], y[~side]))
    return len(y) * measures.gini_index(side, y)


@pytest.mark.parametrize("name", RPART_SETS)
def test_matches_rpart_but_for_ties(name):
    frame, theirs = table(name), reference("rpart", name)
    nodes, y = {node["id"]: node for node in theirs["nodes"]}, frame.iloc[:, -1]
    model = treegen.train(frame, max_depth=3)
    tree, compared = model.trees[0], as_compared(model, encode_rows(model.features, frame))
    waiting = [(0, 1, np.ones(len(frame), bool))]
    while waiting:
        node, number, here = waiting.pop()
        split = nodes[number]
        assert here.sum() == split["n"]
        if "variable" not in split:
            continue
        column = frame[split["variable"]]
        if "left" in split:
            left = column.isin(split["left"]).to_numpy()
        else:
            left = (column < split["threshold"]).to_numpy() == (split["left_if"] == "<")
        true = holds(model, tree.condition(node), compared)
        same, mirrored = (true == left)[here].all(), (true != left)[here].all()
        if same or mirrored:
            waiting.append((node + 1, 2 * number + mirrored, here & true))
            waiting.append((tree.false_child[node], 2 * number + same, here & ~true))
        else:
            assert theirs["has_ties"]
            assert impurity_left(y[here], true[here]) == pytest.approx(
                impurity_left(y[here], left[here])
            )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("blanks", [0, 0.2])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 4), ("entropy", 3), ("variance", None)]
)
def test_matches_scikit_learn_where_nodes_are_too_large_to_tie(
    criterion, n_classes, blanks, weighted
):
    X, y = numbers(criterion, n_classes)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < blanks] = np.nan
    limits = {"min_samples_split": 120, "min_samples_leaf": 11}
    weights = rng.uniform(0.1, 3, len(y)) if weighted else None
    assert_same_partition(*both(X, y, criterion, limits, limits, weights), X)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "variance"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"max_leaves": 14}, {"max_leaf_nodes": 14}),
        ({"min_weight_fraction_leaf": 0.05}, {"min_weight_fraction_leaf": 0.05}),
    ],
)
def test_limits_mean_what_they_do_in_scikit_learn(criterion, ours, theirs):
    X, y = numbers(criterion)
    model, peer = both(X, y, criterion, ours, theirs)
    assert_same_partition(model, peer, X)
    shares = list(measures.importances(model, criterion).values())
    assert shares == pytest.approx(peer.feature_importances_)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "variance"])
def test_cost_complexity_pruning_follows_scikit_learns_path(criterion):
    X, y = numbers(criterion)
    limits = {"min_samples_split": 120, "min_samples_leaf": 11}
    _, peer = both(X, y, criterion, limits, limits)
    alphas = peer.cost_complexity_pruning_path(X, y).ccp_alphas
    for alpha in ((alphas[1:] + alphas[:-1]) / 2)[:-3:2]:
        options = limits | {"ccp_alpha": alpha}
        assert_same_partition(*both(X, y, criterion, options, options), X)


def test_class_weights_mean_what_they_do_in_scikit_learn():
    X, y = numbers("gini", 3)
    for weights in ("balanced", {0: 5.0, 2: 0.3}):
        options = {"class_weight": weights, "max_depth": 3}
        assert_same_partition(
            *both(X[y + X[:, 0] > 0], y[y + X[:, 0] > 0], "gini", options, options),
            X[y + X[:, 0] > 0],
        )


def categories(seed, count, n_classes):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, count, 400)
    x = pd.Series([f"v{code}" if code else None for code in codes])
    if n_classes is None:
        return x, pd.Series(rng.normal(size=count)[codes] + rng.normal(size=len(codes)))
    shares = rng.dirichlet(np.ones(n_classes), count)
    return x, pd.Series([f"k{rng.choice(n_classes, p=shares[code])}" for code in codes])


def gain_and_best_possible(x, y):
    """By trying every subset, with the missing values as one more category."""
    columns = y.to_numpy()[:, None] if y.dtype.kind == "f" else pd.get_dummies(y).to_numpy(float)
    groups = pd.get_dummies(x.fillna("missing")).to_numpy(float)
    subsets = np.array(list(itertools.product([0, 1], repeat=groups.shape[1]))[1:-1])
    centred = columns - columns.mean(axis=0)

    def gains(sums, sizes):
        return (sums**2).sum(axis=-1) / (sizes * (len(y) - sizes))

    side = treegen.train(pd.DataFrame({"x": x, "y": y}), max_depth=1).apply(x.to_frame("x"))[:, 0]
    best = gains(subsets @ (groups.T @ centred), subsets @ groups.sum(axis=0)).max()
    return gains(side @ centred, side.sum()), best


@pytest.mark.parametrize(("count", "n_classes"), [(14, None), (14, 2), (12, 3), (12, 7), (3, 4)])
def test_the_subset_is_the_best_of_all(count, n_classes):
    for seed in range(5):
        ours, best = gain_and_best_possible(*categories(seed, count, n_classes))
        assert ours == pytest.approx(best)


def test_the_heuristic_for_many_categories_and_classes_comes_close():
    pairs = [gain_and_best_possible(*categories(seed, 15, 3 + seed % 6)) for seed in range(30)]
    shares = np.divide(*np.transpose(pairs))
    assert np.mean(shares > 1 - 1e-9) >= 0.9
    assert shares.min() > 0.95


def test_an_unseen_category_goes_with_the_heavier_set():
    for labels in ("ppq", "qqp"):
        for values in ("aab", "bba"):
            model = treegen.train(pd.DataFrame({"x": list(values), "y": list(labels)}))
            assert model.predict([["new"], [None]]).tolist() == [labels[0]] * 2


@pytest.mark.parametrize("y", [[0, 1, 0], [0, 1, 1], [0, 0, 1]])
@pytest.mark.parametrize("x", [[0, 1, np.nan], ["a", "b", None]])
def test_a_split_learns_its_missing_side(x, y):
    frame = pd.DataFrame({"x": x, "y": y})
    model = treegen.train(frame, max_depth=1)
    assert model.predict(frame).tolist() == y


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1.0, 2.5, "1.75"),
        (0.1, 0.2, "0.15"),
        (1.9, 3.0, "2.45"),
        (0.123456789, 0.987654321, "0.56"),
        (-3.0, 3.01, "0"),
        (1e-300, 2e-300, "1.5e-300"),
        (1.5e308, 1.7e308, "1.6e+308"),
        (-1.7e308, 1.7e308, "0"),
        (1.0, 1.0000000000000002, "1"),
        (16777216.0, 16777217.0, "16777216.5"),
        (0.0, 5e-324, "0"),
        (5.0, np.inf, "5"),
        (-np.inf, 5.0, "-inf"),
    ],
)
def test_a_threshold_is_a_short_decimal_near_the_midpoint(low, high, expected):
    frame = pd.DataFrame({"x": [low, high], "y": [0, 1]})
    model = treegen.train(frame)
    assert format_number(model.trees[0].threshold[0], model.precision) == expected
    assert model.predict(frame).tolist() == [0, 1]


def test_float32_is_declared_only_if_every_row_keeps_its_leaf():
    def precision(*values):
        return treegen.train(pd.DataFrame({"x": values, "y": [0, 0, 1]})).precision

    assert precision(0.1, 0.1 + 1e-12, 0.2) == "float32"
    assert precision(0.0, 0.1, 0.1 + 1e-12) == "float64"
    assert precision(0.0, 1.0, 1 + 2**-23) == "float32"


@pytest.mark.parametrize("n_classes", [2, 5, None])
def test_by_default_every_leaf_is_pure(n_classes):
    frame = noisy_table(0, n_classes=n_classes).drop_duplicates(["n0", "n1", "n2"])
    assert treegen.train(frame).predict(frame).tolist() == frame["y"].tolist()


def test_entropy_to_depth_5_scores_above_90_percent_on_a_third_of_iris():
    frame = table("iris").sample(frac=1, random_state=0)
    model = treegen.train(frame[:100], criterion="entropy", max_depth=5)
    assert treegen.evaluate(model, frame[100:]).accuracy > 0.9


def test_gain_ratio_prefers_the_purer_cut_to_the_greater_gain():
    """a: gain 0.278 of 1 bit. b: gain 0.236 of 0.722 bits."""
    frame = pd.DataFrame({"a": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1], "b": [0, 0] + [1] * 8})
    frame["y"] = [0] * 5 + [1] * 5
    roots = [
        treegen.train(frame, criterion=each).trees[0].feature[0]
        for each in ("entropy", "gain-ratio")
    ]
    assert roots == [0, 1]


@pytest.mark.parametrize(
    "options",
    [{}, {"min_samples_leaf": 7}, {"min_weight_fraction_leaf": 0.03, "trace": True}],
    ids=str,
)
def test_counting_levels_finds_the_cuts_that_sorting_does(monkeypatch, options):
    frame = noisy_table(2, rows=3000, n_classes=7)
    whole = np.random.default_rng(0).integers(0, np.arange(1, 35, 2), (3000, 17))
    frame = pd.DataFrame(whole - 3.5).add_prefix("w").join(frame)
    frame = frame.assign(n1=(frame["n1"] * 4).round().fillna(0).astype(np.float32))
    frame = frame.assign(n2=frame["n2"].round())  # with missing values
    assert len(group_features(read_dataset(frame), with_levels=True)[1]) == 2
    monkeypatch.setattr(growing, "_CASES_GROWN_TOGETHER", 1000)
    reports = []
    counted = treegen.train(frame, report=reports.append, **options)
    monkeypatch.setattr(methods, "_MOST_CLASSES_COUNTED", 0)
    assert treegen.train(frame, report=reports.append, **options) == counted
    assert reports[0].trace == reports[1].trace
