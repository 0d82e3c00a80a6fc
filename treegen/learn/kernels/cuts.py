"""Splitting a number in two."""

import math

from treegen.ir.compiling import inlined, kernel
from treegen.ir.floats import Floats, Ints
from treegen.learn.kernels.criteria import ENTROPY, GINI, purity, split_info, term
from treegen.learn.kernels.records import (
    CASE_MASK,
    EVERY_BRANCH,
    J48_TOLERANCE,
    Candidates,
    Cases,
    Longs,
    Nodes,
    Routes,
    Rules,
    count_known,
    span_of,
)

_LARGEST_MINIMUM_SIDE = 25.0  # C4.5's


@kernel
def search_by_residuals(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    tally: Floats,
) -> None:
    """CART for variance, and for the Gini index of two classes, which is twice their variance."""
    scale = 2.0 if rules.impurity == GINI else 1.0
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries = block[column][span_of(nodes, node)]
            total, known = nodes.weight[node], count_known(entries)
            best, cut, residual, weight = -1.0, 0, 0.0, 0.0
            # The missing values sort last, and so lie above the cut. A second sweep starts with
            # them below it.
            for n_ahead in range(0, len(entries) - known + 1, max(len(entries) - known, 1)):
                for index in range(len(entries) - n_ahead, len(entries)):
                    residual += cases.residual[entries[index] & CASE_MASK]
                    weight += cases.weight[entries[index] & CASE_MASK]
                swept = entries[: min(len(entries) - n_ahead - rules.min_rows + 1, known + 1)]
                if len(entries) - n_ahead >= rules.min_rows:
                    swept = swept[:known] if n_ahead else swept
                    slack, fewest = nodes.slack[node] / scale, rules.min_rows - n_ahead
                    best, below = _sweep_residuals(
                        swept, fewest, cases, rules.weighted, residual, weight, total, best, slack
                    )
                    if below:
                        cut = -below if n_ahead else below
            found.gain[feature, node] = best * scale if cut else -math.inf
            found.cut[feature, node] = cut


@inlined
def _sweep_residuals(
    entries: Longs,
    fewest_below: int,
    cases: Cases,
    weighted: bool,
    residual: float,
    weight: float,
    total: float,
    best: float,
    slack: float,
) -> tuple[float, int]:
    """The best gain, and the entries below its cut; 0 if none beats `best`."""
    cut, bar = 0, best + slack
    for index in range(len(entries) - 1):
        case = entries[index] & CASE_MASK
        residual += cases.residual[case]
        weight += cases.weight[case] if weighted else 1.0
        # The residuals sum to zero, so the gain is residual^2 / (weight below x weight above).
        product = weight * (total - weight)
        differs = (entries[index] ^ entries[index + 1]) >> 32 != 0
        if (residual * residual > bar * product) & differs & (index + 1 >= fewest_below):
            if product > 0:
                best, cut = residual * residual / product, index + 1
                bar = best + slack
    return best, cut


@kernel
def search_by_classes(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    tally: Floats,
) -> None:
    """CART for entropy, and for the Gini index of any number of classes."""
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries = block[column][span_of(nodes, node)]
            total, known = nodes.weight[node], count_known(entries)
            best, cut, best_below = -math.inf, 0, 0.0
            for n_ahead in range(0, len(entries) - known + 1, max(len(entries) - known, 1)):
                if len(entries) - n_ahead < rules.min_rows:
                    continue
                _start_tally(tally, nodes.sums[node], entries[len(entries) - n_ahead :], cases)
                swept = entries[: min(len(entries) - n_ahead - rules.min_rows + 1, known + 1)]
                swept = swept[:known] if n_ahead else swept
                slack, fewest = nodes.slack[node] * total, rules.min_rows - n_ahead
                best, below, weight_below, _ = _sweep_classes(
                    swept, fewest, 0.0, cases, rules, tally, best, slack
                )
                if below:
                    cut, best_below = -below if n_ahead else below, weight_below
            found.gain[feature, node] = best / total
            found.cut[feature, node] = cut
            if rules.by_ratio:
                info = split_info(best_below, total - best_below, total, rules)
                found.split_info[feature, node] = info


