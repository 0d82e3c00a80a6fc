"""A Dataset and Options -> a Model: prepare, grow, prune, finalise.

Trees grow from *seeds*: the root alone, or each leaf with weights of the tree to start from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.learn import pruning, thresholds
from treegen.learn.error_pruning import SIMPLER_WINS_WITHIN, leaf_estimates, prune_and_raise
from treegen.learn.finalising import finalise, nodes_reached
from treegen.learn.grafting import grafted
from treegen.learn.growing import grow
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.holding_out import HeldOut, folds, held_out, model_rows, savings, split_off
from treegen.learn.methods import method_for
from treegen.learn.missing import with_missing_branches
from treegen.learn.options import Options
from treegen.learn.preparing import (
    Prepared,
    check_squares_fit,
    check_weights,
    prepare,
    take_rows,
    weights_of,
    without_weightless_rows,
)
from treegen.learn.starting import Start
from treegen.learn.trace import Searches, Trace
from treegen.learn.weighting import Weighting, weighting_for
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
    trace: str | None


@dataclass(frozen=True)
class _Grown:
    seed: int  # a node of the tree to start from
    growing: GrowingTree
    prepared: Prepared  # with the rows that reach the seed
    share: float  # of the table's weight
    trace: Trace | None = None


def fit(dataset: Dataset, options: Options, workers: Workers, start: Start | None = None) -> Fitted:
    """A table given as `options.validation` must have been read into a HeldOut."""
    dataset = without_weightless_rows(dataset)
    weighting = weighting_for(dataset, options)
    dataset = weighting.applied(dataset)
    check_weights(dataset, options)
    if options.pruning != "none" or options.max_leaves:
        check_squares_fit(dataset, "max_leaves" if options.max_leaves else "pruning")
    validation = None
    if isinstance(options.validation, HeldOut):
        validation = weighting.applied_to(options.validation)
    elif options.pruning == "reduced-error":
        share = options.validation or _VALIDATION_SHARE
        dataset, aside = split_off(dataset, share, options.seed, "validation")
        validation = held_out(aside)
    criterion = options.criterion_for(has_classes=dataset.classes is not None)
    learner = _Learner(options, criterion, weighting, start, workers)
    grown, chosen_alpha = learner.grow(dataset, traced=options.trace), None
    trace = learner.trace_text(grown) if options.trace else None
    if options.pruning == "error-based":
        grown = [replace(each, growing=learner.pruned_by_estimates(each)) for each in grown]
    elif validation is not None:
        grown = [
            replace(each, growing=pruning.without_useless_subtrees(each.growing, saved[0, :-1], 0))
            for each, saved in zip(grown, learner.savings(grown, validation), strict=True)
        ]
    elif options.pruning == "cost-complexity" and options.ccp_alpha != 0:
        alphas, alpha = learner.alphas(grown), options.ccp_alpha
        if alpha is None or isinstance(alpha, str):
            alpha = chosen_alpha = learner.cross_validated_alpha(dataset, alphas)
        grown = [
            replace(each, growing=each.growing.cut_back(own <= alpha))
            for each, own in zip(grown, alphas, strict=True)
        ]
    workers.show("building the model")
    return Fitted(*learner.finish(grown), chosen_alpha, trace)


def trees_grown(options: Options) -> int:
    """By one `fit`."""
    chooses_alpha = options.ccp_alpha is None or isinstance(options.ccp_alpha, str)
    return 1 + _PRUNING_FOLDS * (options.pruning == "cost-complexity" and chooses_alpha)


@dataclass(frozen=True)
class _Learner:
    options: Options
    criterion: str
    weighting: Weighting
    start: Start | None
    workers: Workers

    def grow(self, dataset: Dataset, *, traced: bool = False) -> list[_Grown]:
        options, start = self.options, self.start
        whole = prepare(dataset, options, start.hidden if start else ())
        method = method_for(whole.dataset, options)
        depths = start.model.trees[0].node_depth if start else np.zeros(1, np.int32)
        grown = []
        for seed, prepared, share in self._seeds(dataset, whole):
            room = np.inf if options.max_depth is None else options.max_depth - int(depths[seed])
            own_method = replace(method, max_depth=min(method.max_depth, room))
            searches: Searches = {}
            growing = grow(prepared.dataset, own_method, self.workers, searches if traced else None)
            trace = Trace(growing, searches, prepared, options.algorithm, self.criterion)
            grown.append(_Grown(seed, growing, prepared, share, trace if traced else None))
        trees = [each.growing for each in grown]
        if options.max_leaves:
            written = len(start.model.trees[0].leaves) if start else 1
            trees = pruning.best_first(trees, self.criterion, options.max_leaves - written)
        return [
            replace(each, growing=self._with_thresholds(tree, each.prepared.dataset))
            for each, tree in zip(grown, trees, strict=True)
        ]

    def _seeds(self, dataset: Dataset, whole: Prepared) -> Iterator[tuple[int, Prepared, float]]:
        """Each that some row reaches, with its rows and their share of the weight."""
        if self.start is None:
            yield 0, whole, 1.0
            return
        weights = weights_of(dataset)
        total, precision = weights.sum(), self.start.model.precision
        for seed, rows in self.start.rows_by_seed(model_rows(dataset)).items():
            prepared = replace(whole, dataset=take_rows(whole.dataset, rows), precision=precision)
            yield seed, prepared, float(weights[rows].sum() / total)

    def _with_thresholds(self, growing: GrowingTree, dataset: Dataset) -> GrowingTree:
        if self.options.algorithm != "c4.5":
            return thresholds.with_midpoints(growing)
        collapsed = pruning.collapsed(growing, self.weighting.losses)
        return thresholds.with_training_values(collapsed, dataset)

    def trace_text(self, grown: Sequence[_Grown]) -> str:
        lines = ["The counts below are weighted by the costs.", ""] if self.weighting.costs else []
        for each in grown:
            assert each.trace is not None
            lines += each.trace.lines(self.start.path_to(each.seed) if self.start else [])
        return "\n".join(lines)

    def savings(self, grown: Sequence[_Grown], cases: HeldOut) -> Iterator[Floats]:
        rows_of = (
            self.start.rows_by_seed(cases.rows) if self.start else {0: np.arange(len(cases.rows))}
        )
        for each in grown:
            if each.seed not in rows_of:
                yield np.zeros((2, len(each.growing) + 1))
                continue
            own = cases.take(rows_of[each.seed])
            growing = with_missing_branches(each.growing, each.prepared, self.options)
            stops = nodes_reached(growing, each.prepared, self.options, own.rows)
            has_classes = self.criterion != "variance"
            yield savings(growing, stops, own, self.weighting.losses, has_classes=has_classes)

    def pruned_by_estimates(self, grown: _Grown) -> GrowingTree:
        """Only C4.5 raises subtrees, since that rests on its fractional cases."""
        growing, confidence = grown.growing, float(self.options.confidence or _CONFIDENCE)
        blame = self.weighting.blame
        if self.options.algorithm == "c4.5":
            return prune_and_raise(growing, grown.prepared.dataset, blame, confidence, self.workers)
        estimates = leaf_estimates(growing.sums, blame, confidence)
        saved = np.where(growing.is_split, estimates - growing.sum_of_children(estimates), 0.0)
        return pruning.without_useless_subtrees(growing, saved, SIMPLER_WINS_WITHIN)

    def alphas(self, grown: Sequence[_Grown]) -> list[Floats]:
        return [pruning.weakest_links(each.growing, self.criterion) * each.share for each in grown]

    def cross_validated_alpha(self, dataset: Dataset, alphas: Sequence[Floats]) -> float:
        """The one-standard-error rule: the smallest tree that is about as good as the best."""
        steps = np.unique(np.concatenate([*alphas, [0.0]]))
        if len(steps) == 1:
            return 0.0
        # Each subtree is best over a range of alpha, and is tried at the range's geometric middle.
        tried = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
        losses = np.zeros((2, len(tried)))
        count, stage = min(_PRUNING_FOLDS, len(dataset)), self.workers.stage
        for number, (training, aside) in enumerate(folds(dataset, count, self.options.seed)):
            self.workers.stage = f"{stage}choosing alpha, fold {number + 1} of {count}: "
            grown = self.grow(training)
            by_seed = zip(self.alphas(grown), self.savings(grown, held_out(aside)), strict=True)
            for own_alphas, own_savings in by_seed:
                cut_from = np.searchsorted(tried, own_alphas)
                for totals, saved in zip(losses, own_savings, strict=True):
                    lost = np.bincount(cut_from, saved[:-1], len(tried))
                    totals += saved[-1] - (lost.sum() - np.cumsum(lost))
        self.workers.stage = stage
        mean, mean_square = losses / weights_of(dataset).sum()
        best = mean.argmin()
        standard_error = np.sqrt(max(mean_square[best] - mean[best] ** 2, 0) / len(dataset))
        chosen = np.flatnonzero(mean <= mean[best] + standard_error)[-1]
        return float(tried[chosen] if chosen + 1 < len(tried) else 2 * steps[-1])

    def finish(self, grown: list[_Grown]) -> tuple[Model, int]:
        """The model and its depth. The list is used up, as it is much of the memory in use."""
        models, depths = {}, {}
        while grown:
            seed, prepared = grown[-1].seed, grown[-1].prepared
            growing = self._settled(grown.pop().growing, prepared)
            models[seed] = finalise(growing, prepared, self.options)
            depths[seed] = int(growing.depth.max())
        if self.start is None:
            model, depth = models[0], depths[0]
        else:
            (tree,) = self.start.model.trees
            trees = (grafted(tree, {seed: each.trees[0] for seed, each in models.items()}),)
            model, above = replace(self.start.model, trees=trees), tree.node_depth.tolist()
            depth = max([tree.depth, *(above[seed] + below for seed, below in depths.items())])
        factors = tuple(self.weighting.class_factors[: len(model.classes or ())])
        if self.start or self.weighting.costs or self.options.class_weight is not None:
            costs = self.weighting.costs_for(model.classes or ())
            model = replace(model, class_factors=factors, costs=costs)
        return model, depth

    def _settled(self, growing: GrowingTree, prepared: Prepared) -> GrowingTree:
        """With a branch for each missing value, and the weights that the leaves will state."""
        tidied = _with_short_weights if self.options.algorithm == "c4.5" else lambda tree: tree
        settled = with_missing_branches(tidied(growing), prepared, self.options)
        if not self.weighting.costs:
            return settled
        sums = self.weighting.true_sums(growing.sums)
        return tidied(replace(settled, sums=sums, weight=sums.sum(axis=1)))


def _with_short_weights(growing: GrowingTree) -> GrowingTree:
    """Fractional cases leave noise in the last digits, which would clutter text and decide ties."""
    rounded = np.where(
        growing.weight[:, None] < 1, growing.sums, growing.sums.round(_WEIGHT_DECIMALS)
    )
    totals = growing.sum_of_leaves(rounded)
    return replace(
        growing, sums=np.where(growing.weight[:, None] < 1, totals, totals.round(_WEIGHT_DECIMALS))
    )
