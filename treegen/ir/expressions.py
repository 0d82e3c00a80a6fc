"""Arithmetic on columns or on raw scores, and the one table of its operations.

An expression is stored in postfix order, so comparing, hashing and folding it never recurse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from treegen.ir import intervals
from treegen.ir.floats import Floats, round_nearest
from treegen.ir.intervals import Interval, at_corners

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Read:
    """In a `let`, a column. In an output, a raw score, or past those an earlier step."""

    index: int


@dataclass(frozen=True, slots=True)
class Apply:
    """Applies one of OPERATIONS to the terms before it."""

    operation: str


@dataclass(frozen=True, slots=True)
class Interpolate:
    """Straight lines between points, level beyond the ends, at the term before it."""

    xs: tuple[float, ...]  # strictly ascending
    ys: tuple[float, ...]


Step = Number | Read | Apply | Interpolate
Expression = tuple[Step, ...]


def read(index: int) -> Expression:
    return (Read(index),)


def apply(operation: str, *operands: Expression | float) -> Expression:
    terms = (each if isinstance(each, tuple) else (Number(float(each)),) for each in operands)
    return (*(step for term in terms for step in term), Apply(operation))


@dataclass(frozen=True)
class Operation:
    """How to evaluate an operation, bound it, carry errors through it and expand it.

    `error` takes an interval for each operand and then an error for each. The result moves no
    further than it says while the operands move by those errors within their intervals, apart
    from the operation's own rounding in float64.

    A target that has no spelling for an operation prints its `expansion`, in which `Read(n)` is
    the n-th operand.
    """

    arity: int
    evaluate: Callable[..., Floats]
    error: Callable[..., Any]
    is_exact: bool = False  # the same bits in every target, for NaN too, so a `let` may use it
    needs_library: bool = False  # libraries differ in its last digits
    expansion: Expression | None = None
    uneven_bound: Callable[..., Interval] | None = None  # where it is not monotone

    def bound(self, *operands: Interval) -> Interval:
        """An interval that holds whatever `evaluate` gives for operands within these."""
        with np.errstate(all="ignore"):
            found = (self.uneven_bound or partial(at_corners, self.evaluate))(*operands)
            return intervals.loosened(found) if self.needs_library else found


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Division by zero gives a missing value, which SQL can keep too."""
    return np.where(denominator == 0, np.nan, numerator / denominator)


_Z = read(0)
_SIGMOID = apply("divide", 1, apply("add", 1, apply("exp", apply("negate", _Z))))
_SOFTPLUS = apply(
    "add", apply("max", _Z, 0), apply("log1p", apply("exp", apply("negate", apply("abs", _Z))))
)

_SIGNED_SQUARE = apply("multiply", _Z, apply("abs", _Z))
_LOG1P = apply("log", apply("add", 1, _Z))


def _sigmoid(z: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-z)))


def _same_error(z: Interval, dz: Floats) -> Floats:
    return dz


def _larger_error(a: Interval, b: Interval, da: Floats, db: Floats) -> Floats:
    return np.maximum(da, db)


def _both_errors(a: Interval, b: Interval, da: Floats, db: Floats) -> Floats:
    return da + db


def _float32_error(z: Interval, dz: Floats) -> Floats:
    """The two values may round away from each other, or only one of them overflow."""
    gap = np.spacing(z.size.astype(np.float32))
    return np.asarray(dz + gap)


_exact = partial(Operation, is_exact=True)
_library = partial(Operation, 1, needs_library=True)

