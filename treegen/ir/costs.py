"""What each kind of mistake costs. The probabilities stay, and the label is the cheapest class.

The costs become the ranks of an ordinary output, so a target needs no code for them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir.expressions import Expression, Number, apply, read
from treegen.ir.features import Label
from treegen.ir.floats import Floats
from treegen.ir.output import Formula, Link, Output, reduced
from treegen.limits import MAX_CLASSES_WITH_COSTS, check_limit

Costs = Mapping[tuple[Label, Label], float]  # by truth and prediction; other mistakes cost 1

# Equal costs can differ in their last bits, as 5 * (1 / 6) and 5 / 6 do. Each class must undercut
# the one before it by this share, so that a tie goes to the first however a machine rounds.
_TIE = 1e-13


def checked_costs(
    costs: Costs, classes: Sequence[Label] | None
) -> dict[tuple[Label, Label], float]:
    """In the order of the classes, and without those that only repeat the default."""
    if not costs:
        return {}
    if classes is None:
        raise TreegenError("costs need a classifier")
    check_limit(len(classes), MAX_CLASSES_WITH_COSTS, "the classes of a model with costs")
    for pair, cost in costs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2 and set(pair) <= set(classes)):
            raise TreegenError(f"a cost is for a true and a predicted class, not for {pair!r}")
        if pair[0] == pair[1]:
            raise TreegenError("a right answer costs nothing: name two different classes")
        # At 0, a leaf that is sure of its class could be given another.
        if not (isinstance(cost, Real) and 1e-100 <= float(cost) <= 1e100):
            raise TreegenError(f"a cost is above 0, from 1e-100 to 1e100, and {cost!r} is not")
    pairs = sorted((classes.index(truth), classes.index(said)) for truth, said in costs)
    labelled = ((classes[truth], classes[said]) for truth, said in pairs)
    return {pair: float(costs[pair]) for pair in labelled if costs[pair] != 1}


def cost_matrix(costs: Costs, classes: Sequence[Label]) -> Floats:
    """[truth, predicted]"""
    matrix = 1 - np.eye(len(classes))
    for (truth, predicted), cost in costs.items():
        matrix[classes.index(truth), classes.index(predicted)] = cost
    return matrix


def cheapest(shares: Floats, matrix: Floats | None) -> NDArray[np.intp]:
    """For each row of class shares, the class that a leaf with those shares returns."""
    output = Link() if matrix is None else with_costs(Link(), shares.shape[1], matrix, True)
    return np.asarray(output.ranks_of(shares).argmax(axis=1))


def with_costs(output: Output, n_scores: int, matrix: Floats, adds_to_one: bool) -> Output:
    """The same values, ranked by their expected cost. `adds_to_one` is about those values."""
    if isinstance(output, Link) and output.cutoff is not None and output.name == "sigmoid":
        return replace(output, cutoff=math.log(matrix[0, 1] / matrix[1, 0]) / output.scale)
    formula = output.as_formula(n_scores) if isinstance(output, Link) else output
    if adds_to_one and len(matrix) == 2:
        # Rounded once, like a leaf's share, so a leaf that ties has these very bits.
        false_alarm, miss = Fraction(matrix[0, 1]), Fraction(matrix[1, 0])
        break_even = Number(float(false_alarm / (false_alarm + miss)))
        return replace(formula, ranks=((break_even,), formula.values[1]))
    steps, values = list(formula.steps), list(formula.values)
    taken = {name for name, _ in steps}
    for number, value in enumerate(values):
        if len(value) > 1:  # every rank reads it, so it is worked out once
            name = f"probability_{number}"
            while name in taken:
                name += "_"
            values[number] = read(n_scores + len(steps))
            steps.append((name, value))
    ranks = tuple(_rank(values, costs, number) for number, costs in enumerate(matrix.T.tolist()))
    return Formula(tuple(steps), tuple(values), ranks)


def _rank(probabilities: Sequence[Expression], costs: Sequence[float], number: int) -> Expression:
    terms = [
        probability if cost == 1 else apply("multiply", cost, probability)
        for probability, cost in zip(probabilities, costs, strict=True)
        if cost
    ]
    return apply("multiply", -(1 + number * _TIE), reduced("add", terms))
