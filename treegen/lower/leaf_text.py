"""What each leaf says to a reader.

In a model of one tree that is the model's own prediction. In an ensemble it is the tree's vote,
or else what the leaf adds to the raw scores.
"""

import math

import numpy as np

from treegen.ir import Model, Tree, evaluate
from treegen.ir.floats import Floats, format_number
from treegen.lower.notation import label_text


def has_class_leaves(model: Model) -> bool:
    if model.classes is None:
        return False
    return len(model.trees) == 1 or (
        model.is_average
        and model.n_scores == model.n_outputs
        and all(tree.leaves.width == model.n_scores for tree in model.trees)
    )


def leaf_classes(model: Model, tree: Tree) -> list[int]:
    """By leaf, the position of its class. For a model that `has_class_leaves`."""
    raw = raw_by_leaf(model) if len(model.trees) == 1 else tree.leaves.scores
    positions: list[int] = evaluate.class_positions(model, raw).tolist()
    return positions


def leaf_values(model: Model, tree: Tree) -> Floats:
    """By leaf, the outputs of a lone tree or the scores of one among several."""
    if len(model.trees) == 1:
        return evaluate.outputs(model, raw_by_leaf(model))
    return tree.leaves.scores


def raw_by_leaf(model: Model) -> Floats:
    """For a model of one tree: [leaves, scores]."""
    every_leaf = np.arange(len(model.trees[0].leaves), dtype=np.int32)
    return evaluate.raw_scores(model, every_leaf[:, None])


def leaf_evidence(tree: Tree, model: Model) -> list[str]:
    """By leaf, the training weight behind it: `3 of 5` for its class, or `n = 5`."""
    totals = tree.leaves.weights.tolist()
    if tree.leaves.class_weights is None:
        return ["" if math.isnan(total) else f"n = {weight_text(total)}" for total in totals]
    weights = tree.leaves.class_weights
    classes = weights.argmax(axis=1).tolist()
    if has_class_leaves(model):
        classes = leaf_classes(model, tree)
    own = weights[np.arange(len(weights)), classes].tolist()
    return [
        "" if math.isnan(total) else f"{weight_text(part)} of {weight_text(total)}"
        for part, total in zip(own, totals, strict=True)
    ]


def weight_text(weight: float) -> str:
    return format_number(round(float(weight), 2)) if weight >= 1 else f"{weight:.2g}"


def leaf_answers(model: Model, tree: Tree) -> list[str]:
    """By leaf: `"Yes"`, a rounded value such as `12.5`, or `+0.25` where trees are added up."""
    if model.classes is not None and has_class_leaves(model):
        labels = list(map(label_text, model.classes))
        return [labels[position] for position in leaf_classes(model, tree)]
    plus = "+" if len(model.trees) > 1 and not model.is_average else ""
    return [
        ", ".join((plus if value >= 0 else "") + rounded_text(value) for value in values)
        for values in leaf_values(model, tree).tolist()
    ]


def rounded_text(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def answers_with_evidence(model: Model, tree: Tree) -> list[str]:
    """By leaf, such as `"Yes" (3 of 5)`."""
    pairs = zip(leaf_answers(model, tree), leaf_evidence(tree, model), strict=True)
    return [f"{answer} ({evidence})" if evidence else answer for answer, evidence in pairs]
