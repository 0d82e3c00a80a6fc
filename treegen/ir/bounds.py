"""What can be said of a model's outputs when its raw scores are known only roughly.

Raw scores come as arrays of [rows, scores], and results as [rows, outputs] or [rows, classes].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Estimate,
    Expression,
    Interpolate,
    apply,
    estimate_expression,
    read,
    reads_of,
)
from treegen.ir.floats import Floats
from treegen.ir.intervals import Interval, between
from treegen.ir.output import Link, Output

_SOFTMAX_SLOPE = 0.5  # a probability p moves by at most 2p(1 - p) times the largest error


class Estimates(NamedTuple):
    values: Estimate  # probabilities, or a regression's values
    ranks: Estimate


def around(raw: Floats, error: ArrayLike) -> Estimate:
    """Raw scores of which another program's copy may be off by `error`."""
    errors = np.broadcast_to(np.asarray(error, np.float64), raw.shape)
    return Estimate(between(raw - errors, raw + errors), errors)


def within_reach(reach: Floats, error: ArrayLike) -> Estimate:
    """One row of raw scores that lie anywhere within `reach` of zero."""
    errors = np.broadcast_to(np.asarray(error, np.float64), reach.shape)[None]
    return Estimate(between(-reach - errors, reach + errors), errors)


def estimate_output(output: Output, raw: Estimate) -> Estimates:
    """Intervals that hold the outputs and ranks, and how far the raw scores' errors move them."""
    if isinstance(output, Link):
        return _of_link(output, raw)
    known = [_column(raw, score) for score in range(raw.error.shape[1])]
    for _, expression in output.steps:
        known.append(estimate_expression(expression, known))
    values = _side_by_side([estimate_expression(each, known) for each in output.values])
    ranks = [estimate_expression(each, known) for each in output.ranks]
    return Estimates(values, _side_by_side(ranks) if ranks else values)


def _of_link(link: Link, raw: Estimate) -> Estimates:
    linked = estimate_expression(apply("multiply", link.scale, read(0)), [raw])
    if link.name == "softmax":
        linked = _softmax(linked)
    elif link.name != "identity":
        linked = estimate_expression(apply(link.name, read(0)), [linked])
    if link.cutoff is None:
        return Estimates(linked, raw)
    rest = estimate_expression(apply("subtract", 1, read(0)), [linked])
    cutoff = around(np.full(raw.error.shape, link.cutoff), 0)
    return Estimates(_side_by_side([rest, linked]), _side_by_side([cutoff, raw]))


def _softmax(scores: Estimate) -> Estimate:
    """A class's share is least where its score is lowest and all the others' are highest."""

    def shares(own: Floats, others: Floats) -> Floats:
        top = others.max(axis=1, keepdims=True)
        powers = np.exp(others - top)
        # Sums from both sides, since taking a power off the total would cancel digits.
        before, after = (np.cumsum(each, axis=1) for each in (powers, powers[:, ::-1]))
        rest = np.pad(before[:, :-1], ((0, 0), (1, 0)))
        rest += np.pad(after[:, :-1], ((0, 0), (1, 0)))[:, ::-1]
        return np.asarray(1 / (1 + rest * np.exp(top - own)))

    low, high, missing = scores.interval
    # Differences of up to 700 are rounded before `exp`, and each addition rounds too.
    room = 2.0**-52 * (4096 + 2 * low.shape[1])
    with np.errstate(all="ignore"):
        least = np.nan_to_num(shares(low, high), nan=0.0) * (1 - room) - 1e-300
        most = np.nan_to_num(shares(high, low), nan=1.0) * (1 + room) + 1e-300
    interval = between(least, most, missing.any(axis=1, keepdims=True))
    error = _SOFTMAX_SLOPE * scores.error.max(axis=1, keepdims=True)
    return Estimate(interval, np.broadcast_to(error, low.shape))


def _column(estimate: Estimate, column: int) -> Estimate:
    low, high, missing = estimate.interval
    interval = Interval(low[:, column], high[:, column], missing[:, column])
    return Estimate(interval, estimate.error[:, column])


def _side_by_side(estimates: list[Estimate]) -> Estimate:
    low, high, missing = map(np.column_stack, zip(*(e.interval for e in estimates), strict=True))
    return Estimate(Interval(low, high, missing), np.column_stack([e.error for e in estimates]))


def has_exact_label(output: Output, n_scores: int) -> bool:
    """Whether every IEEE machine computes the same ranks from the same raw scores."""
    if isinstance(output, Link):
        return True
    is_exact = [True] * n_scores

    def is_reproducible(expression: Expression) -> bool:
        return all(is_exact[index] for index in reads_of(expression)) and not any(
            isinstance(step, Interpolate)
            or (isinstance(step, Apply) and OPERATIONS[step.operation].needs_library)
            for step in expression
        )

    for _, expression in output.steps:
        is_exact.append(is_reproducible(expression))
    return all(map(is_reproducible, output.ranks or output.values))
