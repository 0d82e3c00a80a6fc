"""Pipelines, with their own predictions as the oracle."""

import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_resamplers
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.ensemble import GradientBoostingClassifier as Boosting
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import treegen
from importers.people import NUMBERS, TEXTS, assert_same, people
from support import needs
from support.commands import run
from treegen.importers.self_check import rows_to_check
from treegen.sklearn import CARTClassifier

pytestmark = pytest.mark.filterwarnings("ignore")


def tree():
    return DecisionTreeClassifier(max_leaf_nodes=40, random_state=0)


def xgboost(**options):
    return XGBClassifier(n_estimators=6, max_depth=4, **options)


def lightgbm():
    return LGBMClassifier(
        n_estimators=6,
        num_leaves=12,
        min_child_samples=5,
        min_data_per_group=5,
        verbose=-1,
        n_jobs=1,
    )


def histogram(**options):
    return HistGradientBoostingClassifier(max_iter=5, max_leaf_nodes=12, **options)


def catboost(categorical):
    return CatBoostClassifier(
        15, depth=4, cat_features=categorical, verbose=0, allow_writing_files=False, thread_count=1
    )


def columns(numbers, texts, *more, **options):
    return make_column_transformer((numbers, NUMBERS), (texts, TEXTS), *more, **options)


def one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore"} | options)


def ordinal(unknown=-1, **options):
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=unknown, **options)