@kernel
def search_as_c45(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    tally: Floats,
) -> None:
    """Only known values count, sides have a least weight, and the choice of a cut is charged."""
    n_classes = nodes.sums.shape[1]
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries = block[column][span_of(nodes, node)]
            total, known = nodes.weight[node], count_known(entries)
            _start_tally(tally, nodes.sums[node], entries[known:], cases)
            known_weight = 0.0
            for label in range(n_classes):
                tally[_BELOW, label] = 0.0
                known_weight += tally[_ABOVE, label]
            side = 0.1 * known_weight / n_classes
            if side <= rules.min_weight + J48_TOLERANCE:
                side = rules.min_weight
            else:
                side = max(min(side, _LARGEST_MINIMUM_SIDE), 0.0)
            slack = J48_TOLERANCE * total
            gain, cut, below, n_cuts = _sweep_classes(
                entries[:known], 1, side - J48_TOLERANCE, cases, rules, tally, 0.0, slack
            )
            if cut and rules.impurity == ENTROPY:
                gain -= math.log2(n_cuts)  # the bits that name one of the cuts (MDL)
            found.gain[feature, node] = gain / total if gain > slack else -math.inf
            found.cut[feature, node] = cut
            if rules.by_ratio:
                info = split_info(below, known_weight - below, total, rules)
                found.split_info[feature, node] = info


# The rows of a tally: each class's weight on either side of the cut, and the terms of those.
_BELOW, _ABOVE, _BELOW_TERM, _ABOVE_TERM = range(4)
TALLY_ROWS = 4


@inlined
def _start_tally(tally: Floats, class_weights: Floats, below: Longs, cases: Cases) -> None:
    for label in range(len(class_weights)):
        tally[_BELOW, label], tally[_ABOVE, label] = 0.0, class_weights[label]
    for index in range(len(below)):
        case = below[index] & CASE_MASK
        tally[_BELOW, int(cases.answer[case])] += cases.weight[case]
        tally[_ABOVE, int(cases.answer[case])] -= cases.weight[case]


@inlined
def _sweep_classes(
    entries: Longs,
    fewest_below: int,
    least_side: float,
    cases: Cases,
    rules: Rules,
    tally: Floats,
    best: float,
    slack: float,
) -> tuple[float, int, float, int]:
    """The best gain x weight; the entries and the weight below its cut; how many cuts there are."""
    below = above = below_terms = above_terms = whole_terms = 0.0
    for label in range(tally.shape[1]):
        tally[_BELOW_TERM, label] = term(tally[_BELOW, label], rules)
        tally[_ABOVE_TERM, label] = term(tally[_ABOVE, label], rules)
        below, below_terms = below + tally[_BELOW, label], below_terms + tally[_BELOW_TERM, label]
        above, above_terms = above + tally[_ABOVE, label], above_terms + tally[_ABOVE_TERM, label]
        whole_terms += term(tally[_BELOW, label] + tally[_ABOVE, label], rules)
    whole = purity(whole_terms, below + above, rules)
    cut, best_below, n_cuts = 0, 0.0, 0
    for index in range(len(entries) - 1):
        case = entries[index] & CASE_MASK
        label = int(cases.answer[case]) & CASE_MASK  # the mask spares a check for negatives
        weight = cases.weight[case] if rules.weighted else 1.0
        below, above = below + weight, above - weight
        now_below, now_above = tally[_BELOW, label] + weight, tally[_ABOVE, label] - weight
        below_term, above_term = term(now_below, rules), term(now_above, rules)
        below_terms += below_term - tally[_BELOW_TERM, label]
        above_terms += above_term - tally[_ABOVE_TERM, label]
        tally[_BELOW, label], tally[_BELOW_TERM, label] = now_below, below_term
        tally[_ABOVE, label], tally[_ABOVE_TERM, label] = now_above, above_term
        differs = (entries[index] ^ entries[index + 1]) >> 32 != 0
        if differs & (index + 1 >= fewest_below) & (min(below, above) >= least_side):
            n_cuts += 1
            gain = purity(below_terms, below, rules) + purity(above_terms, above, rules) - whole
            if gain > best + slack:
                best, cut, best_below = gain, index + 1, below
    return best, cut, best_below, n_cuts


@kernel
def route(
    block: Longs,
    columns: Ints,
    chosen: Longs,
    cuts: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    routes: Routes,
) -> None:
    for node in chosen:
        entries = block[columns[node]][span_of(nodes, node)]
        cut, known = abs(cuts[node]), count_known(entries)
        on_missing = EVERY_BRANCH if rules.fractional else int(cuts[node] > 0)
        for index in range(len(entries)):
            branch = int(index >= cut) if index < known else on_missing
            routes.branch[entries[index] & CASE_MASK] = branch
        routes.n_branches[node] = 2
        routes.low_row[node] = cases.row[entries[cut - 1] & CASE_MASK]
        routes.high_row[node] = cases.row[entries[cut] & CASE_MASK]
        if known < len(entries) and not rules.fractional:
            routes.missing_branch[node] = on_missing
