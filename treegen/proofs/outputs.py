"""What raw scores say of a claim: where it surely holds, and where alone it can fail."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from treegen.ir import Condition, Cut, Formula, Link, Member, Model, Test
from treegen.ir.bounds import Estimates, estimate_output
from treegen.ir.conditions import fold
from treegen.ir.expressions import Apply, Estimate, Number, Read, Step, fold_expression
from treegen.ir.floats import Bools, Floats
from treegen.ir.intervals import between
from treegen.ir.output import score_reach
from treegen.proofs.scores import EPSILON, Half, unit
from treegen.search.arithmetic import spread
from treegen.search.regions import conjuncts

Cases = list[list[Half]]  # all the halves of at least one case hold

_ANYWHERE: Cases = [[]]
_MAX_CASES = 64
_SOFTMAX_ROOM = 1e-9  # far more than its rounding, as a share of a probability


def output_of(model: Model, outcome: int) -> int:
    """A classifier's outcomes start with its label."""
    return outcome - (model.classes is not None)


def estimates(model: Model, low: Floats, high: Floats) -> Estimates:
    """For rows of raw scores that lie between these."""
    return estimate_output(model.costed_output, Estimate(between(low, high), np.zeros(low.shape)))


def surely_holds(model: Model, claim: Condition, low: Floats, high: Floats) -> Bools:
    values, ranks = (each.interval for each in estimates(model, low, high))

    def of_test(test: Test) -> Bools:
        if isinstance(test, Member):
            # The first of the largest ranks is the label.
            earlier = np.maximum.accumulate(ranks.low, axis=1)
            may_win = ranks.high >= earlier[:, -1:]
            may_win[:, 1:] &= ranks.high[:, 1:] > earlier[:, :-1]
            may_win |= ranks.missing.any(axis=1, keepdims=True)
            is_allowed = np.isin(np.arange(model.n_outputs), test.members) != test.negated
            return np.asarray(~may_win[:, ~is_allowed].any(axis=1))
        own = output_of(model, test.feature)
        least, most, missing = values.low[:, own], values.high[:, own], values.missing[:, own]
        holds = least > test.threshold if test.negated else most <= test.threshold
        return np.asarray(holds & (test.missing | ~missing))

    def join(word: str, terms: list[Bools]) -> Bools:
        return np.asarray(np.all(terms, axis=0) if word == "and" else np.any(terms, axis=0))

    return fold(claim, of_test, join)


def ways_out(
    model: Model, claim: Condition, raw: Floats, reach: tuple[Floats, Floats]
) -> list[Half] | None:
    """The sides of a box around these scores, as large as can be, in which the claim holds."""
    corners = np.array([raw, raw])
    if not surely_holds(model, claim, corners[:1], corners[1:])[0]:
        return None
    halves = []
    # Sides that can go all the way do so first, or the others would use up the room.
    for is_final, score, side in itertools.product((False, True), range(len(raw)), (0, 1)):
        safe, unsafe = corners[side, score], reach[side][score]
        while safe != unsafe:
            ends = spread(*sorted([safe, unsafe]))[:: 1 if side else -1]
            boxes = np.repeat(corners[:, None], len(ends), axis=1)
            boxes[side, :, score] = ends
            holds = surely_holds(model, claim, *boxes)
            if holds[-1]:
                safe = corners[side, score] = unsafe
                continue
            if not is_final:
                break
            first = max(1, int(holds.argmin()))
            safe, unsafe = ends[first - 1], ends[first]
            corners[side, score] = safe
            if len(ends) == 2:
                sign = 1 if side else -1
                halves.append(Half(unit(len(raw), score, sign), sign * safe, is_strict=True))
                break
    return halves


def failing_cases(model: Model, claim: Condition, reach: tuple[Floats, Floats]) -> Cases:
    """Linear conditions on the raw scores, which every input that breaks the claim meets."""
    if model.n_scores == 1:
        sides = (ways_out(model, claim, end, reach) for end in reach)
        return [[half for halves in sides for half in halves or ()]]
    values, ranks = linear_outputs(model)
    cases = _ANYWHERE
    for term in conjuncts(claim, False):
        own = _ANYWHERE
        if isinstance(term, Member):
            own = _label_cases(term, ranks)
        elif isinstance(term, Cut):
            own = _value_cases(model, term, values[output_of(model, term.feature)])
        if len(cases) == 1 or len(cases) * len(own) <= _MAX_CASES:
            cases = [first + second for first in cases for second in own]
    return cases


