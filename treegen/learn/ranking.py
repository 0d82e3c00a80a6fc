"""`treegen.rank`: how much each feature alone tells of the target."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.floats import Floats, Ints
from treegen.learn.growing import grow
from treegen.learn.impurity import split_measures
from treegen.learn.methods import expected_steps, method_for
from treegen.learn.options import Options
from treegen.learn.preparing import (
    check_squares_fit,
    take_rows,
    weights_of,
    without_weightless_rows,
)
from treegen.learn.thresholds import with_midpoints
from treegen.learn.training import read_for, refuse_unknown
from treegen.learn.workers import start_workers
from treegen.tables.dataset import Dataset


def rank(data: Any, target: str | None = None, **options: Any) -> pd.DataFrame:
    """A frame with a row for each feature, the greatest gain first. The options are the table's.

    A category is measured with a branch for each value, and a number at its `threshold` of
    greatest gain. The measures are `conditional_entropy`, `gain`, `gain_ratio` and `gini_index`;
    for a regression, `conditional_variance` and `gain`.
    """
    refuse_unknown(options, [])
    dataset = without_weightless_rows(read_for(Options(), data, {"target": target, **options}))
    check_squares_fit(dataset, "ranking")
    rows = []
    for feature, column in zip(dataset.features, dataset.columns, strict=True):
        threshold, branches = None, column
        if feature.categories is None:
            alone = replace(dataset, features=(feature,), columns=(column,))
            threshold = best_cut(alone, "entropy" if dataset.classes else "variance")
            above = column.astype(np.float64) > (np.inf if threshold is None else threshold)
            branches = np.where(np.isnan(column), -1, above)
        measures = _measures(branches.astype(np.int32), dataset)
        rows.append(measures | {"threshold": np.nan if threshold is None else threshold})
    names = pd.Index([feature.name for feature in dataset.features], name="feature")
    table = pd.DataFrame(rows, names)
    # Rounded, so that equal gains keep the columns' order whatever their last bits.
    gains = table["gain"].to_numpy()
    return table.iloc[np.argsort(-(gains / (gains.max() or 1)).round(12), kind="stable")]


def best_cut(dataset: Dataset, criterion: str) -> float | None:
    """The threshold of CART's first split of the known values of the dataset's one feature."""
    known = take_rows(dataset, np.flatnonzero(~np.isnan(dataset.columns[0])))
    if not len(known) or known.columns[0].min() == known.columns[0].max():
        return None
    options = Options(criterion=criterion, max_depth=1)
    with start_workers(1, expected_steps(known, options)) as workers:
        stump = grow(known, method_for(known, options), workers)
    return float(with_midpoints(stump).threshold[0]) if stump.is_split[0] else None


def _measures(branches: Ints, dataset: Dataset) -> dict[str, float]:
    weights = weights_of(dataset)
    if dataset.classes is None:
        return _variance_measures(branches, dataset.answers.astype(np.float64), weights)
    measures = split_measures(branches, dataset.answers.astype(np.int32), weights)._asdict()
    del measures["split_information"]
    return measures


def _variance_measures(branches: Ints, values: Floats, weights: Floats) -> dict[str, float]:
    known, total = branches >= 0, weights.sum()
    if not known.any():
        return {"conditional_variance": 0.0, "gain": 0.0}
    branches, values, weights = branches[known], values[known], weights[known]
    sizes = np.bincount(branches, weights)
    means = (np.bincount(branches, weights * values) / np.where(sizes > 0, sizes, 1))[branches]
    between = np.sum(weights * (means - np.average(values, weights=weights)) ** 2)
    within = np.average((values - means) ** 2, weights=weights)
    return {"conditional_variance": float(within), "gain": float(between / total)}
