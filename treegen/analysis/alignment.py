"""Two models restated over one list of features and one precision, with their meanings kept."""

from dataclasses import replace

from treegen.ir import Condition, Cut, Feature, Model, Test, Tree, TreegenError
from treegen.ir.conditions import combine, fold
from treegen.ir.floats import Precision, widen

_KINDS = {"number": "a number", "text": "text", "integer": "an integer category"}


def aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """Features are matched by name and categories by value."""
    merged = {feature.name: feature for feature in old.features}
    for feature in new.features:
        first = merged.setdefault(feature.name, feature)
        if first.kind != feature.kind:
            before, after = (_KINDS.get(each.kind, "a boolean") for each in (first, feature))
            raise TreegenError(
                f"the models cannot be compared: {feature.name!r} is {before} in the old one "
                f"and {after} in the new one"
            )
        if first.categories and feature.categories:
            categories = tuple(dict.fromkeys(first.categories + feature.categories))
            merged[feature.name] = Feature(feature.name, categories)
    features = tuple(merged.values())
    precision = old.precision if old.precision == new.precision else "float64"
    return _restated(old, features, precision), _restated(new, features, precision)


def _restated(model: Model, features: tuple[Feature, ...], precision: Precision) -> Model:
    if (model.features, model.precision) == (features, precision):
        return model
    position = {feature.name: number for number, feature in enumerate(features)}

    def of_test(test: Test) -> Condition:
        own = model.features[test.feature]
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
