"""A model restated, with its meaning kept."""

from dataclasses import replace

from treegen.ir import Condition, Cut, Feature, Model, Test, Tree
from treegen.ir.conditions import combine, fold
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
        trees.append(Tree.from_preorder(nodes, tree.leaves, tree.first_score))
    return replace(model, features=features, precision=precision, trees=tuple(trees))
