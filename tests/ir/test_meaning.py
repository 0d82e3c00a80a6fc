"""What a model means, against answers worked out by hand."""

import math
import operator
import pickle
from dataclasses import replace

import numpy as np
import pytest

from support.hazards import HAZARDS, X, regression, stump
from support.random_models import random_model, random_rows
from treegen.errors import TreegenError
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree, evaluate
from treegen.ir.conditions import combine, compare, is_missing
from treegen.ir.floats import format_number, next_above, round_down, round_nearest, widen
from treegen.lower.multiway import branches, node_weights
from treegen.lower.notation import condition_text
from treegen.lower.statements import outline
from treegen.lower.thresholds import lower

NAN, INF = math.nan, math.inf
OPERATORS = {"<=": "le", "<": "lt", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def answers(condition, values, **declared):
    return (stump(condition, **declared).apply([[value] for value in values])[:, 0] == 0).tolist()


@pytest.mark.parametrize("sign", OPERATORS)
@pytest.mark.parametrize("number", [-INF, -0.0, 1.5, INF])
def test_comparisons_are_pythons_except_that_missing_is_false(sign, number):
    values = [-INF, -1e308, -5e-324, -0.0, 0.0, 1.5, math.nextafter(1.5, 2), INF]
    expected = [getattr(operator, OPERATORS[sign])(value, number) for value in values]
    assert answers(compare(0, sign, number, "float64"), [*values, NAN]) == [*expected, False]


def test_float32_rounds_inputs_and_written_thresholds():
    at_most, below = (compare(0, sign, 0.1, "float32") for sign in ("<=", "<"))
    assert answers(at_most, [0.1, 0.100000002, 0.10000001], precision="float32") == [1, 1, 0]
    assert answers(below, [0.0999999999, 0.09999999], precision="float32") == [0, 1]
    assert answers(Cut(0, 16777216.5), [16777216, 16777217]) == [1, 0]


def test_unseen_is_in_no_set_and_is_not_missing():
    colours = {"features": (Feature("c", ("red", "blue")),)}
    cells = ["red", "blue", "mauve", "", None, 0, 0.5, -1, 2]
    assert answers(Member(0, (0,)), cells, **colours) == [1, 0, 0, 0, 0, 1, 0, 0, 0]
    assert answers(Member(0, (0,), True), cells, **colours) == [0, 1, 1, 0, 0, 0, 1, 1, 1]
    assert answers(is_missing(0, categorical=True), cells, **colours) == [0, 0, 0, 1, 1, 0, 0, 0, 0]


def test_integer_categories_are_never_rounded():
    declared = {"features": (Feature("id", (16777217, 16777216)),), "precision": "float32"}
    assert answers(Member(0, (0,)), [16777216, 16777217], **declared) == [0, 1]


def test_a_forest_averages_shares_and_a_tie_goes_to_the_first_class():
    assert HAZARDS["soft_votes"]().predict([[0]]).tolist() == [0]
    tied = Tree.from_preorder([None], Leaves.of_class_weights([[1, 2, 2]]))
    assert Model(X, ("y",), ("a", "b", "c"), (tied,)).predict([[0]]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("identity", -3),
        ("exp", math.exp(-3)),
        ("sigmoid", 1 / (1 + math.exp(3))),
        ("softplus", math.log1p(math.exp(-3))),
        ("signed_square", -9),
        ("step", 0),
    ],
)
def test_base_scale_and_link(link, expected):
    tree = Tree.from_preorder([None], Leaves.of_scores([-1.0]))
    model = Model(X, ("y",), None, (tree, tree), sums=(Sum((0.5,)),), output=Link(link, scale=2.0))
    assert model.predict_raw([[0]]).tolist() == [[-1.5]]
    assert model.predict([[0]])[0] == pytest.approx(expected, rel=1e-15)


