"""The measures by which trees choose their splits, and the importance of a model's features.

`labels` and `values` are sequences of equal length: lists, arrays or a frame's columns. Each
distinct value is a branch, unless a `threshold` parts numbers in two. Entropies are in bits.
None, NaN and "" are missing: a row without a label is left out, and one without a value counts as
it does in C4.5.
"""

from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.ir.floats import Floats, Ints
from treegen.learn.importance import importances
from treegen.learn.impurity import SplitMeasures, impurities, split_measures
from treegen.learn.options import check_choice
from treegen.tables.dataset import Dataset

__all__ = [
    "best_threshold",
    "conditional_entropy",
    "entropy",
    "gain_ratio",
    "gini",
    "gini_index",
    "importances",
    "information_gain",
    "split_information",
]


def entropy(labels: Any, *, weights: Any = None) -> float:
    return float(impurities(_class_weights(labels, weights), "entropy"))


def gini(labels: Any, *, weights: Any = None) -> float:
    """The chance that two rows, drawn with replacement, differ in their label."""
    return float(impurities(_class_weights(labels, weights), "gini"))


def conditional_entropy(
    values: Any, labels: Any, *, threshold: float | None = None, weights: Any = None
) -> float:
    """The branches' entropy, averaged by their weight."""
    return _split(values, labels, threshold, weights).conditional_entropy


def information_gain(
    values: Any, labels: Any, *, threshold: float | None = None, weights: Any = None
) -> float:
    """The entropy less the conditional entropy, times the share of the values that are known."""
    return _split(values, labels, threshold, weights).gain


def split_information(
    values: Any, labels: Any, *, threshold: float | None = None, weights: Any = None
) -> float:
    """The entropy of the branches' sizes."""
    return _split(values, labels, threshold, weights).split_information


def gain_ratio(
    values: Any, labels: Any, *, threshold: float | None = None, weights: Any = None
) -> float:
    """The information gain over the split information; 0 if there is one branch."""
    return _split(values, labels, threshold, weights).gain_ratio


def gini_index(
    values: Any, labels: Any, *, threshold: float | None = None, weights: Any = None
) -> float:
    """The branches' Gini impurity, averaged by their weight."""
    return _split(values, labels, threshold, weights).gini_index


def best_threshold(
    values: Any, labels: Any, *, criterion: str = "entropy", weights: Any = None
) -> float | None:
    """The cut of these numbers that lowers entropy or Gini impurity most; None if all are equal."""
    from treegen.learn.ranking import best_cut

    check_choice("criterion", criterion, ("entropy", "gini"))
    classes, amounts, kept = _labelled(labels, weights)
    column, names = _numbers(values, len(kept))[kept], tuple(range(classes.max() + 1))
    return best_cut(Dataset((Feature("x"),), (column,), "y", names, classes, amounts), criterion)


def _class_weights(labels: Any, weights: Any) -> Floats:
    classes, amounts, _ = _labelled(labels, weights)
    return np.bincount(classes, amounts).astype(np.float64)


def _split(values: Any, labels: Any, threshold: float | None, weights: Any) -> SplitMeasures:
    classes, amounts, kept = _labelled(labels, weights)
    if threshold is None:
        branches = _codes(_sequence(values, "values", len(kept)))
    else:
        numbers = _numbers(values, len(kept))
        branches = np.where(np.isnan(numbers), -1, numbers > threshold).astype(np.int32)
    return split_measures(branches[kept], classes, amounts)


def _labelled(labels: Any, weights: Any) -> tuple[Ints, Floats, Any]:
    """The classes and weights of the rows that have both, and which rows those are."""
    classes = _codes(_sequence(labels, "labels"))
    amounts = (
        np.ones(len(classes)) if weights is None else _numbers(weights, len(classes), "weights")
    )
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise TreegenError("the weights must be finite and not negative")
    if not (kept := (classes >= 0) & (amounts > 0)).any():
        raise TreegenError("there are no labels to measure")
    return classes[kept], amounts[kept], kept


def _sequence(cells: Any, name: str, length: int | None = None) -> Any:
    if np.ndim(cells) != 1:
        raise TreegenError(f"the {name} must be a sequence with one item a row")
    if length not in (None, len(cells)):
        raise TreegenError(f"there are {length:,} labels, but {len(cells):,} {name}")
    return pd.Series(cells)


def _codes(series: Any) -> Ints:
    return np.asarray(series.mask(series.isin([""])).factorize()[0], np.int32)


def _numbers(cells: Any, length: int, name: str = "values") -> Floats:
    series = _sequence(cells, name, length)
    try:
        return np.asarray(series.mask(series.isin([""])).to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError):
        raise TreegenError(f"the {name} must be numbers") from None
