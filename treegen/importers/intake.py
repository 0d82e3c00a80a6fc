"""How a live object takes each of its columns: in what form, and which values at all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.ir import Feature, Label, Model
from treegen.ir.floats import Floats

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

Spans = tuple[tuple[float, float], ...]  # ascending, each with its first and last number


@dataclass(frozen=True)
class Intake:
    # The object's own value for each category, where it has one.
    values: Mapping[Label, Any] | None = None
    dtype: Any = None  # of a frame's column; None is float64 for numbers and object for categories
    missing: Any = np.nan  # how it is told of a missing value
    takes_missing: bool = True
    takes_unseen: bool = True
    spans: Spans = ((-LARGEST_FLOAT32, LARGEST_FLOAT32),)  # of the numbers that it takes

    def nearest_taken(self, numbers: Floats) -> Floats:
        """Each number, or else one that is taken. NaN stays, and stands in if none is."""
        lows, highs = np.array(self.spans or [(np.nan, np.nan)]).T
        span = np.searchsorted(highs, numbers).clip(max=len(highs) - 1)
        return np.asarray(numbers.clip(lows[span], highs[span]))

    def cells(self, feature: Feature, values: Floats) -> Any:
        """A column of numeric rows, as a user would pass it."""
        import pandas as pd

        if feature.categories is None and self.dtype != "category":
            return values.astype(self.dtype or np.float64)
        if feature.categories is None:
            return pd.Categorical(values)
        known = [(self.values or {}).get(each, each) for each in feature.categories]
        table = np.empty(len(known) + 2, object)
        table[:] = [*known, unseen_among(known), self.missing]
        cells = table[feature.positions(values)]
        if self.dtype == "category":
            return pd.Categorical(cells.tolist())
        return pd.Series(cells, dtype=object).astype(self.dtype or object)


def unseen_among(known: Sequence[Any]) -> Any:
    """A value of the same type that is none of these. Booleans have none, and get NaN."""
    if any(isinstance(each, str) for each in known):
        return max(map(str, known)) + "?"
    if all(isinstance(each, bool | np.bool_) for each in known):
        return np.nan if len(known) > 1 else not known[0]
    numbers = [each for each in known if isinstance(each, int | float | np.number)]
    return max(*numbers, -1) + 1 if numbers else np.nan


def overlap(first: Spans, second: Spans) -> Spans:
    if first == second:
        return first
    pairs = ((max(a, c), min(b, d)) for a, b in first for c, d in second)
    return tuple((low, high) for low, high in pairs if low <= high)


def lineage(obj: Any) -> list[str]:
    """The object's class and its ancestors, each as `library.Class`."""
    return [f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(obj).__mro__]


def intakes_of(source: Any, model: Model, named: Mapping[int, Sequence[Any]]) -> dict[str, Intake]:
    """Of a library's tree model."""
    kinds = lineage(source)
    is_xgboost = "xgboost.XGBModel" in kinds
    is_sklearn = not is_xgboost and not any(k.startswith(("lightgbm.", "catboost.")) for k in kinds)
    tags = source.__sklearn_tags__() if is_sklearn and hasattr(source, "__sklearn_tags__") else None
    usual = Intake(takes_missing=tags is None or tags.input_tags.allow_nan)
    if _has_object_categories(source):
        usual = replace(usual, dtype=object)
    intakes = {}
    for column, feature in enumerate(model.features):
        intake = usual
        if column in named:
            values = dict(zip(feature.categories or (), named[column], strict=True))
            intake = replace(usual, values=values, dtype="category", takes_unseen=not is_xgboost)
        elif feature.categories and "catboost.CatBoost" in kinds:
            values = {each: int(each) for each in feature.categories if isinstance(each, bool)}
            intake = replace(usual, values=values, missing="")
        elif feature.kind in ("integer", "boolean"):
            intake = replace(usual, dtype=np.float64)
        intakes[feature.name] = intake
    return intakes


def _has_object_categories(source: Any) -> bool:
    """HistGradientBoosting raises on an array of floats if it was fitted on one of objects."""
    encoding = getattr(source, "_preprocessor", None)
    if encoding is None or hasattr(source, "feature_names_in_"):
        return False
    return any(each.dtype == object for each in encoding.named_transformers_["encoder"].categories_)


def common_intakes(parts: Iterable[Mapping[str, Intake]]) -> dict[str, Intake]:
    """What all these objects take."""
    common: dict[str, Intake] = {}
    for name, new in (entry for part in parts for entry in part.items()):
        old = common.setdefault(name, new)
        common[name] = Intake(
            values={**(old.values or {}), **(new.values or {})},
            dtype=old.dtype or new.dtype,
            missing=old.missing if new.missing is np.nan else new.missing,
            takes_missing=old.takes_missing and new.takes_missing,
            takes_unseen=old.takes_unseen and new.takes_unseen,
            spans=overlap(old.spans, new.spans),
        )
    return common
