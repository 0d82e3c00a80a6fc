import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows
from treegen.ir import evaluate
from treegen.runtime.walker import Walker


def assert_walker_is_the_reference(model):
    wide = random_rows(model)
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    for rows in (wide, narrow):
        leaves = evaluate.leaves(model, rows)
        assert np.array_equal(Walker(model).leaves(rows), leaves)
        assert np.array_equal(Walker(model).raw_scores(rows), evaluate.raw_scores(model, leaves))
        assert np.array_equal(Walker(model).predictions(rows), model.predict(rows))


@pytest.mark.parametrize("most_unlisted", [0, 128])
def test_random_models(most_unlisted, monkeypatch):
    monkeypatch.setattr("treegen.runtime.walker._MOST_POSITIONS_UNLISTED", most_unlisted)
    for seed in range(200):
        assert_walker_is_the_reference(random_model(seed))


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards(name):
    assert_walker_is_the_reference(HAZARDS[name]())


def test_lets_sums_and_formulas():
    for make in DERIVED_HAZARDS.values():
        assert_walker_is_the_reference(make())
    for seed in range(60):
        assert_walker_is_the_reference(random_derived_model(seed))
