import csv
import io

import pytest

import treegen
from support.commands import run
from support.texts import parse_model
from treegen.ir import Cut, Feature, Formula, Leaves, Model, Sum, Tree
from treegen.ir.expressions import apply, read

HEADER = """format 2
feature age: number
feature `net income`: number
feature job: {"none", "steady"}
"""
LOANS = HEADER + 'target decision: {"approve", "refuse"}\n'
POLICY = """
tree:
    # Not under 21.
    if age < 21 or age is missing:
        return "refuse"
    if `net income` > 0:
        if job == "steady":
            return "approve" {"approve": 30}
        return "refuse" {"refuse": 10}
    return "refuse"  # No income.
"""
# Each test halves the weight, so a feature's value is its leaf less the mean of the two.
STUMPS = """
tree:
    if age < 30:
        return 1 weight 1
    return -1 weight 1
tree:
    if `net income` < 10:
        return 3 weight 1
    return -3 weight 1
tree:
    if job == "none":
        return 0.5 weight 1
    return -0.5 weight 1
"""
BOOSTED = LOANS + "link sigmoid\ncutoff 0\n" + STUMPS
RULE = "tree:\n    if age < 21:  # Too young.\n        return 100\n    return 0\n"


@pytest.fixture
def reasons(tmp_path):
    def predict(text, *rows, count=2):
        (tmp_path / "m.tree").write_text(text)
        data = "\n".join(["age,net income,job", *rows])
        printed = run("predict", tmp_path / "m.tree", "-", "--reasons", count, stdin=data).stdout
        header, *found = csv.reader(io.StringIO(printed))
        assert header[-count:] == [f"reason_{rank + 1}" for rank in range(count)]
        return found

    return predict


def test_a_rule_that_decides_is_the_reason(reasons):
    assert reasons(LOANS + POLICY, ",5,steady", "40,0,steady", "40,5,none") == [
        ["refuse", "rule: age < 21 or age is missing (Not under 21.)", ""],
        [
            "refuse",
            "rule: age >= 21 and (`net income` <= 0 or `net income` is missing) (No income.)",
            "",
        ],
        ["refuse", "job = none (+0.75)", ""],
    ]


def test_reasons_speak_for_the_predicted_class(reasons):
    assert reasons(BOOSTED, "25,5,none", "25,50,steady") == [
        ["refuse", "net income = 5 (+3)", "age = 25 (+1)"],
        ["approve", "net income = 50 (+3)", "job = steady (+0.5)"],
    ]


def test_what_speaks_against_the_class_comes_last_and_says_so(reasons):
    assert reasons(BOOSTED, "25,50,steady", count=3) == [
        ["approve", "net income = 50 (+3)", "job = steady (+0.5)", "despite age = 25 (-1)"]
    ]


def test_a_row_that_only_the_costs_refuse_still_has_a_reason(reasons):
    text = LOANS + 'cost "refuse" predicted as "approve": 5\ntree:\n    if age < 30:\n'
    text += '        return "refuse" {"approve": 4, "refuse": 6}\n'
    text += '    return "refuse" {"approve": 8, "refuse": 2}\n'
    assert reasons(text, "40,5,none", count=1) == [["refuse", "despite age = 40 (-0.2)"]]


def test_a_regression_has_reasons_in_both_directions(reasons):
    assert reasons(HEADER + "target y: number\n" + STUMPS, "25,,none") == [
        ["-1.5", "net income = missing (-3)", "age = 25 (+1)"]
    ]


def test_a_rule_added_to_an_ensemble_stands_for_its_features(reasons):
    assert reasons(BOOSTED + RULE, "19,5,none", "40,50,none") == [
        ["refuse", "rule: age < 21 (Too young.)", "net income = 5 (+3)"],
        ["approve", "net income = 50 (+3)", "age = 40 (+1)"],
    ]


def test_explain_leads_with_reasons_and_keeps_many_routes_for_a_flag(tmp_path):
    (tmp_path / "m.tree").write_text(BOOSTED + RULE)
    arguments, data = ["explain", tmp_path / "m.tree", "-"], "age,net income,job\n19,5,none\n"
    short = run(*arguments, stdin=data).stdout
    assert short.splitlines()[1:] == [
        "  because rule: age < 21 (Too young.)",
        "  because `net income` = 5 (+3)",
        '  because job = "none" (+0.5)',
    ]
    long = run(*arguments, "--routes", stdin=data).stdout
    assert long.startswith(short)
    assert " tree 3:" in long


def test_explain_shows_the_cheapest_label():
    leaf = 'tree:\n    return "refuse" {"approve": 7, "refuse": 3}\n'
    model = parse_model(LOANS + 'cost "refuse" predicted as "approve": 5\n' + leaf)
    assert treegen.explain(model, {"age": 1}, row=0).routes[0].answer.startswith('"refuse"')


def test_reasons_pass_through_a_formula():
    def stump(feature, size):
        leaves = Leaves.of_scores([size, -size], [1, 1])
        return Tree.from_preorder([Cut(feature, 0.0), None, None], leaves, feature)

    difference = apply("subtract", read(0), apply("multiply", 4, read(1)))
    model = Model(
        (Feature("a"), Feature("b")),
        ("y",),
        None,
        (stump(0, 2.0), stump(1, 1.0)),
        sums=(Sum((0.0,)), Sum((0.0,))),
        output=Formula((), (difference,)),
    )
    found = treegen.explain(model, {"a": 0, "b": 0}, row=0).reasons
    assert [(each.feature, each.effect) for each in found] == [("b", -4), ("a", 2)]
