import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support.commands import run
from support.grids import GRID, grid_model, pigeonhole
from support.hazards import HAZARDS, X, regression, stump
from support.texts import parse_model
from treegen.ir import Cut, Feature, Leaves, Member, Sum, Tree
from treegen.ir.conditions import compare

GRID_HEADER = """format 1
feature a: number
feature b: number
feature c: {"p", "q"}
target y: {false, true}
tree:
"""
LOANS = """format 1
feature duration: number
feature amount: number
target risk: {"bad", "good"}
tree:
    if duration <= 24:
        return "good" {"bad": 1, "good": 3}
    else:
        return "bad" {"bad": 3, "good": 1}
"""


def rows_meeting(rule):
    """By the text format's own reading of the rule."""
    if rule == "always":
        return np.ones(len(GRID), bool)
    text = f"{GRID_HEADER}    if {rule}:\n        return true\n    return false\n"
    return parse_model(text, "rule.tree").predict(GRID)


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.sampled_from([1, 2, 6]))
@settings(max_examples=300)
def test_the_regions_are_exactly_where_brute_force_finds_a_difference(first, second, splits):
    old, new = grid_model(first, splits), grid_model(second, splits)
    differs = (old.predict_proba(GRID) != new.predict_proba(GRID)).any(axis=1)
    difference = treegen.diff(old, new)
    assert difference.verdict == ("different" if differs.any() else "equivalent")
    times_listed = np.zeros(len(GRID), int)
    for change in difference.changes:
        inside = rows_meeting(change.rule)
        times_listed += inside
        for model, answer in ((old, change.old), (new, change.new)):
            assert set(model.predict(GRID[inside])) == {answer.label}
            assert model.predict([change.example]).tolist() == [answer.label]
    assert np.array_equal(times_listed, differs)
    order = [change.label_changes for change in difference.changes]
    assert order == sorted(order, reverse=True)


@given(st.integers(0, 10**6))
def test_a_simplified_model_is_equivalent(seed):
    assert treegen.diff(grid_model(seed), treegen.simplify(grid_model(seed))).equivalent


def test_features_categories_and_classes_are_matched_by_name():
    old = stump(Member(1, (0,)), features=(Feature("x"), Feature("c", ("p", "q"))))
    tree = Tree.from_preorder(
        [Member(0, (2,)), None, None], Leaves.of_class_weights([[1, 4], [4, 1]])
    )
    new = replace(
        old, features=(Feature("c", ("r", "q", "p")),), classes=("yes", "no"), trees=(tree,)
    )
    difference = treegen.diff(old, new)
    assert difference.equivalent
    assert "numeric rows" in str(difference)


def test_a_change_of_precision_is_a_difference():
    narrow, wide = (stump(compare(0, "<=", 0.1, p), precision=p) for p in ("float32", "float64"))
    (change,) = treegen.diff(narrow, wide).changes
    assert narrow.predict([change.example]) != wide.predict([change.example])


def test_a_search_past_its_budget_is_undecided():
    puzzle = pigeonhole(9)
    constant = replace(puzzle, trees=(Tree.from_preorder([None], Leaves.of_scores([0.0])),))
    assert treegen.diff(puzzle, constant).verdict == "undecided"


def test_a_long_list_is_cut_and_says_so():
    old = HAZARDS["deep_chain"]()
    difference = treegen.diff(old, replace(old, sums=(Sum((1.0,)),)), limit=3)
    assert (len(difference.changes), difference.regions_found) == (3, 1501)
    assert "too many to list" in str(difference)


def test_ensembles():
    old = HAZARDS["many_stumps"]()
    assert treegen.diff(old, old).equivalent
    moved = Tree.from_preorder([Cut(0, 0.25), None, None], old.trees[0].leaves)
    (change,) = treegen.diff(old, replace(old, trees=(moved, *old.trees[1:]))).changes
    assert 0 < change.example["x"] <= 0.25
    halves = [regression([Cut(0, cut), None, None]).trees[0] for cut in (1.0, 2.0)]
    swapped = (replace(old, trees=tuple(trees)) for trees in (halves, halves[::-1]))
    assert treegen.diff(*swapped).equivalent


