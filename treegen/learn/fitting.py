"""A Dataset and Options -> a Model: prepare, grow, prune, finalise."""

from dataclasses import dataclass, replace

import numpy as np

from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.learn import pruning, thresholds
from treegen.learn.error_pruning import SIMPLER_WINS_WITHIN, leaf_estimates, prune_and_raise
from treegen.learn.finalising import finalise, nodes_reached
from treegen.learn.growing import grow
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.holding_out import HeldOut, folds, held_out, savings, split_off
from treegen.learn.methods import method_for
from treegen.learn.missing import with_missing_branches
from treegen.learn.options import Options
from treegen.learn.preparing import (
    Prepared,
    check_squares_fit,
    check_weights,
    class_factors,
    prepare,
    weights_of,
    without_weightless_rows,
)
from treegen.learn.workers import Workers
from treegen.tables.dataset import Dataset

_CONFIDENCE = 0.25
_VALIDATION_SHARE = 1 / 3
_PRUNING_FOLDS = 10
_WEIGHT_DECIMALS = 6


@dataclass(frozen=True)
class Fitted:
    model: Model
    depth: int
    ccp_alpha: float | None  # if cross-validation chose it


@dataclass(frozen=True)
class _Grown:
    growing: GrowingTree
    prepared: Prepared
    options: Options

    @property
    def criterion(self) -> str:
        return self.options.criterion_for(has_classes=self.prepared.dataset.classes is not None)

    def savings_on(self, cases: HeldOut) -> Floats:
        growing = with_missing_branches(self.growing, self.prepared, self.options)
        stops = nodes_reached(growing, self.prepared, self.options, cases.rows)
        return savings(growing, stops, cases, has_classes=self.criterion != "variance")


def fit(dataset: Dataset, options: Options, workers: Workers) -> Fitted:
    """A table given as `options.validation` must have been read into a HeldOut."""
    dataset, validation, factors = _weighted(dataset, options)
    check_weights(dataset, options)
    if options.pruning != "none" or options.max_leaves:
        check_squares_fit(dataset, "max_leaves" if options.max_leaves else "pruning")
    if options.pruning == "reduced-error" and validation is None:
        share = options.validation or _VALIDATION_SHARE
        dataset, aside = split_off(dataset, share, options.seed, "validation")
        validation = held_out(aside)
    grown = _grow(dataset, options, workers)
    growing, chosen_alpha = grown.growing, None
    if options.pruning == "error-based":
        growing = _pruned_by_estimates(grown, workers)
    elif validation is not None:
        growing = pruning.without_useless_subtrees(
            growing, grown.savings_on(validation)[0, :-1], 0.0
        )
    elif options.pruning == "cost-complexity" and options.ccp_alpha != 0:
        alphas = pruning.weakest_links(growing, grown.criterion)
        alpha = options.ccp_alpha
        if alpha is None or isinstance(alpha, str):
            alpha = chosen_alpha = _cross_validated_alpha(dataset, options, alphas, workers)
        growing = growing.cut_back(alphas <= alpha)
    workers.show("building the model")
    if options.algorithm == "c4.5":
        growing = _with_short_weights(growing)
    prepared = grown.prepared
    del grown  # a large growing is much of the memory in use
    growing = with_missing_branches(growing, prepared, options)
    model = finalise(growing, prepared, options)
    if options.class_weight is not None:
        model = replace(model, class_factors=tuple(factors[: model.n_outputs]))
    return Fitted(model, int(growing.depth.max()), chosen_alpha)


def _weighted(dataset: Dataset, options: Options) -> tuple[Dataset, HeldOut | None, Floats]:
    """With each class's factor, and a last one for a class that the table lacks."""
    validation = options.validation if isinstance(options.validation, HeldOut) else None
    dataset = without_weightless_rows(dataset)
    if options.class_weight is None:
        return dataset, validation, np.ones(len(dataset.classes or ()) + 1)
    factors = np.append(class_factors(dataset, options.class_weight), 1.0)
    if validation is not None:
        weights = validation.weights * factors[validation.answers.astype(np.intp)]
        validation = validation._replace(weights=weights)
    weights = weights_of(dataset) * factors[dataset.answers.astype(np.intp)]
    return without_weightless_rows(replace(dataset, weights=weights)), validation, factors


def _grow(dataset: Dataset, options: Options, workers: Workers) -> _Grown:
    prepared = prepare(dataset, options)
    growing = grow(prepared.dataset, method_for(prepared.dataset, options), workers)
    if options.max_leaves:
        criterion = options.criterion_for(has_classes=dataset.classes is not None)
        growing = pruning.best_first(growing, criterion, options.max_leaves)
    if options.algorithm == "c4.5":
        growing = thresholds.with_training_values(pruning.collapsed(growing), prepared.dataset)
    else:
        growing = thresholds.with_midpoints(growing)
    return _Grown(growing, prepared, options)


def _pruned_by_estimates(grown: _Grown, workers: Workers) -> GrowingTree:
    """Only C4.5 raises subtrees, since that rests on its fractional cases."""
    growing, confidence = grown.growing, float(grown.options.confidence or _CONFIDENCE)
    if grown.options.algorithm == "c4.5":
        return prune_and_raise(growing, grown.prepared.dataset, confidence, workers)
    estimates = leaf_estimates(growing.sums, confidence)
    saved = np.where(growing.is_split, estimates - growing.sum_of_children(estimates), 0.0)
    return pruning.without_useless_subtrees(growing, saved, SIMPLER_WINS_WITHIN)


def _cross_validated_alpha(
    dataset: Dataset, options: Options, alphas: Floats, workers: Workers
) -> float:
    """The one-standard-error rule: the smallest tree that is about as good as the best."""
    steps = np.unique(np.append(alphas, 0.0))
    if len(steps) == 1:
        return 0.0
    # Each subtree is best over a range of alpha, and is tried at the range's geometric middle.
    tried = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
    losses, count, stage = (
        np.zeros((2, len(tried))),
        min(_PRUNING_FOLDS, len(dataset)),
        workers.stage,
    )
    for number, (training, aside) in enumerate(folds(dataset, count, options.seed)):
        workers.stage = f"{stage}choosing alpha, fold {number + 1} of {count}: "
        grown = _grow(training, options, workers)
        own_alphas = pruning.weakest_links(grown.growing, grown.criterion)
        cut_from = np.searchsorted(tried, own_alphas)
        for totals, saved in zip(losses, grown.savings_on(held_out(aside)), strict=True):
            lost = np.bincount(cut_from, saved[:-1], len(tried))
            totals += saved[-1] - (lost.sum() - np.cumsum(lost))
    workers.stage = stage
    mean, mean_square = losses / weights_of(dataset).sum()
    best = mean.argmin()
    standard_error = np.sqrt(max(mean_square[best] - mean[best] ** 2, 0) / len(dataset))
    chosen = np.flatnonzero(mean <= mean[best] + standard_error)[-1]
    return float(tried[chosen] if chosen + 1 < len(tried) else 2 * steps[-1])


def _with_short_weights(growing: GrowingTree) -> GrowingTree:
    """Fractional cases leave noise in the last digits, which would clutter text and decide ties."""
    rounded = np.where(
        growing.weight[:, None] < 1, growing.sums, growing.sums.round(_WEIGHT_DECIMALS)
    )
    totals = growing.sum_of_leaves(rounded)
    return replace(
        growing, sums=np.where(growing.weight[:, None] < 1, totals, totals.round(_WEIGHT_DECIMALS))
    )
