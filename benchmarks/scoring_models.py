"""The models that the scoring benchmark times, trained once and kept under build/."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from timing import data_table

BUILD = Path(__file__).parents[1] / "build" / "scoring"
N_ROWS = 50_000


class Case(NamedTuple):
    name: str
    fitted: Any
    train: np.ndarray
    answers: np.ndarray
    rows: np.ndarray  # to score: float32, with categories as codes

    @property
    def library(self) -> str:
        return type(self.fitted).__module__.partition(".")[0]

    def path(self, suffix: str) -> Path:
        return BUILD / f"{self.name}{suffix}"


def _synthetic(n_train: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, y = make_classification(
        150_000, 28, n_informative=20, n_clusters_per_class=8, flip_y=0.03, random_state=0
    )
    X = X.astype(np.float32)
    return X[:n_train], y[:n_train], X[-N_ROWS:]


def _real(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Four fifths train the model. The rows to score are drawn from the last fifth."""
    frame = pd.read_csv(data_table(f"{name}.csv"))
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = frame[column].astype("category").cat.codes.replace(-1, np.nan)
    rng = np.random.default_rng(0)
    train, held_out = np.split(rng.permutation(frame.to_numpy(np.float32)), [len(frame) * 4 // 5])
    return train[:, :-1], train[:, -1], rng.choice(held_out[:, :-1], N_ROWS)


def _xgboost(rounds: int) -> Any:
    return xgboost.XGBClassifier(n_estimators=rounds, max_depth=6, learning_rate=0.1, n_jobs=1)


def _lightgbm() -> Any:
    return lightgbm.LGBMClassifier(n_estimators=500, num_leaves=31, n_jobs=1, verbose=-1)


class _Recipe(NamedTuple):
    title: str
    estimator: Any
    data: Callable[[], tuple[np.ndarray, np.ndarray, np.ndarray]]
    fit_options: dict[str, Any] | None = None


RECIPES = {
    "xgboost": _Recipe("XGBoost, 500 x depth 6", _xgboost(500), lambda: _synthetic(50_000)),
    "lightgbm": _Recipe("LightGBM, 500 x 31 leaves", _lightgbm(), lambda: _synthetic(50_000)),
    "forest": _Recipe(
        "Forest, 100 x depth 12",
        RandomForestClassifier(max_depth=12, random_state=0),
        lambda: _synthetic(20_000),
    ),
    "adult": _Recipe(
        "adult: LightGBM, 500 x 31 leaves",
        _lightgbm(),
        lambda: _real("adult"),
        {"categorical_feature": [1, 3, 5, 6, 7, 8, 9, 13]},
    ),
    "letter": _Recipe("letter: XGBoost, 2,600 x depth 6", _xgboost(100), lambda: _real("letter")),
    "housing": _Recipe(
        "california_housing: forest, 100 full trees",
        RandomForestRegressor(random_state=0),
        lambda: _real("california_housing"),
    ),
}
ON_REAL_DATA = ("adult", "letter", "housing")
LARGE_RECIPES = {
    "large_lightgbm": _Recipe(
        "LightGBM",
        lightgbm.LGBMRegressor(n_estimators=1000, num_leaves=255, n_jobs=1, verbose=-1),
        lambda: _synthetic(20_000),
    ),
    "large_forest": _Recipe(
        "Forest",
        RandomForestRegressor(1000, max_leaf_nodes=255, max_features=3, random_state=0),
        lambda: _synthetic(4_000),
    ),
}


def load_case(name: str) -> Case:
    path = BUILD / f"{name}.pickle"
    if not path.exists():
        recipe = (RECIPES | LARGE_RECIPES)[name]
        train, answers, rows = recipe.data()
        fitted = recipe.estimator.fit(train, answers, **recipe.fit_options or {})
        BUILD.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps((fitted, train, answers, np.ascontiguousarray(rows))))
    return Case(name, *pickle.loads(path.read_bytes()))
