"""What is done to a table before a tree is grown on it: weights, imputed values and bins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError, did_you_mean
from treegen.ir import Feature, Label
from treegen.ir.floats import Floats
from treegen.learn.options import Options, is_number
from treegen.learn.thresholds import short_midpoints
from treegen.tables.dataset import Column, Dataset
from treegen.tables.messages import warn

# ID3 takes a number as a category if it has this few values, or twice as many that repeat well.
_FEW_VALUES = 10
_ROWS_A_VALUE = 10
_WIDEST_SCALE = 1e60  # its fourth power, summed over the rows, is finite


class Edges(NamedTuple):
    """Between a column's bins: bin i holds the values above edge i - 1, up to edge i."""

    low: Floats  # the training values on either side of each edge
    threshold: Floats
    high: Floats


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset  # a binned column holds bin numbers, which for ID3 are categories
    features: tuple[Feature, ...]  # as the model declares them
    edges: dict[int, Edges]  # by feature
    fills: dict[int, float]  # by feature: what stands for a missing value in `dataset`


def take_rows(dataset: Dataset, rows: NDArray[np.intp]) -> Dataset:
    return replace(
        dataset,
        columns=tuple(column[rows] for column in dataset.columns),
        answers=dataset.answers[rows],
        weights=None if dataset.weights is None else dataset.weights[rows],
    )


def weights_of(dataset: Dataset) -> Floats:
    return np.ones(len(dataset)) if dataset.weights is None else dataset.weights


def without_weightless_rows(dataset: Dataset) -> Dataset:
    if dataset.weights is None or dataset.weights.all():
        return dataset
    if not dataset.weights.any():
        raise TreegenError("every row's weight is zero")
    return take_rows(dataset, np.flatnonzero(dataset.weights))


def check_squares_fit(dataset: Dataset, purpose: str) -> None:
    """For what compares a regression's errors across nodes, and so cannot scale them by node."""
    if dataset.classes is None:
        least, most = float(dataset.answers.min()), float(dataset.answers.max())
        if least < most and not 1 / _WIDEST_SCALE < most - least < _WIDEST_SCALE:
            raise TreegenError(
                f"the target {dataset.target!r} runs from {least:g} to {most:g}, and {purpose} "
                "needs its squares to fit in a float: rescale the column"
            )


def check_weights(dataset: Dataset, options: Options) -> None:
    with np.errstate(over="ignore"):
        total = weights_of(dataset).sum()
    if not 1 / _WIDEST_SCALE < total < _WIDEST_SCALE:
        raise TreegenError(f"the rows' weights sum to {total:g}: rescale the weight column")
    if options.algorithm == "c4.5" and total < len(dataset) / 10:
        warn(
            f"C4.5 takes a weight for a number of rows, so these {len(dataset):,} rows count as "
            f"{total:g}. Scale the weights to a mean of 1 if that is not meant."
        )


def class_factors(dataset: Dataset, class_weight: Any) -> Floats:
    """By class: what its rows' weights are multiplied by."""
    classes = dataset.classes or ()
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(dataset.answers.astype(np.intp), dataset.weights, len(classes))
        even = totals.sum() / np.count_nonzero(totals)
        return np.asarray(even / np.where(totals > 0, totals, even))
    if not isinstance(class_weight, Mapping):
        raise TreegenError(
            f"class_weight must be 'balanced' or give classes their weights, not {class_weight!r}"
        )
    factors = np.ones(len(classes))
    for label, factor in class_weight.items():
        position = find_class(classes, label)
        if position is None:
            hint = did_you_mean(str(label), map(str, classes))
            raise TreegenError(f"class_weight: {dataset.target!r} has no class {label!r}.{hint}")
        if not (is_number(factor) and factor >= 0):
            raise TreegenError(
                f"class_weight: {label!r} needs a weight of 0 or more, not {factor!r}"
            )
        factors[position] = factor
    return factors


def find_class(classes: tuple[Label, ...], label: Any) -> int | None:
    """The command line can only spell a label, so its spelling will do."""
    for position, known in enumerate(classes):
        spelling = str(label).capitalize() if isinstance(known, bool) else str(label)
        if known == label or str(known) == spelling:
            return position
    return None


