"""scikit-learn's `X` and `y` -> what the learners and the model take."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from treegen.ir import Label
from treegen.ir.floats import Floats
from treegen.limits import MAX_TABLE_CELLS, check_limit
from treegen.tables.categories import is_whole


def as_frame(estimator: Any, X: Any, *, reset: bool) -> pd.DataFrame:
    """With the columns under the names that the model has for them."""
    if hasattr(X, "to_pandas"):  # Arrow and Polars
        X = X.to_pandas()
    if hasattr(X, "toarray"):  # sparse; to scikit-learn an absent entry is zero
        check_limit(math.prod(X.shape), MAX_TABLE_CELLS, "the cells of a sparse X, made dense")
        X = X.toarray()
    if not isinstance(X, pd.DataFrame) and _holds_text(X):
        X = pd.DataFrame(np.array(X, object)).infer_objects()
    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        floats = (np.float64, np.float32)
        X = validate_data(estimator, X, reset=reset, dtype=floats, ensure_all_finite=False)
        X = pd.DataFrame(X, copy=False)
    frame: pd.DataFrame = X.copy(deep=False)
    frame.columns = pd.Index(column_names(estimator))
    return frame


def column_names(estimator: Any) -> list[str]:
    by_position = [f"x{number}" for number in range(estimator.n_features_in_)]
    return list(getattr(estimator, "feature_names_in_", by_position))


def _holds_text(X: Any) -> bool:
    if (
        not isinstance(X, list | tuple)
        and getattr(getattr(X, "dtype", None), "kind", "f") not in "OU"
    ):
        return False
    cells = np.array(X, object)
    return cells.ndim == 2 and any(isinstance(cell, str) for cell in cells.flat)


def as_values(estimator: Any, y: Any, frame: pd.DataFrame) -> Floats:
    values: Floats = check_array(
        _as_column(estimator, y, frame), ensure_2d=False, dtype=np.float64, input_name="y"
    )
    return values


def as_classes(estimator: Any, y: Any, frame: pd.DataFrame) -> tuple[NDArray[Any], pd.Categorical]:
    """`classes_`, and the answers as the model's labels for them, in the same order."""
    column = check_array(
        _as_column(estimator, y, frame), ensure_2d=False, dtype=None, input_name="y"
    )
    check_classification_targets(column)
    classes, positions = np.unique(column, return_inverse=True)
    return classes, pd.Categorical.from_codes(positions, pd.Index(_labels(classes), dtype=object))


def _labels(classes: NDArray[Any]) -> list[Label]:
    values = classes.tolist()
    if all(isinstance(value, bool) for value in values):
        return list(values)
    if all(isinstance(value, int | float) and is_whole(value) for value in values):
        return [int(value) for value in values]
    return [str(value) or '""' for value in values]  # a model's label is never empty


def as_weights(sample_weight: Any, frame: pd.DataFrame) -> Floats:
    if isinstance(sample_weight, int | float):
        sample_weight = np.full(len(frame), sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (len(frame),):
        raise ValueError(f"sample_weight has the shape {weights.shape}, not ({len(frame)},)")
    if not weights.any():
        raise ValueError("sample_weight must hold a weight that is not zero")
    return weights


def _as_column(estimator: Any, y: Any, frame: pd.DataFrame) -> Any:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    column = column_or_1d(y, warn=True)
    check_consistent_length(frame, column)
    return column
