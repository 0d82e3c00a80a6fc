"""Models that each take one of the header's ways to a label."""

import numpy as np

from support.hazards import chain
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree


def close_votes():
    """A forest whose shares are thirds, fifths and so on, so that rounding decides many ties."""
    rng = np.random.default_rng(0)
    nodes = [chain(Cut(feature, n + 0.5) for n in range(7)) for feature in range(7)]
    shares = np.array([[1, 1, 1], [1, 2, 0], [3, 0, 0], [1, 1, 3], [1, 2, 2], [0, 1, 0]])
    trees = tuple(
        Tree.from_preorder(
            each, Leaves.of_class_weights(rng.permuted(rng.choice(shares, 8), axis=1))
        )
        for each in nodes * 2
    )
    features = tuple(Feature(f"x{n}") for n in range(7))
    return Model(
        features, ("y",), ("a", "b", "c"), trees, "float32", sums=(Sum((0, 0, 0), average=True),)
    )


def boosted():
    """Three classes, a softmax, negative thresholds, both missing sides, and sets."""
    rng = np.random.default_rng(1)
    features = (Feature("a"), Feature("b"), Feature("kind", (-7, 0, 3, 300)))

    def tree(number):
        cuts = [Cut(n % 2, rng.normal() * 9, missing=n == 1) for n in range(4)]
        nodes = [Member(2, (number % 3, 3)), *chain(cuts[:2]), *chain(cuts[2:])]
        return Tree.from_preorder(nodes, Leaves.of_scores(rng.normal(size=6) / 4), number % 3)

    trees = tuple(map(tree, range(15)))
    return Model(
        features, ("y",), (3, -1, 2), trees, sums=(Sum((0.1, 0.2, -0.3)),), output=Link("softmax")
    )