def filled(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


def word(*steps):
    return filled(*steps, strategy="constant", fill_value="none")


def function(func, **options):
    return FunctionTransformer(func, check_inverse=False, **options)


def as_category(frame):
    return frame.astype("category")


QUICK = {
    "the usual": (columns(filled(StandardScaler()), word(one_hot())), tree()),
    "sparse, to XGBoost": (
        columns(filled(MinMaxScaler()), one_hot(), ("passthrough", ["rooms"]), sparse_threshold=1),
        xgboost(),
    ),
    "bins and ordinals": (
        columns(filled(KBinsDiscretizer(6, encode="onehot-dense")), ordinal(min_frequency=40)),
        histogram(),
    ),
    "a logarithm's domain": (columns(function(np.log1p), TargetEncoder()), lightgbm()),
}
MORE = {
    "sparse, to LightGBM": (columns(RobustScaler(), one_hot(), sparse_threshold=1), lightgbm()),
    "sparse, scaled again": (
        columns(filled(), one_hot(), sparse_threshold=1),
        StandardScaler(with_mean=False),
        xgboost(),
    ),
    "sparse quantiles": (
        columns(filled(MinMaxScaler(clip=True)), one_hot(), sparse_threshold=1),
        QuantileTransformer(n_quantiles=30),
        xgboost(),
    ),
    "sparse, made dense": (
        columns(MaxAbsScaler(), one_hot(), sparse_threshold=1),
        function(lambda m: m.toarray(), accept_sparse=True),
        xgboost(),
    ),
    "powers": (
        columns(PowerTransformer(), ordinal(np.nan), (PowerTransformer("box-cox"), ["age"])),
        histogram(),
    ),
    "quantiles": (
        columns(QuantileTransformer(n_quantiles=50, output_distribution="normal"), "drop"),
        histogram(),
    ),
    "quantiles, to a forest": (
        columns(QuantileTransformer(n_quantiles=50), "drop"),
        RandomForestClassifier(3, random_state=0),
    ),
    "indicators": (
        columns(
            SimpleImputer(strategy="median", add_indicator=True),
            word(ordinal()),
            (MissingIndicator(), NUMBERS),
        ),
        Boosting(n_estimators=8),
    ),
    "a marker for missing": (
        columns(filled(), "drop", (SimpleImputer(missing_values=-999), ["score"])),
        tree(),
    ),
    "a word for missing": (
        make_column_transformer(
            (filled(one_hot(), missing_values="?", strategy="most_frequent"), ["plan"])
        ),
        tree(),
    ),
    "infrequent and dropped": (
        columns(
            "drop",
            one_hot(handle_unknown="infrequent_if_exist", max_categories=4, drop="first"),
            (OneHotEncoder(drop="if_binary"), ["owner"]),
        ),
        xgboost(),
    ),
    "numbers as categories": (
        columns("drop", "drop", (one_hot(), ["rooms", "rate", "owner"])),
        tree(),
    ),
    "only known numbers": (
        columns(filled(), "drop", (OneHotEncoder(), ["rooms", "rate", "plan"])),
        tree(),
    ),
    "a category and a number": (
        columns("drop", "drop", (one_hot(), ["rooms"]), (StandardScaler(), ["rooms"])),
        RandomForestClassifier(3, max_features=1),
    ),
    "a long chain": (
        columns(
            make_pipeline(
                function(np.sqrt),
                SimpleImputer(),
                StandardScaler(),
                function(np.negative),
                KBinsDiscretizer(5, encode="ordinal"),
                TargetEncoder(target_type="binary"),
                MinMaxScaler(clip=True),
            ),
            "drop",
        ),
        xgboost(),
    ),
    "a binarizer and weights": (
        ColumnTransformer(
            [("a", filled(Binarizer(threshold=40)), NUMBERS), ("b", "passthrough", ["rooms"])],
            transformer_weights={"b": -0.3},
        ),
        tree(),
    ),
    "selectors": (
        columns(filled(), one_hot(sparse_output=False)),
        VarianceThreshold(0.02),
        SelectKBest(k=9),
        SelectFromModel(tree(), threshold=0),
        RFE(tree(), n_features_to_select=6),
        tree(),
    ),
    "frames throughout": (
        make_column_transformer(
            (filled(StandardScaler()), make_column_selector(dtype_include="float")),
            (one_hot(sparse_output=False), TEXTS),
            ("drop", ["plan"]),
            remainder="passthrough",
        ).set_output(transform="pandas"),
        make_column_transformer((MinMaxScaler(), slice(0, 2)), remainder=RobustScaler()),
        lightgbm(),
    ),
    "a union": (
        columns(
            make_union(SimpleImputer(), MissingIndicator(features="all"), "passthrough"), "drop"
        ),
        tree(),
    ),
    "ordinals as categories": (
        columns("passthrough", ordinal(np.nan), (KBinsDiscretizer(encode="ordinal"), ["age"])),
        histogram(categorical_features=[3, 4, 5]),
    ),
    "a logarithm, then filled": (
        make_column_transformer((make_pipeline(function(np.log1p), SimpleImputer()), ["income"])),
        Boosting(n_estimators=8),
    ),
    "clipped": (
        columns(function(lambda x: np.sign(x) * np.log1p(np.abs(np.clip(x, -50, 9000)))), "drop"),
        xgboost(),
    ),
    "cast": (
        make_column_transformer((function(lambda x: x.astype(int)), ["owner", "age"])),
        lightgbm(),
    ),
    "a marker in a function": (
        make_column_transformer(
            (function(lambda x: x.replace(-999, np.nan)), ["score"]),
            (make_pipeline(function(lambda x: x.replace("?", np.nan)), one_hot()), ["plan"]),
        ),
        xgboost(),
    ),
    "a new column": (
        function(lambda x: x.assign(root=np.sqrt(x["income"])).drop(columns="income")),
        make_column_transformer((one_hot(), TEXTS), ("passthrough", ["root", "age"])),
        xgboost(),
    ),
    "text, to our own": (
        columns(StandardScaler(), "passthrough").set_output(transform="pandas"),
        CARTClassifier(max_leaves=20),
    ),
    "text, to histograms": (
        columns(StandardScaler(), word()),
        histogram(categorical_features=[3, 4]),
    ),
    "made categories": (
        columns(StandardScaler(), function(as_category)).set_output(transform="pandas"),
        lightgbm(),
    ),
    "filled text, to CatBoost": (columns(StandardScaler(), word()), catboost([3, 4])),
    "text that a function fills, to CatBoost": (
        columns("passthrough", function(lambda x: x.fillna("none"))).set_output(transform="pandas"),
        catboost([3, 4]),
    ),
    "codes, to CatBoost": (
        columns("passthrough", word(ordinal(dtype=int)), ("passthrough", ["plan"])).set_output(
            transform="pandas"
        ),
        catboost([3, 4, 5]),
    ),
    "in a search": (
        columns(filled(), one_hot()),
        GridSearchCV(
            make_pipeline(MaxAbsScaler(), tree()),
            {"decisiontreeclassifier__max_depth": [3, 5]},
            cv=2,
        ),
    ),
}
CASES = [*QUICK, *(pytest.param(name, marks=pytest.mark.thorough) for name in MORE)]


@pytest.mark.parametrize("name", CASES)
def test_a_pipeline_predicts_as_it_did(name):
    X, y = people(500)
    pipeline = make_pipeline(*(QUICK | MORE)[name]).fit(X, y)
    model = treegen.convert(pipeline, data=X if "CatBoost" in name else None)
    assert [each.name for each in model.features] == list(X)
    assert_same(model, pipeline, pd.concat([X, people(500, later=True)[0]]))


@pytest.mark.thorough
@pytest.mark.parametrize("final", [lightgbm(), histogram(), xgboost(enable_categorical=True)])
def test_category_columns_pass_through(final):
    X, y = people(500)
    X = X.astype(dict.fromkeys([*TEXTS, "rooms"], "category"))
    steps = columns(StandardScaler(), "passthrough", ("passthrough", ["rooms"]))
    pipeline = make_pipeline(steps.set_output(transform="pandas"), final).fit(X, y)
    assert_same(treegen.convert(pipeline), pipeline, X)


@pytest.mark.thorough
@pytest.mark.parametrize("missing", [None, pd.NA])
def test_other_spellings_of_missing(missing):
    X, y = people(400)
    X = X.astype({"rooms": "Int64", "owner": "boolean", "income": "Float64"})
    X[TEXTS] = (
        X[TEXTS].astype("string")
        if missing is pd.NA
        else X[TEXTS].astype(object).where(X[TEXTS].notna(), None)
    )
    texts = (
        word(one_hot()).set_params(simpleimputer__missing_values=pd.NA)
        if missing is pd.NA
        else one_hot()
    )
    steps = columns(filled(StandardScaler()), texts, (one_hot(), ["rooms", "owner"]))
    pipeline = make_pipeline(steps, tree()).fit(X, y)
    assert_same(treegen.convert(pipeline), pipeline, X)


def test_resamplers_and_an_array_with_names():
    X, y = people(300)
    rows = X[NUMBERS].to_numpy()
    steps = SimpleImputer(), SMOTE(), StandardScaler(), RandomUnderSampler(), tree()
    pipeline = with_resamplers(*steps).fit(rows, y)
    model = treegen.convert(pipeline, feature_names=NUMBERS)
    assert (model.predict(X) == pipeline.predict(rows)).all()


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_a_pipeline_fitted_on_float32_computes_in_it(scaler):
    X, y = people(400)
    X = X[NUMBERS].astype(np.float32)
    pipeline = make_pipeline(scaler, xgboost()).fit(X, y)
    model = treegen.convert(pipeline)
    assert model.precision == "float32"
    assert_same(model, pipeline, X)


@pytest.mark.filterwarnings("error::treegen.TreegenWarning")
@pytest.mark.parametrize("final", [xgboost, tree, lightgbm])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("names", [["age", "rooms"], ["a", "b", "c"]])
def test_the_type_that_a_standard_scaler_had_is_found(final, dtype, names):
    X, y = people(400)
    X[["a", "b", "c"]] = np.random.default_rng(0).normal(size=(400, 3))
    X = X[names].astype(dtype)
    pipeline = make_pipeline(StandardScaler(), final()).fit(X, y)
    model = treegen.convert(pipeline)
    assert model.precision == dtype.__name__
    assert_same(model, pipeline, X)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.float64])
