"""Seeded random models that use all of the IR, and rows on and beside their thresholds."""

import math

import numpy as np

from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree
from treegen.ir.conditions import combine, is_missing, tests_in
from treegen.ir.floats import next_above, next_below, round_nearest, widen

_ORDINARY = [-2.5, -1, 0, 0.1, 0.5, 1, 1.75, 2, 3, 60, 1e-3, 16777216.5]
_EXTREME = [math.inf, -math.inf, 3.4028234e38, -3.4028234e38, 1e-45, 1e-300, 1e308, 7.038531e-26]
_CATEGORIES = [
    ("red", "green", "blue"),
    ("only",),
    tuple(f"c{n}" for n in range(70)),
    ("007", "7", "é 中"),
    (-3, 0, 1, 7),
    (0, 1, 2, 3, 4),
    (5, 16777217, 16777216),
    (False, True),
]
_CLASSES = [("no", "yes"), (-1, 7), (False, True), ("a", "b", "c"), (3, 1, 2, 10), ("one",)]


def random_model(seed, *, n_trees=None, max_leaves=12, numbers_only=None, precision=None):
    rng = np.random.default_rng(seed)
    precision = precision or pick(rng, ["float32", "float64"])
    numbers_only = rng.random() < 0.3 if numbers_only is None else numbers_only
    features = tuple(
        Feature(f"f{n}", None if numbers_only or rng.random() < 0.55 else pick(rng, _CATEGORIES))
        for n in range(rng.integers(1, 7))
    )
    n_trees = n_trees or pick(rng, [1, 1, 2, 3, 7])
    kind = pick(rng, ["votes", "votes", "values", "binary", "softmax"])
    targets, classes, rules = ("y",), None, {}
    if kind == "votes":
        classes, rules = pick(rng, _CLASSES), {"average": n_trees > 1}
    elif kind == "binary":
        classes = pick(rng, _CLASSES[:3])
        rules = {"cutoff": pick(rng, [0.0, 0.25]), "link": pick(rng, ["sigmoid"] * 3 + ["step"])}
    elif kind == "softmax":
        classes, rules = pick(rng, _CLASSES[:5]), {"link": "softmax"}
    else:
        targets = pick(rng, [("y",), ("y",), ("y", "z")])
        links = ["identity"] * 4 + ["exp", "sigmoid", "softplus", "signed_square"]
        rules = {"link": pick(rng, links), "average": bool(rng.random() < 0.3)}
    n_scores = 1 if kind == "binary" else len(classes or targets)
    if kind != "votes" and not rules.get("average"):
        rules |= {"base": tuple(rng.normal(size=n_scores)), "scale": pick(rng, [1.0, 1.0, 0.7])}
    one_score_each = kind != "votes" and not rules.get("average") and rng.random() < 0.6
    trees = []
    for number in range(n_trees):
        count = int(rng.integers(1, max_leaves + 1))
        nodes = [
            split and random_condition(rng, features, precision)
            for split in random_shape(rng, count)
        ]
        if kind == "votes":
            leaves = _class_weights(rng, count, n_scores)
        else:
            values = rng.normal(size=(count, 1 if one_score_each else n_scores))
            weights = rng.integers(1, 50, count) if rng.random() < 0.5 else None
            leaves = Leaves.of_scores(round_nearest(values, precision), weights)
        trees.append(Tree.from_preorder(nodes, leaves, number % n_scores if one_score_each else 0))
    sums = (Sum(rules.get("base", (0,) * n_scores), rules.get("average", False)),)
    output = Link(rules.get("link", "identity"), rules.get("scale", 1.0), rules.get("cutoff"))
    return Model(features, targets, classes, tuple(trees), precision, sums, output)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, n_leaves):
    """True for a split and None for a leaf, in pre-order."""
    shape, waiting = [], [n_leaves]
    while waiting:
        count = waiting.pop()
        shape.append(True if count > 1 else None)
        if count > 1:
            on_true = int(rng.integers(1, count))
            waiting += [count - on_true, on_true]
    return shape


def _class_weights(rng, count, n_classes):
    weights = rng.integers(0, 4, (count, n_classes)) * pick(rng, [1, 1, 0.3])  # ties are common
    weights[weights.sum(axis=1) == 0, -1] = 1
    return Leaves.of_class_weights(weights, rng.random(count) < 0.15)


def random_condition(rng, features, precision):
    condition = random_test(rng, features, precision)
    while rng.random() < 0.2:
        others = [random_test(rng, features, precision) for _ in range(rng.integers(1, 3))]
        condition = combine(pick(rng, ["and", "or"]), [*others, condition])
    return condition


def random_test(rng, features, precision):
    feature = int(rng.integers(len(features)))
    categories = features[feature].categories
    negated, missing = bool(rng.random() < 0.25), bool(rng.random() < 0.4)
    if rng.random() < 0.04:
        return is_missing(feature, categorical=categories is not None)
    if categories is not None:
        size = 1 if rng.random() < 0.5 else rng.integers(1, len(categories) + 1)
        members = tuple(sorted(rng.choice(len(categories), size, replace=False).tolist()))
        return Member(feature, members, negated, missing)
    pool = pick(rng, [_ORDINARY] * 4 + [rng.normal(size=1)] * 5 + [_EXTREME])
    return Cut(feature, float(round_nearest(pick(rng, pool), precision)), negated, missing)


def random_rows(model, count=300, seed=0):
    """Numeric rows of thresholds, their neighbours, infinities, missing and unseen values."""
    thresholds = [[0.0] for _ in model.columns]
    for tree in model.trees:
        for node in np.flatnonzero(~tree.is_leaf):
            for test in tests_in(tree.condition(int(node))):
                if isinstance(test, Cut):
                    thresholds[test.feature].append(test.threshold)
    for let in model.lets:
        for operand in let.operands:
            thresholds[operand] += _ORDINARY
    rng = np.random.default_rng(seed)
    columns = []
    for feature, cuts in zip(model.features, thresholds, strict=False):
        if feature.categories is None:
            turning = widen(cuts, model.precision)
            steps = [step(cuts, model.precision) for step in (next_above, next_below)]
            usual = np.concatenate([cuts, *steps, turning, next_above(turning, "float64")])
            odd = [math.nan, math.nan, math.inf, -math.inf, -0.0]
        else:
            usual = feature.codes
            odd = [math.nan, math.nan, -1, 0.5, feature.codes.max() + 1, 1e30, math.inf, -0.0]
        is_odd = rng.random(count) < 0.15
        columns.append(np.where(is_odd, rng.choice(odd, count), rng.choice(usual, count)))
    return np.column_stack(columns)