def with_few_numbers_as_categories(dataset: Dataset) -> Dataset:
    """For ID3 without bins. Fractions cannot name categories; they stay, to get a bin each."""
    features, columns, continuous = list(dataset.features), list(dataset.columns), []
    most = max(_FEW_VALUES, min(2 * _FEW_VALUES, len(dataset) // _ROWS_A_VALUE))
    for number, (feature, column) in enumerate(zip(features, columns, strict=True)):
        if feature.categories is None:
            values = np.unique(column[~np.isnan(column)])
            if len(values) > most:
                continuous.append(f"{feature.name!r} ({len(values):,} values)")
            elif len(values) and (np.abs(values) < 2**53).all() and not (values % 1).any():
                features[number] = Feature(feature.name, tuple(map(int, values)))
                positions = np.where(np.isnan(column), -1, np.searchsorted(values, column))
                columns[number] = positions.astype(np.int32)
    if continuous:
        others = f" and {len(continuous) - 5:,} more" if len(continuous) > 5 else ""
        raise TreegenError(
            f"ID3 splits only on categories, and these columns are continuous: "
            f"{', '.join(continuous[:5])}{others}. Discretise them with --bins N, use "
            "--algorithm c4.5 or cart, or name them with --categorical or --ignore"
        )
    return replace(dataset, features=tuple(features), columns=tuple(columns))


def prepare(dataset: Dataset, options: Options) -> Prepared:
    features, columns = list(dataset.features), list(dataset.columns)
    edges, fills = {}, {}
    for number, feature in enumerate(dataset.features):
        column = columns[number]
        if options.impute and not (missing := is_missing(column)).all():
            by_mean = options.impute == "mean" and feature.categories is None
            fill = (_mean if by_mean else _mode)(column[~missing], weights_of(dataset)[~missing])
            cell = column.dtype.type(fill)
            column, fills[number] = np.where(missing, cell, column), float(cell)
        if feature.categories is None and (options.bins or options.algorithm == "id3"):
            edges[number] = _edges(column, options)
            thresholds = edges[number].threshold
            if number in fills:
                fills[number] = float(np.searchsorted(thresholds, fills[number]))
            bins = np.searchsorted(thresholds, column)
            if options.algorithm == "id3":
                features[number] = Feature(feature.name, tuple(range(len(thresholds) + 1)))
                column = np.where(np.isnan(column), -1, bins).astype(np.int32)
            else:
                column = np.where(np.isnan(column), np.nan, bins)
        columns[number] = column
    grown_on = replace(dataset, features=tuple(features), columns=tuple(columns))
    return Prepared(grown_on, dataset.features, edges, fills)


def is_missing(column: Column) -> NDArray[np.bool_]:
    return np.asarray(column < 0 if column.dtype.kind == "i" else np.isnan(column))


def _mean(values: Column, weights: Floats) -> float:
    """Of the finite values. Dividing first keeps the sum of huge ones finite."""
    finite = np.isfinite(values)
    if not finite.any():
        return _mode(values, weights)
    mean = np.sum(values[finite] * (weights[finite] / weights[finite].sum()))
    return float(mean.clip(values[finite].min(), values[finite].max()))


def _mode(values: Column, weights: Floats) -> float:
    distinct, positions = np.unique(values, return_inverse=True)
    return float(distinct[np.bincount(positions, weights).argmax()])


def _edges(column: Column, options: Options) -> Edges:
    """A column with no more values than bins gets a bin for each value."""
    values = np.unique(column[~np.isnan(column)]).astype(np.float64)
    finite = column[np.isfinite(column)].astype(np.float64)
    if not options.bins or len(values) <= options.bins or not len(finite):
        return Edges(values[:-1], short_midpoints(values[:-1], values[1:]), values[1:])
    steps = np.arange(1, options.bins) / options.bins
    # Halved, the differences of huge values do not overflow.
    if options.binning == "quantile":
        inner = np.quantile(finite / 2, steps) * 2
    else:
        inner = (finite.min() / 2 + (finite.max() / 2 - finite.min() / 2) * steps) * 2
    inner = _tidied(inner)
    above = np.searchsorted(values, inner, side="right")
    useful = (above > 0) & (above < len(values)) & (np.diff(inner, prepend=-np.inf) > 0)
    return Edges(values[above[useful] - 1], inner[useful], values[above[useful]])


def _tidied(edges: Floats) -> Floats:
    """Without the noise of the arithmetic: 5.5, not 5.499999999999999."""
    tidy = np.array([float(f"{edge:.14g}") for edge in edges.tolist()])
    keeps_apart = len(np.unique(tidy)) == len(np.unique(edges)) and np.isfinite(tidy).all()
    return tidy if keeps_apart else edges