OPERATIONS: dict[str, Operation] = {
    "add": _exact(2, np.add, _both_errors),
    "subtract": _exact(2, np.subtract, _both_errors),
    "multiply": _exact(
        2,
        np.multiply,
        lambda a, b, da, db: b.size * da + a.size * db,
        uneven_bound=intervals.product,
    ),
    "divide": _exact(
        2,
        _divide,
        lambda a, b, da, db: (da + a.size / b.least_size * db) / b.least_size,
        uneven_bound=intervals.quotient,
    ),
    "negate": _exact(1, np.negative, _same_error),
    "float32": _exact(1, lambda z: round_nearest(z, "float32"), _float32_error),
    "abs": Operation(1, np.abs, _same_error, uneven_bound=intervals.magnitude),
    "min": Operation(2, np.minimum, _larger_error),
    "max": Operation(2, np.maximum, _larger_error),
    "exp": _library(np.exp, lambda z, dz: np.exp(z.high) * dz),
    "log": _library(np.log, lambda z, dz: dz / np.maximum(z.low, 0)),
    "log1p": _library(np.log1p, lambda z, dz: dz / np.maximum(1 + z.low, 0), expansion=_LOG1P),
    "step": Operation(
        1,
        lambda z: (z > 0).astype(np.float64),
        lambda z, dz: 1.0 * (z.missing | (z.low <= 0) & (z.high > 0)),
        uneven_bound=intervals.stepped,
    ),
    "sigmoid": _library(
        _sigmoid,
        lambda z, dz: _sigmoid(z.least_size) * _sigmoid(-z.least_size) * dz,
        expansion=_SIGMOID,
    ),
    "softplus": _library(lambda z: np.logaddexp(z, 0), _same_error, expansion=_SOFTPLUS),
    "signed_square": Operation(
        1, lambda z: z * np.abs(z), lambda z, dz: 2 * z.size * dz, expansion=_SIGNED_SQUARE
    ),
}


def arity_of(step: Step) -> int:
    if isinstance(step, Apply):
        return OPERATIONS[step.operation].arity
    return int(isinstance(step, Interpolate))


def fold_expression(expression: Expression, of_step: Callable[[Step, list[T]], T]) -> T:
    """Compute a value for each step from those of its operands."""
    stack: list[T] = []
    for step in expression:
        first = len(stack) - arity_of(step)
        stack[first:] = [of_step(step, stack[first:])]
    return stack[0]


def reads_of(expression: Expression) -> list[int]:
    return [step.index for step in expression if isinstance(step, Read)]


def evaluate_expression(expression: Expression, values: Sequence[Floats]) -> Floats:
    """`values` has an array of rows for each thing that may be read."""

    def of_step(step: Step, operands: list[Floats]) -> Floats:
        if isinstance(step, Number):
            return np.full(len(values[0]), step.value)
        if isinstance(step, Read):
            return values[step.index]
        if isinstance(step, Interpolate):
            return np.asarray(np.interp(operands[0], step.xs, step.ys))
        return OPERATIONS[step.operation].evaluate(*operands)

    with np.errstate(all="ignore"):
        return fold_expression(expression, of_step)


class Estimate(NamedTuple):
    """A value, and a copy that is at most `error` from it. Both lie in the interval."""

    interval: Interval
    error: Floats


def estimate_expression(expression: Expression, known: Sequence[Estimate]) -> Estimate:
    """Bounds that hold for whatever lies within those `known`. An unbounded error is infinite."""
    nothing = np.zeros(known[0].error.shape)

    def of_step(step: Step, operands: list[Estimate]) -> Estimate:
        if isinstance(step, Number):
            return Estimate(intervals.between(nothing + step.value, nothing + step.value), nothing)
        if isinstance(step, Read):
            return known[step.index]
        ranges, errors = zip(*operands, strict=True)
        if isinstance(step, Interpolate):
            interval = intervals.interpolated(ranges[0], step.xs, step.ys)
            steepest = np.abs(np.diff(step.ys) / np.diff(step.xs)).max(initial=0)
            error = np.minimum(steepest * errors[0], interval.high - interval.low)
        else:
            operation = OPERATIONS[step.operation]
            interval, error = operation.bound(*ranges), operation.error(*ranges, *errors)
        error = np.where(np.isnan(error), np.inf, error)
        return Estimate(interval, np.where(np.any(errors, axis=0), error, 0.0))

    with np.errstate(all="ignore"):
        return fold_expression(expression, of_step)