def test_the_type_that_a_function_had_is_found(dtype):
    X, y = people(400)
    X = X[["age", "rooms"]].astype(dtype)
    pipeline = make_pipeline(function(np.log1p), xgboost().set_params(n_estimators=30)).fit(X, y)
    assert_same(treegen.convert(pipeline), pipeline, X)


def test_widened_thresholds_are_no_sign_of_float32():
    X, y = people(400)
    X = X[["age", "balance"]]
    members = [("tree", tree()), ("stump", histogram(max_depth=1))]
    pipeline = make_pipeline(StandardScaler(), VotingClassifier(members, voting="soft")).fit(X, y)
    model = treegen.convert(pipeline)
    edges = pd.DataFrame(rows_to_check(model).clip(-1e9, 1e9), columns=X.columns)
    np.testing.assert_allclose(model.predict_proba(edges), pipeline.predict_proba(edges), atol=1e-9)


def test_a_doubt_about_the_type_is_told_and_data_settles_it():
    X, y = people(400)
    X = (X[["income", "balance"]] / [1, 7]).astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), tree().set_params(max_depth=1)).fit(X, y)
    with pytest.warns(treegen.TreegenWarning, match="may have been fitted on float32"):
        treegen.convert(pipeline)
    assert treegen.convert(pipeline, data=X[:2]).precision == "float32"


