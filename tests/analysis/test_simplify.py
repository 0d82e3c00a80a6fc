import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support.grids import GRID, grid_model, pigeonhole
from support.hazards import HAZARDS, X
from support.random_models import random_model, random_rows
from treegen.ir import Cut, Leaves, Model, Tree


@given(st.integers(0, 10**6))
@settings(max_examples=300)
def test_every_input_keeps_its_scores_and_every_leaf_left_is_reached(seed):
    model = grid_model(seed)
    simple = treegen.simplify(model)
    assert np.array_equal(simple.predict_raw(GRID), model.predict_raw(GRID))
    assert len(np.unique(simple.apply(GRID))) == len(simple.trees[0].leaves)
    assert treegen.simplify(simple) == simple


@given(st.integers(0, 10**6))
def test_ensembles_keep_their_scores(seed):
    model = random_model(seed)
    rows = random_rows(model)
    assert np.array_equal(treegen.simplify(model).predict_raw(rows), model.predict_raw(rows))


def test_a_dead_branch_goes_and_equal_siblings_pool_their_weights():
    nodes = [Cut(0, 1.0), Cut(0, 2.0), None, None, Cut(0, 5.0), None, None]
    leaves = Leaves.of_class_weights([[4, 0], [9, 9], [1, 3], [2, 6]])
    model = Model(X, ("y",), ("a", "b"), (Tree.from_preorder(nodes, leaves),))
    expected = Tree.from_preorder(nodes[:1] + [None] * 2, Leaves.of_class_weights([[4, 0], [3, 9]]))
    assert treegen.simplify(model).trees == (expected,)


def test_a_path_is_taken_for_a_model(tmp_path):
    twins = Tree.from_preorder([Cut(0, 1.0), None, None], Leaves.of_class_weights([[1, 3]] * 2))
    treegen.export(Model(X, ("y",), ("a", "b"), (twins,)), tmp_path / "m.tree")
    assert len(treegen.simplify(tmp_path / "m.tree").trees[0].leaves) == 1


def test_what_is_undecided_stays():
    model = pigeonhole(9)
    assert treegen.simplify(model) == model


def test_depth_is_no_obstacle():
    model = HAZARDS["deep_nesting"]()
    assert treegen.simplify(model) == model
