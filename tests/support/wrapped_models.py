"""Imported wrappers, one for each shape of output that they make."""

from functools import cache

from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import PowerTransformer

import treegen
from importers.oracle import classes_of, numbers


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
    return {
        name: treegen.convert(wrapper.fit(X, y), check=False)
        for name, (wrapper, y) in wrappers.items()
    }
