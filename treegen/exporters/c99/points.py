"""Scores as integers, called points, and whether they give the model's labels."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.exporters.c99.leaves import COUNT_UNIT
from treegen.ir import Link, Model, evaluate
from treegen.ir.bounds import estimate_output, within_reach
from treegen.ir.floats import Floats, Ints
from treegen.ir.output import score_reach

FINE_BITS = 14  # a leaf's points fit two bytes
_COARSE_BITS = 6  # or one
_SUM_BITS = 30  # a sum of points, and the difference of two, fit an int32_t
_PROOF_BUDGET = 200_000  # partial sums to look at before giving up


class Points(NamedTuple):
    """Points are whole numbers, held here in floats."""

    of: Callable[[Floats], Floats]  # a leaf's amounts as points
    base: Floats
    per_one: Fraction  # points for a raw score of 1
    cutoff: int | None  # the most points that still give the first class

    @property
    def worth(self) -> float:
        """One point as a raw score."""
        return float(1 / self.per_one)

    @property
    def signs(self) -> list[int]:
        """By score, in a model of two classes: whether it speaks for the second class."""
        return [-1, 1] if self.cutoff is None else [1]

    def sums(self, model: Model, reached: Ints) -> Floats:
        """The points of rows that reached these leaves: [rows, scores]."""
        sums = np.tile(self.base, (len(reached), 1))
        for tree, leaves in zip(model.trees, reached.T, strict=True):
            sums[:, tree.score_columns] += self.of(tree.leaves.scores)[leaves]
        return sums

    def class_positions(self, sums: Floats) -> NDArray[np.intp]:
        if self.cutoff is None:
            return np.asarray(sums.argmax(axis=1))
        return (sums[:, 0] > self.cutoff).astype(np.intp)


def round_to_points(model: Model, leaf_bits: int) -> Points:
    """Scale by the largest power of two that leaves no leaf above `2 ** leaf_bits`."""
    amounts = np.concatenate([tree.leaves.scores.ravel() for tree in model.trees])
    shift = min(
        leaf_bits - math.frexp(np.abs(amounts).max())[1],
        _SUM_BITS - 1 - math.frexp(reach_of(model))[1],
        1000,  # the reciprocal must stay a normal double
    )
    scaled = np.rint(np.ldexp(np.r_[model.base, amounts], shift))
    common = int(np.gcd.reduce(scaled.astype(np.int64))) or 1
    per_one = Fraction(2) ** shift * model.divisors[0] / common
    cutoff = None
    if isinstance(link := model.output, Link) and link.cutoff is not None:
        cutoff = math.floor(Fraction(link.cutoff) * per_one)
        cutoff = max(-(2**_SUM_BITS), min(cutoff, 2**_SUM_BITS))
    base = scaled[: model.n_scores] / common
    return Points(lambda each: np.rint(np.ldexp(each, shift)) / common, base, per_one, cutoff)


def points_of_counts(model: Model) -> Points:
    """What the header's `count * COUNT_UNIT / total` comes to.

    A quotient that is not whole is at least 1 / total from the next, so the share's own rounding
    cannot move its floor.
    """
    per_one = Fraction(COUNT_UNIT * model.divisors[0])
    return Points(lambda each: np.floor(each * COUNT_UNIT), np.zeros(model.n_scores), per_one, None)


def exact_points(model: Model, *, fine: bool) -> Points | None:
    """Points that are proved to give the evaluator's label for every row, ties included."""
    for leaf_bits in [FINE_BITS] if fine else [_COARSE_BITS, FINE_BITS]:
        points = round_to_points(model, leaf_bits)
        if _nothing_is_rounded(model, points) or _all_combinations_agree(model, points):
            return points
    return None


def _nothing_is_rounded(model: Model, points: Points) -> bool:
    """Then the evaluator's sums are exact too, and only its final division can round."""
    if _rounding(model, points).any():
        return False
    if points.cutoff is None:
        return True
    beside_cutoff = np.array([[points.cutoff], [points.cutoff + 1]], np.float64)
    raw = beside_cutoff * _step(model, points) / model.divisors[0]
    return np.array_equal(evaluate.class_positions(model, raw), [0, 1])


def _all_combinations_agree(model: Model, points: Points) -> bool:
    """Follow every sum that the leaves can make, as doubles and as points side by side."""
    sums = np.array([[model.base, points.base]])  # [sums, 2, scores]
    budget = _PROOF_BUDGET
    for tree in model.trees:
        amounts = np.unique(tree.leaves.scores, axis=0)
        leaves = np.stack([amounts, points.of(amounts)], axis=1)
        budget -= sums.size * len(leaves)
        if budget < 0:
            return False
        grown = np.repeat(sums[:, None], len(leaves), axis=1)
        grown[..., tree.score_columns] += leaves
        sums = np.unique(grown.reshape(-1, 2, model.n_scores), axis=0)
    exact = evaluate.class_positions(model, sums[:, 0] / model.divisors[0])
    return np.array_equal(exact, points.class_positions(sums[:, 1]))


class Bounds(NamedTuple):
    """How far from the evaluator's a result that is computed from points can be."""

    raw: float
    outputs: float


def error_bounds(model: Model, points: Points) -> Bounds:
    reach = reach_of(model) / model.divisors[0]
    in_doubles = reach * (len(model.trees) + 4) * 2.0**-52
    raw = float(_rounding(model, points).max()) / model.divisors[0] + in_doubles
    anywhere = within_reach(np.full(model.n_scores, reach), raw)
    outputs = float(estimate_output(model.output, anywhere).values.error.max())
    if not math.isfinite(outputs):
        name = f"{model.output.name} link" if isinstance(model.output, Link) else "formula"
        raise TreegenError(f"integer scores would have no error bound after the {name}")
    return Bounds(_rounded_up(raw), _rounded_up(outputs))


def _step(model: Model, points: Points) -> float:
    """What one point adds to a sum of leaves."""
    return float(model.divisors[0] / points.per_one)


def _rounding(model: Model, points: Points) -> Floats:
    """By score: the most that rounding to points can move the sum of the leaves."""
    step = _step(model, points)
    moved = np.abs(points.base * step - model.base)
    for tree in model.trees:
        amounts = tree.leaves.scores
        moved[tree.score_columns] += np.abs(points.of(amounts) * step - amounts).max(axis=0)
    return np.asarray(moved)


def reach_of(model: Model) -> float:
    """No sum of leaves is further from zero."""
    return float(score_reach(model).max())


def _rounded_up(bound: float) -> float:
    """To two digits."""
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound))
