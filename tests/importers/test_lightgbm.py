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
from support.commands import run
from treegen import TreegenError, convert, load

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
    with pytest.raises(TreegenError, match="fits both 'zone' and 'flag'"):
        convert(booster)
    model = convert(booster, data=frame)
    assert_same_answers(model, booster, with_unseen(frame))


def test_named_categories_beside_declared_integer_ones():
    frame, value = mixed_frame()
    frame = frame.assign(zone=frame.zone.astype(int))
    booster = train(value, frame, categorical=["colour", "zone"])
    assert_same_answers(convert(booster), booster, frame)


def assert_refused_until_data_settles_it(booster, frame, tmp_path):
    booster.save_model(path := tmp_path / "model.txt")
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    for attempt in lambda: convert(booster), lambda: load(path):
        with pytest.raises(TreegenError, match=r"fits both .* with data= or --data"):
            attempt()
    for model in convert(booster, data=frame), load(path, data=frame), load(path, data=table):
        assert_close(model.predict(frame), booster.predict(frame))
    printed = run("predict", path, table).output.split()[1:]
    assert_close(np.array(printed, float), booster.predict(frame))


def test_an_ordered_category_beside_a_flag_needs_data(tmp_path):
    answer = pd.Categorical(np.where(VALUE > 0, "yes", "no"), ordered=True)
    frame = pd.DataFrame({"flag": BINARY, "answer": answer})
    assert_refused_until_data_settles_it(train(VALUE, frame), frame, tmp_path)


def beside_integers(categories, n_integers):
    """A category column and an integer column, and a value that depends on both."""
    codes, integers = np.arange(400) % len(categories), np.arange(400) // 7 % n_integers
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, categories), "slot": integers})
    return frame, codes % 2 + 2.0 * (integers % 2)


@pytest.mark.parametrize(
    ("categories", "n_used", "n_integers", "declared"),
    [
        ([10, 20, 30, 40], 4, 3, "slot"),
        (list("abcd"), 4, 3, "slot"),
        ([10, 20, 30, 40], 4, 4, "slot"),
        ([10, 20, 30, 40], 4, 4, "kind"),
        ([10, 20, 30], 2, 3, "slot"),
        ([10, 20, 30], 3, 2, "kind"),
        ([1, 2, 3], 2, 3, "slot"),
    ],
    ids=str,
)
def test_a_list_that_fits_two_columns_needs_data(
    categories, n_used, n_integers, declared, tmp_path
):
    frame, value = beside_integers(categories[:n_used], n_integers)
    frame = frame.assign(kind=frame.kind.cat.set_categories(categories))
    booster = train(value, frame, categorical=[declared])
    assert_refused_until_data_settles_it(booster, frame, tmp_path)


def test_rows_that_fit_both_ways_settle_nothing():
    frame, value = beside_integers([1, 2, 3], 3)
    booster = train(value, frame)
    for rows in {"kind": [1, 2], "slot": [1, 2]}, {"kind": [9, 9], "slot": [1, 2]}:
        with pytest.raises(TreegenError, match="the data does not tell"):
            convert(booster, data=pd.DataFrame(rows))


def test_words_in_the_wrong_column_give_an_error_and_data_moves_them():
    frame, value = beside_integers(["a", "b"], 2)
    booster = train(value, frame, categorical=["slot"])
    with pytest.raises(TreegenError, match="'kind'"):
        convert(booster).predict(frame)
    model = convert(booster, data=frame.astype({"kind": str}))
    assert_close(model.predict(frame), booster.predict(frame))


def test_a_file_cut_before_its_category_names_is_refused(tmp_path):
    frame, value = mixed_frame()
    text, path = train(value, frame).model_to_string(), tmp_path / "model.txt"
    for last in "end of trees", "feature_importances:", "end of parameters":
        path.write_text(text[: text.index(last) + len(last) + 1])
        for data in None, frame:
            with pytest.raises(TreegenError, match="cut short"):
                load(path, data=data)


def test_the_remedies_for_a_file_that_never_had_category_names(tmp_path):
    frame, value = beside_integers([0, 1, 2], 2)
    booster = train(value, frame := frame.astype(int), categorical=["kind"])
    text, path = booster.model_to_string().split("pandas_categorical")[0], tmp_path / "model.txt"
    path.write_text(text)
    with pytest.raises(TreegenError, match="add the line pandas_categorical:null, or give"):
        load(path)
    assert_close(load(path, data=frame).predict(frame), booster.predict(frame))
    path.write_text(text + "pandas_categorical:null\n")
    assert_close(load(path).predict(frame), booster.predict(frame))


def test_a_file_from_before_the_line_end_of_trees(tmp_path):
    booster = train(VALUE)
    trees = booster.model_to_string().split("end of trees")[0]
    (path := tmp_path / "old.txt").write_text(f"{trees}\nfeature importances:\nColumn_0=1\n")
    assert_close(load(path).predict(X), booster.predict(X))


@pytest.mark.parametrize("keep", [False, True])
def test_a_sigmoid_of_more_digits_than_the_text_holds(keep):
    parameters = {**SMALL, "objective": "binary", "sigmoid": 1 / 3}
    booster = lgb.train(parameters, lgb.Dataset(X, BINARY), 3, keep_training_booster=keep)
    assert_close(convert(booster).predict_proba(X)[:, 1], booster.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("categories", "n_integers"), [(["no", "yes"], 2), ([0, 1, 2], 3)], ids=str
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
