"""The commands that reason about a model, on lets, tables, several sums and formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import treegen
from support.commands import run
from support.derived_models import DERIVED_HAZARDS, random_derived_model, ratio
from support.hazards import chain
from support.random_models import random_rows
from treegen.analysis.diff import aligned
from treegen.analysis.simplify import simplify
from treegen.exporters.picture.dot import dot_source
from treegen.exporters.picture.sketch import tree_title
from treegen.ir import Cut, Feature, Formula, Leaves, Let, Model, Tree
from treegen.ir.conditions import combine
from treegen.ir.expressions import apply, read
from treegen.measures import importances

DEBT, INCOME, AGE, BURDEN = range(4)


def with_rule(model, *tests):
    leaves = Leaves.of_class_weights([[3, 1, 0], [1, 3, 0]])
    return replace(model, trees=(Tree.from_preorder(chain([combine("and", tests)]), leaves),))


def test_a_let_that_its_inputs_rule_out_is_never_true():
    tests = Cut(DEBT, 10.0), Cut(INCOME, 100.0, True), Cut(BURDEN, 0.4, True)
    [problem] = treegen.check(impossible := with_rule(ratio(), *tests))
    assert "never true" in problem.message
    assert len(simplify(impossible).trees[0]) == 1
    assert treegen.rules(impossible)[0].condition == "never"
    assert treegen.check(with_rule(ratio(), Cut(DEBT, 50.0), *tests[1:])) == []


def test_what_can_be_neither_found_nor_ruled_out_is_undecided():
    nothing = replace(ratio(), lets=(Let("burden", apply("subtract", read(0), read(0))),))
    model = with_rule(nothing, Cut(BURDEN, 1.0, True))
    [problem] = treegen.check(model)
    assert "undecided" in problem.message
    assert len(simplify(model).trees[0]) == 3
    assert treegen.diff(model, with_rule(nothing, Cut(BURDEN, 2.0, True))).verdict == "undecided"


def test_a_changed_let_is_a_difference_with_true_examples():
    old = ratio()
    new = replace(old, lets=(Let("burden", apply("divide", read(0), apply("add", read(1), 1))),))
    found = treegen.diff(old, new)
    assert found.verdict == "different"
    assert "the let burden is defined differently" in found.notes
    for change in found.changes:
        assert "burden_new" in change.rule
        assert {"debt", "income"} <= set(change.features)
        labels = old.predict(change.example), new.predict(change.example)
        assert labels == (change.old.label, change.new.label)
    renamed = replace(old, lets=(Let("load", old.lets[0].value),))
    assert treegen.diff(old, renamed).equivalent


@pytest.mark.filterwarnings("ignore:.*unseen")
def test_aligning_and_simplifying_keep_the_raw_scores():
    other = replace(ratio(), lets=(Let("let0", ratio().lets[0].value),))
    for seed in range(25):
        model = random_derived_model(seed)
        rows = random_rows(model, 200)
        raw = model.predict_raw(rows)
        assert np.array_equal(simplify(model).predict_raw(rows), raw)
        restated = aligned(other, model)[1]
        assert np.array_equal(restated.predict_raw(np.c_[np.ones((200, 3)), rows]), raw)


def test_explain_shows_a_let_beside_its_inputs():
    why = treegen.explain(ratio("float32"), np.array([[45.0, 100, 30]]), row=0)
    assert why.routes[0].steps[1].values == {"burden": 0.45, "debt": 45, "income": 100, "age": 30}


def test_the_features_behind_a_let_share_its_importance():
    shares = importances(with_rule(ratio(), Cut(BURDEN, 0.4)))
    assert shares == {"debt": 0.5, "income": 0.5, "age": 0}


@pytest.mark.parametrize("name", DERIVED_HAZARDS)
def test_every_kind_is_drawn_listed_and_equal_to_itself(name):
    model = DERIVED_HAZARDS[name]()
    source = dot_source(model, dict.fromkeys(range(len(model.trees))))
    assert source.count("fillcolor") == sum(map(len, model.trees))
    assert len(treegen.rules(model)) == sum(len(tree.leaves) for tree in model.trees)
    assert treegen.diff(model, simplify(model)).equivalent


def test_a_title_names_the_sum():
    assert tree_title(DERIVED_HAZARDS["formula_ranks"](), 2) == "tree 2, in sum 1"


def test_show_and_pictures_define_the_lets(tmp_path):
    treegen.export(DERIVED_HAZARDS["tables"](), tmp_path / "m.tree", tmp_path / "m.dot")
    for text in (run("show", tmp_path / "m.tree").stdout, (tmp_path / "m.dot").read_text()):
        assert "let price = rate * age" in text
        assert "let rate = table city" in text


def test_an_output_that_is_missing_in_both_models_is_no_change():
    def quotient(second_leaf):
        tree = Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([0, second_leaf]))
        output = Formula((), (apply("divide", 1, read(0)),))
        return Model((Feature("x"),), ("y",), None, (tree,), output=output)

    rows = pd.DataFrame({"x": [-1.0, 1.0]})
    assert treegen.diff(quotient(2), quotient(2), rows).equivalent
    found = treegen.diff(quotient(2), quotient(4), rows).data
    assert (found.predictions_changed, found.largest_change) == (1, 0.25)
