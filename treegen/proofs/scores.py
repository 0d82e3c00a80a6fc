"""Limits on raw scores, and their translation into the whole numbers that the solver takes."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.ir.output import score_reach

EPSILON = 2.0**-52
_BITS = 40  # of a total, so that it and the solver's bound on it are exact as doubles
_BEYOND = 1 << (_BITS + 2)


class Half(NamedTuple):
    """The raw scores, or the changes in them, with `weights @ scores >= limit`."""

    weights: Floats
    limit: float
    is_strict: bool = False


def unit(n_scores: int, score: int, sign: float = 1.0) -> Floats:
    weights = np.zeros(n_scores)
    weights[score] = sign
    return weights


class Rounding:
    """For the raw scores of one model, or for the change from a first model's to a second's.

    The solver adds whole numbers without error, where a model adds floats. Each limit is eased by
    all that either rounding can amount to, so no input that meets it is ever left out.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self._divisors = np.array(models[0].divisors)
        self._base = models[0].base if len(models) == 1 else (0.0,) * len(self._divisors)
        self._reach = np.sum([score_reach(model) / self._divisors for model in models], axis=0)
        trees = [tree for model in models for tree in model.trees]
        self._n_trees = len(trees)
        leaves = (tree.leaves.scores.ravel() for tree in trees)
        self._terms = np.concatenate([*leaves, *(model.base for model in models)])

    def factors(self, weights: Floats) -> Floats:
        """What a leaf's scores are multiplied by, before their sum is rounded."""
        scale, common = self._scale(weights)
        return np.asarray(weights * (common / self._divisors) * scale)

    def least(self, half: Half) -> int:
        """No input in the half has a smaller total."""
        scale, common = self._scale(half.weights)
        if not math.isfinite(half.limit):
            return _BEYOND if half.limit > 0 else -_BEYOND
        total = (Fraction(half.limit) - self._start(half.weights)) * common * Fraction(scale)
        slack = self._slack(half.weights)
        least = math.floor(total) - slack + (half.is_strict and not slack)
        return int(max(-_BEYOND, min(least, _BEYOND)))

    def most(self, weights: Floats, total: float) -> float:
        """The largest `weights @ scores` of an input whose total is at most this."""
        scale, common = self._scale(weights)
        room = self._slack(weights) + 1
        return (total + room) / scale / common + float(self._start(weights))

    def _start(self, weights: Floats) -> Fraction:
        # Only a sum that is not averaged has a base.
        products = (Fraction(w) * Fraction(b) for w, b in zip(weights, self._base, strict=True))
        return sum(products, Fraction(0))

    def _scale(self, weights: Floats) -> tuple[float, int]:
        """A power of two, and a divisor that is moved to the other side of a comparison."""
        common = int(self._divisors[weights != 0].max(initial=1))
        _, exponent = math.frexp(float(np.abs(weights) @ self._reach) * common)
        return math.ldexp(1, _BITS - max(exponent, -900)), common

    def _slack(self, weights: Floats) -> int:
        scale, _ = self._scale(weights)
        is_plain = set(np.abs(self.factors(weights)).tolist()) <= {0, scale}
        with np.errstate(all="ignore"):
            is_whole = np.array_equal(np.rint(self._terms * scale) / scale, self._terms)
        if is_plain and is_whole:  # then no float sum rounds either
            return 0
        # Half a unit for each tree, and a last place of the largest total for each operation.
        operations = 2 * (self._n_trees + len(weights) + 8)
        return math.ceil(self._n_trees / 2 + operations * math.ldexp(EPSILON, _BITS)) + 1