def test_small_integers_beside_float32_are_scaled_in_it():
    X, y = people(400)
    X = X[NUMBERS].astype(np.float32).astype({"age": np.int16})
    pipeline = make_pipeline(StandardScaler(), xgboost()).fit(X, y)
    assert_same(treegen.convert(pipeline, data=X), pipeline, X)


def test_native_categories_in_an_array_of_objects():
    X, y = people(300)
    steps = make_column_transformer((ordinal(np.nan), TEXTS), ("passthrough", ["age", "owner"]))
    pipeline = make_pipeline(steps, histogram(categorical_features=[0, 1])).fit(X, y)
    assert_same(treegen.convert(pipeline), pipeline, people(300, later=True)[0])


def test_none_that_an_imputer_passes_over_is_told():
    X, y = people(200)
    X = X[TEXTS].astype(object).where(X[TEXTS].notna(), None)
    steps = SimpleImputer(strategy="constant", fill_value="other"), one_hot(), tree()
    pipeline = make_pipeline(*steps).fit(X, y)
    with pytest.warns(treegen.TreegenWarning, match="answer for None, not for NaN"):
        assert_same(treegen.convert(pipeline), pipeline, X)


def test_the_commands_pass_over_dropped_text_columns(tmp_path):
    X, y = people(200)
    old, new, table = (tmp_path / name for name in ("old.joblib", "new.joblib", "rows.csv"))
    X.to_csv(table, index=False)
    for path, texts in (old, TEXTS), (new, ["job", "plan"]):
        steps = make_column_transformer((filled(StandardScaler()), NUMBERS), (one_hot(), texts))
        joblib.dump(make_pipeline(steps, tree().set_params(max_depth=5)).fit(X, y), path)
    given = "--trust-pickle", "--data", table
    run("export", old, "-o", tmp_path / "old.py", *given)
    assert " agrees" in run("verify", old, tmp_path / "old.py", *given).stdout
    pipelines = joblib.load(old), joblib.load(new)
    changed = np.count_nonzero(pipelines[0].predict(X) != pipelines[1].predict(X))
    difference = treegen.diff(*map(treegen.convert, pipelines), data=table)
    assert difference.data.predictions_changed == changed > 0
    assert treegen.verify(treegen.convert(pipelines[0]), tmp_path / "old.py", data=X).ok


def test_the_text_is_in_the_users_own_terms(tmp_path):
    X = pd.DataFrame({"age": [30, 37, 38, 50] * 3, "job": ["Sales"] * 4 + ["IT", "HR"] * 4})
    y = (X["age"] < 38) & (X["job"] == "Sales")
    steps = make_column_transformer(
        (SimpleImputer(strategy="median"), ["age"]), (one_hot(), ["job"])
    )
    treegen.export(treegen.convert(make_pipeline(steps, tree()).fit(X, y)), tmp_path / "a.tree")
    text = (tmp_path / "a.tree").read_text()
    assert "if age <= 37.5 or age is missing:" in text
    assert 'if job == "Sales":' in text or 'if job in {"Sales"}:' in text


