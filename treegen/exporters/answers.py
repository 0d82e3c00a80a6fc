"""What each leaf says to a reader.

In a model of one tree that is the model's own prediction. In an ensemble it is the tree's vote,
or else what the leaf adds to the raw scores.
"""

import math

import numpy as np

from treegen.ir import Model, Tree, evaluate
from treegen.ir.floats import Floats, format_number
from treegen.ir.notation import label_text


def has_class_leaves(model: Model) -> bool:
    if model.classes is None:
        return False
    return len(model.trees) == 1 or (
        model.average
        and model.cutoff is None
        and all(tree.leaves.width == model.n_scores for tree in model.trees)
    )


def leaf_classes(model: Model, tree: Tree) -> list[int]:
    """By leaf, the position of its class. For a model that `has_class_leaves`."""
    raw = _raw_by_leaf(model) if len(model.trees) == 1 else tree.leaves.scores
    positions: list[int] = evaluate.class_positions(model, raw).tolist()
    return positions


def leaf_values(model: Model, tree: Tree) -> Floats:
    """By leaf, the outputs of a lone tree or the scores of one among several."""
    if len(model.trees) == 1:
        return evaluate.outputs(model, _raw_by_leaf(model))
    return tree.leaves.scores


def _raw_by_leaf(model: Model) -> Floats:
    every_leaf = np.arange(len(model.trees[0].leaves), dtype=np.int32)
    return evaluate.raw_scores(model, every_leaf[:, None])


def leaf_evidence(tree: Tree) -> list[str]:
    """By leaf, the training weight behind it: `3 of 5` for its heaviest class, or `n = 5`."""
    totals = tree.leaves.weights.tolist()
    if tree.leaves.class_weights is None:
        return ["" if math.isnan(total) else f"n = {weight_text(total)}" for total in totals]
    heaviest = tree.leaves.class_weights.max(axis=1).tolist()
    return [
        "" if math.isnan(total) else f"{weight_text(most)} of {weight_text(total)}"
        for most, total in zip(heaviest, totals, strict=True)
    ]


def weight_text(weight: float) -> str:
    return format_number(round(weight, 2)) if weight >= 1 else f"{weight:.2g}"


def class_remarks(model: Model, tree: Tree) -> list[str]:
    """By leaf, such as `"Yes" (3 of 5)`. For a model that `has_class_leaves`."""
    classes = model.classes or ()
    return [
        label_text(classes[position]) + (f" ({evidence})" if evidence else "")
        for position, evidence in zip(leaf_classes(model, tree), leaf_evidence(tree), strict=True)
    ]
