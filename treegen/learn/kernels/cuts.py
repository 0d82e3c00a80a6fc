"""Splitting a number in two."""

import math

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
from treegen.runtime.jit import inlined, kernel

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
            best, cut, slack = -math.inf, 0, nodes.slack[node] / scale
            for missing_below in range(1 + (known < len(entries))):
                n_ahead, n_swept = _sweep_plan(len(entries), known, missing_below, rules.min_rows)
                residual = weight = 0.0
                for index in range(len(entries) - n_ahead, len(entries)):
                    residual += cases.residual[entries[index] & CASE_MASK]
                    weight += cases.weight[entries[index] & CASE_MASK]
                fewest, swept = rules.min_rows - n_ahead, entries[:n_swept]
                best, below = _sweep_residuals(
                    swept, fewest, cases, rules, residual, weight, total, best, slack
                )
                if below:
                    cut = -below if missing_below else below
            found.gain[feature, node] = best * scale if cut else -math.inf
            found.cut[feature, node] = cut


@inlined
def _sweep_plan(count: int, known: int, missing_below: int, min_rows: int) -> tuple[int, int]:
    """How many entries start below the cut, and among how many of the first the cut may lie.

    The missing values sort last, and so lie above the cut. A second sweep starts with them below.
    """
    n_ahead = count - known if missing_below else 0
    return n_ahead, max(0, min(count - n_ahead - min_rows + 1, known + 1 - missing_below))


@inlined
def _sweep_residuals(
    entries: Longs,
    fewest_below: int,
    cases: Cases,
    rules: Rules,
    residual: float,
    weight: float,
    total: float,
    best: float,
    slack: float,
) -> tuple[float, int]:
    """The best gain, and the entries below its cut; 0 if none beats `best`."""
    cut, least_product = 0, rules.min_weight * (total - rules.min_weight)
    for index in range(len(entries) - 1):
        case = entries[index] & CASE_MASK
        residual += cases.residual[case]
        weight += cases.weight[case] if rules.weighted else 1.0
        # The residuals sum to zero, so the gain is residual^2 / (weight below x weight above).
        product = weight * (total - weight)
        differs = (entries[index] ^ entries[index + 1]) >> 32 != 0
        if differs & (index + 1 >= fewest_below) & (product > least_product):
            gain = residual * residual / product
            # Without a branch: a new best is too common, and too erratic, to predict.
            cut = max(cut, (index + 1) * (gain > best + slack))
            best = gain if gain > best else best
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
            for missing_below in range(1 + (known < len(entries))):
                n_ahead, n_swept = _sweep_plan(len(entries), known, missing_below, rules.min_rows)
                _start_tally(tally, nodes.sums[node], entries[len(entries) - n_ahead :], cases)
                fewest, swept = rules.min_rows - n_ahead, entries[:n_swept]
                slack = nodes.slack[node] * total
                best, below, weight_below, _ = _sweep_classes(
                    swept, fewest, rules.min_weight, cases, rules, tally, best, slack
                )
                if below:
                    cut, best_below = -below if missing_below else below, weight_below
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
                side = min(side, _LARGEST_MINIMUM_SIDE)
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


def scratch_shape(n_slots: int, n_categories: int) -> tuple[int, int]:
    return 4, n_slots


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
    block: Longs, columns: Ints, chosen: Longs, found: Candidates, nodes: Nodes, routes: Routes
) -> None:
    for node in chosen:
        entries = block[columns[node]][span_of(nodes, node)]
        signed_cut = found.cut[routes.feature[node], node]
        cut, known = abs(signed_cut), count_known(entries)
        on_missing = EVERY_BRANCH if routes.fractional else int(signed_cut > 0)
        for index in range(len(entries)):
            branch = int(index >= cut) if index < known else on_missing
            routes.branch[entries[index] & CASE_MASK] = branch
        routes.n_branches[node] = 2
        routes.low_case[node] = entries[cut - 1] & CASE_MASK
        routes.high_case[node] = entries[cut] & CASE_MASK
        if known < len(entries) and not routes.fractional:
            routes.missing_branch[node] = on_missing
