"""How far the float32 form can be from the exact answers, in whatever order a runtime adds."""

import math
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.ir import Link, Model
from treegen.ir.bounds import estimate_output, within_reach
from treegen.ir.output import score_reach

_ROUNDING = 2.0**-24  # the relative error of one float32 operation
_SMALLEST = 2.0**-126  # covers runtimes that flush subnormal numbers to zero
_LARGEST = float(np.finfo(np.float32).max)
_TWO_DIGITS_UP = Context(prec=2, rounding=ROUND_CEILING)


class Bounds(NamedTuple):
    """The fields' names are the keys in the file's metadata."""

    raw_error_bound: float
    output_error_bound: float
    output_relative_error_bound: float  # a further share of the output; only `exp` needs it

    @property
    def sentence(self) -> str:
        share = self.output_relative_error_bound
        relative = f"{share:g} of their size, as far as float32 reaches"
        outputs = relative if share else f"{self.output_error_bound:g}"
        return (
            f"float32 scores: the same leaves; raw scores are within {self.raw_error_bound:g} "
            f"of the exact ones, and outputs within {outputs}"
        )


def float32_bounds(model: Model) -> Bounds:
    reach, terms = score_reach(model), np.zeros(model.n_scores)
    for tree in model.trees:
        terms[tree.score_columns] += 1
    # A leaf's value is rounded once, and then in at most one addition for each other tree.
    errors = reach * np.expm1((terms + 1) * _ROUNDING) + 2 * terms * _SMALLEST
    raw_error = float((errors / model.divisors).max())
    outputs = estimate_output(model.output, within_reach(reach / model.divisors, raw_error)).values
    error, size, relative = float(outputs.error.max()), float(outputs.interval.size.max()), 0.0
    link = model.output
    if isinstance(link, Link) and link.name == "exp":
        error, size = 0.0, float(link.cutoff is not None)
        relative = math.expm1(min(link.scale * raw_error, 2) + 2 * _ROUNDING)
    elif isinstance(link, Link) and link.name in ("sigmoid", "softmax", "softplus"):
        size = max(size, 1.0)  # a runtime's own versions are good to so many places, not digits
    if max((reach + errors).max(), size, error) > _LARGEST or relative > math.expm1(1):
        raise TreegenError("the leaves' values are too large for float32 scores")
    bounds = raw_error, error + 2 * _ROUNDING * size + _SMALLEST, relative
    return Bounds(*(float(_TWO_DIGITS_UP.create_decimal(bound)) for bound in bounds))
