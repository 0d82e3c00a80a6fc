"""What a tree's leaves would hold if they were filled from given rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Leaves, Link, Model, Tree
from treegen.ir.floats import Bools, Floats, Ints
from treegen.lower.multiway import fallback_leaves
from treegen.lower.notation import label_text, name_text

_ROUNDING = 1e-12  # a sum made in another order differs by less, and that is no change


class Fit(NamedTuple):
    leaves: Leaves
    unreached: Bools  # the leaves that state weights but got no rows; they are as they were


def check_fittable(model: Model) -> None:
    """A leaf must be an answer of its own: a mean, or class weights."""
    link = model.output if isinstance(model.output, Link) else Link()
    obstacles = {
        "adds up its trees, as boosting does": len(model.trees) > 1 and not model.is_average,
        f"has `link {link.name}`": link.name != "identity",
        "has a scale": link.scale != 1,
        "has a cutoff": link.cutoff is not None,
        "has a formula for its output": model.output != link,
        "has a base": any(model.base),
        "holds scores, not class weights": model.classes is not None
        and any(tree.leaves.class_weights is None for tree in model.trees),
    }
    for obstacle, is_there in obstacles.items():
        if is_there:
            raise TreegenError(
                f"cannot refit a model that {obstacle}: its leaves depend on the loss it was "
                "trained with. Refit takes one tree, or a forest with `combine mean`"
            )


def class_positions(model: Model, answers: NDArray[Any]) -> Ints:
    position_of = {label: position for position, label in enumerate(model.classes or ())}
    labels = answers.tolist()
    if unknown := sorted(map(label_text, set(labels) - set(position_of))):
        listed = ", ".join(unknown[:5]) + ", ..." * (len(unknown) > 5)
        raise TreegenError(
            f"the data has classes that the model lacks: {listed}. Add them to the line "
            f"`target {name_text(model.targets[0])}`, or remove their rows"
        )
    return np.array([position_of[label] for label in labels], np.int32)


def fit(model: Model, tree: Tree, reached: Ints, truth: NDArray[Any], weights: Floats) -> Fit:
    """`truth` holds each row's class position, or its values."""
    old = tree.leaves
    sums = np.zeros(old.scores.shape)
    if old.class_weights is None:
        values = truth.reshape(len(truth), -1)[:, tree.score_columns]
        np.add.at(sums, reached, values * weights[:, None])
    else:
        np.add.at(sums, (reached, truth), weights)
    totals = np.bincount(reached, weights, minlength=len(old)).astype(np.float64)
    _fill_fallbacks(model, tree, sums, totals)
    decided = np.isnan(old.weights)
    fresh = ~decided & (totals > 0)
    if old.class_weights is None:
        means = sums / np.where(fresh, totals, 1)[:, None]
        scores = _updated(old.scores, means, fresh)
        leaves = Leaves.of_scores(scores, _updated(old.weights, totals, fresh))
    else:
        leaves = Leaves.of_class_weights(_updated(old.class_weights, sums, fresh), decided)
    return Fit(leaves, ~decided & ~fresh)


def _fill_fallbacks(model: Model, tree: Tree, sums: Floats, totals: Floats) -> None:
    """As in training, a category new to a multiway split gets the answer of the split's rows."""
    own_sums, own_totals = sums.copy(), totals.copy()
    for node, first_test in fallback_leaves(model, tree).items():
        leaf = tree.leaf_number[node]
        if totals[leaf] == 0:
            multiway = slice(tree.leaf_number[first_test], leaf)
            sums[leaf], totals[leaf] = own_sums[multiway].sum(axis=0), own_totals[multiway].sum()


def _updated(old: Floats, new: Floats, fresh: Bools) -> Floats:
    is_same = np.isclose(new, old, rtol=_ROUNDING, atol=0).reshape(len(old), -1).all(axis=1)
    return np.where(fresh & ~is_same, new.T, old.T).T
