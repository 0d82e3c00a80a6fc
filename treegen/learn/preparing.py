"""What is done to a table before a tree is grown on it: weights, imputed values and bins."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.ir.floats import Floats, Precision
from treegen.learn.options import Options
from treegen.learn.thresholds import short_midpoints
from treegen.runtime.columns import loosely
from treegen.runtime.messages import warn
from treegen.tables.dataset import Column, Dataset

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
    precision: Precision | None = None  # if it is not the learner's to choose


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


def with_few_numbers_as_categories(dataset: Dataset, declared: Container[str] = ()) -> Dataset:
    """For ID3 without bins. Fractions cannot name categories; they stay, to get a bin each.

    So do the numbers of a tree to start from, whose loose names are `declared`.
    """
    features, columns = list(dataset.features), list(dataset.columns)
    for number, (feature, column) in enumerate(zip(features, columns, strict=True)):
        if (
            feature.categories is None
            and loosely(feature.name) not in declared
            and _has_few_values(column)
        ):
            values = np.unique(column[~np.isnan(column)])
            if len(values) and (np.abs(values) < 2**53).all() and not (values % 1).any():
                features[number] = Feature(feature.name, tuple(map(int, values)))
                positions = np.where(np.isnan(column), -1, np.searchsorted(values, column))
                columns[number] = positions.astype(np.int32)
    return replace(dataset, features=tuple(features), columns=tuple(columns))


def _has_few_values(column: Column) -> bool:
    most = max(_FEW_VALUES, min(2 * _FEW_VALUES, len(column) // _ROWS_A_VALUE))
    return len(np.unique(column[~np.isnan(column)])) <= most


def prepare(dataset: Dataset, options: Options, hidden: Container[int] = ()) -> Prepared:
    """A `hidden` column is made constant, so that nothing splits on it."""
    features, columns = list(dataset.features), list(dataset.columns)
    edges, fills = {}, {}
    for number, feature in enumerate(dataset.features):
        column = np.zeros_like(columns[number]) if number in hidden else columns[number]
        if options.impute and not (missing := is_missing(column)).all():
            by_mean = options.impute == "mean" and feature.categories is None
            fill = (_mean if by_mean else _mode)(column[~missing], weights_of(dataset)[~missing])
            cell = column.dtype.type(fill)
            column, fills[number] = np.where(missing, cell, column), float(cell)
        if feature.categories is None and (
            options.bins or (options.algorithm == "id3" and _has_few_values(column))
        ):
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
