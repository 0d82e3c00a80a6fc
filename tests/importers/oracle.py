"""Training data, and the comparisons with a library's own answers that every source's tests use."""

import numpy as np
import pandas as pd

from support.needs import ROOT
from treegen.importers.self_check import rows_to_check

SAVED = ROOT / "tests" / "data" / "saved_models"
COLOURS = ["red", "green", "blue", "teal", "plum"]
ZONES = [5, 70, 9, 300]


def numbers(count=400, missing=True, seed=0):
    """Four columns (one of small integers, one often zero) and a value that they explain."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 4))
    X[:, 2] = random.integers(-2, 3, count)
    X[random.random(count) < 0.3, 3] = 0
    value = X[:, 0] * X[:, 1] + X[:, 2] + 2 * (X[:, 3] == 0) + random.normal(0, 0.3, count)
    if missing:
        X[:, :2][random.random((count, 2)) < 0.15] = np.nan
    return X, value


def mixed_frame(count=600):
    """Category columns after a number, with missing cells, and a value that depends on all."""
    random = np.random.default_rng(1)
    colour, zone = random.choice(COLOURS, count).astype(object), random.choice(ZONES, count)
    colour[random.random(count) < 0.1] = None
    size = random.normal(size=count)
    value = size + 2 * np.isin(colour, ["red", "teal", None]) - 3 * np.isin(zone, [70, 300])
    columns = {"size": size, "colour": pd.Categorical(colour), "zone": pd.Categorical(zone)}
    return pd.DataFrame(columns), value


def with_unseen(frame):
    """The frame's rows, in which some categories are new and the lists are in another order."""
    colour, zone = frame.colour.astype(object), frame.zone.astype(int)
    colour[::3], zone[::4] = "mauve", 1
    return frame.assign(
        colour=pd.Categorical(colour, ["mauve", *COLOURS]), zone=pd.Categorical(zone, [1, *ZONES])
    )


def classes_of(value, count):
    """Unbalanced, so that a wrong base score shows."""
    return np.digitize(value, np.quantile(value, np.linspace(0, 1, count + 1)[1:-1] ** 0.4))


def hard_rows(model, X):
    return np.vstack([rows_to_check(model), X])


def assert_same_leaves(ours, theirs):
    """Each of our leaves is exactly one of the library's, whatever their numbers."""
    for our, their in zip(ours.T, np.reshape(theirs, ours.shape).T, strict=True):
        assert len(set(zip(our, their, strict=True))) == len(set(our)) == len(set(their))


def assert_close(ours, theirs, tolerance=1e-12):
    np.testing.assert_allclose(ours, np.reshape(theirs, ours.shape), rtol=tolerance, atol=tolerance)


def outputs_of(model, rows):
    """What a booster's predict gives: for two classes, only the second's probability."""
    if model.classes is None:
        return model.predict(rows)
    return model.predict_proba(rows)[:, model.n_outputs - model.n_scores :]
