import numpy as np

from support.grids import GRID, grid_model, pigeonhole
from treegen.ir import evaluate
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
