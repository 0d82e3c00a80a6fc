"""Arithmetic on columns or on raw scores, and the one table of its operations.

An expression is stored in postfix order, so comparing, hashing and folding it never recurse.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from treegen.ir.floats import Floats, round_nearest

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
    """`is_exact` ones give the same bits on every IEEE machine, so a `let` may use them.

    A target that has no spelling for an operation prints its `expansion`, in which `Read(n)` is
    the n-th operand.
    """

    arity: int
    evaluate: Callable[..., Floats]
    is_exact: bool = False
    expansion: Expression | None = None


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Division by zero gives a missing value, which SQL can keep too."""
    return np.where(denominator == 0, np.nan, numerator / denominator)


_Z = read(0)
_SIGMOID = apply("divide", 1, apply("add", 1, apply("exp", apply("negate", _Z))))
_SOFTPLUS = apply(
    "add", apply("max", _Z, 0), apply("log1p", apply("exp", apply("negate", apply("abs", _Z))))
)

OPERATIONS: dict[str, Operation] = {
    "add": Operation(2, np.add, is_exact=True),
    "subtract": Operation(2, np.subtract, is_exact=True),
    "multiply": Operation(2, np.multiply, is_exact=True),
    "divide": Operation(2, _divide, is_exact=True),
    "negate": Operation(1, np.negative, is_exact=True),
    "float32": Operation(1, lambda z: round_nearest(z, "float32"), is_exact=True),
    "abs": Operation(1, np.abs),
    "min": Operation(2, np.minimum),
    "max": Operation(2, np.maximum),
    "exp": Operation(1, np.exp),
    "log": Operation(1, np.log),
    "log1p": Operation(1, np.log1p, expansion=apply("log", apply("add", 1, _Z))),
    "step": Operation(1, lambda z: (z > 0).astype(np.float64)),
    "sigmoid": Operation(1, lambda z: 1 / (1 + np.exp(-z)), expansion=_SIGMOID),
    "softplus": Operation(1, lambda z: np.logaddexp(z, 0), expansion=_SOFTPLUS),
    "signed_square": Operation(
        1, lambda z: z * np.abs(z), expansion=apply("multiply", _Z, apply("abs", _Z))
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