def usual(final, **options):
    return make_pipeline(columns(filled(StandardScaler()), word(one_hot()), **options), final)


NESTED = {
    "a search of pipelines": GridSearchCV(
        usual(tree()), {"decisiontreeclassifier__max_depth": [3, 5]}, cv=2
    ),
    "calibrated pipelines": CalibratedClassifierCV(usual(xgboost(), sparse_threshold=1), cv=2),
    "a calibrated end": usual(CalibratedClassifierCV(lightgbm(), method="isotonic", cv=2)),
    "bags at the end": usual(BaggingClassifier(xgboost(), 2, max_features=0.7), sparse_threshold=1),
    "two readings of a sparse matrix": usual(
        VotingClassifier([("a", tree()), ("b", xgboost())], voting="soft"), sparse_threshold=1
    ),
    "pipelines that vote": VotingClassifier(
        [
            ("a", usual(tree())),
            (
                "b",
                make_pipeline(columns("passthrough", ordinal(), (one_hot(), ["age"])), lightgbm()),
            ),
        ],
        voting="soft",
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", NESTED)
def test_pipelines_and_wrappers_hold_each_other(name):
    X, y = people(400)
    fitted = NESTED[name].fit(X, y)
    assert_same(treegen.convert(fitted), fitted, pd.concat([X, people(400, later=True)[0]]))


def test_a_let_of_the_final_model_reads_the_raw_columns(tmp_path):
    X, y = people(200)
    steps = make_column_transformer(("passthrough", ["income", "age"]), (MinMaxScaler(), ["rooms"]))
    pipeline = make_pipeline(steps, CARTClassifier(max_depth=1)).fit(X, y)
    declared = "format 2\n" + "".join(f"feature x{n}: number\n" for n in range(3))
    rule = "tree:\n    if ratio > 70 and x2 < 0.6:\n        return 1\n    return 0\n"

    def with_let(value):
        text = f"{declared}target label: {{0, 1}}\nlet ratio = {value}\n{rule}"
        (tmp_path / "policy.tree").write_text(text)
        pipeline[-1].model_ = treegen.load(tmp_path / "policy.tree")
        return pipeline

    expected = (X["income"] / X["age"] > 70) & (X["rooms"] < 3)
    assert (treegen.convert(with_let("x0 / x1")).predict(X) == expected).all()
    with pytest.raises(treegen.TreegenError, match="let 'ratio' computes with 'rooms'"):
        treegen.convert(with_let("x0 / x2"))


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["sparse, to XGBoost", "filled text, to CatBoost"])
def test_a_saved_pipeline_reaches_the_targets(name, tmp_path):
    needs.tool("c++")
    X, y = people(300)
    pipeline = make_pipeline(*(QUICK | MORE)[name]).fit(X, y)
    joblib.dump(pipeline, tmp_path / "saved.joblib")
    X.to_csv(tmp_path / "people.csv", index=False)
    model = treegen.load(tmp_path / "saved.joblib", data=tmp_path / "people.csv", trust_pickle=True)
    assert_same(model, pipeline, X)
    paths = [tmp_path / f"model.{suffix}" for suffix in ("tree", "hpp", "h", "py", "onnx")]
    treegen.export(model, *paths)
    report = treegen.verify(model, *paths, max_rows=2000)
    assert report.ok, str(report)
    assert treegen.load(paths[0]) == model


@pytest.mark.thorough
def test_the_example_gives_one_answer_three_ways():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "CXX": needs.tool("g++")}
    script = needs.ROOT / "examples" / "from_pipeline" / "run.sh"
    printed = subprocess.check_output(["sh", script], env=environment, text=True).split()
    assert printed[::2] == ["pipeline", "ONNX", "C++"]
    assert len(set(printed[1::2])) == 1
