"""Splitting a category into two sets of values, as CART does.

A *group* is the node's cases with one value. The missing values make one more group, which is
how the split learns their side. The scratch table has a row for each group, then one for the sum
of them all (`whole`) and one for the sum of those on one side (`part`).
"""

import math

from treegen.ir.floats import Floats, Ints
from treegen.learn.kernels.criteria import VARIANCE, purity, slot_and_amount, split_info, term
from treegen.learn.kernels.records import (
    CASE_MASK,
    MISSING_KEY,
    Candidates,
    Cases,
    Longs,
    Nodes,
    Routes,
    Rules,
    ends_a_run,
    span_of,
)
from treegen.runtime.jit import inlined, kernel

MOST_GROUPS_SEARCHED_FULLY = 12
_MOST_ORDERINGS = 16
_MOST_POLISHING_ROUNDS = 8

# The table's columns. _ORDER lists the groups by a mean. There is a sum for each class that the
# node has, or one for a regression.
_IN_PART, _WANTED, _BEST_IN_PART, _MEAN, _ORDER, _COUNT, _WEIGHT, _SUMS = range(8)
_WHOLE, _PART = -2, -1


def scratch_shape(n_slots: int, n_categories: int) -> tuple[int, int]:
    return n_categories + 4, _SUMS + n_slots


@kernel
def search(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    scratch: Floats,
) -> None:
    """The heavier set comes second, where unseen categories go."""
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries, total = block[column][span_of(nodes, node)], nodes.weight[node]
            found.gain[feature, node] = -math.inf
            if entries[0] >> 32 == entries[-1] >> 32:
                continue
            n_groups, width = _tabulate(entries, cases, nodes.sums[node], rules, scratch)
            table = scratch[: n_groups + 2]
            found.gain[feature, node] = _best_gain(table, width, rules, nodes.slack[node]) / total
            weight = 0.0
            for group in range(n_groups):
                weight += table[group, _BEST_IN_PART] * table[group, _WEIGHT]
            first = table[0, _BEST_IN_PART] if 2 * weight == total else 1.0 * (2 * weight < total)
            for group in range(n_groups):
                found.side[feature, nodes.start[node] + group] = (
                    table[group, _BEST_IN_PART] != first
                )
            if rules.by_ratio:
                found.split_info[feature, node] = split_info(weight, total - weight, total, rules)


@kernel
def route(
    block: Longs, columns: Ints, chosen: Longs, found: Candidates, nodes: Nodes, routes: Routes
) -> None:
    for node in chosen:
        entries = block[columns[node]][span_of(nodes, node)]
        sides, group = found.side[routes.feature[node]], nodes.start[node]
        for index in range(len(entries)):
            case, key = entries[index] & CASE_MASK, entries[index] >> 32
            routes.branch[case] = sides[group]
            if ends_a_run(entries, index):
                if key == MISSING_KEY:
                    routes.missing_branch[node] = sides[group]
                else:
                    routes.category[case] = key
                group += 1
        routes.n_branches[node] = 2


@inlined
def _tabulate(
    entries: Longs, cases: Cases, class_weights: Floats, rules: Rules, table: Floats
) -> tuple[int, int]:
    """The number of groups, and of the columns in use."""
    column_of, width, group = table[-1], _SUMS + 0, 0
    for label in range(len(class_weights)):
        column_of[label] = width
        width += rules.impurity == VARIANCE or class_weights[label] > 0
    _clear(table[0], width)
    for index in range(len(entries)):
        case = entries[index] & CASE_MASK
        slot, amount = slot_and_amount(cases, case, rules)
        table[group, _COUNT] += 1
        table[group, _WEIGHT] += cases.weight[case]
        table[group, int(column_of[slot])] += amount
        if ends_a_run(entries, index):
            group += 1
            _clear(table[group], width)
    _clear(table[group + 1], width)
    for each in range(group):
        for column in range(_COUNT, width):
            table[group, column] += table[each, column]
    return group, width


@inlined
def _best_gain(table: Floats, width: int, rules: Rules, slack: float) -> float:
    """Times the node's weight."""
    n_groups, n_slots, whole = len(table) - 2, width - _SUMS, table[_WHOLE]
    best, slack, terms = -math.inf, slack * whole[_WEIGHT], 0.0
    for column in range(_SUMS, width):
        terms += term(whole[column], rules)
    if n_slots > 2 and n_groups <= MOST_GROUPS_SEARCHED_FULLY:
        best = _try_every_subset(table, width, rules, slack)
    else:
        # With two classes or a regression, the best subset is a prefix of the groups ordered by
        # their mean. With more classes, order them by the share of each common class in turn.
        for column in range(_SUMS, width if n_slots > 2 else _SUMS + 1):
            if _count_commoner(whole, width, column) >= _MOST_ORDERINGS:
                continue
            score = _try_prefixes(table, width, column, rules, slack)
            if n_slots > 2:
                score = _polish(table, width, rules, score, slack)
            if score > best + slack:
                best = score
                for group in range(n_groups):
                    table[group, _BEST_IN_PART] = table[group, _WANTED]
    return best - purity(terms, whole[_WEIGHT], rules)


