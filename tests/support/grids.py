"""Models so small that every distinct input can be tried."""

import itertools
import math

import numpy as np

from treegen.ir import Cut, Feature, Leaves, Member, Model, Tree
from treegen.ir.conditions import combine

FEATURES = (Feature("a"), Feature("b"), Feature("c", ("p", "q")))
_NUMBERS = [-math.inf, 0, 1, 2, math.nan]  # one in each part that the thresholds make
GRID = np.array(list(itertools.product(_NUMBERS, _NUMBERS, [0, 1, -0.5, math.nan])))


def grid_condition(rng):
    condition = _test(rng)
    while rng.random() < 0.45:
        condition = combine(rng.choice(["and", "or"]).item(), [_test(rng), condition])
    return condition


def _test(rng):
    feature, negated, missing = int(rng.integers(3)), rng.random() < 0.3, rng.random() < 0.4
    if feature == 2:
        return Member(2, [(), (0,), (1,), (0, 1)][rng.integers(4)], negated, missing)
    return Cut(
        feature, [-math.inf, 0.0, 0.0, 1.0, 1.0, math.inf][rng.integers(6)], negated, missing
    )


def grid_model(seed, max_splits=8):
    rng = np.random.default_rng(seed)
    nodes = [None]
    for _ in range(rng.integers(max_splits + 1)):
        leaf = rng.choice([n for n, node in enumerate(nodes) if node is None])
        nodes[leaf : leaf + 1] = [grid_condition(rng), None, None]
    weights = rng.choice([[1, 0], [2, 0], [0, 1], [1, 2]], len(nodes) // 2 + 1)
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(weights))
    return Model(FEATURES, ("y",), ("no", "yes"), (tree,))


def pigeonhole(holes):
    """A rule that no input meets, and that takes a search exponential time to refute."""
    features = tuple(Feature(f"p{n}", tuple(range(holes))) for n in range(holes + 1))
    somewhere = [Member(pigeon, tuple(range(holes))) for pigeon in range(holes + 1)]
    apart = [
        combine("or", [Member(pigeon, (hole,), negated=True) for pigeon in pair])
        for pair in itertools.combinations(range(holes + 1), 2)
        for hole in range(holes)
    ]
    rule = combine("and", somewhere + apart)
    tree = Tree.from_preorder([rule, None, None], Leaves.of_scores([1.0, 0.0]))
    return Model(features, ("y",), None, (tree,))
