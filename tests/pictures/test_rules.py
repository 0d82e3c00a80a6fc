from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support.hazards import HAZARDS, chain, regression
from support.random_models import random_model, random_rows
from support.texts import parse_model
from treegen.exporters.text.file import render
from treegen.ir import Cut


def holds(model, condition, rows):
    """Read the rule back as the text format, and let the evaluator answer it."""
    if condition in ("always", "never"):
        return np.full(len(rows), condition == "always")
    text = render(regression([None], model.features, model.precision)).content.decode()
    head = text[: text.rindex("tree:")]
    source = f"{head}tree:\n    if {condition}:\n        return 1\n    return 0\n"
    return parse_model(source, "rule").predict(rows) == 1


def assert_exact(model):
    rows = random_rows(model)
    reached = model.apply(rows)
    rules = treegen.rules(model)
    assert len(rules) == sum(len(tree.leaves) for tree in model.trees)
    for rule in rules:
        expected = reached[:, rule.tree] == rule.leaf
        assert (holds(model, rule.condition, rows) == expected).all(), rule
    return rules


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6))
def test_a_rule_holds_exactly_for_the_rows_of_its_leaf(seed):
    assert_exact(random_model(seed, max_leaves=8))


@pytest.mark.parametrize("name", ["nasty_names", "nested_sets", "infinite_thresholds", "one_leaf"])
def test_hazards(name):
    assert_exact(HAZARDS[name]())


@pytest.mark.parametrize("seed", range(10))
def test_the_rules_of_a_lone_tree_give_its_predictions(seed):
    model = random_model(seed, n_trees=1)
    rows, rules = random_rows(model), treegen.rules(model)
    said = [rules[leaf].prediction for leaf in model.apply(rows)[:, 0]]
    assert np.array(said).tolist() == model.predict(rows).tolist()


def test_tests_on_one_feature_are_merged():
    rules = treegen.rules(regression(chain([Cut(0, 1.0), Cut(0, 2.0), Cut(0, 1.5), Cut(0, 3.0)])))
    assert list(map(str, rules)) == [
        "x <= 1 -> 0",
        "x > 1 and x <= 2 -> 0.1",
        "never -> 0.2",
        "x > 2 and x <= 3 -> 0.3",
        "x > 3 or x is missing -> 0.4",
    ]


def test_a_rule_of_the_weather_tree():
    rule = treegen.rules(HAZARDS["weather"]())[4]
    assert (rule.tree, rule.leaf, rule.prediction, rule.weight) == (0, 4, "No", 3)
    assert str(rule) == 'outlook == "Sunny" and humidity == "High" -> "No" (3 of 3)'


def test_a_boosted_tree_says_what_it_adds():
    model = regression([Cut(0, 1.0), None, None])
    assert str(treegen.rules(replace(model, trees=model.trees * 2))[3]).endswith("-> +0.1")


@pytest.mark.parametrize(
    ("condition", "otherwise"),
    [
        ("x == 2", "x != 2 or x is missing"),
        ("x != 2 and z > 1", "x == 2 or x is missing or z <= 1 or z is missing"),
        ("x > 1 and x <= 5", "x <= 1 or x > 5 or x is missing"),
    ],
)
def test_a_failed_rule_says_missing_once(condition, otherwise):
    header = "format 1\nfeature x: number\nfeature z: number\ntarget y: number\ntree:\n"
    model = parse_model(f"{header} if {condition}:\n  return 1\n return 0")
    assert treegen.rules(model)[1].condition == otherwise