@inlined
def _count_commoner(whole: Floats, width: int, column: int) -> int:
    count = 0
    for other in range(_SUMS, width):
        count += whole[other] > whole[column] or (whole[other] == whole[column] and other < column)
    return count


@inlined
def _try_every_subset(table: Floats, width: int, rules: Rules, slack: float) -> float:
    """In Gray code order, so that each subset is one move from the last."""
    n_groups, best, best_step = len(table) - 2, -math.inf, 0
    for step in range(1, 1 << (n_groups - 1)):
        group = 0
        while not step >> group & 1:
            group += 1
        score = _move(table, width, group, rules)
        if score > best + slack:
            best, best_step = score, step
    for group in range(n_groups):
        table[group, _BEST_IN_PART] = (best_step ^ best_step >> 1) >> group & 1
    return best


@inlined
def _try_prefixes(table: Floats, width: int, column: int, rules: Rules, slack: float) -> float:
    """Mark the best as _WANTED."""
    n_groups, best, best_length = len(table) - 2, -math.inf, 0
    _clear(table[_PART], width)
    for group in range(n_groups):
        table[group, _MEAN] = table[group, column] / table[group, _WEIGHT]
        table[group, _ORDER], table[group, _IN_PART] = group, 0
    _sort_by_mean(table[:n_groups])
    for rank in range(n_groups - 1):
        score = _move(table, width, int(table[rank, _ORDER]), rules)
        # A tie goes to the more even split. Were groups that are all alike peeled off one by one,
        # the work would be quadratic.
        if score > best + slack or (score >= best - slack and 2 * (rank + 1) <= n_groups):
            best, best_length = max(score, best), rank + 1
    for rank in range(n_groups):
        table[int(table[rank, _ORDER]), _WANTED] = rank < best_length
    return best


@inlined
def _polish(table: Floats, width: int, rules: Rules, best: float, slack: float) -> float:
    """Move single groups across for as long as that helps. Round 0 only moves to _WANTED."""
    for round_number in range(_MOST_POLISHING_ROUNDS + 1):
        before = best
        for group in range(len(table) - 2):
            must_try = round_number > 0
            while must_try or table[group, _IN_PART] != table[group, _WANTED]:
                score = _move(table, width, group, rules)
                if must_try and score > best + slack:
                    best, table[group, _WANTED] = score, table[group, _IN_PART]
                must_try = False
        if round_number and best == before:
            break
    return best


@inlined
def _move(table: Floats, width: int, group: int, rules: Rules) -> float:
    """Move the group to the other side, and give the purity of the two sides."""
    moved, part, whole = table[group], table[_PART], table[_WHOLE]
    sign = 1 - 2 * moved[_IN_PART]
    moved[_IN_PART] += sign
    part[_COUNT] += sign * moved[_COUNT]
    part[_WEIGHT] += sign * moved[_WEIGHT]
    inside = outside = 0.0
    for column in range(_SUMS, width):
        part[column] += sign * moved[column]
        inside += term(part[column], rules)
        outside += term(whole[column] - part[column], rules)
    if part[_COUNT] < rules.min_rows or whole[_COUNT] - part[_COUNT] < rules.min_rows:
        return -math.inf
    rest = whole[_WEIGHT] - part[_WEIGHT]
    if part[_WEIGHT] < rules.min_weight or rest < rules.min_weight:
        return -math.inf
    return purity(inside, part[_WEIGHT], rules) + purity(outside, rest, rules)


@inlined
def _clear(row: Floats, width: int) -> None:
    for column in range(width):
        row[column] = 0.0


@inlined
def _sort_by_mean(groups: Floats) -> None:
    """Shell's sort of the columns _MEAN and _ORDER. numba's argsort takes seconds to compile."""
    gap = len(groups)
    while gap > 1:
        gap = gap * 4 // 9 | 1
        for rank in range(gap, len(groups)):
            mean, group, place = groups[rank, _MEAN], groups[rank, _ORDER], rank
            while place >= gap and groups[place - gap, _MEAN] > mean:
                groups[place, _MEAN] = groups[place - gap, _MEAN]
                groups[place, _ORDER] = groups[place - gap, _ORDER]
                place -= gap
            groups[place, _MEAN], groups[place, _ORDER] = mean, group
