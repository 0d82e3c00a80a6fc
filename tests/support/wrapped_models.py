"""A pipeline, CatBoost's counters, and a wrapper for each shape of output that wrappers make."""

from functools import cache

from catboost import CatBoostClassifier
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, PowerTransformer, StandardScaler

import treegen
from importers.oracle import classes_of, numbers
from importers.people import people


def _on_a_messy_frame():
    X, y = people(300)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["income", "balance"]),
        (KBinsDiscretizer(4), ["age"]),
        (OneHotEncoder(handle_unknown="ignore"), ["job", "rooms", "rate", "owner"]),
    )
    forest = ensemble.RandomForestClassifier(3, max_depth=4, random_state=0)
    named = X[["age", "job", "city", "rooms", "plan"]].fillna("none")
    counting = CatBoostClassifier(
        8, depth=3, cat_features=[1, 2, 3, 4], verbose=0, allow_writing_files=False, thread_count=1
    )
    counters = treegen.convert(counting.fit(named, y), data=named, check=False)
    assert counters.lets
    pipeline = treegen.convert(make_pipeline(steps, forest).fit(X, y), check=False)
    return {"pipeline": pipeline, "counters": counters}


@cache
def wrapped_models():
    X, value = numbers(120)
    two, three = classes_of(value, 2), classes_of(value, 3)
    forest = ensemble.RandomForestClassifier(2, max_depth=2, random_state=0)
    boosted = ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=2)
    voting = ensemble.VotingClassifier(
        [("forest", forest), ("boosted", boosted)], voting="soft", weights=[1, 2]
    )
    regression = ensemble.RandomForestRegressor(2, max_depth=3, random_state=0)
    wrappers = {
        "isotonic_folds": (CalibratedClassifierCV(forest, method="isotonic", cv=2), three),
        "sigmoid_curve": (CalibratedClassifierCV(boosted, cv=2, ensemble=False), two),
        "temperature": (CalibratedClassifierCV(forest, method="temperature", cv=2), three),
        "voting_threshold": (FixedThresholdClassifier(voting, threshold=0.3), two),
        "one_vs_rest": (OneVsRestClassifier(forest), three),
        "power": (TransformedTargetRegressor(regression, transformer=PowerTransformer()), value),
        "isolation": (ensemble.IsolationForest(n_estimators=3, max_samples=9, random_state=0), two),
    }
    return _on_a_messy_frame() | {
        name: treegen.convert(wrapper.fit(X, y), check=False)
        for name, (wrapper, y) in wrappers.items()
    }
