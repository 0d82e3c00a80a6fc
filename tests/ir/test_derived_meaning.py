"""Lets, tables, sums and formulas in the reference evaluator, against hand calculations."""

from fractions import Fraction
from math import exp, inf, log, nan

import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS
from treegen.ir import evaluate


def lets(name, *rows):
    model = DERIVED_HAZARDS[name]()
    return evaluate.as_compared(model, np.array(rows, float))[:, len(model.features) :]


def sigmoid(z):
    return 1 / (1 + exp(-z))


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ([2, 5, 30], "approve"),
        ([2.000001, 5, 30], "refuse"),
        ([1, 5, 17], "refuse"),
        ([1, inf, 30], "approve"),
        ([inf, 1, 30], "refuse"),
        *(([*pair, 30], "review") for pair in [(1, 0), (-1, -0.0), (0, 0), (nan, 1), (inf, inf)]),
    ],
)
def test_a_ratio(row, label):
    for name in ("ratio", "narrow_ratio"):
        assert DERIVED_HAZARDS[name]().predict(np.array([row], float)).tolist() == [label]


def test_a_product_is_rounded_before_it_is_added():
    a, b = 1 + 2**-30, 1 - 2**-30
    assert Fraction(a) * Fraction(b) - 1 == -Fraction(1, 2**60)
    assert Fraction(3) * Fraction(0.1) != Fraction(0.30000000000000004)
    assert lets("multiply_add", [a, b, -1], [3, 1, 1]).diagonal().tolist() == [0, 0]


def test_float32_rounds_to_even_and_overflows():
    found = lets("float32_rounding", [2**24 + 1], [2**24 + 3], [1e39], [1])
    assert found[:, 0].tolist() == [2**24, 2**24 + 4, inf, 1]
    assert found[3, 1] == 11184811 / 2**25 - 0.1


def test_a_let_is_rounded_before_the_next_reads_it():
    found = lets("let_of_a_let", [2**24, 1, 5], [1, 2, 5])
    assert found.tolist() == [[2**24, 10, 0, -6], [3, 10, 2, -8]]


@pytest.mark.parametrize(
    ("row", "rate_counter_price_dear"),
    [
        ([0, 2, 30, 0], [0.25, 1, 7.5, -7]),
        ([0, 2, 44, 0], [0.25, 2, 11, 7]),
        ([0, 2, nan, nan], [0.25, 1, nan, -7]),  # a test has an answer for a missing value
        ([2, 5, 2, 1], [-1.5, 3, -3, -7]),
        ([1, 2, 2, 0], [0.5, 0, 1, -7]),  # not listed
        ([9, 2, 2, 0], [0.5, 0, 1, -7]),  # an unseen city
        ([0, 1, 4, 0], [0.25, 0, 1, -7]),  # 1 is the position of 2 doors, and no category
        ([0, nan, 4, 0], [0.25, nan, 1, -7]),
        ([nan, 2, 4, 0], [nan, nan, nan, -7]),
    ],
)
def test_tables(row, rate_counter_price_dear):
    np.testing.assert_array_equal(lets("tables", row)[0], rate_counter_price_dear)


def test_no_rows():
    for make in DERIVED_HAZARDS.values():
        model = make()
        assert len(model.predict(np.empty((0, len(model.features))))) == 0


def test_each_forest_has_its_own_divisor_and_a_tie_goes_to_the_first_class():
    model, rows = DERIVED_HAZARDS["two_forests"](), np.array([[0.0, 0, 1], [1, 0, 0], [1, 1, 0]])
    assert model.predict_raw(rows)[0].tolist() == [0.75, 0.25, 0, 1]
    assert (model.predict_proba(rows)[:, 1] * 16).tolist() == [7, 8, 11]
    assert model.predict(rows).tolist() == ["no", "no", "yes"]


# Their raw scores are (-1.5, -3), (-1.5, 0), (1.5, -1), (1.5, 0) and (1.5, 2).
ROWS = np.array([[0.0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]])


def test_a_mean_of_sigmoids():
    pairs = [(-1.5, 1.75), (-1.5, 0.25), (1.5, 0.75), (1.5, 0.25), (1.5, -0.75)]
    means = [(sigmoid(first) + sigmoid(second)) / 2 for first, second in pairs]
    model = DERIVED_HAZARDS["mean_of_sigmoids"]()
    assert model.predict_proba(ROWS)[:, 1] == pytest.approx(means, abs=1e-15)
    assert model.predict(ROWS).tolist() == ["yes", "no", "yes", "yes", "yes"]


def test_an_interpolation_is_level_beyond_its_ends():
    found = DERIVED_HAZARDS["interpolation"]().predict_proba(ROWS)[:, 1]
    assert found == pytest.approx([0, 0.2, 0.2, 0.5, 0.95], abs=1e-15)


def test_ranks_pick_the_label_where_the_probabilities_round_to_a_tie():
    model = DERIVED_HAZARDS["formula_ranks"]()
    assert model.predict_proba(ROWS)[1:].tolist() == [[1 / 3] * 3] * 4
    assert model.predict(ROWS).tolist() == [2, 1, 2, 3, 1]


def test_a_regression_through_exp():
    expected = [exp(total) - 1 for total in (-4.5, -1.5, 0.5, 1.5, 3.5)]
    assert DERIVED_HAZARDS["through_exp"]().predict(ROWS) == pytest.approx(expected, rel=1e-14)


def test_every_operation():
    expected = [-3, -1.5, log(3.5), log(4.5), 0, log(1 + exp(-3)), -9, 3, -14380471 / 2**26]
    found = DERIVED_HAZARDS["every_operation"]().predict(ROWS)[0]
    assert found == pytest.approx(expected, rel=1e-14)
