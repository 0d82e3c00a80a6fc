from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.grids import GRID, grid_model
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows
from treegen.ir import Compound, Cut, Member, Tree, evaluate
from treegen.ir.conditions import Join, steps_of
from treegen.ir.floats import next_above, next_below
from treegen.search.edge_rows import edge_rows, find_edge_rows


def test_every_reachable_leaf_is_reached():
    for seed in range(200):
        model = grid_model(seed)
        found = find_edge_rows(model, model.trees)
        reachable = set(evaluate.leaves(model, GRID).ravel())
        assert set(evaluate.leaves(model, found.rows).ravel()) == reachable
        assert found.unreachable_leaves == len(model.trees[0].leaves) - len(reachable)
        assert not found.is_sample


def slips(model, test):
    yield replace(test, missing=not test.missing)
    if isinstance(test, Cut):
        for step in (next_above, next_below):
            yield replace(test, threshold=float(step(test.threshold, model.precision)))
    if isinstance(test, Member):
        for position in range(min(5, len(model.features[test.feature].categories))):
            yield replace(test, members=tuple(sorted(set(test.members) ^ {position})))


def mutants(model):
    (tree,) = model.trees
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        steps = steps_of(tree.condition(node))
        for index, step in enumerate(steps):
            for slip in [] if isinstance(step, Join) else slips(model, step):
                wrong = Compound((*steps[:index], slip, *steps[index + 1 :]))
                nodes = [None if tree.is_leaf[n] else tree.condition(n) for n in range(len(tree))]
                nodes[node] = wrong if len(steps) > 1 else slip
                yield replace(model, trees=(Tree.from_preorder(nodes, tree.leaves),))


def test_any_slip_in_one_test_that_changes_a_leaf_shows():
    changed = 0
    for seed in range(40):
        model = random_model(seed, n_trees=1)
        edges, others = edge_rows(model), random_rows(model, 2000)
        on_edges, on_others = evaluate.leaves(model, edges), evaluate.leaves(model, others)
        for mutant in mutants(model):
            if not np.array_equal(evaluate.leaves(mutant, others), on_others):
                changed += 1
                assert not np.array_equal(evaluate.leaves(mutant, edges), on_edges), seed
    assert changed > 200


@pytest.mark.parametrize("name", ["deep_chain", "deep_nesting", "sixty_rules", "nested_sets"])
def test_awkward_shapes_are_covered(name):
    model = HAZARDS[name]()
    found = find_edge_rows(model, model.trees)
    reached = set(evaluate.leaves(model, found.rows).ravel())
    assert len(reached) + found.unreachable_leaves == len(model.trees[0].leaves)


def test_a_limit_is_kept_and_owned_up_to():
    model = HAZARDS["many_stumps"]()
    found = find_edge_rows(model, model.trees, limit=500)
    assert 250 < len(found.rows) <= 500
    assert found.is_sample


def derived_values(model):
    return evaluate.as_compared(model, edge_rows(model))[:, len(model.features) :].T


@pytest.mark.parametrize(("name", "precision"), [("ratio", "f8"), ("narrow_ratio", "f4")])
def test_rows_land_on_and_beside_a_derived_threshold(name, precision):
    (burdens,) = derived_values(DERIVED_HAZARDS[name]())
    limit, zero, one = np.array([0.4, 0, 1], precision)
    assert np.isin([np.nextafter(limit, zero), limit, np.nextafter(limit, one)], burdens).all()
    assert np.isnan(burdens).any()


def test_a_fused_multiply_and_add_would_show():
    rows = edge_rows(DERIVED_HAZARDS["multiply_add"]())
    ordinary = rows[(np.abs(rows) < 1e6).all(axis=1)].tolist()
    on_zero = [map(Fraction, (a, b, c)) for a, b, c in ordinary if a * b + c == 0]
    assert any(a * b + c for a, b, c in on_zero)


def test_every_entry_of_a_table_is_reached():
    model = DERIVED_HAZARDS["tables"]()
    rows, (rates, counters, _, dear) = edge_rows(model), derived_values(model)
    assert set(rates[~np.isnan(rates)]) == {0.25, -1.5, 0.5}
    assert set(dear) == {7, -7}
    # The first and the last entry hold the same number.
    assert {(0, 2), (1, 4)} == set(map(tuple, rows[counters == 1, :2].tolist()))
    assert {0, 2, 3} < set(counters)


def test_leaves_behind_lets_are_reached_and_none_is_wrongly_called_unreachable():
    models = [make() for make in DERIVED_HAZARDS.values()]
    models += [random_derived_model(seed, formula=False, n_trees=1) for seed in range(30)]
    for model in models:
        found = find_edge_rows(model, model.trees[:1])
        reached = set(evaluate.leaves(model, found.rows)[:, 0])
        assert reached >= set(evaluate.leaves(model, random_rows(model, 2000))[:, 0])
        left = len(model.trees[0].leaves) - len(reached) - found.unreachable_leaves
        assert left == 0 or (left > 0 and found.is_sample)
