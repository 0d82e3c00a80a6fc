"""Path-dependent SHAP values by quadrature, with no table and no recursion.

A *player* is the set of features behind a test. On the way to a leaf, let `z` be the share of the
training weight that passes a player's tests, and `o` be 1 if the row passes them and else 0. With
`f(t) = z (1 - t) + o t`, the player's Shapley value for that leaf is the integral over [0, 1] of

    leaf's value * (product of every player's f) * (o - z) / (its own f).

That is a polynomial, so a few Gauss-Legendre points give it exactly. Each branch changes one
player's `f`, so at one point a single walk serves all leaves: going down it multiplies the changes,
and coming up it adds the leaves. A row only chooses among three sets of constants at each split,
which makes every loop over a block of rows a vector operation.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Bools, Floats
from treegen.runtime.jit import inlined, kernel

Courses = NDArray[np.uint8]

# What a row does at a split. It has STRAYED if it failed an earlier test of the same player.
STRAYED, GOES_TRUE, GOES_FALSE = range(3)

# Nodes are numbered within their tree.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("share", np.float64),  # of its parent's weight
        ("passed", np.float64),  # the `z` of its player, before its own test
        ("column", np.int32),  # or, if negative, the complement of a row of `answers`
        ("player", np.int32),  # -1 at a leaf
        ("false_child", np.int32),
        ("leaf", np.int32),
        ("parent", np.int32),
        ("depth", np.int32),
        ("earlier", np.int32),  # the child on its path of the player's previous test, or 0
        ("n_players", np.int32),  # on its path, itself included
        ("missing", np.bool_),
    ],
    align=True,
)


@kernel
def link_nodes(nodes: NDArray[Any], weight: Floats, latest: NDArray[np.int32]) -> None:
    """Fills in what follows from the shape and the leaves' weights.

    `weight` is by node, and comes back as each node's share of the root. `latest` is by player,
    and is all zeros before and after.
    """
    for at in range(len(nodes) - 1, -1, -1):
        if nodes[at].player >= 0:
            other = nodes[at].false_child
            weight[at] = weight[at + 1] + weight[other]
            for child in (np.int64(at + 1), np.int64(other)):
                nodes[child].parent = at
                nodes[child].share = weight[child] / weight[at] if weight[at] else 0.5
    weight[0] = 1
    for at in range(len(nodes)):
        node, parent = nodes[at], nodes[nodes[at].parent]
        if at:
            weight[at] = weight[node.parent] * node.share
            node.depth, node.n_players = parent.depth + 1, parent.n_players
            latest[parent.player] = at
        if node.player >= 0:
            node.earlier = latest[node.player]
            before = nodes[node.earlier]
            node.passed = nodes[before.parent].passed * before.share if node.earlier else 1.0
            node.n_players += node.earlier == 0
            continue
        done = at
        while done and done != nodes[done].parent + 1:
            done = nodes[done].parent
            latest[nodes[done].player] = nodes[done].earlier


@kernel
def add_credit(
    nodes: NDArray[Any],
    scores: Floats,
    points: Floats,
    columns: Floats,
    answers: Bools,
    courses: Courses,
    stack: Floats,
    credit: Floats,
) -> None:
    """Adds one tree's values to `credit`, [scores, players, rows].

    `points` holds each point and its weight. `columns` and `answers` have a column for each row.
    `courses` is [nodes, block] and `stack` is [depth + 1, 3, block]; both are scratch space.
    """
    n_rows, block = credit.shape[2], courses.shape[1]
    for first in range(0, n_rows, block):
        end = min(first + block, n_rows)
        _set_courses(nodes, columns, answers, first, end, courses)
        for score in range(scores.shape[1]):
            for point in range(len(points)):
                t, weight = points[point, 0], points[point, 1]
                _walk(nodes, scores, score, t, weight, courses, stack, credit[score], first, end)


@inlined
def _set_courses(
    nodes: NDArray[Any], columns: Floats, answers: Bools, first: int, end: int, courses: Courses
) -> None:
    for at in range(len(nodes)):
        node, course = nodes[at], courses[at]
        if node.player < 0:
            continue
        if node.column >= 0:
            values, threshold = columns[node.column, first:end], node.threshold
            missing = node.missing
            for row in range(len(values)):
                holds = (values[row] <= threshold) | (missing & (values[row] != values[row]))
                course[row] = GOES_TRUE if holds else GOES_FALSE
        else:
            given = answers[~node.column, first:end]
            for row in range(len(given)):
                course[row] = GOES_TRUE if given[row] else GOES_FALSE
        if node.earlier:
            split = nodes[node.earlier].parent
            before, needed = courses[split], GOES_TRUE if node.earlier == split + 1 else GOES_FALSE
            for row in range(end - first):
                course[row] *= before[row] == needed


@inlined
def _walk(
    nodes: NDArray[Any],
    scores: Floats,
    score: int,
    t: float,
    weight: float,
    courses: Courses,
    stack: Floats,
    credit: Floats,
    first: int,
    end: int,
) -> None:
    """At each depth, the stack has the product from above, and the sums of the two children."""
    count = end - first
    for row in range(count):
        stack[0, 0, row] = weight
    for at in range(1, len(nodes)):
        node = nodes[at]
        split = nodes[node.parent]
        side = GOES_TRUE if at == node.parent + 1 else GOES_FALSE
        if node.player >= 0:
            taken, left, strayed = _changes(split.passed, node.share, t)
            above, product = stack[split.depth, 0], stack[node.depth, 0]
            course = courses[node.parent]
            for row in range(count):
                change = taken if course[row] == side else left
                product[row] = above[row] * (change if course[row] else strayed)
            continue
        value, own = scores[node.leaf, score], stack[node.depth, side]
        for row in range(count):
            own[row] = value
        done = at
        while done and done != nodes[done].parent + 1:
            done = nodes[done].parent
            _close(nodes, done, t, courses[done], stack, credit[nodes[done].player, first:end])


@inlined
def _changes(passed: float, share: float, t: float) -> tuple[float, float, float]:
    """The factor by which a branch changes `f`: if the row takes it, does not, or has strayed."""
    before, rest = passed * (1 - t) + t, passed * share * (1 - t)
    return (rest + t) / before, rest / before, share


@inlined
def _close(
    nodes: NDArray[Any], at: int, t: float, course: Courses, stack: Floats, credit: Floats
) -> None:
    """Credits a split's player, and hands the sum of its leaves to its parent."""
    node = nodes[at]
    true_share, false_share = nodes[at + 1].share, nodes[node.false_child].share
    true_taken, true_left, _ = _changes(node.passed, true_share, t)
    false_taken, false_left, _ = _changes(node.passed, false_share, t)
    # Each branch's change in (o - z) / f, times its change in f. The two differ only in sign.
    scale = node.passed / (node.passed * (1 - t) + t) ** 2
    if_true, if_false = scale * false_share, -scale * true_share
    product = stack[node.depth, 0]
    on_true, on_false = stack[node.depth + 1, GOES_TRUE], stack[node.depth + 1, GOES_FALSE]
    total = stack[node.depth, GOES_TRUE if at == node.parent + 1 else GOES_FALSE]
    for row in range(len(credit)):
        goes_true, is_on_course = course[row] == GOES_TRUE, course[row] != STRAYED
        one, other = on_true[row], on_false[row]
        gain = (if_true if goes_true else if_false) if is_on_course else 0.0
        of_one = (true_taken if goes_true else true_left) if is_on_course else true_share
        of_other = (false_left if goes_true else false_taken) if is_on_course else false_share
        credit[row] += product[row] * gain * (one - other)
        total[row] = of_one * one + of_other * other
