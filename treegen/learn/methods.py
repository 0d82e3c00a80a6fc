"""ID3, C4.5 and CART as choices among the same parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treegen.ir.floats import Bools, Floats
from treegen.learn.kernels import criteria, cuts, levels, multiway, subsets
from treegen.learn.kernels.records import J48_TOLERANCE, Rules
from treegen.learn.options import Options
from treegen.learn.preparing import weights_of
from treegen.tables.dataset import Dataset

_IMPURITY_OF = {
    "entropy": criteria.ENTROPY,
    "gain-ratio": criteria.ENTROPY,
    "gini": criteria.GINI,
    "variance": criteria.VARIANCE,
}
_ROUNDING_NOISE = 1e-12
_MOST_CLASSES_COUNTED, _FEWEST_ROWS_COUNTED = 256, 1000  # beyond them, the counts are mostly zeros
_MANY_VALUES = 0.3  # of the rows: C4.5 keeps such a category's gain out of the average


class Splitter(NamedTuple):
    search: Callable[..., None]  # finds each node's best split of each column in a block
    route: Callable[..., None]  # sends the cases of the chosen ones down their branches
    scratch_shape: Callable[[int, int], tuple[int, int]]  # of the table that `search` works in


@dataclass(frozen=True)
class Method:
    rules: Rules
    numbers: Splitter
    categories: Splitter
    levels: Splitter | None  # a quicker way for numbers that have few
    in_average: Bools  # by feature
    max_depth: float
    min_split_rows: int
    min_split_weight: float

    def slack(self, variance: Floats) -> Floats:
        """By node: the difference up to which gains tie."""
        if self.rules.impurity == criteria.VARIANCE:
            return variance * _ROUNDING_NOISE
        return np.full(len(variance), J48_TOLERANCE if self.rules.fractional else _ROUNDING_NOISE)


def method_for(dataset: Dataset, options: Options) -> Method:
    criterion = options.criterion_for(has_classes=dataset.classes is not None)
    impurity, is_c45 = _IMPURITY_OF[criterion], options.algorithm == "c4.5"
    # No limit need be larger than the table, and a larger one might not fit in 64 bits.
    leaf_size = min(int(options.min_samples_leaf or (2 if is_c45 else 1)), 1 << 53)
    split_size = min(int(options.min_samples_split), 1 << 53)
    # Just short of the share, so that a branch that has exactly that much is allowed.
    min_weight = float(options.min_weight_fraction_leaf * weights_of(dataset).sum()) * (
        1 - _ROUNDING_NOISE
    )
    if is_c45:  # it counts cases by their weight
        min_weight, min_rows = max(min_weight, float(leaf_size)), 1
        split_weight, split_rows = max(2 * min_weight, split_size) - J48_TOLERANCE, 2
    else:
        min_rows, split_weight, split_rows = (
            leaf_size,
            2 * min_weight,
            max(2 * leaf_size, split_size),
        )
    rules = Rules(
        impurity=impurity,
        by_ratio=criterion == "gain-ratio",
        fractional=is_c45,
        needs_gain=options.algorithm != "cart",
        min_gain=float(options.min_gain),
        min_rows=min_rows,
        min_weight=min_weight,
        weighted=is_c45 or dataset.weights is not None,
        entropy_terms=_entropy_terms(len(dataset) if impurity == criteria.ENTROPY else 0),
    )
    if is_c45:
        search_numbers = cuts.search_as_c45
    elif impurity == criteria.ENTROPY or len(dataset.classes or ()) > 2:
        search_numbers = cuts.search_by_classes
    else:
        search_numbers = cuts.search_by_residuals
    counts_levels = (
        impurity == criteria.GINI
        and not rules.weighted
        and 2 < len(dataset.classes or ()) <= _MOST_CLASSES_COUNTED
        and len(dataset) >= _FEWEST_ROWS_COUNTED
    )
    by_category = subsets if options.algorithm == "cart" else multiway
    depths = [options.max_depth, options.max_leaves and options.max_leaves - 1]
    return Method(
        rules,
        Splitter(search_numbers, cuts.route, cuts.scratch_shape),
        Splitter(by_category.search, by_category.route, by_category.scratch_shape),
        Splitter(levels.search, levels.route, levels.scratch_shape) if counts_levels else None,
        _in_average(dataset),
        max_depth=min((depth for depth in depths if depth is not None), default=np.inf),
        min_split_rows=split_rows,
        min_split_weight=split_weight,
    )


def expected_steps(dataset: Dataset, options: Options) -> float:
    """Roughly how many entries the searches for one tree visit, with other work counted alike."""
    n_classes = len(dataset.classes or ())
    depth = min(np.log2(len(dataset) + 1), options.max_depth or np.inf)
    steps_a_row = len(dataset.features) * (depth + n_classes / 4)
    if options.algorithm == "cart" and n_classes > 2:
        sizes = np.array([len(feature.categories or ()) for feature in dataset.features])
        n_subsets = 2 ** sizes[sizes > 0].clip(max=subsets.MOST_GROUPS_SEARCHED_FULLY)
        steps_a_row += n_subsets.sum() * n_classes / 100  # few nodes have all the categories
    return float(len(dataset) * steps_a_row)


def _entropy_terms(largest: int) -> Floats:
    counts = np.arange(largest + 1.0)
    return np.asarray(counts * np.log2(counts.clip(min=1)))


def _in_average(dataset: Dataset) -> Bools:
    sizes = np.array([len(feature.categories or ()) for feature in dataset.features])
    few = sizes < _MANY_VALUES * len(dataset)
    return few if few.any() else ~few
