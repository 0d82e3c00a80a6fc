"""`rules`: each leaf of a model as one rule that stands on its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from treegen.files import PathLike
from treegen.ir import Label, Model
from treegen.loading import as_model
from treegen.lower import leaf_text
from treegen.lower.notation import condition_text
from treegen.search.describing import describe
from treegen.search.regions import Search


@dataclass(frozen=True)
class Rule:
    """An input reaches this leaf exactly when the condition holds."""

    tree: int
    leaf: int  # as `Model.apply` numbers them
    condition: str  # in the text format; or "always", or "never" for a leaf that no input reaches
    # Of a lone tree, the model's prediction. In an ensemble, the tree's vote or what it adds.
    prediction: Label | float | tuple[float, ...]
    weight: float | None  # of the training rows behind it
    _answer: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.condition} -> {self._answer}"


def rules(model: Model | PathLike) -> list[Rule]:
    """One rule for each leaf, tree by tree, with the tests on each feature merged.

    Every input, missing and unseen values included, meets exactly one rule of each tree.
    """
    model = as_model(model)
    search = Search(model)
    return [rule for number in range(len(model.trees)) for rule in rules_of(model, number, search)]


def rules_of(model: Model, number: int, search: Search) -> Iterator[Rule]:
    tree = model.trees[number]
    conditions = ["never"] * len(tree.leaves)
    is_leaf = tree.is_leaf
    for visit in search.walk(tree):
        if is_leaf[visit.node]:
            condition = describe(model.columns, visit.region)
            text = "always" if condition is None else condition_text(model, condition)
            conditions[tree.leaf_number[visit.node]] = text
    columns = (
        _predictions(model, number),
        tree.leaves.weights.tolist(),
        leaf_text.answers_with_evidence(model, tree),
    )
    for leaf, (prediction, weight, answer) in enumerate(zip(*columns, strict=True)):
        stated = None if math.isnan(weight) else weight
        yield Rule(number, leaf, conditions[leaf], prediction, stated, answer)


def _predictions(model: Model, number: int) -> list[Label | float | tuple[float, ...]]:
    tree = model.trees[number]
    if model.classes is not None and leaf_text.has_class_leaves(model):
        return [model.classes[position] for position in leaf_text.leaf_classes(model, tree)]
    values = leaf_text.leaf_values(model, tree).tolist()
    return [row[0] if len(row) == 1 else tuple(row) for row in values]
