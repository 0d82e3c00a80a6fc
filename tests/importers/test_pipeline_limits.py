"""What a pipeline may not hold, and functions that would fool a careless import."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

from importers.people import people
from treegen import TreegenError, convert

pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = people(200)
NUMERIC = X[["age", "balance"]].fillna({"balance": 0})
ODD_ONE = 123_457


class Doubled(StandardScaler):
    def transform(self, X):
        return np.abs(super().transform(X))


def tree():
    return DecisionTreeRegressor(max_depth=4, random_state=0)


@pytest.mark.parametrize(
    "step", [PCA(), Normalizer(), PolynomialFeatures(), KNNImputer(), Doubled()]
)
def test_a_step_is_refused_by_its_name_and_place(step):
    inner = Pipeline([("scale", StandardScaler()), ("odd", step)])
    pipeline = Pipeline([("prepare", make_column_transformer((inner, [0, 1]))), ("tree", tree())])
    place = f"the step 'prepare__pipeline__odd', a {type(step).__name__}: "
    with pytest.raises(TreegenError, match=place):
        convert(pipeline.fit(NUMERIC, Y))


def test_the_last_step_is_refused_by_its_name_and_place():
    with pytest.raises(TreegenError, match="'linearregression', a LinearRegression: "):
        convert(make_pipeline(StandardScaler(), LinearRegression()).fit(NUMERIC, Y))


@pytest.mark.parametrize("first", [StandardScaler(), make_column_transformer((PCA(), [0]))])
def test_an_unfitted_pipeline_says_so(first):
    with pytest.raises(TreegenError, match="not fitted"):
        convert(make_pipeline(first, tree()))


NOT_MONOTONE = {
    "a fold": np.abs,
    "a wave": np.sin,
    "a remainder": lambda x: x % 5000,
    "one odd value": lambda x: x.replace(ODD_ONE, 0),
    "one odd value, computed": lambda x: np.where(x - 7 == 0.25, 0, x),
    "a narrow dip": lambda x: np.where((x > 41.001) & (x < 41.002), 0, x),
    "a dip about a value": lambda x: np.where(np.abs(x - 41.013) < 1e-6, 0, x),
}
MIXING = {
    "a ratio": lambda x: x.assign(age=x["age"] / (1 + x["balance"].abs())),
    "a new sum": lambda x: x.assign(total=x["age"] + x["balance"]),
    "the batch's mean": lambda x: x - x.mean(),
    "the batch's median": lambda x: x.fillna(x.median()),
    "the batch's quantile": lambda x: x.clip(upper=x.quantile(0.99), axis=1),
    "a rank": lambda x: x.rank(),
    "the row before": lambda x: x.ffill(),
    "a fill from beside": lambda x: x.assign(age=x["age"].fillna(x["balance"])),
    "a rare condition": lambda x: x.assign(age=x["age"].mask(x["balance"] == ODD_ONE, 0)),
    "a condition on text": lambda x: x.assign(age=x["age"].mask(x["balance"] == "none", 0)),
}


@pytest.mark.parametrize("name", [*NOT_MONOTONE, *MIXING])
def test_a_function_that_cannot_be_folded_is_refused(name):
    step = FunctionTransformer((NOT_MONOTONE | MIXING)[name])
    pipeline = Pipeline([("odd", step), ("tree", tree())]).fit(NUMERIC, Y)
    problem = "mixes" if name in MIXING else "not monotone"
    with pytest.raises(TreegenError, match=f"'odd', a FunctionTransformer: .*{problem}"):
        convert(pipeline, check=False)


@pytest.mark.parametrize(
    "func",
    [
        lambda x: x.apply(lambda column: column.str.lower()),
        lambda x: x.apply(lambda column: column.str.strip()),
        lambda x: x.apply(lambda column: column.str[:2]),
        lambda x: x.apply(lambda column: column.str.len()),
        lambda x: x == "gold",
        lambda x: x.apply(lambda column: column.map({"gold": 2, "free": 1, "?": 0})),
    ],
)
def test_a_function_that_reads_text_is_refused(func):
    steps = FunctionTransformer(func), OneHotEncoder(handle_unknown="ignore"), tree()
    with pytest.raises(TreegenError, match="a FunctionTransformer: "):
        convert(make_pipeline(*steps).fit(X[["plan"]], Y), check=False)


def test_none_and_nan_as_two_categories_are_refused():
    frame = pd.DataFrame({"job": pd.Series(["a", None, np.nan], dtype=object)})
    with pytest.raises(TreegenError, match="tells None from NaN in column 'job'"):
        convert(make_pipeline(OneHotEncoder(), tree()).fit(frame, [1, 2, 3]))


@pytest.mark.parametrize("cell", [np.nan, "Pilot?"])
def test_the_self_check_tries_missing_and_unseen_values_on_the_whole(cell):
    class Special(Pipeline):
        def predict(self, rows):
            jobs = rows["job"]
            is_odd = jobs.isna() if cell != cell else jobs.notna() & ~jobs.isin(X["job"])
            return super().predict(rows) + is_odd.to_numpy()

    steps = [("code", OneHotEncoder(handle_unknown="ignore")), ("tree", tree())]
    with pytest.raises(TreegenError, match="does not agree with the original"):
        convert(Special(steps).fit(X[["job"]], Y))
