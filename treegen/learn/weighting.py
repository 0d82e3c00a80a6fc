"""Class weights and costs, as weights of the rows.

A tree minds costs if it is grown as though each class were as common as mistaking it is dear
(Breiman's altered priors). For two classes its weighted errors are then exactly its cost. The
leaves are given their true weights afterwards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.errors import TreegenError, did_you_mean
from treegen.ir import Label
from treegen.ir.costs import Costs, cost_matrix
from treegen.ir.floats import Floats
from treegen.learn.holding_out import HeldOut
from treegen.learn.options import Options, is_number
from treegen.learn.preparing import weights_of, without_weightless_rows
from treegen.lower.class_options import costs_among, find_class
from treegen.tables.dataset import Dataset


@dataclass(frozen=True)
class Weighting:
    """Each array has a last element for a held-out class that the table lacks."""

    class_factors: Floats
    cost_factors: Floats
    costs: Costs
    losses: Floats | None  # [truth, predicted]: the cost of a unit of altered weight
    counts_rows: bool  # true if the leaves' true weights are whole numbers

    @property
    def blame(self) -> Floats:
        """[truth, predicted]: the losses as errors, of which a class's mistakes average one each.

        Empty without costs.
        """
        if self.losses is None:
            return np.empty((0, 0))
        own = self.losses[:-1]
        return np.asarray(own / own.sum(axis=1, keepdims=True) * (len(own) - 1))

    def applied(self, dataset: Dataset) -> Dataset:
        factors = self.class_factors * self.cost_factors
        if (factors == 1).all():
            return dataset
        weights = weights_of(dataset) * factors[dataset.answers.astype(np.intp)]
        return without_weightless_rows(replace(dataset, weights=weights))

    def applied_to(self, cases: HeldOut) -> HeldOut:
        factors = self.class_factors * self.cost_factors
        if (factors == 1).all():
            return cases
        return cases._replace(weights=cases.weights * factors[cases.answers.astype(np.intp)])

    def costs_for(self, classes: Sequence[Label]) -> Costs:
        """A last class that the table lacks is the unseen label. As a mistake it costs as much as
        any, or it would be the cheapest answer wherever a leaf is in doubt."""
        if not self.costs or len(classes) < len(self.cost_factors):
            return self.costs
        *known, unseen = classes
        dearest = cost_matrix(self.costs, known).max(axis=1).tolist()
        pairs = ((truth, unseen) for truth in known)
        return {**self.costs, **dict(zip(pairs, dearest, strict=True))}

    def true_sums(self, sums: Floats) -> Floats:
        """Class weights without the costs."""
        true = sums / self.cost_factors[:-1]
        return np.rint(true) if self.counts_rows else true


def weighting_for(dataset: Dataset, options: Options) -> Weighting:
    classes = dataset.classes or ()
    ones = np.ones(len(classes) + 1)
    factors = ones
    if options.class_weight is not None:
        factors = np.append(_class_factors(dataset, options.class_weight), 1.0)
    costs = {} if options.costs is None else costs_among(options.costs, dataset.classes)
    if not costs:
        return Weighting(factors, ones, costs, None, counts_rows=False)
    matrix = np.vstack([cost_matrix(costs, classes), ones[:-1]])
    dearness = matrix.sum(axis=1)
    answers = dataset.answers.astype(np.intp)
    weights = weights_of(dataset) * factors[answers]
    # The total weight stays, since C4.5 takes it for a number of rows.
    dearness *= (weights.sum() or 1) / (weights @ dearness[answers] or 1)
    counts_rows = options.algorithm != "c4.5" and not (weights % 1).any()
    return Weighting(factors, dearness, costs, matrix / dearness[:, None], counts_rows)


def _class_factors(dataset: Dataset, class_weight: Any) -> Floats:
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
