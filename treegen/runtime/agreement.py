"""The one comparison of answers: how far another program's may be from the evaluator's.

`verify` holds exported files to it, and the importers' self-checks hold the libraries to it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.ir import Link, Model, evaluate
from treegen.ir.bounds import around, estimate_output, has_exact_label
from treegen.ir.floats import Bools, Floats, Ints

TOLERANCE = 1e-12  # `exp` differs between C libraries in its last digit
_TINY = np.finfo(np.float64).tiny


def is_within(allowed: ArrayLike, expected: NDArray[Any], found: NDArray[Any]) -> Bools:
    """An infinite or missing value agrees only with itself."""
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.isfinite(expected) & (np.abs(found - expected) <= np.asarray(allowed))
    return np.asarray((found == expected) | near | np.isnan(expected) & np.isnan(found))


def summing_error(model: Model, reached: Ints, dtype: Any) -> Floats:
    """How far off raw scores can be that are added in this type, in any order: [rows, scores]."""
    # Each addition rounds by at most one unit in the last place of the largest partial sum.
    magnitude = np.tile(1 + np.abs(model.base), (len(reached), 1))
    additions = np.full(model.n_scores, 8)
    for number, tree in enumerate(model.trees):
        magnitude[:, tree.score_columns] += np.abs(tree.leaves.scores[reached[:, number]])
        additions[tree.score_columns] += 1
    return np.asarray(np.finfo(dtype).eps * additions * magnitude / model.divisors)


def rounding_error(values: Floats, tolerance: float = TOLERANCE) -> Floats:
    """Absolute up to 1, and relative above."""
    return tolerance * np.maximum(1, np.abs(values))


def output_error(model: Model, raw: Floats, raw_error: ArrayLike) -> Floats:
    """How far raw scores that are off by so much can move the outputs: [rows, outputs]."""
    return estimate_output(model.output, around(raw, raw_error)).values.error


def tie_band(model: Model) -> float:
    """How near two ranks must be, as `rounding_error` counts, for a target to pick either class."""
    is_exact = model.classes is None or has_exact_label(model.costed_output, model.n_scores)
    return 0.0 if is_exact else TOLERANCE


def possible_classes(
    model: Model, raw: Floats, raw_error: ArrayLike = 0.0, tolerance: float = 0.0
) -> Bools:
    """The labels that a faithful program may give: [rows, classes].

    Its raw scores may be off by `raw_error`. With a `tolerance` it may also go by rounded ranks or
    probabilities, and see a tie where there is a slight lead.
    """
    possible = np.zeros((len(raw), model.n_outputs), np.bool_)
    output = model.costed_output
    ranks = output.ranks_of(raw)
    with np.errstate(invalid="ignore"):
        if tolerance:
            possible |= _near_the_top(ranks, rounding_error(ranks, tolerance) / 2)
        if tolerance and isinstance(output, Link):
            if output.cutoff is None:
                possible |= _near_the_top(evaluate.outputs(model, raw), tolerance / 2)
            # Equal raw scores stay equal through any link, and then the first class wins.
            possible &= ranks.max(axis=1, keepdims=True) - ranks > _TINY
        if np.any(raw_error):
            errors = estimate_output(output, around(raw, raw_error)).ranks.error
            possible |= _near_the_top(ranks, errors)
    possible[np.arange(len(raw)), ranks.argmax(axis=1)] = True
    return possible


def _near_the_top(values: Floats, errors: Floats | float) -> Bools:
    return np.asarray(values + errors >= (values - errors).max(axis=1, keepdims=True))


def is_possible(model: Model, possible: Bools, labels: ArrayLike) -> Bools:
    """By row: whether the label equals one of its `possible_classes`."""
    position_of = {label: position for position, label in enumerate(model.classes or ())}
    positions = np.array([position_of.get(each, -1) for each in np.ravel(labels).tolist()], np.intp)
    return np.asarray(possible[np.arange(len(possible)), positions] & (positions >= 0))
