"""Moving a choice between two classes from an output to the raw score behind it.

Libraries differ in the last digit of `exp`, so a label that compared a probability would differ
between targets. Where the probability only rises or only falls with one raw score, the two
neighbouring floats between which the choice changes say the same, and exactly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treegen.importers.wrappers.panel import Panel
from treegen.ir.expressions import (
    Apply,
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    evaluate_expression,
    fold_expression,
    read,
)
from treegen.ir.floats import floats_at, ordinals_of
from treegen.ir.output import Formula

BEYOND_EVERY_SCORE = 1e30
_RISING = {"exp", "log", "log1p", "sigmoid", "softplus", "signed_square", "step", "float32"}
_LARGEST_EXPONENT = 709.0


class Cutoff(NamedTuple):
    """The second class is chosen where the score is above `value`, or else where it is below."""

    score: int
    value: float
    second_is_above: bool

    @property
    def ranks(self) -> list[Expression]:
        ranks: list[Expression] = [(Number(self.value),), read(self.score)]
        return ranks if self.second_is_above else ranks[::-1]


def find_cutoff(
    panel: Panel, response: Expression, is_second: Callable[[float], bool]
) -> Cutoff | None:
    """None unless the response is monotone in one raw score. `is_second` must be monotone in it."""
    formula, scores = panel.formula([response]), panel.scores_read([response])
    if len(scores) != 1 or math.isnan(_trend(formula, panel.n_scores)):
        return None
    (score,) = scores

    def chooses_second(raw: float) -> bool:
        return is_second(_value_at(formula, [raw] * panel.n_scores))

    low, high = (0.0, 1.0) if _is_share(panel, score) else (-BEYOND_EVERY_SCORE, BEYOND_EVERY_SCORE)
    at_low = chooses_second(low)
    if at_low == chooses_second(high):
        return Cutoff(score, -BEYOND_EVERY_SCORE if at_low else BEYOND_EVERY_SCORE, True)
    last = last_float_where(lambda raw: chooses_second(raw) == at_low, low, high)
    return Cutoff(score, math.nextafter(last, math.inf) if at_low else last, not at_low)


def last_float_where(holds: Callable[[float], bool], low: float, high: float) -> float:
    """It holds at `low` and not at `high`, and changes once between them."""

    def at(ordinal: int) -> float:
        return float(floats_at(np.array([ordinal], np.uint64))[0])

    first, last = ordinals_of(np.array([low, high], np.float64)).tolist()
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if holds(at(middle)) else (first, middle)
    return at(first)


def _is_share(panel: Panel, score: int) -> bool:
    """Whether the score stays between 0 and 1, outside which its logarithms may not exist."""
    own = [each for each in panel.sums for _ in each.base][score]
    leaves = [
        tree.leaves.scores
        for tree in panel.trees
        if tree.first_score <= score < tree.first_score + tree.leaves.width
    ]
    is_mean = not any(own.base) and (own.average or len(leaves) == 1)
    return is_mean and all(each.min() >= 0 and each.max() <= 1 for each in leaves)


class _Trend(NamedTuple):
    sign: float  # 1 if it never falls, -1 if it never rises, 0 if it is constant, or else NaN
    constant: float = math.nan


def _trend(formula: Formula, n_scores: int) -> float:
    known = [_Trend(1.0)] * n_scores

    def of_step(step: Step, operands: list[_Trend]) -> _Trend:
        if isinstance(step, Number):
            return _Trend(0.0, step.value)
        if isinstance(step, Read):
            return known[step.index]
        first, last = operands[0], operands[-1]
        if isinstance(step, Interpolate):
            return _Trend(first.sign * _agreed(*np.sign(np.diff(step.ys)).tolist()))
        if step.operation in ("add", "subtract"):
            return _Trend(_agreed(first.sign, last.sign * (1 if step.operation == "add" else -1)))
        if step.operation == "negate":
            return _Trend(-first.sign)
        if step.operation == "multiply" and first.sign == 0:
            first, last = last, first
        if step.operation in ("multiply", "divide"):
            return _Trend(first.sign * float(np.sign(last.constant)))
        return _Trend(first.sign if step.operation in _RISING else math.nan)

    for _, expression in formula.steps:
        known.append(fold_expression(expression, of_step))
    return fold_expression(formula.values[0], of_step).sign


def _agreed(*signs: float) -> float:
    moving = set(signs) - {0}
    return sum(moving) if len(moving) <= 1 else math.nan


def _value_at(formula: Formula, raw: list[float]) -> float:
    """Its sigmoid has the C library's `exp`, as in SciPy and LightGBM. NumPy has its own."""
    known = list(raw)

    def of_step(step: Step, operands: list[float]) -> float:
        if isinstance(step, Read):
            return known[step.index]
        if step == Apply("sigmoid"):
            return 0.0 if -operands[0] > _LARGEST_EXPONENT else 1 / (1 + math.exp(-operands[0]))
        alone = (*(Number(each) for each in operands), step)
        return float(evaluate_expression(alone, [np.zeros(1)])[0])

    for _, expression in formula.steps:
        known.append(fold_expression(expression, of_step))
    return fold_expression(formula.values[0], of_step)