class Linear(NamedTuple):
    """A value that is within `error` of `weights @ raw + constant`."""

    weights: Floats
    constant: float
    error: float = 0.0

    def above(self, other: "Linear", *, is_strict: bool) -> Half:
        room, limit = self.error + other.error, other.constant - self.constant
        room += EPSILON * abs(limit) if self.constant and other.constant else 0
        return Half(self.weights - other.weights, limit - 2 * room, is_strict and not room)


def linear_outputs(model: Model) -> tuple[list[Linear | None], list[Linear | None]]:
    """The values and the ranks, with None for those that are not linear in the raw scores."""
    output, count = model.costed_output, model.n_scores
    formula = output if isinstance(output, Formula) else output.as_formula(count)
    reach = score_reach(model) / model.divisors
    known: list[Linear | None] = [Linear(unit(count, score), 0.0) for score in range(count)]

    def of_step(step: Step, operands: list[Linear | None]) -> Linear | None:
        if isinstance(step, Number):
            return Linear(np.zeros(count), step.value)
        if isinstance(step, Read):
            return known[step.index]
        terms = [each for each in operands if each is not None]
        if not isinstance(step, Apply) or len(terms) < len(operands):
            return None
        if (parts := _as_a_sum(step.operation, terms)) is None:
            return None
        size = sum(abs(by) * (np.abs(w) @ reach + abs(c) + e) for by, (w, c, e) in parts)
        error = sum(abs(by) * term.error for by, term in parts) + 4 * EPSILON * size + 1e-300
        weights = np.sum([by * term.weights for by, term in parts], axis=0)
        found = Linear(weights, sum(by * term.constant for by, term in parts), float(error))
        return found if size < 1e300 else None

    with np.errstate(all="ignore"):
        for _, expression in formula.steps:
            known.append(fold_expression(expression, of_step))
        values = [fold_expression(each, of_step) for each in formula.values]
        return values, [fold_expression(each, of_step) for each in formula.ranks] or values


def _as_a_sum(operation: str, terms: list[Linear]) -> list[tuple[float, Linear]] | None:
    first, last = terms[0], terms[-1]
    if operation in ("add", "subtract"):
        return [(1, first), (1 if operation == "add" else -1, last)]
    if operation == "negate":
        return [(-1, first)]
    if operation == "multiply" and not (first.weights.any() or first.error):
        return [(first.constant, last)]
    if (
        operation in ("multiply", "divide")
        and last.constant
        and not (last.weights.any() or last.error)
    ):
        return [(last.constant if operation == "multiply" else 1 / last.constant, first)]
    return None


def _label_cases(test: Member, ranks: list[Linear | None]) -> Cases:
    known = [rank for rank in ranks if rank is not None]
    if len(known) < len(ranks):
        return _ANYWHERE
    return [
        [own.above(other, is_strict=n < label) for n, other in enumerate(known) if n != label]
        for label, own in enumerate(known)
        if (label in test.members) != test.negated
    ]


def _value_cases(model: Model, test: Cut, value: Linear | None) -> Cases:
    limit = Linear(np.zeros(model.n_scores), test.threshold)
    if value is not None and math.isfinite(test.threshold):
        if test.negated:
            return [[value.above(limit, is_strict=True)]]
        return [[limit.above(value, is_strict=False)]]
    link, own = model.output, output_of(model, test.feature)
    if not isinstance(link, Link) or link.name != "softmax":
        return _ANYWHERE
    if not 1e-100 < test.threshold < 1 - 2 * _SOFTMAX_ROOM:
        return _ANYWHERE
    # A class's odds are at most those against any one rival, and at least those against the best
    # rival shared among all of them.
    share = test.threshold * (1 - _SOFTMAX_ROOM if test.negated else 1 + _SOFTMAX_ROOM)
    lead = math.log(share / (1 - share) * (1 if test.negated else model.n_scores - 1)) / link.scale
    count = model.n_scores
    gaps = [unit(count, own) - unit(count, rival) for rival in range(count) if rival != own]
    if test.negated:
        return [[Half(gap, lead) for gap in gaps]]
    return [[Half(-gap, -lead)] for gap in gaps]
