"""The flat tables, walked as their module's docstring says, against the reference evaluator."""

from dataclasses import replace

import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS
from support.every_model import format_1_models
from support.hazards import HAZARDS, chain, regression
from support.random_models import random_model, random_rows
from treegen.ir import Cut, Feature, Member, evaluate
from treegen.ir.conditions import combine
from treegen.lower import flat
from treegen.lower.flat import flatten
from treegen.lower.full import filled_out


def walked(model, rows):
    tables = flatten(model)
    x = np.c_[rows, evaluate.as_compared(model, rows)[:, len(model.features) :]]
    keys = np.zeros((len(rows), tables.n_keys), np.int64)
    for slot, column in enumerate(tables.slot_columns):
        first, end = tables.first_edges[slot : slot + 2]
        at = first + np.searchsorted(tables.edges[first : end - 1], x[:, column])
        keys[:, tables.first_slot + slot] = tables.edge_keys[at]
    bits = np.unpackbits(tables.answers, bitorder="little")
    nodes = np.tile(tables.nodes[: len(model.trees)], (len(rows), 1))
    while ((tests := nodes & 0xFFFFFFFF) >= tables.first_test).any():
        total = tests + np.take_along_axis(keys, tests >> tables.slot_shift, axis=1)
        nodes = tables.nodes[(nodes >> 32) - (bits[total] if len(bits) else total < 0)]
    return (tests - tables.score_starts) // tables.widths


def check(model, rows=None):
    rows = random_rows(model, 60) if rows is None else rows
    np.testing.assert_array_equal(walked(model, rows), evaluate.leaves(model, rows))


@pytest.mark.parametrize("widest_shift", [24, 1, 0])
def test_random_models_whatever_the_size_of_a_slot(widest_shift, monkeypatch):
    monkeypatch.setattr(flat, "_WIDEST_SHIFT", widest_shift)
    for seed in range(30):
        check(random_model(seed))


def test_hazards():
    for make in (HAZARDS | DERIVED_HAZARDS).values():
        check(make())


def test_a_lopsided_tree_takes_no_padding():
    model = HAZARDS["deep_chain"]()
    assert len(flatten(model).nodes) == len(model.trees[0])


@pytest.mark.parametrize(
    ("name", "depth"), [("boosted_1", 3), ("boosted_3", 3), ("many_stumps", 1)]
)
def test_shallow_trees_are_filled_out(name, depth):
    """The targets that use full trees walk these models in tests/project/test_every_target.py."""
    assert filled_out(flatten(format_1_models()[name])).depth == depth


def test_a_few_deep_trees_are_not_filled_out():
    stumps, lopsided = HAZARDS["many_stumps"](), regression(chain(Cut(0, n) for n in range(7)))
    assert filled_out(flatten(replace(stumps, trees=stumps.trees + lopsided.trees))) is None


def test_a_compound_takes_two_nodes_for_each_test():
    pairs = [combine("or", [Cut(0, float(n)), Cut(0, n + 0.5, negated=True)]) for n in range(40)]
    assert len(flatten(regression(chain([combine("and", pairs)]))).nodes) == 1 + 2 * 80


def test_the_bits_of_a_wide_multiway_split_grow_with_its_width_and_not_its_square():
    count = 5000
    features = (Feature("id", tuple(range(0, 3 * count, 3))),)
    model = regression(chain(Member(0, (n,)) for n in range(count)), features)
    assert len(flatten(model).answers) < 130 * count
    check(model, np.array([[0], [1], [3069], [3072], [3 * count - 3], [3 * count], [np.nan]]))
