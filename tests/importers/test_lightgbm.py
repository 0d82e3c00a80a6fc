import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

from importers.oracle import (
    assert_close,
    assert_same_leaves,
    classes_of,
    hard_rows,
    mixed_frame,
    numbers,
    outputs_of,
    with_unseen,
)
from treegen import TreegenError, TreegenWarning, convert, load

X, VALUE = numbers()
POSITIVE, BINARY, THREE = np.exp(VALUE / 4), classes_of(VALUE, 2), classes_of(VALUE, 3)
SMALL = {"num_leaves": 12, "min_data_in_leaf": 5, "min_data_per_group": 5, "verbose": -1}
FOREST = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
ZERO = float(np.float32(1e-35))
NEAR_ZERO = [0, -0.0, 5e-324, ZERO, -ZERO, np.nextafter(ZERO, 1), np.nextafter(-ZERO, -1), np.nan]


def train(y, data=X, categorical="auto", **parameters):
    dataset = lgb.Dataset(data, y, group=[len(y)], categorical_feature=categorical)
    return lgb.train({**SMALL, "num_threads": 1, **parameters}, dataset, 5)


def assert_same_answers(model, booster, rows):
    assert_same_leaves(model.apply(rows), booster.predict(rows, pred_leaf=True))
    assert_close(outputs_of(model, rows), booster.predict(rows))


def squared_error(scores, dataset):
    return scores - dataset.get_label(), np.ones(len(scores))


