"""Ensembles that between them take every path through the fast style's kernels."""

from dataclasses import replace

import numpy as np

from support.hazards import chain, regression
from support.random_models import random_rows
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree
from treegen.ir.conditions import combine
from treegen.ir.floats import round_nearest

NUMBERS = tuple(Feature(f"x{n}") for n in range(3))
CATEGORIES = (
    Feature("text", tuple(f"c{n}" for n in range(126))),
    Feature("scattered", (16777217, -3, 16777216, 0, 7)),
    Feature("flag", (False, True)),
)


def random_tree(rng, n_leaves, condition, width=1, first_score=0):
    nodes, waiting = [], [n_leaves]
    while waiting:
        count = waiting.pop()
        nodes.append(condition() if count > 1 else None)
        if count > 1:
            on_true = int(rng.integers(1, count))
            waiting += [count - on_true, on_true]
    return Tree.from_preorder(
        nodes, Leaves.of_scores(rng.normal(size=(n_leaves, width))), first_score
    )


def random_tests(rng, features, precision="float64", n_thresholds=600):
    thresholds = round_nearest(rng.normal(size=n_thresholds), precision)
    thresholds[:4] = -np.inf, np.inf, 0, round_nearest(1e300, precision)

    def test():
        number = int(rng.integers(len(features)))
        negated, missing = bool(rng.random() < 0.25), bool(rng.random() < 0.5)
        if features[number].categories is None:
            return Cut(number, float(rng.choice(thresholds)), negated, missing)
        chosen = rng.random(len(features[number].categories)) < rng.random()
        return Member(number, tuple(np.flatnonzero(chosen).tolist()), negated, missing)

    return test


def small_trees():
    """More than 255 cuts a column; trees on each side of 64 leaves; a score with no tree."""
    rng = np.random.default_rng(0)
    test = random_tests(rng, NUMBERS[:2], n_thresholds=2000)
    sizes = [2, 64, 65, 128, 256, *rng.integers(2, 20, 295)]
    trees = [
        random_tree(rng, size, test, first_score=1 + n % 7 // 5) for n, size in enumerate(sizes)
    ]
    return Model(
        NUMBERS,
        ("y",),
        ("a", "b", "c"),
        tuple(trees),
        sums=(Sum((1, 2, 3)),),
        output=Link("softmax"),
    )


def small_trees_with_sets():
    """Only the smallest trees test the long list, or one row would be quicker to walk."""
    rng = np.random.default_rng(1)
    features = NUMBERS[:1] + CATEGORIES[::-1]
    short, every = (random_tests(rng, some, "float32", 40) for some in (features[:-1], features))
    sizes = [1, *rng.integers(2, 12, 69)]
    trees = tuple(random_tree(rng, size, every if size < 4 else short) for size in sizes)
    return Model(features, ("y",), None, trees, "float32", sums=(Sum((0,), average=True),))


def mixed_trees():
    """Small, large and compound trees in turn, which add to one score or to both."""
    rng = np.random.default_rng(2)
    features = (*NUMBERS[:2], CATEGORIES[1], Feature("city", tuple(range(0, 6000, 2))))
    test = random_tests(rng, features[:3], n_thresholds=50)

    def compound():
        sparse = Member(3, tuple(sorted(rng.choice(20, 3, replace=False).tolist())), missing=True)
        return combine("or", [combine("and", [test(), test()]), sparse, test()])

    trees = []
    for n in range(60):
        size, condition = {0: (300, test), 7: (5, compound)}.get(n % 20, (9, test))
        trees.append(random_tree(rng, size, condition, width=1 + n % 2, first_score=n % 4 == 0))
    return Model(features, ("y", "z"), None, tuple(trees))


def large_trees():
    """Tables that outgrow the cache, and columns with three levels of cuts."""
    rng = np.random.default_rng(3)
    test = random_tests(rng, NUMBERS[:1], "float32", 5000)
    trees = tuple(random_tree(rng, 1100, test) for _ in range(21))
    return Model(NUMBERS[:1], ("y",), None, trees, "float32")


def many_columns():
    features = (*(Feature(f"x{n}") for n in range(200)), CATEGORIES[1])
    rng = np.random.default_rng(4)
    test = random_tests(rng, features)
    trees = [random_tree(rng, 200, test) for _ in range(2)]
    trees.append(regression([Member(200, (0, 1)), None, None], features).trees[0])
    return Model(features, ("y",), None, tuple(trees))


def wide_keys():
    """Keys past 16 bits, beside trees that are swept."""
    feature = Feature("id", tuple(range(70_000)))
    sets = [Member(1, (n, 69_999 - n)) for n in range(3)] + [Member(1, tuple(range(0, 70_000, 3)))]
    model = regression(chain(sets), (NUMBERS[0], feature))
    rng = np.random.default_rng(5)
    test = random_tests(rng, NUMBERS[:1])
    return replace(model, trees=(*model.trees, *(random_tree(rng, 6, test) for _ in range(30))))


KERNEL_MODELS = {
    make.__name__: make
    for make in (
        small_trees,
        small_trees_with_sets,
        mixed_trees,
        large_trees,
        many_columns,
        wide_keys,
    )
}


def kernel_rows(model, count=700):
    """Edge rows, in which a long list of categories mostly gives its two ends."""
    rows = random_rows(model, count)
    rng = np.random.default_rng(0)
    for column, feature in zip(rows.T, model.features, strict=True):
        if len(feature.categories or ()) > 1000:
            column[::2] = feature.codes[rng.integers(-4, 20, len(column[::2]))]
    return rows