def test_rounding_helpers():
    thresholds = round_nearest([0.1, -2.5, 0.0, 1e-45, 3.4028234e38, -INF], "float32")
    last = widen(thresholds, "float32")
    assert (round_nearest(last, "float32") <= thresholds).all()
    assert (round_nearest(next_above(last, "float64"), "float32") > thresholds).all()
    assert round_down([0.1, 0.5, 1e39], "float32").tolist() == [
        0.09999999403953552,
        0.5,
        3.4028234663852886e38,
    ]
    for value in round_nearest([0.1, 7.038531e-26, 16777216], "float32"):
        assert round_nearest(float(format_number(value, "float32")), "float32") == value


def test_conditions_are_spelt_in_their_shortest_form():
    model = regression([None], (Feature("x"), Feature("wind speed")), "float32")
    either = combine("or", [compare(0, "!=", 3, "float32"), is_missing(1, categorical=False)])
    rule = combine("and", [compare(0, "<", 60, "float32"), either])
    assert condition_text(model, rule) == "x < 60 and (x != 3 or `wind speed` is missing)"


def test_the_structured_view_finds_elif_and_the_split():
    (tree,) = HAZARDS["weather"]().trees
    assert [line.keyword for line in outline(tree) if line.indent == 0] == [
        *("if", "elif", "elif", "else")
    ]
    assert [branch.condition for branch in branches(tree, 0)] == [
        *(Member(0, (n,)) for n in range(3)),
        None,
    ]
    assert node_weights(tree)[0].tolist() == [5, 9]


def test_lowered_trees_reach_the_same_leaves():
    for seed in range(60):
        model = random_model(seed)
        rows, lowered = random_rows(model, 50), lower(model)
        compared = evaluate.as_compared(model, rows)
        derived = [evaluate.holds(model, condition, compared) for condition in lowered.derived]
        for row, leaves in zip(
            np.column_stack([compared, *derived]), model.apply(rows), strict=True
        ):
            for tree, leaf in zip(lowered.trees, leaves, strict=True):
                node = 0
                while tree.left[node] != node:
                    value = row[tree.column[node]]
                    left = (
                        tree.missing_left[node]
                        if np.isnan(value)
                        else value <= tree.threshold[node]
                    )
                    node = tree.left[node] if left else tree.right[node]
                assert tree.source.leaf_number[node] == leaf


@pytest.mark.parametrize("name", HAZARDS)
def test_models_pickle(name):
    model = HAZARDS[name]()
    assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stump(Cut(1, 0.0)), "feature 1 of only 1"),
        (lambda: stump(Cut(0, NAN)), "threshold nan"),
        (lambda: stump(Cut(0, 0.1), precision="float32"), "not a float32"),
        (lambda: stump(Member(0, (0,))), "against categories"),
        (lambda: stump(Cut(0, 0.0), features=(Feature("c", ("p",)),)), "with a threshold"),
        (lambda: stump(Cut(0, 0.0), features=X * 2), "appears 2 times"),
        (lambda: stump(Cut(0, 0.0), ("a", 1)), "all must be text"),
        (lambda: stump(Cut(0, 0.0), ("a", "")), "empty string"),
        (lambda: replace(stump(Cut(0, 0.0)), output=Link("probit")), "unknown link"),
        (lambda: Tree.from_preorder([Cut(0, 0.0), None], Leaves.of_scores([1])), "binary tree"),
        (lambda: Leaves.of_scores([INF]), "infinite"),
        (lambda: regression([Cut(0, 0.0)] * 4001 + [None] * 4002), "limit of 4,000"),
    ],
)
def test_invalid_models_are_refused(make, message):
    with pytest.raises(TreegenError, match=message):
        make()


@pytest.mark.parametrize(("false_child", "message"), [(0, "cycle"), (1, "twice"), (9, "range")])
def test_links_that_make_no_tree_are_refused(false_child, message):
    with pytest.raises(TreegenError, match=message):
        Tree.from_links(
            true_child=[1, -1, -1],
            false_child=[false_child, -1, -1],
            feature=[0, 0, 0],
            threshold=[0.0] * 3,
            missing=[False] * 3,
            leaves=Leaves.of_scores([0.0] * 3),
        )


def test_a_score_at_the_cutoff_is_the_first_class():
    assert HAZARDS["score_at_cutoff"]().predict([[0], [1]]).tolist() == ["no", "yes"]
