"""Whether arithmetic rises or falls with what it reads. Rounding never reverses a direction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.ir import intervals
from treegen.ir.expressions import (
    OPERATIONS,
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    fold_expression,
)
from treegen.ir.intervals import Interval, between

Direction = int | None  # 1 if it never falls, -1 if it never rises, 0 for both, None if unknown

_RISING = {"add", "min", "max", "float32", "exp", "log", "log1p"}
_RISING |= {"sigmoid", "softplus", "signed_square"}


class Trend(NamedTuple):
    """The direction holds between any two cases in which the value is not missing."""

    interval: Interval
    direction: Direction


def trend_of(expression: Expression, known: Sequence[Trend]) -> Trend:
    def of_step(step: Step, operands: list[Trend]) -> Trend:
        if isinstance(step, Number):
            return Trend(between(step.value, step.value), 0)
        if isinstance(step, Read):
            return known[step.index]
        ranges = [operand.interval for operand in operands]
        if isinstance(step, Interpolate):
            rises = np.diff(step.ys)
            slopes = [_sign(between(rises.min(initial=0), rises.max(initial=0)))]
            interval = intervals.interpolated(ranges[0], step.xs, step.ys)
        else:
            slopes = _slopes(step.operation, ranges)
            interval = OPERATIONS[step.operation].bound(*ranges)
        effects = {_times(each.direction, by) for each, by in zip(operands, slopes, strict=True)}
        effects.discard(0)
        return Trend(interval, None if len(effects) > 1 else next(iter(effects), 0))

    return fold_expression(expression, of_step)


def _slopes(operation: str, ranges: Sequence[Interval]) -> list[Direction]:
    """The direction of the result in each operand."""
    first, last = ranges[0], ranges[-1]
    if operation in _RISING or (operation == "step" and not first.missing):
        return [1] * len(ranges)
    special: dict[str, list[Direction]] = {
        "subtract": [1, -1],
        "negate": [-1],
        "abs": [_sign(first)],
        "multiply": [_sign(last), _sign(first)],
        "divide": [_sign(last), None if _sign(last) is None else _times(_sign(first), -1)],
    }
    return special.get(operation, [None] * len(ranges))


def _sign(interval: Interval) -> Direction:
    return 1 if interval.low >= 0 else -1 if interval.high <= 0 else None


def _times(direction: Direction, slope: Direction) -> Direction:
    if direction == 0:
        return 0
    return None if direction is None or slope is None else direction * slope
