"""A model restated, with its meaning kept."""

from dataclasses import replace

import numpy as np

from treegen.ir import Condition, Cut, Feature, Let, Model, Table, Test, Tree
from treegen.ir.conditions import Compound, Join, combine, fold
from treegen.ir.expressions import Number, Read
from treegen.ir.features import UnreadFeature
from treegen.ir.floats import Precision, widen


def restated(model: Model, features: tuple[Feature, ...], precision: Precision) -> Model:
    if (model.features, model.precision) == (features, precision):
        return model
    position = {feature.name: number for number, feature in enumerate(features)}

    def of_test(test: Test) -> Condition:
        own = model.columns[test.feature]
        number = position[own.name]
        if isinstance(test, Cut):
            same = precision == model.precision
            threshold = test.threshold if same else float(widen(test.threshold, model.precision))
            return replace(test, feature=number, threshold=threshold)
        categories = own.categories or ()
        members = sorted(features[number].position_of[categories[each]] for each in test.members)
        return replace(test, feature=number, members=tuple(members))

    trees = []
    for tree in model.trees:
        nodes = [
            None if is_leaf else fold(tree.condition(node), of_test, combine)
            for node, is_leaf in enumerate(tree.is_leaf)
        ]
        new = Tree.from_preorder(nodes, tree.leaves, tree.first_score)
        trees.append(
            replace(new, defaults=tree.defaults, heading=tree.heading, comments=tree.comments)
        )
    return replace(
        model, features=features, precision=precision, trees=tuple(trees), requirements=()
    )


def with_more_features(model: Model, features: tuple[Feature, ...]) -> Model:
    """`features` starts with the model's own. The lets follow them, so their numbers move."""
    if not model.lets:
        return replace(model, features=features)
    n_old = len(model.features)

    def moved(column: int) -> int:
        return column if column < n_old else column + len(features) - n_old

    def moved_test(test: Test) -> Test:
        return replace(test, feature=moved(test.feature))

    def moved_let(let: Let) -> Let:
        value = let.value
        if isinstance(value, Table):
            keys = tuple(key if isinstance(key, int) else moved_test(key) for key in value.keys)
            return replace(let, value=replace(value, keys=keys))
        steps = (Read(moved(step.index)) if isinstance(step, Read) else step for step in value)
        return replace(let, value=tuple(steps))

    def moved_condition(condition: Condition) -> Condition:
        if not isinstance(condition, Compound):
            return moved_test(condition)
        steps = (step if isinstance(step, Join) else moved_test(step) for step in condition.steps)
        return Compound(tuple(steps))

    trees = tuple(
        replace(
            tree,
            feature=np.array(list(map(moved, tree.feature.tolist())), np.int32),
            side_table={node: moved_condition(each) for node, each in tree.side_table.items()},
        )
        for tree in model.trees
    )
    requirements = tuple(
        each if each.when is None else replace(each, when=moved_condition(each.when))
        for each in model.requirements
    )
    lets = tuple(map(moved_let, model.lets))
    return replace(model, features=features, lets=lets, trees=trees, requirements=requirements)


def as_shipped(model: Model) -> Model:
    """What code is made from: no claims, no costs but in the output, and no unread categories."""
    if model.costs or model.requirements:
        model = replace(model, output=model.costed_output, costs={}, requirements=())
    return without_unread_categories(model)


def without_unread_categories(model: Model) -> Model:
    """The model to ship. A column's categories are training data, and may be people's names."""
    used = set(model.used_columns)
    features = tuple(
        UnreadFeature(feature.name, (), feature.kind, feature.has_large_codes)
        if feature.categories and column not in used
        else feature
        for column, feature in enumerate(model.features)
    )
    if features == model.features:
        return model
    # A table that no test reads may list those categories too.
    lets = tuple(
        Let(let.name, (Number(let.value.default),))
        if isinstance(let.value, Table) and column not in used
        else let
        for column, let in enumerate(model.lets, len(features))
    )
    return replace(model, features=features, lets=lets, requirements=())