@pytest.mark.parametrize(
    ("y", "parameters"),
    [
        *((VALUE, {"objective": name}) for name in ["l2", "l1", "huber", "fair", "quantile"]),
        *((POSITIVE, {"objective": name}) for name in ["mape", "poisson", "gamma", "tweedie"]),
        *((BINARY, {"objective": name}) for name in ["binary", "xentropy", "xentlambda"]),
        *((THREE, {"objective": name}) for name in ["lambdarank", "rank_xendcg"]),
        (VALUE, {"reg_sqrt": True}),
        (BINARY, {"objective": "binary", "sigmoid": 0.7}),
        (THREE, {"objective": "multiclass", "num_class": 3}),
        (THREE, {"objective": "multiclassova", "num_class": 3, "sigmoid": 2}),
        (VALUE, {"objective": squared_error}),
        (VALUE, {"zero_as_missing": True}),
        (VALUE, {"use_missing": False}),
        (VALUE, {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        (VALUE, FOREST),
        (BINARY, {"objective": "binary", **FOREST}),
        (THREE, {"objective": "multiclass", "num_class": 3, **FOREST}),
        (VALUE, {"min_gain_to_split": 1e9}),
    ],
    ids=lambda each: (
        "-".join(f"{k}={v}"[:28] for k, v in each.items()) if type(each) is dict else ""
    ),
)
def test_boosters_and_their_files(y, parameters, tmp_path):
    booster = train(y, **parameters)
    model = convert(booster)
    assert_same_answers(model, booster, hard_rows(model, X))
    booster.save_model(tmp_path / "model.txt")
    assert load(tmp_path / "model.txt") == model


@pytest.mark.parametrize("decision_type", [0, 2, 4, 6, 8, 10])
def test_every_missing_mode_at_every_threshold_near_zero(decision_type):
    stump = train(VALUE, X[:, :1], num_leaves=2).model_to_string(num_iteration=1).splitlines()
    rows = np.array([*NEAR_ZERO, -2, -1, 1, 2, np.inf, -np.inf, 16777216, 16777217])[:, None]
    for threshold in [*NEAR_ZERO[:-1], 1e-36, -1e-36, -1, 1, 16777216.5, np.inf]:
        edits = {"threshold": repr(float(threshold)), "decision_type": decision_type}
        lines = [
            f"{key}={edits[key]}" if (key := line.split("=")[0]) in edits else line
            for line in stump
            if not line.startswith("tree_sizes")
        ]
        booster = lgb.Booster(model_str="\n".join(lines) + "\n")
        assert_same_answers(convert(booster, check=False), booster, rows)


@pytest.mark.parametrize("labels", [["no", "yes"], [True, False], [7, -1, 3], [2.0, 5.0]], ids=str)
def test_classifier_keeps_its_labels(labels):
    y = np.array(labels)[classes_of(VALUE, len(labels))]
    wrapper = lgb.LGBMClassifier(n_estimators=20, n_jobs=1, **SMALL).fit(X, y)
    model = convert(wrapper)
    assert model.classes == tuple(sorted(labels))
    assert model.predict(X).tolist() == wrapper.predict(X).tolist()
    assert_close(model.predict_proba(X), wrapper.predict_proba(X))


def test_even_odds_give_the_first_class():
    wrapper = lgb.LGBMClassifier(n_estimators=1, verbose=-1).fit(np.zeros((4, 1)), [0, 1, 0, 1])
    assert convert(wrapper).predict([[0]]).tolist() == wrapper.predict([[0]]).tolist() == [0]


def test_early_stopping_ends_at_the_best_iteration():
    parameters = {**SMALL, "learning_rate": 1, "num_threads": 1}
    booster = lgb.train(
        parameters,
        lgb.Dataset(X[:300], VALUE[:300]),
        valid_sets=[lgb.Dataset(X[300:], VALUE[300:])],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    model = convert(booster)
    assert len(model.trees) == booster.best_iteration < booster.num_trees()
    assert_same_answers(model, booster, X)


def test_a_frame_whose_names_have_spaces_still_predicts():
    frame = pd.DataFrame(X, columns=["petal width", "b", "c", "d"])
    wrapper = lgb.LGBMRegressor(n_estimators=3, n_jobs=1, **SMALL).fit(frame, VALUE)
    assert_close(convert(wrapper).predict(frame), wrapper.predict(frame))


def test_categories_by_name(tmp_path):
    frame, value = mixed_frame()
    frame = frame.assign(
        flag=pd.Categorical(value > 1), constant=pd.Categorical(["é"] * len(frame))
    )
    booster = train(value, frame)
    model = convert(booster)
    assert [feature.categories for feature in model.features] == [
        None,
        ("blue", "green", "plum", "red", "teal"),
        (5, 9, 70, 300),
        (False, True),
        ("é",),
    ]
    assert_same_answers(model, booster, with_unseen(frame))
    booster.save_model(tmp_path / "model.txt")
    assert load(tmp_path / "model.txt") == model


def test_a_category_column_that_was_empty_in_training():
    frame, value = mixed_frame()
    frame = frame.assign(notes=pd.Categorical([None] * len(frame)))
    booster = train(value, frame)
    assert_same_answers(convert(booster), booster, frame)


def test_categories_by_code_with_missing_and_unseen_ones():
    coded = X.copy()
    coded[:, 2] = (X[:, 2] + 2) * 40
    booster = train(VALUE, coded, categorical=[2])
    model = convert(booster)
    assert model.features[2].categories == (0, 40, 80, 120, 160)
    coded[::2, 2] = np.resize([-1, 5, 1e9, np.inf, np.nan], len(X) // 2)
    assert_same_answers(model, booster, hard_rows(model, coded))


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_an_ordered_category_keeps_its_names(zero_as_missing):
    frame, value = mixed_frame()
    frame = frame.assign(colour=frame.colour.cat.as_ordered(), flag=value > 0)
    booster = train(value, frame, zero_as_missing=zero_as_missing)
    with pytest.warns(TreegenWarning, match="they are 'colour', 'zone'"):
        model = convert(booster)
    assert_same_answers(model, booster, with_unseen(frame))


def test_named_categories_beside_declared_integer_ones():
    frame, value = mixed_frame()
    frame = frame.assign(zone=frame.zone.astype(int))
    booster = train(value, frame, categorical=["colour", "zone"])
    with pytest.warns(TreegenWarning, match="they are 'colour'$"):
        assert_same_answers(convert(booster), booster, frame)


def test_names_that_fit_two_columns_are_refused_and_the_remedy_works():
    answer = pd.Categorical(np.where(VALUE > 0, "yes", "no"), ordered=True)
    frame = pd.DataFrame({"flag": BINARY, "answer": answer})
    booster = train(VALUE, frame)
    with pytest.raises(TreegenError, match="which columns its category names belong to"):
        convert(booster)
    booster.pandas_categorical = None
    assert_close(convert(booster).predict(np.c_[BINARY, answer.codes]), booster.predict(frame))


def beside_integers(categories, n_integers):
    """A category column and an integer column, and a value that depends on both."""
    codes, integers = np.arange(400) % len(categories), np.arange(400) // 7 % n_integers
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, categories), "slot": integers})
    return frame, codes % 2 + 2.0 * (integers % 2)


@pytest.mark.parametrize("categories", [[10, 20, 30, 40], list("abcd")], ids=str)
def test_a_category_column_left_out_of_categorical_feature_is_refused(categories):
    frame, value = beside_integers(categories, 3)
    booster = train(value, frame, categorical=["slot"])
    with pytest.raises(TreegenError, match="fits 'kind' better than 'slot'"):
        convert(booster)
    expected, booster.pandas_categorical = booster.predict(frame), None
    assert_close(convert(booster).predict(frame.assign(kind=frame.kind.cat.codes)), expected)


@pytest.mark.parametrize(("declared", "other"), [("kind", "slot"), ("slot", "kind")])
def test_numbers_as_names_that_fit_two_columns_alike_are_warned_of(declared, other):
    frame, value = beside_integers([10, 20, 30, 40], 4)
    with pytest.warns(TreegenWarning, match=f"they are '{declared}'. If '{other}' was a category"):
        convert(train(value, frame, categorical=[declared]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("categories", "n_integers"), [(["no", "yes"], 2), ([0, 1, 2], 3), ([10, 20, 30], 2)], ids=str
)
def test_small_integers_beside_a_category_column_raise_no_doubt(categories, n_integers):
    frame, value = beside_integers(categories, n_integers)
    booster = train(value, frame)
    assert_same_answers(convert(booster), booster, frame)


def test_refusals_name_their_cause():
    with pytest.raises(TreegenError, match="linear leaves"):
        convert(train(VALUE, linear_tree=True))
    custom = lgb.LGBMClassifier(objective=lambda y, raw: (raw - y, np.ones(len(y))), verbose=-1)
    custom.set_params(n_estimators=2, n_jobs=1)
    with pytest.raises(TreegenError, match="custom objective"):
        convert(custom.fit(X, BINARY))
