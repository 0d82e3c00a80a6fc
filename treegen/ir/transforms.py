"""A model restated, with its meaning kept."""

from dataclasses import replace

from treegen.ir import Condition, Cut, Feature, Let, Model, Table, Test, Tree
from treegen.ir.conditions import combine, fold
from treegen.ir.expressions import Number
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
