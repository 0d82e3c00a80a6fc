"""Sending cases down a finished C4.5 tree, as its pruning and its missing sides need."""

import math
from typing import NamedTuple

import numpy as np

from treegen.ir.floats import Floats, Ints
from treegen.learn.kernels.records import J48_TOLERANCE, Longs
from treegen.runtime.jit import allocating_kernel, inlined, kernel


class Tests(NamedTuple):
    """A growing tree's splits, by node."""

    column: Longs  # in the table; -1 at a leaf
    threshold: Floats  # NaN for a category
    first_child: Longs
    n_children: Longs
    category: Longs  # the one that leads to this node


class Table(NamedTuple):
    values: Floats  # [columns, rows]: numbers and categories' positions, NaN if missing
    labels: Longs
    n_classes: int
    group_of: Longs  # by branch value; -1 between calls


class Groups(NamedTuple):
    """A node's cases by branch, in the order in which the branches are first met."""

    value: Longs  # the category, or 0 and 1 for the sides of a cut
    child: Longs  # -1 for a category that no case had when the node was grown
    start: Longs
    rows: Longs
    weights: Floats


@allocating_kernel
def divide(tests: Tests, table: Table, node: int, rows: Longs, weights: Floats) -> Groups:
    """A case whose value is missing joins each group, with that group's share of its weight."""
    values, threshold = table.values[tests.column[node]], tests.threshold[node]
    group_of_case, value = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    n_groups = n_missing = 0
    for case in range(len(rows)):
        cell = values[rows[case]]
        if math.isnan(cell):
            group_of_case[case] = -1
            n_missing += 1
            continue
        key = int(cell) if math.isnan(threshold) else int(cell > threshold)
        if table.group_of[key] < 0:
            table.group_of[key], value[n_groups] = n_groups, key
            n_groups += 1
        group_of_case[case] = table.group_of[key]
    child, cursor = np.empty(n_groups, np.int64), np.empty(n_groups, np.int64)
    start, share = np.empty(n_groups + 1, np.int64), np.empty(n_groups)
    for group in range(n_groups):
        table.group_of[value[group]] = -1
        child[group], cursor[group], share[group] = _child(tests, node, value[group]), n_missing, 0
    known_weight = 0.0
    for case in range(len(rows)):
        if group_of_case[case] >= 0:
            cursor[group_of_case[case]] += 1
            share[group_of_case[case]] += weights[case]
            known_weight += weights[case]
    start[0] = 0
    for group in range(n_groups):
        start[group + 1], cursor[group] = start[group] + cursor[group], start[group]
    new_rows, new_weights = np.empty(start[n_groups], np.int64), np.empty(start[n_groups])
    for case in range(len(rows)):
        own = group_of_case[case]
        for group in range(max(own, 0), n_groups if own < 0 else own + 1):
            new_rows[cursor[group]] = rows[case]
            new_weights[cursor[group]] = weights[case] * (
                share[group] / known_weight if own < 0 else 1.0
            )
            cursor[group] += 1
    return Groups(value[:n_groups], child, start, new_rows, new_weights)


@inlined
def _child(tests: Tests, node: int, value: int) -> int:
    first: int = tests.first_child[node]
    if not math.isnan(tests.threshold[node]):
        return first + value
    last = first + tests.n_children[node] - 1
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if tests.category[middle] < value else (first, middle)
    return first if tests.category[first] == value else -1


@allocating_kernel
def subtree_estimate(
    tests: Tests,
    table: Table,
    top: int,
    rows: Longs,
    weights: Floats,
    blame: Floats,
    confidence: float,
    z: float,
) -> float:
    """The estimated errors of the subtree's leaves if these cases went through it."""
    total, class_weights = 0.0, np.empty(table.n_classes)
    waiting = [(top, rows, weights)]
    while len(waiting):
        node, rows, weights = waiting.pop()
        if node >= 0 and tests.column[node] >= 0:
            groups = divide(tests, table, node, rows, weights)
            for group in range(len(groups.child)):
                span = slice(groups.start[group], groups.start[group + 1])
                waiting.append((groups.child[group], groups.rows[span], groups.weights[span]))
            continue
        for label in range(table.n_classes):
            class_weights[label] = 0.0
        weight = 0.0
        for case in range(len(rows)):
            class_weights[table.labels[rows[case]]] += weights[case]
            weight += weights[case]
        total += leaf_estimate(weight, leaf_errors(weight, class_weights, blame), confidence, z)
    return total


@kernel
def leaf_errors(weight: float, class_weights: Floats, blame: Floats) -> float:
    """Those of the best label. `blame` counts each mistake in errors, unless it is empty."""
    least = weight
    for said in range(len(class_weights)):
        errors = 0.0 if len(blame) else weight - class_weights[said]
        for truth in range(len(blame)):
            errors += class_weights[truth] * blame[truth, said]
        least = min(least, errors)
    return max(least, 0.0)


@kernel
def leaf_estimate(weight: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors. `z` is the confidence as a normal quantile."""
    if weight <= J48_TOLERANCE:
        return 0.0
    at_least_one = max(errors, 1.0)
    if at_least_one + 0.5 >= weight:
        extra = max(weight - at_least_one, 0.0)
    else:
        rate = (at_least_one + 0.5) / weight
        spread = math.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight * weight))
        limit = (rate + z * z / (2 * weight) + z * spread) / (1 + z * z / weight)
        extra = limit * weight - at_least_one
    if errors < 1:  # between the exact binomial limit for no errors, and the above for one
        for_none = weight * (1 - math.pow(confidence, 1 / weight))
        extra = for_none + errors * (extra - for_none)
    return errors + extra


@kernel
def weight_classified(
    tests: Tests,
    table: Table,
    missing_branch: Ints,
    label_of: Longs,
    top: int,
    rows: Longs,
    weights: Floats,
) -> float:
    """The weight of the cases that the subtree labels rightly, each following one path."""
    total = 0.0
    for case in range(len(rows)):
        node = child = top
        while child >= 0:
            node, child = child, -1
            if tests.column[node] >= 0:
                cell, threshold = (
                    table.values[tests.column[node], rows[case]],
                    tests.threshold[node],
                )
                if math.isnan(cell):
                    child = tests.first_child[node] + missing_branch[node]
                else:
                    key = int(cell) if math.isnan(threshold) else int(cell > threshold)
                    child = _child(tests, node, key)
        if label_of[node] == table.labels[rows[case]]:
            total += weights[case]
    return total
