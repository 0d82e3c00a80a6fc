import numpy as np

from support.grids import FEATURES, GRID, grid_condition, grid_model, pigeonhole
from support.hazards import chain, regression
from treegen.ir import Feature, evaluate
from treegen.ir.conditions import combine, compare
from treegen.search.describing import describe
from treegen.search.regions import Region, Search


def rows_in(model, region):
    condition = describe(model.features, region)
    return np.ones(len(GRID), bool) if condition is None else evaluate.holds(model, condition, GRID)


def test_regions_are_those_that_brute_force_finds():
    for seed in range(400):
        model = grid_model(seed)
        (tree,) = model.trees
        search = Search(model)
        ends = evaluate.final_nodes(model, tree, GRID)
        leaves = [visit for visit in search.walk(tree) if tree.is_leaf[visit.node]]
        assert [visit.node for visit in leaves] == sorted(set(ends))
        for node, region, *_ in leaves:
            assert np.array_equal(rows_in(model, region), ends == node)
            witnesses = rows_in(model, Region(region.witness, (), region.witness))
            assert witnesses.any()
            assert (ends[witnesses] == node).all()


def test_a_small_puzzle_is_refuted_and_a_large_one_left_undecided():
    small, large = pigeonhole(3), pigeonhole(9)
    assert next(Search(small).walk(small.trees[0])).on_true is None
    assert next(Search(large).walk(large.trees[0])).on_true.is_undecided


def flat_rules(count):
    order = np.random.default_rng(0).permutation(count).tolist()
    pairs = ([compare(0, "==", n, "float64"), compare(1, "==", n % 7, "float64")] for n in order)
    return regression(chain(combine("and", pair) for pair in pairs), (Feature("x"), Feature("z")))


def test_disjoint_rules_take_a_budget_in_step_with_their_number():
    model = flat_rules(1000)
    visits = list(Search(model, budget=60 * 1000).walk(model.trees[0]))
    assert len(visits) == 2001
    assert not any(visit.region.is_undecided for visit in visits)


def test_long_lists_of_overlapping_rules_match_brute_force():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rules = (combine("and", [grid_condition(rng) for _ in range(4)]) for _ in range(25))
        model = regression(chain(rules), FEATURES)
        (tree,) = model.trees
        ends = evaluate.final_nodes(model, tree, GRID)
        leaves = [visit for visit in Search(model).walk(tree) if tree.is_leaf[visit.node]]
        assert [visit.node for visit in leaves] == sorted(set(ends))
        for node, region, *_ in leaves:
            assert np.array_equal(rows_in(model, region), ends == node)
