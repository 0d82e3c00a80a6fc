"""Small models, each of a kind that has broken other exporters."""

import math
from dataclasses import replace

import numpy as np

from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree
from treegen.ir.conditions import combine, compare

X = (Feature("x"),)
NASTY = ['say "hi"', "back\\", "two\nlines", "*/ /*", "# & <b>", "??/", "`tick`", "'''", "{{ x }}"]
NASTY += ["\u202eevil", "色泽", "根蒂", "=1+1", "a\r\tb", '"""', "%s {0}"]
CLASHING = ["a.b", "a_b", "a b", "A_B", "int", "1x", "class", "lambda", "None", "label", "value"]
CLASHING += ["probabilities", "row", "x", "predict", "errno", "NAN", "math", "if", "ﬁ", "fi", "std"]


def votes(winners, n_classes):
    return Leaves.of_class_weights(np.eye(n_classes)[list(winners)] * 3 + 1)


def chain(conditions):
    """An elif chain."""
    return [node for condition in conditions for node in (condition, None)] + [None]


def stump(condition, classes=("no", "yes"), features=X, precision="float64"):
    tree = Tree.from_preorder([condition, None, None], votes([0, 1], 2))
    return Model(features, ("y",), classes, (tree,), precision)


def regression(nodes, features=X, precision="float64"):
    leaves = Leaves.of_scores(np.arange(len(nodes) // 2 + 1) / 10)
    return Model(features, ("y",), None, (Tree.from_preorder(nodes, leaves),), precision)


def weather():
    """Quinlan's tree for the 14-day weather table."""
    features = (
        Feature("outlook", ("Overcast", "Rainy", "Sunny")),
        Feature("temperature", ("Cool", "Hot", "Mild")),
        Feature("humidity", ("High", "Normal")),
        Feature("windy", ("False", "True")),
    )
    windy, humidity = (chain([Member(feature, (0,)), Member(feature, (1,))]) for feature in (3, 2))
    nodes = [Member(0, (0,)), None, Member(0, (1,)), *windy, Member(0, (2,)), *humidity, None]
    weights = [[0, 4], [0, 3], [2, 0], [2, 3], [3, 0], [0, 2], [3, 2], [5, 9]]
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(weights))
    tree = replace(tree, defaults=frozenset({7, 13, 14}))
    return Model(features, ("play",), ("No", "Yes"), (tree,), "float32")


def _nasty_names():
    features = (Feature('*/ "\\\n', tuple(NASTY)), *map(Feature, NASTY))
    conditions = [Member(0, (n,)) for n in range(0, len(NASTY), 2)]
    conditions += [Cut(n + 1, -1.0) for n in range(len(NASTY))]
    winners = [n % len(NASTY) for n in range(len(conditions) + 1)]
    tree = Tree.from_preorder(chain(conditions), votes(winners, len(NASTY)))
    return Model(features, ('the "target" */\\',), tuple(NASTY), (tree,))


def _clashing_names():
    features = (*map(Feature, CLASHING), Feature("kind", tuple(CLASHING)))
    conditions = [Cut(n, -1.0) for n in range(len(CLASHING))] + [Member(len(CLASHING), (0, 4))]
    winners = [n % len(CLASHING) for n in range(len(conditions) + 1)]
    tree = Tree.from_preorder(chain(conditions), votes(winners, len(CLASHING)))
    return Model(features, ("label",), tuple(CLASHING), (tree,))


def _sixty_rules():
    features = (Feature("a"), Feature("b"), Feature("c", ("p", "q", "r")))
    rules = []
    for n in range(60):
        either = combine("or", [compare(1, ">", n, "float32"), Member(2, (n % 3,))])
        rules.append(combine("and", [compare(0, "<", n, "float32"), either]))
    return regression(chain(rules), features, "float32")


def _nested_sets():
    features = tuple(Feature(f"s{n}", tuple("abcdefghijklmnop")) for n in range(10))
    return regression(
        [Member(n, tuple(range(0, 16, 2))) for n in range(10)] + [None] * 11, features
    )


def _many_stumps():
    rng = np.random.default_rng(0)
    trees = tuple(
        Tree.from_preorder(
            [Cut(0, float(n % 50)), None, None], Leaves.of_scores(rng.normal(size=2))
        )
        for n in range(2000)
    )
    return Model(X, ("y",), None, trees)


def _soft_votes():
    """Two of three trees prefer class 1, but the mean prefers class 0."""
    shares = ([2, 3], [2, 3], [5, 0])
    trees = tuple(Tree.from_preorder([None], Leaves.of_class_weights([each])) for each in shares)
    return Model(X, ("y",), (0, 1), trees, sums=(Sum((0, 0), average=True),))


def _score_at_cutoff():
    """The first leaf lands on the cutoff, which is still the first class."""
    tree = Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([0.25, 0.5]))
    return Model(
        X, ("y",), ("no", "yes"), (tree,), sums=(Sum((0.25,)),), output=Link("sigmoid", cutoff=0.5)
    )


def _one_leaf(leaves, classes, **rules):
    return Model(X, ("y",), classes, (Tree.from_preorder([None], leaves),), **rules)


HAZARDS = {
    "weather": weather,
    "nasty_names": _nasty_names,
    "clashing_names": _clashing_names,
    "one_leaf": lambda: _one_leaf(votes([1], 2), ("no", "yes")),
    "one_class": lambda: _one_leaf(votes([0], 1), ("only",)),
    "positive_logit": lambda: _one_leaf(
        Leaves.of_scores([0.5]), (0, 1), output=Link("sigmoid", cutoff=0.0)
    ),
    "score_at_cutoff": _score_at_cutoff,
    "integer_labels": lambda: stump(Cut(0, 0.5), (-1, 7)),
    "boolean_labels": lambda: stump(Cut(0, 0.5), (False, True)),
    "wide_threshold": lambda: stump(Cut(0, 16777216.5)),
    "narrow_threshold": lambda: stump(compare(0, "<", 0.1, "float32"), precision="float32"),
    "infinite_thresholds": lambda: regression(chain([Cut(0, -math.inf), Cut(0, math.inf)])),
    "deep_chain": lambda: regression(chain(Cut(0, float(n)) for n in range(1500))),
    "deep_nesting": lambda: regression([Cut(0, float(-n)) for n in range(1500)] + [None] * 1501),
    "sixty_rules": _sixty_rules,
    "nested_sets": _nested_sets,
    "many_stumps": _many_stumps,
    "soft_votes": _soft_votes,
}
