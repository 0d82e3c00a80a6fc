"""Intervals and error bounds, held against the evaluator on values drawn from within them."""

import itertools

import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.grids import GRID, grid_condition, grid_model
from support.random_models import random_model
from treegen.ir import evaluate
from treegen.ir.bounds import around, estimate_output
from treegen.ir.expressions import OPERATIONS
from treegen.ir.intervals import between
from treegen.lower.jumps import HOLDS, jumps_of
from treegen.runtime.agreement import possible_classes, tie_band

POINTS = [-np.inf, -1e308, -800, -2, -1, -0.3, 0, 5e-324, 0.3, 1, 2, 800, 1e308, np.inf]
TRIPLES = np.array(list(itertools.combinations_with_replacement(POINTS, 3)))  # low, value, high


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_stays_within_its_bound(name):
    operation = OPERATIONS[name]
    picks = np.indices([len(TRIPLES)] * operation.arity).reshape(operation.arity, -1)
    operands = [TRIPLES[each].T for each in picks]
    low, high, missing = operation.bound(*(between(each[0], each[2]) for each in operands))
    with np.errstate(all="ignore"):
        found = operation.evaluate(*(each[1] for each in operands))
    assert np.where(np.isnan(found), missing, (low <= found) & (found <= high)).all()


def test_bounds_are_no_wider_than_they_need_be():
    assert OPERATIONS["multiply"].bound(between(-2, 3), between(-5, 4)) == (-15, 12, False)
    assert OPERATIONS["abs"].bound(between(-2, 3)) == (0, 3, False)
    assert OPERATIONS["divide"].bound(between(1, 2), between(-1, 1)) == (-np.inf, np.inf, True)


def test_an_error_in_the_raw_scores_moves_no_output_further_than_stated():
    rng = np.random.default_rng(0)
    models = [make() for make in DERIVED_HAZARDS.values()]
    models += [make(seed) for seed in range(25) for make in (random_model, random_derived_model)]
    for model in models:
        raw = rng.normal(size=(200, model.n_scores))
        moved = raw + rng.uniform(-0.05, 0.05, raw.shape)
        (low, high, _), error = estimate_output(model.output, around(raw, 0.05)).values
        exact, found = evaluate.outputs(model, raw), evaluate.outputs(model, moved)
        assert ((low <= found) & (found <= high)).all()
        assert (np.abs(found - exact) <= error + 1e-12).all()


def test_only_a_label_that_needs_a_library_has_a_band_around_its_ties():
    calibrated, voting = (DERIVED_HAZARDS[name]() for name in ("mean_of_sigmoids", "two_forests"))
    assert (tie_band(calibrated), tie_band(voting)) == (1e-12, 0)
    raw = np.array([[1e-13, 0.5], [1e-9, 0.5]])
    assert possible_classes(calibrated, raw, tolerance=1e-12).tolist() == [[1, 1], [0, 1]]


def test_jumps_give_the_condition_its_own_answer():
    model, rng = grid_model(0), np.random.default_rng(0)
    for _ in range(100):
        condition = grid_condition(rng)
        at = np.zeros(len(GRID), int)
        for number, (test, *exits) in enumerate(jumps_of(condition)):
            on_true, on_false = (way if way < 0 else number + way for way in exits)
            following = np.where(evaluate.holds(model, test, GRID), on_true, on_false)
            at = np.where(at == number, following, at)
        assert ((at == HOLDS) == evaluate.holds(model, condition, GRID)).all()