def test_unlike_models_are_refused():
    with pytest.raises(treegen.TreegenError, match=r"classes in the old one and a number in"):
        treegen.diff(stump(Cut(0, 1.0)), regression([None], X))
    with pytest.raises(treegen.TreegenError, match="'x' is a number in the old one and text"):
        treegen.diff(stump(Cut(0, 1.0)), stump(Member(0, (0,)), features=(Feature("x", ("p",)),)))


def test_a_limit_that_lists_nothing_is_refused():
    with pytest.raises(treegen.TreegenError, match="at least 1"):
        treegen.diff(stump(Cut(0, 1.0)), stump(Cut(0, 2.0)), limit=0)


def test_the_command(tmp_path):
    old, new, data = tmp_path / "old.tree", tmp_path / "new.tree", tmp_path / "loans.csv"
    old.write_text(LOANS)
    new.write_text(LOANS.replace("<= 24", "<= 30"))
    data.write_text("duration,amount,risk\n12,1,good\n26,1,good\n30,1,good\n40,1,good\n")
    assert run("diff", old, old).stdout == "equivalent\n"
    printed = run("diff", old, new, "--data", data, status=1).stdout
    assert '"bad" -> "good"\n  where duration > 24 and duration <= 30\n' in printed
    assert "example: duration = 27; the other features do not matter" in printed
    assert "2 of 4 rows changed" in printed
    assert "accuracy: 0.25 -> 0.75" in printed
    parsed = json.loads(run("diff", old, new, "--data", data, "--json", status=1).stdout)
    assert parsed["data"]["moves"] == [{"old": "bad", "new": "good", "rows": 2}]
    assert parsed["changes"][0]["rows"] == 2
    assert parsed["changes"][0]["example"] == {"duration": 27, "amount": 0}


def test_the_region_with_most_rows_comes_first():
    new = parse_model(LOANS.replace("tree:", 'tree:\n    if amount > 5:\n        return "bad"'))
    old = parse_model(LOANS.replace('"bad" {"bad": 3, "good": 1}', '"good"'))
    rows = pd.DataFrame({"duration": [12, 30, 30, 30], "amount": [9, 1, 1, 9]})
    assert [change.rows for change in treegen.diff(old, new, rows).changes] == [2, 1, 1]


def test_sixty_rules_are_compared_within_the_budget():
    generator = random.Random(0)
    rules = []
    for _ in range(60):
        a, b, c = (f"x{number}" for number in generator.sample(range(12), 3))
        low, u, v, w = generator.sample(range(1000), 4)
        condition = f"{a} >= {low} and {a} < {low + 5} and {b} > {u} or {c} == {v} and {b} != {w}"
        rules.append(f"    if {condition}:\n        return 1\n")
    features = "".join(f"feature x{number}: number\n" for number in range(12))
    head = f"format 1\n{features}target y: number\ntree:\n"
    old = parse_model(head + "".join(rules) + "    return 0")
    rules[50], rules[55] = rules[55], rules[50]
    assert treegen.diff(old, parse_model(head + "".join(rules) + "    return 0")).equivalent


@pytest.mark.parametrize("rule", ["base 1", "scale 2", "link sigmoid", "cutoff 1", "combine mean"])
def test_ensembles_that_differ_in_one_rule_alone_are_different(rule):
    def boosted(*rules):
        tree = "tree:\n    if x <= 0:\n        return 0.125\n    return 0.375\n"
        chosen = {line.split()[0]: line for line in ("cutoff 0.5", *rules)}
        head = ["format 1", "feature x: number", 'target y: {"a", "b"}', *chosen.values()]
        return parse_model("\n".join([*head, tree * 2]))

    assert treegen.diff(boosted(), boosted(rule)).verdict == "different"
