import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS, chain, regression
from support.random_models import random_model, random_rows
from treegen.ir import Cut, Feature, evaluate
from treegen.runtime.walker import Walker


def assert_walker_is_the_reference(model):
    wide = random_rows(model)
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    walker = Walker(model)
    for rows in (wide, narrow, wide[:5], wide[-1:], wide[:0]):
        leaves = evaluate.leaves(model, rows)
        raw = evaluate.raw_scores(model, leaves)
        assert np.array_equal(walker.leaves(rows), leaves)
        assert np.array_equal(walker.raw_scores(rows), raw)
        np.testing.assert_array_equal(walker.predictions(rows), evaluate.predictions(model, raw))


@pytest.mark.parametrize(("most_unlisted", "most_swept"), [(0, 80), (128, 0), (128, 10)])
def test_random_models(most_unlisted, most_swept, monkeypatch):
    monkeypatch.setattr("treegen.runtime.walker._MOST_SPLITS_SWEPT", most_swept)
    monkeypatch.setattr("treegen.runtime.walker._MOST_POSITIONS_UNLISTED", most_unlisted)
    for seed in range(most_swept, most_swept + 100):
        assert_walker_is_the_reference(random_model(seed))


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards(name):
    assert_walker_is_the_reference(HAZARDS[name]())


def test_lets_sums_and_formulas():
    for make in DERIVED_HAZARDS.values():
        assert_walker_is_the_reference(make())
    for seed in range(60):
        assert_walker_is_the_reference(random_derived_model(seed))


def test_an_ensemble_across_blocks_and_row_by_row(monkeypatch):
    monkeypatch.setattr("treegen.runtime.walker._CELLS_AT_ONCE", 0)
    model = random_model(3, n_trees=40)
    rows = np.random.default_rng(0).permutation(np.tile(random_rows(model, 300), (8, 1)))
    raw = evaluate.raw_scores(model, evaluate.leaves(model, rows))
    assert len(rows) > 2048
    assert np.array_equal([model.predict_raw(row[None])[0] for row in rows[:300]], raw[:300])
    assert np.array_equal(model.predict_raw(np.asfortranarray(rows)), raw)


def test_many_rows_through_one_tree_are_read_where_they_lie():
    model = regression(chain(Cut(n % 2, n / 100) for n in range(100)), (Feature("a"), Feature("b")))
    rows = np.asfortranarray(np.random.default_rng(0).random((9000, 2), np.float32))
    assert np.array_equal(Walker(model).leaves(rows), evaluate.leaves(model, rows))
