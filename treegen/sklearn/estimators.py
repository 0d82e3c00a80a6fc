"""The four estimators. Their parameters are the options of `treegen.train`.

They are dataclasses for the sake of the `__init__`, from which scikit-learn reads the parameters.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from treegen.errors import TreegenError
from treegen.ir import Label
from treegen.ir.floats import Floats, Ints, Rows
from treegen.learn.importance import importances
from treegen.learn.training import run_training
from treegen.runtime.rows import RowReader
from treegen.sklearn.inputs import as_classes, as_frame, as_values, as_weights, column_names


class _InputError(TreegenError, ValueError):
    """scikit-learn's users, and its own tools, expect a ValueError."""


@contextmanager
def _raising_value_errors() -> Iterator[None]:
    try:
        yield
    except TreegenError as error:
        raise _InputError(*error.args) from None


@dataclass(kw_only=True, eq=False, repr=False)
class _Tree(BaseEstimator):  # type: ignore[misc]
    _algorithm: ClassVar[str] = "cart"

    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_gain: float = 0.0
    max_leaves: int | None = None
    prune: str | None = None
    ccp_alpha: float | str | None = None
    validation: float | None = None
    categorical: Sequence[str | int] | None = None  # by name or by position
    bins: int | None = None
    binning: str | None = None
    impute: str | bool | None = None
    random_state: Any = 0  # `seed`
    threads: int | None = None

    def apply(self, X: Any) -> Ints:
        """The number of the leaf that each row reaches."""
        rows = self._rows(X)
        return self.model_.apply(rows)[:, 0]

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        shares = importances(self.model_, self._criterion)
        return np.array([shares.get(name, 0.0) for name in column_names(self)])  # 0 if left out

    def _fit(self, frame: Any, answers: Any, y: Any, sample_weight: Any, task: str) -> None:
        options = self.get_params() | {"algorithm": self._algorithm, "task": task}
        seed = options.pop("random_state")
        options["seed"] = (
            seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        )
        options["categorical"] = _names(self.categorical, list(frame.columns))
        options["target"] = _free_name(str(getattr(y, "name", None) or "y"), frame)
        frame[options["target"]] = answers
        if sample_weight is not None:
            options["weight"] = _free_name("sample_weight", frame)
            frame[options["weight"]] = as_weights(sample_weight, frame)
        with _raising_value_errors():
            model, report, _ = run_training(frame, options)
        self.model_ = replace(model, row_weight="")  # `sample_weight` is no column of the user's
        self._criterion = report.criterion

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        with _raising_value_errors():
            reader = RowReader(self.model_.features, self.model_.used_features)
            return reader.read(as_frame(self, X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, _Tree):  # type: ignore[misc]
    confidence: float | None = None
    class_weight: str | Mapping[Any, float] | None = None
    unseen_label: Label | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame = as_frame(self, X, reset=True)
        classes, answers = as_classes(self, y, frame)
        self._fit(frame, answers, y, sample_weight, "classification")
        added = (self.model_.classes or ())[len(classes) :]  # the label for unseen categories
        self.classes_ = np.append(classes, added) if added else classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        positions = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[positions])

    def predict_proba(self, X: Any) -> Floats:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)


@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(_Classifier):
    """Information gain and a branch for each category. Numbers are first cut into `bins`."""

    _algorithm: ClassVar[str] = "id3"
    bins: int | None = 10


@dataclass(kw_only=True, eq=False, repr=False)
class C45Classifier(_Classifier):
    """C4.5 as Weka's J48 does it: gain ratio, fractional cases and error-based pruning."""

    _algorithm: ClassVar[str] = "c4.5"
    min_samples_leaf: int = 2


@dataclass(kw_only=True, eq=False, repr=False)
class CARTClassifier(_Classifier):
    """Binary splits by the Gini index, on numbers and on sets of categories."""


@dataclass(kw_only=True, eq=False, repr=False)
class CARTRegressor(RegressorMixin, _Tree):  # type: ignore[misc]
    """Binary splits by variance, on numbers and on sets of categories."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame = as_frame(self, X, reset=True)
        self._fit(frame, as_values(self, y, frame), y, sample_weight, "regression")
        return self

    def predict(self, X: Any) -> Floats:
        rows = self._rows(X)
        return np.asarray(self.model_.predict(rows))


def _names(columns: Any, names: list[str]) -> list[str]:
    wanted = [] if columns is None else [columns] if np.ndim(columns) == 0 else columns
    by_position = dict(enumerate(names))
    return [by_position.get(column, column) for column in wanted]


def _free_name(name: str, frame: Any) -> str:
    while name in frame.columns:
        name += "_"
    return name
