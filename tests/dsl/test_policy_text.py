"""Costs and requirements."""

import runpy
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import treegen
from support.hazards import chain
from support.texts import assert_one_error, assert_round_trips, parse_model, tree_text
from treegen import TreegenError
from treegen.dsl.claims import monotonic_claim, parse_then, parse_when
from treegen.dsl.writer import write
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Monotonic, Tree
from treegen.ir.requirements import claim_holds, outcomes
from treegen.lower.notation import claim_text, requirement_text

# What follows it is line 6.
HEADER = """\
format 2
precision float32
feature age: number
feature job: {"none", "some"}
target risk: {"good", "bad"}
"""
COST = 'cost "bad" predicted as "good": 5'
BODY = 'if age < 21:\n    return "bad"\nreturn "good" {"good": 9, "bad": 1}'


def policy(statement="", body=BODY):
    return tree_text(body, f"{HEADER}{statement}\n")


@pytest.mark.parametrize(
    "costs",
    [
        {("b", "a"): 5},
        {("a", "b"): 3, ("b", "a"): 7},
        {("b", "a"): 5, ("a", "c"): 3, ("c", "b"): 0.5},
    ],
)
def test_the_label_is_the_first_cheapest_class_in_exact_arithmetic(costs, tmp_path):
    classes = tuple(sorted({label for pair in costs for label in pair}))
    weights = [each for each in product(range(8), repeat=len(classes)) if any(each)]
    nodes = chain([Cut(0, float(n)) for n in range(len(weights) - 1)])
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(weights))
    plain = Model((Feature("x"),), ("y",), classes, (tree,))
    model = replace(plain, costs=costs)

    def cost_of(said, counts):
        pairs = zip(classes, counts, strict=True)
        return sum(n * Fraction(costs.get((truth, said), int(truth != said))) for truth, n in pairs)

    expected = [min(classes, key=lambda said, each=each: cost_of(said, each)) for each in weights]
    rows = [[float(n)] for n in range(len(weights))]
    assert model.predict(rows).tolist() == expected != plain.predict(rows).tolist()
    assert np.array_equal(model.predict_proba(rows), plain.predict_proba(rows))
    lines = write(model).decode().splitlines()
    assert [line.split('"')[1] for line in lines if "return" in line] == expected
    assert_round_trips(model)
    treegen.export(model, tmp_path / "m.py")
    assert list(map(runpy.run_path(tmp_path / "m.py")["predict"], rows)) == expected


def test_costs_move_the_cutoff_of_a_boosted_model():
    """A probability of 1/6 is a score of -log(5), which is -1.609."""
    body = "if age < 21:\n    return -1.6\nreturn -1.62"
    model = parse_model(policy(f"{COST}\nlink sigmoid\ncutoff 0", body))
    assert model.predict([[20, "none"], [22, "none"]]).tolist() == ["bad", "good"]
    assert isinstance(model.costed_output, Link)


def test_code_shows_the_weight_of_the_class_that_a_leaf_returns(tmp_path):
    model = parse_model(policy(COST, 'return "bad" {"good": 3, "bad": 1}'))
    treegen.export(model, tmp_path / "m.py")
    assert "1 of 4" in (tmp_path / "m.py").read_text()


def test_a_cost_of_1_needs_no_new_format():
    assert write(parse_model(policy(COST.replace("5", "1")))).startswith(b"format 1")


def test_a_leaf_must_name_its_cheapest_class():
    text = policy(COST, 'return "good" {"good": 4, "bad": 1}')
    assert_one_error(text, 8, '"good" {', 'or else return "bad"')


@pytest.mark.parametrize(
    "text",
    [
        'age < 21 or age is missing implies risk == "bad"',
        'job == "none" implies probability("bad") >= 0.123456789012 and risk != "good"',
        'probability("good") < 0.95',
        'probability("bad") decreases with age',
        'job != "none" implies probability("good") increases with age',
    ],
)
def test_a_requirement_reads_back(text):
    model = parse_model(policy(f"require {text}"))
    assert requirement_text(model, model.requirements[0]) == text
    assert_round_trips(model)


@pytest.mark.parametrize(
    ("statement", "at", "words"),
    [
        ('cost "bad" predicted as "bad": 2', '"bad"', "costs nothing"),
        ('cost "bad" predicted as "good": 0', '"bad"', "above 0"),
        ('cost "Bad" predicted as "good": 2', '"Bad"', 'Did you mean "bad"?'),
        ('cost "bad": 2', ":", "as in `cost"),
        ("require age > 18", "age", 'about risk or probability("bad")'),
        ('require age < 18 then risk == "bad"', "then", "write `implies`"),
        ('require probability("bad") > 0.5 implies risk == "bad"', "prob", "in the claim"),
        ('require risk == "poor"', '"poor"', "not a class of risk"),
        ("require risk increases with age", "risk", 'write probability("bad")'),
        ('require probability("bad") increases with job', "job", "is a number"),
    ],
)
def test_a_mistake(statement, at, words):
    assert_one_error(policy(statement), 6, at, words)


def test_conditions_and_claims_apart_from_a_file():
    model = parse_model(policy())
    assert parse_when(model, "age <= 20") == Cut(0, 20.0)
    assert parse_then(model, 'risk == "bad"') == Member(0, (1,))
    rising = monotonic_claim(model, "age", increasing=True)
    assert rising == Monotonic(2, 0, True) == parse_then(model, claim_text(model, rising))
    found = outcomes(model, np.array([[20.0, 0], [30, 0]]))
    assert found.tolist() == [[1, 0, 1], [0, 0.9, 0.1]]
    for claim, answers in [('probability("bad") > 0.1', [1, 0]), ('risk == "good"', [0, 1])]:
        assert claim_holds(parse_then(model, claim), found).tolist() == answers
    with pytest.raises(TreegenError) as raised:
        parse_when(model, "age < 1 or agee > 2", "--when")
    assert str(raised.value).startswith("--when:1:12: agee is not a feature. Did you mean age?")
    for text in ("", "age <", "(age < 1", 'age < 1 implies risk == "bad"', "\0", 5):
        with pytest.raises(TreegenError):
            parse_when(model, text)
