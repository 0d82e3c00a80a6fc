"""Splitting a category into two sets of values, as CART does.

A *group* is the node's cases with one value. The missing values make one more group, which is
how the split learns their side.
"""

import math
from typing import NamedTuple

import numpy as np

from treegen.ir.compiling import allocating_kernel, allocating_part, inlined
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

MOST_GROUPS_SEARCHED_FULLY = 12
MOST_ORDERINGS = 16
_MOST_POLISHING_ROUNDS = 8

# A group's row in the table of groups: its number of cases, its weight, then its sums.
_COUNT, _WEIGHT, _SUMS = range(3)


class _Search(NamedTuple):
    groups: Floats
    whole: Floats  # the sum of all groups' rows
    part: Floats  # the sum of the rows of the groups on one side
    side: Floats  # by group: 1 in `part`, else 0
    best_side: Floats


@allocating_kernel
def search(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    tally: Floats,
) -> None:
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries, total = block[column][span_of(nodes, node)], nodes.weight[node]
            found.gain[feature, node] = -math.inf
            if entries[0] >> 32 != entries[-1] >> 32:
                gain, weight, _ = _best_subset(entries, cases, nodes, node, rules)
                found.gain[feature, node] = gain / total
                if rules.by_ratio:
                    info = split_info(weight, total - weight, total, rules)
                    found.split_info[feature, node] = info


@allocating_kernel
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
    """The heavier set comes second, where unseen categories go."""
    for node in chosen:
        entries = block[columns[node]][span_of(nodes, node)]
        _, weight, side = _best_subset(entries, cases, nodes, node, rules)
        first_side = (
            side[0] if 2 * weight == nodes.weight[node] else 2 * weight < nodes.weight[node]
        )
        group = 0
        for index in range(len(entries)):
            case, key = entries[index] & CASE_MASK, entries[index] >> 32
            routes.branch[case] = side[group] != first_side
            if ends_a_run(entries, index):
                if key == MISSING_KEY:
                    routes.missing_branch[node] = routes.branch[case]
                else:
                    routes.category[case] = key
                group += 1
        routes.n_branches[node] = 2


@allocating_part
def _best_subset(
    entries: Longs, cases: Cases, nodes: Nodes, node: int, rules: Rules
) -> tuple[float, float, Floats]:
    """The gain x the node's weight, the weight of one side, and which groups are on that side."""
    state = _tabulate(entries, cases, nodes.sums[node], rules)
    n_groups, n_slots = len(state.groups), len(state.whole) - _SUMS
    slack = nodes.slack[node] * nodes.weight[node]
    best = -math.inf
    if n_slots > 2 and n_groups <= MOST_GROUPS_SEARCHED_FULLY:
        best = _try_every_subset(state, rules, slack)
    else:
        # With two classes or a regression, the best subset is a prefix of one ordering (Breiman
        # et al. 1984, sections 4.2.2 and 9.4). With more, order by each of the heaviest in turn.
        heaviest_last = _ascending(state.whole[_SUMS:])
        for rank in range(1 if n_slots <= 2 else min(n_slots, MOST_ORDERINGS)):
            slot = _SUMS + heaviest_last[n_slots - 1 - rank]
            best = _try_prefixes(state, slot, rules, best, slack)
        if n_slots > 2:
            best = _polish(state, rules, best, slack)
    weight = terms = 0.0
    for group in range(n_groups):
        weight += state.best_side[group] * state.groups[group, _WEIGHT]
    for slot in range(_SUMS, len(state.whole)):
        terms += term(state.whole[slot], rules)
    return best - purity(terms, state.whole[_WEIGHT], rules), weight, state.best_side


@allocating_part
def _tabulate(entries: Longs, cases: Cases, class_weights: Floats, rules: Rules) -> _Search:
    """Only the classes that the node has get a slot."""
    place, width, n_groups = np.zeros(len(class_weights)), _SUMS + 0, 0
    for label in range(len(class_weights)):
        place[label] = width
        width += rules.impurity == VARIANCE or class_weights[label] > 0
    for index in range(len(entries)):
        n_groups += ends_a_run(entries, index)
    groups = np.zeros((n_groups + 2) * width).reshape((n_groups + 2, width))
    group = 0
    for index in range(len(entries)):
        case = entries[index] & CASE_MASK
        slot, amount = slot_and_amount(cases, case, rules)
        groups[group, _COUNT] += 1
        groups[group, _WEIGHT] += cases.weight[case]
        groups[group, int(place[slot])] += amount
        group += ends_a_run(entries, index)
    whole, part = groups[n_groups], groups[n_groups + 1]
    for group in range(n_groups):
        for slot in range(width):
            whole[slot] += groups[group, slot]
    return _Search(groups[:n_groups], whole, part, np.zeros(n_groups), np.zeros(n_groups))


@inlined
def _try_every_subset(state: _Search, rules: Rules, slack: float) -> float:
    """In Gray code order, so that each subset is one move from the last."""
    best = -math.inf
    for step in range(1, 1 << (len(state.groups) - 1)):
        group = 0
        while not step >> group & 1:
            group += 1
        _move(state, group)
        score = _score(state, rules)
        if score > best + slack:
            best = score
            _keep(state)
    return best


@allocating_part
def _try_prefixes(state: _Search, slot: int, rules: Rules, best: float, slack: float) -> float:
    n_groups = len(state.groups)
    means = np.zeros(n_groups)
    for group in range(n_groups):
        means[group] = state.groups[group, slot] / state.groups[group, _WEIGHT]
        state.side[group] = 0
    for column in range(len(state.part)):
        state.part[column] = 0
    order, best_length = _ascending(means), 0
    for length in range(1, n_groups):
        _move(state, order[length - 1])
        score = _score(state, rules)
        if score > best + slack:
            best, best_length = score, length
    if best_length:
        for rank in range(n_groups):
            state.best_side[order[rank]] = rank < best_length
    return best


@inlined
def _polish(state: _Search, rules: Rules, best: float, slack: float) -> float:
    """Move single groups across for as long as that helps."""
    for group in range(len(state.groups)):
        if state.side[group] != state.best_side[group]:
            _move(state, group)
    for _ in range(_MOST_POLISHING_ROUNDS):
        before = best
        for group in range(len(state.groups)):
            _move(state, group)
            score = _score(state, rules)
            if score > best + slack:
                best = score
            else:
                _move(state, group)
        if best == before:
            break
    _keep(state)
    return best


@inlined
def _move(state: _Search, group: int) -> None:
    """To the other side."""
    sign = 1 - 2 * state.side[group]
    state.side[group] += sign
    for column in range(len(state.part)):
        state.part[column] += sign * state.groups[group, column]


@inlined
def _keep(state: _Search) -> None:
    for group in range(len(state.side)):
        state.best_side[group] = state.side[group]


@inlined
def _score(state: _Search, rules: Rules) -> float:
    """The purity of the two sides."""
    part, whole = state.part, state.whole
    if min(part[_COUNT], whole[_COUNT] - part[_COUNT]) < rules.min_rows:
        return -math.inf
    inside = outside = 0.0
    for slot in range(_SUMS, len(part)):
        inside += term(part[slot], rules)
        outside += term(whole[slot] - part[slot], rules)
    rest = whole[_WEIGHT] - part[_WEIGHT]
    return purity(inside, part[_WEIGHT], rules) + purity(outside, rest, rules)


@allocating_part
def _ascending(values: Floats) -> Longs:
    return np.argsort(values, kind="mergesort")
